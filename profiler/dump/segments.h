/* The copies of stacks that stacks.c makes and stacks_unwind.c unwinds. */
#ifndef CLF_DUMP_SEGMENTS_H
#define CLF_DUMP_SEGMENTS_H

#include "dump/stacks.h"
#include "unwind/unwinder.h"

enum {
    CORO_SIZE_MAX = 512, /* of the part of a coroutine that we read */
    USUAL_STACK = 1024,  /* most parked stacks come with their coroutine, in one read */
};

/* The registers that a switch saves, other than the pc. */
struct saved {
    uint64_t sp, fp, base;
};

/* The copy of one of a fiber's stacks. A fiber's segments are stored innermost first. */
struct segment {
    uint32_t fiber;
    bool is_fibers_own;
    bool is_signal_stack; /* its last frame is the next segment's first */
    uint64_t pc;
    struct saved saved;
    struct clf_registers *registers; /* a thread's, replacing those two; owned; or NULL */
    size_t offset, size;             /* in `bytes` */
};

struct clf_stacks {
    struct clf_dump *dump;
    struct clf_unwinder *unwinder;
    struct segment *segments;
    size_t segment_count;
    char *bytes;
    size_t size, capacity;
    uint64_t searched_in_vain;
    size_t absent;                        /* fibers whose coroutine could not be read */
    struct clf_address_map frame_numbers; /* maps the unwinder's frames to indexes in `addresses` */
    uint64_t *addresses;                  /* where each of those frames is in the process */

    uint64_t window_start;
    size_t window_size;
    char window[USUAL_STACK + CORO_SIZE_MAX];
};

void clf_stacks_drop_segments(struct clf_stacks *stacks);

#endif
