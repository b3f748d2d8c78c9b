/* Blocking calls on the thread pool. */
#include "runtime/sched/fibers.h"

#include <semaphore.h>
#include <string.h>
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_calling_fiber_waits),
        cmocka_unit_test(a_started_call_outlasts_its_deadline_and_a_cancel),
        cmocka_unit_test(the_pool_is_bounded_and_a_call_that_gives_up_never_runs),
        cmocka_unit_test(a_call_does_not_start_after_its_deadline),
        cmocka_unit_test(a_plain_thread_makes_the_call_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
