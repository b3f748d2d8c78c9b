/* When a thread cannot be started. */
#include "runtime/sched/fibers.h"
#include "support/wrap.h"

#include <limits.h>
#include <pthread.h>

static atomic_int threads_allowed = INT_MAX, threads_unjoined;

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, clf_fn *fn,
     void *arg)
{
    if (threads_allowed-- <= 0)
        return EAGAIN;
    threads_unjoined++;
    return __real_pthread_create(thread, attributes, fn, arg);
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    threads_unjoined--;
    return __real_pthread_join(thread, result);
}

TEST(a_runtime_that_cannot_start_leaves_no_thread)
{
    clf_options options = {.workers = 4};
    for (int allowed = 0; allowed < 3; allowed++) {
        clf_runtime *runtime;
        atomic_uint ran = 0;
        threads_allowed = allowed;
        assert_int_equal(clf_runtime_start(&runtime, &options), -EAGAIN);
        assert_null(runtime);
        threads_allowed = allowed;
        assert_int_equal(clf_run(count_one, &ran, NULL, &options), -EAGAIN);
        assert_int_equal(ran, 0);
        assert_int_equal(threads_unjoined, 0);
        assert_int_equal(clf_spawn(NULL, identity, NULL, NULL), -ESRCH);
    }
    threads_allowed = 3;
    assert_int_equal(clf_run(identity, NULL, NULL, &options), 0);
}

static void *count_on_pool(void *counter)
{
    REQUIRE(clf_blocking(count_one, counter, NULL, CLF_FOREVER) == 0);
    return NULL;
}

static void *block_with_few_threads(void *arg)
{
    atomic_uint ran = 0;
    clf_group group = {0};
    threads_allowed = 0;
    REQUIRE(clf_blocking(count_one, &ran, NULL, CLF_FOREVER) == -EAGAIN);
    REQUIRE(clf_blocking(count_one, &ran, NULL, clf_after(3600 * CLF_SECOND)) == -EAGAIN);
    threads_allowed = 1;
    for (int i = 0; i < 10; i++)
        spawn_into(&group, count_on_pool, &ran, 0);
    join_group(&group);
    REQUIRE(ran == 10);
    return arg;
}

TEST(a_blocking_call_fails_only_if_the_pool_has_no_thread)
{
    for (uint32_t flags = 0; flags <= CLF_SPAWN_MIGRATABLE; flags++) {
        threads_allowed = 2;
        clf_runtime *runtime = start(2);
        join(spawn_with(block_with_few_threads, NULL, (clf_spawn_options){.flags = flags}));
        stop(runtime);
        assert_int_equal(threads_unjoined, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runtime_that_cannot_start_leaves_no_thread),
        cmocka_unit_test(a_blocking_call_fails_only_if_the_pool_has_no_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
