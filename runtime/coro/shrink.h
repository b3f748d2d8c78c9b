/* Shrinking a suspended coroutine: freeing the pages of its stack below its live frames. */
#ifndef CLF_CORO_SHRINK_H
#define CLF_CORO_SHRINK_H

#include "coro/coro.h"
#include "stack/residency.h"

/* Shrinks the pooled stack of `coro`, and those of any nested coroutines through which it was
 * suspended. The caller must keep it from being resumed or destroyed meanwhile.
 *
 * So that no call takes long, each deals with one *step* of every stack: a mebibyte, counted from
 * 0 at the low end. Returns true if another step follows. */
bool clf__coro_shrink(clf_coro *coro, unsigned step, struct clf_residency *residency);

#endif
