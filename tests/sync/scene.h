/* Scenes on one worker, where the order of events is certain. */
#ifndef CLF_TEST_SYNC_SCENE_H
#define CLF_TEST_SYNC_SCENE_H

#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>
#include <errno.h>

/* Defines a test whose body runs on a fiber, and so must use REQUIRE. */
#define SCENE(name)                                                                           \
    static void name##_body(void);                                                            \
    static void *name##_fiber(void *arg)                                                      \
    {                                                                                         \
        name##_body();                                                                        \
        return arg;                                                                           \
    }                                                                                         \
    TEST(name)                                                                                \
    {                                                                                         \
        assert_int_equal(clf_run(name##_fiber, NULL, NULL, &(clf_options){.workers = 1}), 0); \
    }                                                                                         \
    static void name##_body(void)

/* Defines a fiber's function, which returns the value of `expression`. */
#define CALLER(name, expression)               \
    static void *name(void *arg)               \
    {                                          \
        (void)arg;                             \
        return (void *)(intptr_t)(expression); \
    }

#define SOON clf_after(200 * CLF_MICROSECOND)

/* Returns once the new fiber waits. */
static inline clf_fiber *park(clf_fn *fn, void *arg)
{
    clf_fiber *fiber;
    REQUIRE(clf_spawn(&fiber, fn, arg, NULL) == 0);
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
    void *result;
    REQUIRE(clf_join(fiber, &result, CLF_FOREVER) == 0);
    return (intptr_t)result;
}

static inline intptr_t on_another_fiber(clf_fn *fn, void *arg)
{
    clf_fiber *fiber;
    REQUIRE(clf_spawn(&fiber, fn, arg, NULL) == 0);
    return result_of(fiber);
}

#endif
