/* Bad arguments are returned; misuse that cannot be returned aborts with a message. */
#include "runtime/sched/fibers.h"

TEST(bad_runtime_options_are_refused)
{
    const clf_options bad[] = {{.workers = CLF_WORKERS_MAX + 1},
                               {.stack_size = CLF_STACK_SIZE_MIN - 1},
                               {.stack_size = CLF_STACK_SIZE_MAX + 1}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        clf_runtime *runtime = NUMBER(1);
        assert_int_equal(clf_runtime_start(&runtime, &bad[i]), -EINVAL);
        assert_null(runtime);
        assert_int_equal(clf_run(identity, NULL, NULL, &bad[i]), -EINVAL);
    }
}

TEST(null_is_refused)
{
    assert_int_equal(clf_run(NULL, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(clf_runtime_start(NULL, NULL), -EINVAL);
    assert_int_equal(clf_runtime_stop(NULL, CLF_FOREVER), -EINVAL);
    assert_int_equal(clf_spawn(NULL, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(clf_join(NULL, NULL, CLF_FOREVER), -EINVAL);
    assert_int_equal(clf_cancel(NULL), -EINVAL);
    assert_int_equal(clf_blocking(NULL, NULL, NULL, CLF_FOREVER), -EINVAL);
}

static void *spawn_badly(void *arg)
{
    clf_group group = {0};
    clf_spawn_options bad[] = {{.stack_size = CLF_STACK_SIZE_MIN - 1},
                               {.stack_size = SIZE_MAX},
                               {.flags = 1U << 31},
                               {.worker = 1},
                               {.flags = CLF_SPAWN_ON_WORKER, .worker = 2}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        clf_fiber *fiber = NUMBER(1);
        bad[i].group = &group;
        REQUIRE(clf_spawn(&fiber, identity, NULL, &bad[i]) == -EINVAL && !fiber);
    }
    REQUIRE(clf_group_wait(&group, CLF_NO_WAIT) == 0);
    return arg;
}

TEST(a_bad_spawn_leaves_nothing_behind)
{
    clf_runtime *runtime = start(2);
    spawn_badly(NULL);
    join(spawn(spawn_badly, NULL));
    stop(runtime);
}

TEST(options_may_be_older_or_newer_than_the_library)
{
    struct {
        clf_options known;
        uint64_t unknown;
    } options = {{.workers = 1, .stack_size = 1}, 1};
    struct {
        clf_spawn_options known;
        uint64_t unknown;
    } spawning = {{.flags = 1U << 31}, 1};
    clf_runtime *runtime;
    assert_int_equal(clf_runtime_start_sized(&runtime, &options.known, sizeof options), -E2BIG);
    assert_int_equal(
        clf_runtime_start_sized(&runtime, &options.known, offsetof(clf_options, stack_size)), 0);
    assert_int_equal(clf_spawn_sized(NULL, identity, NULL, &spawning.known, sizeof spawning),
                     -E2BIG);
    assert_int_equal(
        clf_spawn_sized(NULL, identity, NULL, &spawning.known, offsetof(clf_spawn_options, flags)),
        0);
    spawning.known.flags = 0;
    spawning.unknown = 0;
    assert_int_equal(clf_spawn_sized(NULL, identity, NULL, &spawning.known, sizeof spawning), 0);
    stop(runtime);
}

static void *stop_what_run_owns(void *runtime)
{
    REQUIRE(clf_runtime_stop(runtime, CLF_FOREVER) == -EINVAL);
    return NULL;
}

FIBER_TEST(waiting_for_oneself_is_refused)
{
    REQUIRE(clf_join(clf_self(), NULL, CLF_FOREVER) == -EDEADLK);
    REQUIRE(clf_run(identity, NULL, NULL, NULL) == -EDEADLK);
    REQUIRE(clf_runtime_stop(clf_runtime_self(), CLF_FOREVER) == -EDEADLK);
    REQUIRE(clf_blocking(stop_what_run_owns, clf_runtime_self(), NULL, CLF_FOREVER) == 0);
}

static void *release_twice(void *arg)
{
    clf_fiber *fiber = spawn(identity, NULL);
    clf_release(fiber);
    clf_release(fiber);
    return arg;
}

static void *join_twice(void *arg)
{
    clf_fiber *fiber = spawn(identity, NULL);
    join(fiber);
    join(fiber);
    return arg;
}

static void *end_no_shield(void *arg)
{
    clf_shield_end();
    return arg;
}

static void *never_end_shields(void *arg)
{
    for (int i = 0; i < 1000000; i++)
        clf_shield_begin();
    return arg;
}

static clf_fn *misuse;

static void run_misuse(void)
{
    run_on(1, misuse, NULL);
}

static void assert_aborts(clf_fn *fn, const char *text)
{
    misuse = fn;
    child_must_abort(run_misuse, text);
}

TEST(unbalanced_calls_abort)
{
    assert_aborts(release_twice, "more often than retained");
    assert_aborts(join_twice, "more often than retained");
    assert_aborts(end_no_shield, "there is no shield");
    assert_aborts(never_end_shields, "have not been ended");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_runtime_options_are_refused),
        cmocka_unit_test(null_is_refused),
        cmocka_unit_test(a_bad_spawn_leaves_nothing_behind),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
        cmocka_unit_test(waiting_for_oneself_is_refused),
        cmocka_unit_test(unbalanced_calls_abort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
