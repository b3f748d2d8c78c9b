/* Reads the stack of a fiber that is not running, from any thread of its process. The fiber may
 * resume or end meanwhile, so memory is read through the kernel, which cannot fault. The caller
 * must check afterwards whether that happened, and discard the frames if so. */
#ifndef CLF_OBSERVE_WALK_H
#define CLF_OBSERVE_WALK_H

#include <clearfiber/coro.h>

/* Unwinds a suspended coroutine by CFI, and by frame pointers from any code that has none.
 * If it was suspended from a coroutine nested
 * in it, that one's stack comes first, up to its root, and then its resumer's. `frames` gets return
 * addresses, innermost first. Returns their count; *is_whole tells whether they reach `coro`'s
 * root. */
size_t clf__walk_suspended(const clf_coro *coro, uintptr_t *frames, size_t capacity,
                           bool *is_whole);

/* The same for the frames beyond the root of `inner`, which is running: the stacks of the
 * coroutines that resumed it, up to `outermost`. There are none if `inner` is `outermost`. */
size_t clf__walk_resumers(const clf_coro *inner, const clf_coro *outermost, uintptr_t *frames,
                          size_t capacity, bool *is_whole);

#endif
