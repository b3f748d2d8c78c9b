/* Turns the user half of a sample into frames and a verdict. It never invents a frame. */
#ifndef CLF_UNWIND_UNWINDER_H
#define CLF_UNWIND_UNWINDER_H

#include "base/cursor.h"
#include "symbols/finder.h"
#include "unwind/space.h"

/* Whatever the recording has. The cursors are empty for what it lacks. */
struct clf_user_sample {
    const struct clf_machine *machine; /* NULL if it is neither x86_64 nor aarch64, or 32-bit */
    const struct clf_space *space;

    /* 64-bit addresses, leaf first, without context markers: the kernel's frame-pointer walk, or
     * the sampled address alone where `has_call_graph` is false. */
    struct clf_cursor chain;
    bool has_call_graph;
    bool chain_is_at_limit; /* it may have stopped for perf_event_max_stack alone */
    bool is_in_kernel;      /* so the user leaf is where the thread entered the kernel */

    uint64_t register_mask;      /* by perf's numbers, as sample_regs_user */
    struct clf_cursor registers; /* 64 bits for each bit of the mask */
    struct clf_cursor stack;     /* the bytes really copied, from the stack pointer upward */
    uint32_t stack_size_asked;   /* 0 unless the event copies stacks */
};

struct clf_unwinder;

struct clf_unwinder *clf_unwinder_create(struct clf_finder *finder, struct clf_profile *profile);
void clf_unwinder_destroy(struct clf_unwinder *unwinder);

/* Sets the stack's `frames`, which last until the next call, `depth`, `verdict`, `root`, `overrun`
 * and `bytes_wanted`. It unwinds by CFI if the event copies stacks, and else judges the chain. */
void clf_unwind(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                struct clf_stack *stack);

/* Some roots are known only from all the samples, so a stack that may end in one is complete for
 * the time being. Call this once the profile has all the stacks: it cuts those that do not. */
void clf_unwinder_settle(struct clf_unwinder *unwinder);

#endif
