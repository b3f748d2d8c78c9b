/* A decoded record: all that the conversion layer knows of a recording, besides its events.
 * Strings and cursors point into memory that lasts only while the record is being handled. */
#ifndef CLF_INPUT_PERF_DECODE_RECORD_H
#define CLF_INPUT_PERF_DECODE_RECORD_H

#include "input/perf/decode/events.h"

/* A build-id in hex digits, with its NUL. */
#define CLF_PERF_HEX_SIZE (2 * CLF_PERF_BUILD_ID_MAX + 1)

/* Throughout, `mode` is the processor's privilege level: CLF_MISC_KERNEL, CLF_MISC_USER and so on.
 * A pid or tid that was not recorded is -1. */

struct clf_perf_sample {
    uint32_t event; /* an index into the events; if CLF_PERF_NO_EVENT, nothing else is set */
    uint8_t mode;
    bool is_32_bit;
    int32_t pid, tid;
    uint64_t ip, time, period;
    /* Each of these is empty if the sample lacks it. */
    struct clf_cursor counters; /* of PERF_SAMPLE_READ; see clf_perf_next_counter */
    struct clf_cursor chain;    /* 64-bit addresses, leaf first, with CLF_CONTEXT_ markers */
    struct clf_cursor raw;
    struct clf_cursor registers; /* 64 bits for each bit of the event's register mask */
    struct clf_cursor stack;     /* the bytes that were copied, from the stack pointer upward */
};

/* The kernel may put off walking the user stack until the thread returns to user mode. The samples
 * taken until then have a cookie in place of the user half of their chain. */
struct clf_perf_deferred_chain {
    int32_t pid, tid;
    uint64_t cookie;
    struct clf_cursor chain;
};

/* A thread has a new name. */
struct clf_perf_comm {
    int32_t pid, tid;
    const char *name;
    bool is_exec;
};

struct clf_perf_fork {
    int32_t pid, tid, parent_pid, parent_tid;
    bool was_running; /* no fork took place: the task is older than the recording */
};

struct clf_perf_exit {
    int32_t pid, tid;
};

/* A thread leaves its CPU, or comes back. */
struct clf_perf_switch {
    int32_t tid;
    uint64_t time;
    bool is_out, is_preempted;
};

/* A name from a process's perf map file, which our recorder has kept. */
struct clf_perf_code_name {
    int32_t pid;
    uint64_t address;
    const char *name;
};

struct clf_perf_mmap {
    int32_t pid, tid;
    uint8_t mode;
    bool is_executable;
    uint64_t start, end, offset;
    uint64_t inode; /* 0 unless recorded, which it is not with a build-id */
    const char *path;
    char build_id[CLF_PERF_HEX_SIZE]; /* empty unless recorded with --buildid-mmap */
};

/* Code that the kernel has generated or freed, such as a BPF program. */
struct clf_perf_ksymbol {
    uint64_t start, end;
    const char *name; /* NULL if it was freed */
};

enum clf_perf_loss {
    CLF_PERF_LOST_IN_RING,     /* a ring buffer was full */
    CLF_PERF_LOST_IN_HARDWARE, /* the processor dropped them */
    CLF_PERF_LOST_IN_SUMMARY,  /* perf 6.1 and later end with each event's losses in the rings */
    CLF_PERF_LOSS_KINDS
};

struct clf_perf_lost {
    enum clf_perf_loss kind;
    uint64_t samples;
};

struct clf_perf_build_id {
    const char *path;
    bool is_kernel_image; /* then `path` is CLF_KERNEL, whatever the image's file is called */
    char hex[CLF_PERF_HEX_SIZE];
};

enum clf_perf_record_kind {
    CLF_PERF_SAMPLE,
    CLF_PERF_DEFERRED_CHAIN,
    CLF_PERF_COMM,
    CLF_PERF_FORK,
    CLF_PERF_EXIT,
    CLF_PERF_SWITCH,
    CLF_PERF_CODE_NAME,
    CLF_PERF_MMAP,
    CLF_PERF_KSYMBOL,
    CLF_PERF_LOST,
    CLF_PERF_THROTTLE, /* the kernel has held sampling back; it has no fields */
    CLF_PERF_EVENT,    /* one more event is in the table; it has no fields */
    CLF_PERF_BUILD_ID,
    CLF_PERF_ARCHITECTURE,   /* `text` is as uname spells it */
    CLF_PERF_KERNEL_RELEASE, /* likewise */
};

struct clf_perf_record {
    enum clf_perf_record_kind kind;
    union {
        struct clf_perf_sample sample;
        struct clf_perf_deferred_chain deferred_chain;
        struct clf_perf_comm comm;
        struct clf_perf_fork fork;
        struct clf_perf_exit exit;
        struct clf_perf_switch change;
        struct clf_perf_code_name code_name;
        struct clf_perf_mmap mmap;
        struct clf_perf_ksymbol ksymbol;
        struct clf_perf_lost lost;
        struct clf_perf_build_id build_id;
        const char *text;
    };
};

/* Where decoded records go. If `take` returns false, it has filled the error, and reading stops. */
struct clf_perf_sink {
    bool (*take)(void *context, const struct clf_perf_record *record);
    void *context;
};

#endif
