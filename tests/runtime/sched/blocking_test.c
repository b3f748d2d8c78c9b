/* Blocking calls on the thread pool. */
#include "runtime/sched/fibers.h"

#include <fenv.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t gate;
static atomic_uint entered;

static void close_gate(void)
{
    entered = 0;
    REQUIRE(sem_init(&gate, 0, 0) == 0);
}

static void *block_at_gate(void *arg)
{
    REQUIRE(!clf_self());
    entered++;
    REQUIRE(sem_wait(&gate) == 0);
    return arg;
}

static void await_entries(unsigned count)
{
    while (entered < count)
        clf_sleep(clf_after(100 * CLF_MICROSECOND));
}

static void *call_through_gate(void *arg)
{
    void *result;
    REQUIRE(clf_blocking(block_at_gate, arg, &result, CLF_FOREVER) == 0);
    return result;
}

FIBER_TEST(only_the_calling_fiber_waits)
{
    clf_fiber *callers[8];
    close_gate();
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        callers[i] = spawn(call_through_gate, NUMBER(i));
    await_entries(COUNT_OF(callers));
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        REQUIRE(strcmp(clf_wait_reason(callers[i]), "blocking call") == 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        sem_post(&gate);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        REQUIRE(join(callers[i]) == NUMBER(i));
    REQUIRE(clf_blocking(identity, NULL, NULL, CLF_FOREVER) == 0);
}

static void *call_with_a_deadline(void *arg)
{
    void *result;
    for (int error; (error = clf_blocking(block_at_gate, arg, &result, SOON));)
        REQUIRE(error == -ETIMEDOUT && entered == 0);
    return result;
}

FIBER_TEST(a_started_call_outlasts_its_deadline_and_a_cancel)
{
    close_gate();
    clf_fiber *caller = spawn(call_with_a_deadline, &gate);
    await_entries(1);
    REQUIRE(clf_join(caller, NULL, clf_after(3 * CLF_MILLISECOND)) == -ETIMEDOUT);
    clf_cancel(caller);
    REQUIRE(clf_join(caller, NULL, SOON) == -ETIMEDOUT);
    sem_post(&gate);
    REQUIRE(join(caller) == &gate && entered == 1);
}

static void *be_cancelled_in_line(void *counter)
{
    for (int round = 0; round < 2; round++)
        REQUIRE(clf_blocking(count_one, counter, NULL, CLF_FOREVER) == -ECANCELED);
    return NULL;
}

static void *overfill_pool_of_two(void *ran)
{
    clf_group callers = {0};
    close_gate();
    for (int i = 0; i < 5; i++)
        spawn_into(&callers, call_through_gate, NULL, 0);
    await_entries(2);
    REQUIRE(clf_blocking(count_one, ran, NULL, CLF_NO_WAIT) == -ETIMEDOUT);
    REQUIRE(clf_blocking(count_one, ran, NULL, clf_after(5 * CLF_MILLISECOND)) == -ETIMEDOUT);
    cancel_and_join(once_parked(spawn(be_cancelled_in_line, ran)));
    REQUIRE(entered == 2);
    for (int i = 0; i < 5; i++)
        sem_post(&gate);
    join_group(&callers);
    return NULL;
}

TEST(the_pool_is_bounded_and_a_call_that_gives_up_never_runs)
{
    for (unsigned workers = 1; workers <= 4; workers *= 2) {
        atomic_uint ran = 0;
        clf_options options = {.workers = workers, .blocking_threads = 2};
        assert_int_equal(clf_run(overfill_pool_of_two, &ran, NULL, &options), 0);
        assert_int_equal(ran, 0);
        assert_int_equal(entered, 5);
    }
}

FIBER_TEST(a_call_does_not_start_after_its_deadline)
{
    atomic_uint ran = 0;
    for (int i = 0; i < 200; i++)
        REQUIRE(clf_blocking(count_one, &ran, NULL, clf_after(-1)) == -ETIMEDOUT);
    REQUIRE(ran == 0);
}

static void *report_thread(void *arg)
{
    (void)arg;
    return NUMBER(gettid());
}

TEST(a_plain_thread_makes_the_call_itself)
{
    void *thread;
    assert_int_equal(clf_blocking(report_thread, NULL, &thread, CLF_FOREVER), 0);
    assert_ptr_equal(thread, NUMBER(gettid()));
}

static clf_blocking_pool *pool;

static void *call_through_gate_on_pool(void *arg)
{
    REQUIRE(clf_blocking_on(pool, block_at_gate, arg, NULL, CLF_FOREVER) == 0);
    return arg;
}

FIBER_TEST(a_programs_pool_is_bounded_and_delays_no_other)
{
    clf_blocking_pool *other;
    clf_group callers = {0};
    atomic_uint ran = 0;
    close_gate();
    REQUIRE(clf_blocking_pool_create(&pool, "slow", 3) == 0);
    REQUIRE(clf_blocking_pool_create(&other, NULL, 1) == 0);
    for (int i = 0; i < 5; i++)
        spawn_into(&callers, call_through_gate_on_pool, NULL, 0);
    await_entries(3);
    REQUIRE(clf_blocking_on(pool, count_one, &ran, NULL, SOON) == -ETIMEDOUT);
    REQUIRE(clf_blocking_on(other, count_one, &ran, NULL, CLF_FOREVER) == 0);
    REQUIRE(clf_blocking_on(NULL, count_one, &ran, NULL, CLF_FOREVER) == 0);
    REQUIRE(ran == 2 && entered == 3 && clf_blocking_pool_destroy(pool) == -EBUSY);
    for (int i = 0; i < 5; i++)
        sem_post(&gate);
    join_group(&callers);
    REQUIRE(clf_blocking_pool_destroy(pool) == 0 && clf_blocking_pool_destroy(other) == 0);
}

static void *report_thread_from_within(void *arg)
{
    char name[16];
    REQUIRE(pthread_getname_np(pthread_self(), name, sizeof name) == 0);
    REQUIRE(strcmp(name, "a name that is ") == 0);
    REQUIRE(clf_blocking_on(pool, report_thread, NULL, &arg, CLF_FOREVER) == 0);
    return arg;
}

static void *ask_pool_for_thread(void *arg)
{
    REQUIRE(clf_blocking_on(pool, report_thread_from_within, NULL, &arg, CLF_FOREVER) == 0);
    return arg;
}

TEST(a_pool_of_one_serves_threads_runtimes_and_itself_from_one_thread)
{
    assert_int_equal(clf_blocking_pool_create(&pool, "a name that is too long", 1), 0);
    void *thread = ask_pool_for_thread(NULL);
    assert_ptr_not_equal(thread, NUMBER(gettid()));
    assert_ptr_equal(run_on(1, ask_pool_for_thread, NULL), thread);
    assert_ptr_equal(run_on(2, ask_pool_for_thread, NULL), thread);
    assert_int_equal(clf_blocking_pool_destroy(pool), 0);
}

static void use_pool_in_child(void)
{
    ask_pool_for_thread(NULL);
    REQUIRE(clf_blocking_pool_destroy(pool) == 0);
}

TEST(a_pool_works_in_the_child_of_a_fork)
{
    assert_int_equal(clf_blocking_pool_create(&pool, "a name that is too long", 1), 0);
    ask_pool_for_thread(NULL);
    child_must_succeed(use_pool_in_child);
    assert_int_equal(clf_blocking_pool_destroy(pool), 0);
}

TEST(bad_arguments_for_a_pool_are_refused)
{
    assert_int_equal(clf_blocking_pool_create(NULL, NULL, 1), -EINVAL);
    assert_int_equal(clf_blocking_pool_create(&pool, NULL, 0), -EINVAL);
    assert_null(pool);
    assert_int_equal(clf_blocking_pool_destroy(NULL), 0);
    assert_int_equal(clf_blocking_pool_create(&pool, NULL, UINT32_MAX), 0);
    assert_int_equal(clf_blocking_on(pool, NULL, NULL, NULL, CLF_FOREVER), -EINVAL);
    assert_int_equal(clf_blocking_pool_destroy(pool), 0);
}

static cpu_set_t starters_cpus;
static long starters_policy;

static void *require_starters_state(void *arg)
{
    cpu_set_t cpus;
    REQUIRE(sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_EQUAL(&cpus, &starters_cpus));
    REQUIRE(syscall(SYS_sched_getscheduler, 0) == starters_policy);
    REQUIRE(fegetround() == FE_UPWARD);
    return arg;
}

static void *change_worker_and_block(void *arg)
{
    cpu_set_t one = {0};
    CPU_SET((unsigned)sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    REQUIRE(syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    REQUIRE(fesetround(FE_DOWNWARD) == 0);
    REQUIRE(clf_blocking(require_starters_state, NULL, NULL, CLF_FOREVER) == 0);
    REQUIRE(clf_blocking_pool_create(&pool, NULL, 1) == 0);
    REQUIRE(clf_blocking_on(pool, require_starters_state, NULL, NULL, CLF_FOREVER) == 0);
    REQUIRE(clf_blocking_pool_destroy(pool) == 0);
    return arg;
}

static void start_and_change_worker(void)
{
    REQUIRE(sched_getaffinity(0, sizeof starters_cpus, &starters_cpus) == 0);
    starters_policy = syscall(SYS_sched_getscheduler, 0);
    REQUIRE(fesetround(FE_UPWARD) == 0);
    run_on(1, change_worker_and_block, NULL);
}

TEST(a_pools_threads_take_after_the_starter_and_not_the_worker)
{
    child_must_succeed(start_and_change_worker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_calling_fiber_waits),
        cmocka_unit_test(a_started_call_outlasts_its_deadline_and_a_cancel),
        cmocka_unit_test(the_pool_is_bounded_and_a_call_that_gives_up_never_runs),
        cmocka_unit_test(a_call_does_not_start_after_its_deadline),
        cmocka_unit_test(a_plain_thread_makes_the_call_itself),
        cmocka_unit_test(a_programs_pool_is_bounded_and_delays_no_other),
        cmocka_unit_test(a_pool_of_one_serves_threads_runtimes_and_itself_from_one_thread),
        cmocka_unit_test(a_pool_works_in_the_child_of_a_fork),
        cmocka_unit_test(bad_arguments_for_a_pool_are_refused),
        cmocka_unit_test(a_pools_threads_take_after_the_starter_and_not_the_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
