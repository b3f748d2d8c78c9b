/* The top of a new stack, the same on every architecture.
 *
 *     top -> +--------------------------+
 *            | 128 bytes, spare         |  arm64 kernels drop the end of perf's
 *            +--------------------------+  copy when an unreadable page follows
 *            | return: the label        |  the root's own frame record, in use
 *            | frame pointer: 0         |  only while perf is shown a label
 *            +--------------------------+
 *            | return: clf_fiber_root   |  clf_coro_start's frame record, as if
 *  sp, fp -> | frame pointer: 0         |  the root had called it
 *            +--------------------------+
 *
 * The root, clf_fiber_root, is only a return address, and never runs. If it did,
 * a frame-pointer walk would miss it while its callee was in a prologue, or see
 * it twice while it ran itself.
 *
 * To show a fiber's label as one more frame, two words of the lower record change.
 * Its frame pointer points to the upper record, for a frame-pointer walk. Its
 * return address becomes a second address in the root, whose CFI continues to the
 * label, for a CFI walk. Each kind of walk depends on one of the two words, so
 * whenever it runs it sees either the label or a clean end. */
#ifndef CLF_ARCH_ROOT_H
#define CLF_ARCH_ROOT_H

#include "block.h"

#include <stdatomic.h>

struct clf_root_frame {
    struct clf_frame_record {
        const void *_Atomic caller_fp, *_Atomic return_address;
    } start, root;
    _Alignas(16) char spare[128];
};

/* Addresses inside clf_fiber_root and clf_coro_start, and the forced route that ends a coroutine.
 */
extern CLF_HIDDEN const struct {
    const void *root, *labelled_root, *start, *exit;
} clf__root_addresses;

/* Makes a coroutine suspended, about to call its entry function on the stack
 * that ends at `top`, which is aligned to 16. */
static inline void clf__block_init_stack(struct clf_block *block, void *top)
{
    struct clf_root_frame *frame = (struct clf_root_frame *)top - 1;
    atomic_init(&frame->start.caller_fp, NULL);
    atomic_init(&frame->start.return_address, clf__root_addresses.root);
    block->pc = (intptr_t)clf__root_addresses.start;
    block->own = (struct clf_saved){.sp = frame, .fp = frame};
}

/* `label` is the return address to show beyond the root, or NULL. The stack may be running. */
static inline void clf__root_show_label(void *top, const void *label)
{
    struct clf_root_frame *frame = (struct clf_root_frame *)top - 1;
    if (label) {
        atomic_store_explicit(&frame->root.caller_fp, NULL, memory_order_relaxed);
        atomic_store_explicit(&frame->root.return_address, label, memory_order_relaxed);
    }
    /* Release: a walk that is led to the upper record finds it filled in. */
    atomic_store_explicit(&frame->start.caller_fp, label ? &frame->root : NULL,
                          memory_order_release);
    atomic_store_explicit(&frame->start.return_address,
                          label ? clf__root_addresses.labelled_root : clf__root_addresses.root,
                          memory_order_release);
}

static inline bool clf__is_root_address(uintptr_t address)
{
    return address == (uintptr_t)clf__root_addresses.root ||
           address == (uintptr_t)clf__root_addresses.labelled_root;
}

static inline bool clf__block_is_new(const struct clf_block *block)
{
    return block->pc == (intptr_t)clf__root_addresses.start;
}

#endif
