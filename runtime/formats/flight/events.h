/* The flight recorder's events, as they lie in a ring and in a saved file.
 *
 * Any change to this folder's layouts, even of meaning alone, needs a new version. */
#ifndef CLF_FORMATS_FLIGHT_EVENTS_H
#define CLF_FORMATS_FLIGHT_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

#define CLF_FLIGHT_VERSION 1

/* Each comment gives the record's `value`. */
enum clf_flight_kind {
    CLF_FLIGHT_SPAWN, /* the spawning fiber's id, or 0 for a plain thread */
    CLF_FLIGHT_RUN,   /* a turn begins; the address of the fiber's function */
    CLF_FLIGHT_YIELD, /* see enum clf_flight_yield */
    CLF_FLIGHT_PARK,  /* see enum clf_flight_awaited */
    CLF_FLIGHT_END,   /* as for RUN */
    CLF_FLIGHT_WAKE,  /* see enum clf_flight_waker */
    CLF_FLIGHT_LABEL, /* clf_set_label was called, even if with the same text; nothing */
    /* The fiber was seen in the middle of a long turn, by the watchdog or by whoever read the
     * rings; nothing. */
    CLF_FLIGHT_STALL,
    CLF_FLIGHT_INPUT, /* a read from an accepted socket got data without a wait; nothing */

    /* The rest have no fiber. */
    CLF_FLIGHT_STEAL, /* the index of the worker that lost fibers */
    CLF_FLIGHT_SLEEP, /* the worker blocks for lack of work; nothing */
    CLF_FLIGHT_AWAKE, /* nothing */
    /* What the worker's thread has used in all: `fiber` is its CPU time, and `value` has its
     * voluntary context switches in the high half and its involuntary ones in the low. One comes
     * within a millisecond before each RUN, with no SLEEP between them; and one just after the end
     * of each turn that took a millisecond, with the same time. */
    CLF_FLIGHT_USAGE,
    CLF_FLIGHT_KINDS
};

static inline bool clf__flight_ends_turn(uint8_t kind)
{
    return kind == CLF_FLIGHT_YIELD || kind == CLF_FLIGHT_PARK || kind == CLF_FLIGHT_END;
}

enum clf_flight_yield {
    CLF_FLIGHT_STAYS,
    CLF_FLIGHT_MOVES, /* `value` is the index of its next worker */
    CLF_FLIGHT_YIELDS
};

/* What a PARK's `value` is. */
enum clf_flight_awaited {
    CLF_FLIGHT_AWAITS_OBJECT, /* its address, or 0 */
    CLF_FLIGHT_AWAITS_FIBER,  /* the id of the fiber that it joins */
    /* From here on, a file descriptor. */
    CLF_FLIGHT_AWAITS_DESCRIPTOR, /* of none of these kinds, or not made by the library's calls */
    CLF_FLIGHT_AWAITS_LISTENER,
    CLF_FLIGHT_AWAITS_ACCEPTED,  /* a connection from a client */
    CLF_FLIGHT_AWAITS_CONNECTED, /* a connection to a server */
    CLF_FLIGHT_AWAITEDS
};

/* Who ended a wait, and what a WAKE's `value` is. */
enum clf_flight_waker {
    CLF_FLIGHT_BY_FIBER,  /* its id; it was running, or had just ended */
    CLF_FLIGHT_BY_CANCEL, /* the id of the fiber that cancelled, or 0 for a plain thread */
    CLF_FLIGHT_BY_THREAD, /* the id of that plain thread */
    CLF_FLIGHT_BY_POOL,   /* the id of a blocking pool's thread */
    /* From here on, a time: the wait could have ended then, had a worker been free to notice. */
    CLF_FLIGHT_BY_TIMER, /* its deadline */
    /* I/O became ready at some time after this one, at which the worker last polled or slept. */
    CLF_FLIGHT_BY_POLL,
    /* The poll was late, and the kernel says that the socket's data came at this time. That is
     * right to one tick of its clock, which is 1 to 10 ms. Or a send was held for a batch that
     * began then. */
    CLF_FLIGHT_BY_DATA,
    CLF_FLIGHT_WAKERS
};

/* What a STALL's thread was doing. */
enum clf_flight_activity {
    CLF_FLIGHT_UNSEEN,
    CLF_FLIGHT_COMPUTES, /* or waits for a CPU */
    CLF_FLIGHT_BLOCKS,   /* in the kernel */
    CLF_FLIGHT_ACTIVITIES
};

struct clf_flight_record {
    int64_t time;   /* CLOCK_MONOTONIC, in nanoseconds */
    uint64_t fiber; /* its id */
    uint64_t value;
    uint16_t place;  /* SPAWN, YIELD, PARK, STALL: the number of a stack, or 0 if it is unknown */
    uint16_t label;  /* the number of the fiber's label, or 0 for none */
    uint8_t kind;    /* enum clf_flight_kind */
    uint8_t reason;  /* PARK, WAKE: why it waits. May be 0 if it was woken at once */
    uint8_t detail;  /* a value of the kind's enum */
    uint8_t awaited; /* PARK, WAKE: enum clf_flight_awaited */
};

_Static_assert(sizeof(struct clf_flight_record) == 32, "two records fill a cache line");

#endif
