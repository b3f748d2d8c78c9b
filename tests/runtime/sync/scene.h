/* Scenes on one worker, where the order of events is certain. */
#ifndef CLF_TEST_SYNC_SCENE_H
#define CLF_TEST_SYNC_SCENE_H

#include "runtime/sched/fibers.h"

#define SCENE(name) FIBER_TEST_ON(name, 1)

/* Defines a fiber's function, which returns the value of `expression`. */
#define CALLER(name, expression)               \
    static void *name(void *arg)               \
    {                                          \
        (void)arg;                             \
        return (void *)(intptr_t)(expression); \
    }

/* Returns once the new fiber waits. */
static inline clf_fiber *park(clf_fn *fn, void *arg)
{
    clf_fiber *fiber = spawn(fn, arg);
    while (!clf_wait_reason(fiber)) {
        REQUIRE(clf_join(fiber, NULL, CLF_NO_WAIT) == -ETIMEDOUT);
        clf_yield();
    }
    return fiber;
}

static inline bool still_waits(const clf_fiber *fiber)
{
    clf_yield();
    return clf_wait_reason(fiber) != NULL;
}

static inline intptr_t result_of(clf_fiber *fiber)
{
    return (intptr_t)join(fiber);
}

static inline intptr_t on_another_fiber(clf_fn *fn, void *arg)
{
    return result_of(spawn(fn, arg));
}

#endif
