/* Reading the stack of a fiber that is not running, from any thread of its process.
 * The fiber may resume or end meanwhile, so memory is read through the kernel, which cannot
 * fault. The caller must then find out whether it did, and drop the frames if so. */
#ifndef CLF_OBSERVE_WALK_H
#define CLF_OBSERVE_WALK_H

#include <clearfiber/coro.h>

/* Follows the frame pointers of a suspended coroutine. If one nested in it did the suspending,
 * that stack comes first, up to its root, and then its resumer's. `frames` gets return addresses,
 * innermost first. Returns their count; *is_whole tells whether they reach `coro`'s root. */
size_t clf__walk_suspended(const clf_coro *coro, uintptr_t *frames, size_t capacity,
                           bool *is_whole);

/* The same for what lies beyond the root of `inner`, which is running: the stacks of those that
 * resumed it, up to `outermost`. There are none if the two are one. */
size_t clf__walk_resumers(const clf_coro *inner, const clf_coro *outermost, uintptr_t *frames,
                          size_t capacity, bool *is_whole);

#endif
