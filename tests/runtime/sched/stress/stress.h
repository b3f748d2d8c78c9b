/* Stress scenes. Each runs on a plain thread, beside the one runtime.
 *
 * What the checks count is relaxed, so that only the library orders plain data for TSan. */
#ifndef CLF_TEST_STRESS_H
#define CLF_TEST_STRESS_H

#include "support/child.h"
#include "support/random.h"

#include <clearfiber.h>
#include <errno.h>
#include <stdatomic.h>

#define ADD(counter, amount) atomic_fetch_add_explicit(&(counter), amount, memory_order_relaxed)
#define PEEK(counter) atomic_load_explicit(&(counter), memory_order_relaxed)

typedef void scene_fn(unsigned rounds, uint64_t seed);

scene_fn mix, coincide_cond, coincide_channel, coincide_mutex, free_at_once, fill_buffers,
    count_under_mutex, count_racily;

/* A scene that stops calling this has hung. */
void note_progress(void);

/* After how many seconds without progress. */
extern atomic_long hang_seconds;

static inline clf_fiber *spawn(clf_fn *fn, void *arg, clf_spawn_options options)
{
    clf_fiber *fiber;
    REQUIRE(clf_spawn(&fiber, fn, arg, &options) == 0);
    return fiber;
}

static inline void join(clf_fiber *fiber)
{
    REQUIRE(clf_join(fiber, NULL, CLF_FOREVER) == 0);
}

#endif
