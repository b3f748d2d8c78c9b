/* The top of a new stack, the same on every architecture.
 *
 *     top -> +--------------------------+
 *            | 128 bytes, spare         |  arm64 kernels drop the end of perf's
 *            +--------------------------+  copy when an unreadable page follows
 *            | return: clf_fiber_root   |  clf_coro_start's frame record, as if
 *  sp, fp -> | frame pointer: 0         |  the root had called it
 *            +--------------------------+
 *
 * The root never runs. Were it to, a frame-pointer walk would miss it while its
 * callee was in a prologue, or see it twice while it ran itself. */
#ifndef CLF_ARCH_ROOT_H
#define CLF_ARCH_ROOT_H

#include "block.h"

struct clf_root_frame {
    void *caller_fp;
    const void *return_address;
    _Alignas(16) char spare[128];
};

/* Addresses inside clf_fiber_root and clf_coro_start, and the forced route that ends a coroutine.
 */
extern CLF_HIDDEN const struct {
    const void *root, *start, *exit;
} clf__root_addresses;

/* Makes a coroutine suspended, about to call its entry function on the stack
 * that ends at `top`, which is aligned to 16. */
static inline void clf__block_init_stack(struct clf_block *block, void *top)
{
    struct clf_root_frame *frame = (struct clf_root_frame *)top - 1;
    frame->caller_fp = NULL;
    frame->return_address = clf__root_addresses.root;
    block->pc = (intptr_t)clf__root_addresses.start;
    block->own = (struct clf_saved){.sp = frame, .fp = frame};
}

static inline bool clf__block_is_new(const struct clf_block *block)
{
    return block->pc == (intptr_t)clf__root_addresses.start;
}

#endif
