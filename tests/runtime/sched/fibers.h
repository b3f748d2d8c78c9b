/* What the scheduler's tests share. cmocka's assertions cannot jump off a fiber: use REQUIRE. */
#ifndef CLF_TEST_FIBERS_H
#define CLF_TEST_FIBERS_H

#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>
#include <stdatomic.h>

#define NUMBER(n) ((void *)(uintptr_t)(n))
#define SOON clf_after(CLF_MILLISECOND)

static inline void *run_on(unsigned workers, clf_fn *fn, void *arg)
{
    void *result;
    REQUIRE(clf_run(fn, arg, &result, &(clf_options){.workers = workers}) == 0);
    return result;
}

/* Defines a test whose body is a runtime's first fiber, once for each worker count given. */
#define FIBER_TEST_ON(name, ...)                        \
    static void name##_body(void);                      \
    static void *name##_fiber(void *arg)                \
    {                                                   \
        name##_body();                                  \
        return arg;                                     \
    }                                                   \
    TEST(name)                                          \
    {                                                   \
        static const unsigned counts[] = {__VA_ARGS__}; \
        for (size_t i = 0; i < COUNT_OF(counts); i++)   \
            run_on(counts[i], name##_fiber, NULL);      \
    }                                                   \
    static void name##_body(void)

#define FIBER_TEST(name) FIBER_TEST_ON(name, 1, 2, 4)

static inline void *yield_until_cancelled(void *arg)
{
    while (!clf_cancelled())
        clf_yield();
    return arg;
}

static inline clf_runtime *start(unsigned workers)
{
    clf_runtime *runtime;
    REQUIRE(clf_runtime_start(&runtime, &(clf_options){.workers = workers}) == 0);
    return runtime;
}

static inline void stop(clf_runtime *runtime)
{
    REQUIRE(clf_runtime_stop(runtime, CLF_FOREVER) == 0);
}

static inline clf_fiber *spawn_with(clf_fn *fn, void *arg, clf_spawn_options options)
{
    clf_fiber *fiber;
    REQUIRE(clf_spawn(&fiber, fn, arg, &options) == 0);
    return fiber;
}

static inline clf_fiber *spawn(clf_fn *fn, void *arg)
{
    return spawn_with(fn, arg, (clf_spawn_options){0});
}

static inline clf_fiber *spawn_on(unsigned worker, clf_fn *fn, void *arg)
{
    return spawn_with(fn, arg, (clf_spawn_options){.flags = CLF_SPAWN_ON_WORKER, .worker = worker});
}

static inline void spawn_into(clf_group *group, clf_fn *fn, void *arg, uint32_t flags)
{
    REQUIRE(clf_spawn(NULL, fn, arg, &(clf_spawn_options){.group = group, .flags = flags}) == 0);
}

static inline void *join(clf_fiber *fiber)
{
    void *result;
    REQUIRE(clf_join(fiber, &result, CLF_FOREVER) == 0);
    return result;
}

static inline void join_group(clf_group *group)
{
    REQUIRE(clf_group_wait(group, CLF_FOREVER) == 0);
}

static inline clf_fiber *once_parked(clf_fiber *fiber)
{
    while (!clf_wait_reason(fiber))
        clf_yield();
    return fiber;
}

static inline void cancel_and_join(clf_fiber *fiber)
{
    REQUIRE(clf_cancel(fiber) == 0);
    join(fiber);
}

/* Bodies for fibers. */

static inline void *identity(void *arg)
{
    return arg;
}

static inline void *count_one(void *counter)
{
    ++*(atomic_uint *)counter;
    return NULL;
}

static inline void *await_future(void *future)
{
    void *value;
    REQUIRE(clf_future_get(future, &value, CLF_FOREVER) == 0);
    return value;
}

static inline void *await_cancel(void *arg)
{
    REQUIRE(clf_sleep(CLF_FOREVER) == -ECANCELED);
    return arg;
}

#endif
