/* Runtimes beside the program's own threads, and beside each other. */
#include "runtime/sched/fibers.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

static void *spawn_and_join_many(void *arg)
{
    for (unsigned i = 0; i < 50; i++)
        REQUIRE(join(spawn(identity, NUMBER(i))) == NUMBER(i));
    return arg;
}

static void on_three_threads(clf_fn *fn)
{
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_create(&threads[i], NULL, fn, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

TEST(plain_threads_spawn_and_join)
{
    for (unsigned workers = 1; workers <= 4; workers *= 2) {
        clf_runtime *runtime = start(workers);
        assert_int_equal(clf_worker_count(runtime), workers);
        assert_null(clf_runtime_self());
        on_three_threads(spawn_and_join_many);
        stop(runtime);
    }
}

static void *run_own_runtime(void *arg)
{
    return run_on(2, spawn_and_join_many, arg);
}

TEST(threads_run_runtimes_side_by_side)
{
    on_three_threads(run_own_runtime);
}

static void *count_later(void *counter)
{
    REQUIRE(clf_sleep(SOON) == 0);
    return count_one(counter);
}

TEST(a_stop_waits_for_fibers_or_leaves_the_runtime_running)
{
    for (unsigned workers = 1; workers <= 4; workers *= 2) {
        clf_runtime *runtime = start(workers);
        clf_fiber *fiber = spawn(await_cancel, NULL);
        assert_int_equal(clf_runtime_stop(runtime, CLF_NO_WAIT), -ETIMEDOUT);
        assert_int_equal(clf_runtime_stop(runtime, SOON), -ETIMEDOUT);
        assert_int_equal(clf_join(fiber, NULL, SOON), -ETIMEDOUT);
        cancel_and_join(fiber);
        clf_sleep(SOON); /* empty now, yet it must not finish */
        atomic_uint ran = 0;
        clf_fiber *late = spawn(count_later, &ran);
        clf_detach(spawn(count_later, &ran));
        stop(runtime);
        assert_int_equal(ran, 2);
        join(late); /* a handle outlives its runtime */
    }
}

static void *report_runtime(void *arg)
{
    (void)arg;
    return clf_runtime_self();
}

TEST(a_plain_thread_must_name_one_of_several_runtimes)
{
    assert_int_equal(clf_spawn(NULL, identity, NULL, NULL), -ESRCH);
    clf_runtime *first = start(1), *second = start(1);
    assert_int_equal(clf_spawn(NULL, identity, NULL, NULL), -ESRCH);
    assert_ptr_equal(join(spawn_with(report_runtime, NULL, (clf_spawn_options){.runtime = first})),
                     first);
    stop(first);
    assert_ptr_equal(join(spawn(report_runtime, NULL)), second);
    stop(second);
    assert_int_equal(clf_spawn(NULL, identity, NULL, NULL), -ESRCH);
}

static void *stop_in_vain(void *runtime)
{
    REQUIRE(clf_runtime_stop(runtime, CLF_FOREVER) == -ECANCELED);
    return NULL;
}

FIBER_TEST(a_fiber_starts_uses_and_stops_another_runtime)
{
    clf_runtime *other = start(2);
    clf_spawn_options there = {.runtime = other};
    REQUIRE(join(spawn_with(report_runtime, NULL, there)) == other);
    REQUIRE(join(spawn(report_runtime, NULL)) == clf_runtime_self());
    clf_fiber *resident = spawn_with(await_cancel, NULL, there);
    cancel_and_join(once_parked(spawn(stop_in_vain, other)));
    clf_cancel(resident);
    stop(other);
    join(resident);
}

static void *note_clock_and_park(void *clock)
{
    REQUIRE(pthread_getcpuclockid(pthread_self(), clock) == 0);
    REQUIRE(clf_sleep(clf_after(3600 * CLF_SECOND)) == -ECANCELED);
    return NULL;
}

static int64_t cpu_used(const clockid_t *clocks, unsigned count)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        struct timespec used;
        assert_int_equal(clock_gettime(clocks[i], &used), 0);
        sum += used.tv_sec * CLF_SECOND + used.tv_nsec;
    }
    return sum;
}

/* A worker that spun or polled would never let its CPU clock stand still. */
TEST(idle_workers_use_no_cpu_at_all)
{
    clockid_t clocks[4];
    clf_fiber *fibers[4];
    clf_runtime *runtime = start(4);
    for (unsigned i = 0; i < 4; i++)
        fibers[i] = once_parked(spawn_on(i, note_clock_and_park, &clocks[i]));
    int64_t before, after = cpu_used(clocks, 4);
    int windows = 100;
    do {
        before = after;
        clf_sleep(clf_after(50 * CLF_MILLISECOND));
        after = cpu_used(clocks, 4);
    } while (after != before && --windows);
    assert_true(after == before);
    for (unsigned i = 0; i < 4; i++)
        cancel_and_join(fibers[i]);
    stop(runtime);
}

static bool is_blocked(int signal)
{
    sigset_t mask;
    return pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, signal);
}

static void *expect_open_to_tools(void *arg)
{
    REQUIRE(is_blocked(SIGTERM) && !is_blocked(SIGPROF) && !is_blocked(SIGURG));
    if (clf_worker_index() == 0)
        join(spawn_on(1, expect_open_to_tools, arg));
    return arg;
}

static void run_with_every_signal_blocked(void)
{
    sigset_t all;
    REQUIRE(sigfillset(&all) == 0 && pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    run_on(2, expect_open_to_tools, NULL);
    REQUIRE(is_blocked(SIGPROF) && is_blocked(SIGURG));
}

TEST(workers_stay_open_to_the_sampler_and_the_watchdog)
{
    child_must_succeed(run_with_every_signal_blocked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_stay_open_to_the_sampler_and_the_watchdog),
        cmocka_unit_test(plain_threads_spawn_and_join),
        cmocka_unit_test(threads_run_runtimes_side_by_side),
        cmocka_unit_test(a_stop_waits_for_fibers_or_leaves_the_runtime_running),
        cmocka_unit_test(a_plain_thread_must_name_one_of_several_runtimes),
        cmocka_unit_test(a_fiber_starts_uses_and_stops_another_runtime),
        cmocka_unit_test(idle_workers_use_no_cpu_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
