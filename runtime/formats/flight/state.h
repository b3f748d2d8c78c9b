/* The flight recorder as it lies in a process's memory. The layout table's entry `flight` is the
 * address of its state.
 *
 * A ring has one writer at a time, which fills the record at `head` and then advances `head`.
 * Nobody waits for a reader. So a reader reads `head`, copies the records below it, and reads the
 * ring's header again. If `serial` has changed, it discards the copy. Otherwise it discards each
 * record whose slot the writer may have reached meanwhile.
 *
 * Rings and places are never freed, and a place never changes. */
#ifndef CLF_FORMATS_FLIGHT_STATE_H
#define CLF_FORMATS_FLIGHT_STATE_H

#include "formats/flight/events.h"

enum {
    CLF_FLIGHT_DEPTH = 16,     /* frames in a place */
    CLF_FLIGHT_PLACES = 16384, /* with place 0, which is empty */
    CLF_FLIGHT_LABEL_SIZE = 128,
    CLF_FLIGHT_RECORDS_MAX = 1 << 25, /* in a ring */
};

/* The reasons for the recorder to be on. */
enum clf_flight_owner {
    CLF_FLIGHT_PROGRAM = 1, /* its call, or its environment */
    CLF_FLIGHT_OUTSIDER = 2,
};

/* Return addresses, innermost first, and then zeros. */
struct clf_flight_stack {
    uint64_t frames[CLF_FLIGHT_DEPTH];
};

/* Whose events a ring holds. It is all zero for the threads that are no workers. */
struct clf_flight_thread {
    uint64_t runtime; /* its address */
    uint16_t worker;  /* the index in that runtime */
    uint16_t workers; /* how many it has; or 0 if that is unknown */
    uint32_t tid;
};

struct clf_flight_ring_header {
    _Atomic uint64_t head;   /* counts all the records that were ever written to it */
    _Atomic uint64_t serial; /* new whenever the ring is emptied, and 0 meanwhile */
    uint64_t session;        /* its records count only while this is the state's */
    uint64_t records;        /* the address of their array */
    uint64_t capacity;       /* a power of two */
    struct clf_flight_thread thread;
    uint64_t next; /* the address of the next ring's header, or 0 */
};

struct clf_flight_state {
    uint32_t version;
    _Atomic uint32_t owners;  /* 0 while it is off */
    _Atomic uint64_t session; /* new whenever it is turned on */
    int64_t started_at;       /* this session */
    int64_t wall_offset;      /* CLOCK_REALTIME less CLOCK_MONOTONIC */
    uint32_t pid;
    _Atomic uint32_t place_count;
    uint64_t places;        /* the address of an array of struct clf_flight_stack */
    _Atomic uint64_t rings; /* the address of the first header, or 0 */
    /* Label N is at index N - 1 of this array of pointers, except for the last. The layout table
     * says where a label's text is. */
    uint64_t labels, label_count, last_label;
};

#endif
