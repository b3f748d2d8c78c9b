/* A child of fork has none of the workers: it gets errors, and may start afresh. */
#include "runtime/sched/fibers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static clf_runtime *inherited;
static clf_fiber *left_behind;
static clf_future gate;

static void *spawn_and_join(void *arg)
{
    return join(spawn(identity, arg));
}

static void start_afresh(void)
{
    REQUIRE(!clf_self() && clf_worker_index() == -1);
    REQUIRE(clf_spawn(NULL, identity, NULL, NULL) == -ESRCH);
    REQUIRE(clf_sleep(SOON) == 0);
    REQUIRE(run_on(2, spawn_and_join, &gate) == &gate);
}

static void use_what_was_inherited(void)
{
    REQUIRE(clf_spawn(NULL, identity, NULL, &(clf_spawn_options){.runtime = inherited}) == -ECHILD);
    REQUIRE(clf_join(left_behind, NULL, CLF_FOREVER) == -ECHILD);
    REQUIRE(clf_runtime_stop(inherited, CLF_FOREVER) == -ECHILD);
    REQUIRE(clf_future_set(&gate, NULL) == 0 && clf_cancel(left_behind) == 0);
    clf_release(left_behind);
    start_afresh();
}

static void *churn(void *arg)
{
    clf_group group = {0};
    while (!clf_cancelled()) {
        for (int i = 0; i < 100; i++)
            spawn_into(&group, identity, NULL, 0);
        clf_group_join(&group, CLF_FOREVER);
    }
    return arg;
}

TEST(the_child_gets_errors_and_the_parent_is_unharmed)
{
    inherited = start(2);
    left_behind = once_parked(spawn(await_future, &gate));
    clf_fiber *busy = spawn(churn, NULL);
    for (int i = 0; i < 5; i++)
        child_must_succeed(use_what_was_inherited);
    cancel_and_join(busy);
    clf_future_set(&gate, &gate);
    assert_ptr_equal(join(left_behind), &gate);
    stop(inherited);
}

static int wait_for(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

FIBER_TEST(a_fibers_child_is_a_plain_thread)
{
    pid_t child = fork();
    if (child == 0) {
        start_afresh();
        _exit(0);
    }
    REQUIRE(wait_for(child) == 0 && spawn_and_join(&gate) == &gate);
}

static unsigned descriptors_kept_by_exec(void)
{
    unsigned count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) == 0;
    return count;
}

static void *fork_and_exec(void *expected)
{
    REQUIRE(clf_blocking(identity, NULL, NULL, CLF_FOREVER) == 0 && clf_sleep(SOON) == 0);
    pid_t child = fork();
    if (child == 0) {
        if (NUMBER(descriptors_kept_by_exec()) == expected)
            execl("/bin/sh", "sh", "-c", "exit 42", NULL);
        _exit(1);
    }
    int status = wait_for(child);
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 42);
    return spawn_and_join(NULL);
}

/* Counted before any test has made a runtime. */
static unsigned descriptors_at_start;

__attribute__((constructor)) static void count_descriptors(void)
{
    descriptors_at_start = descriptors_kept_by_exec();
}

TEST(a_fiber_forks_and_execs_without_leaking_descriptors)
{
    for (unsigned workers = 1; workers <= 4; workers *= 2)
        run_on(workers, fork_and_exec, NUMBER(descriptors_at_start));
}

static void *return_in_both(void *arg)
{
    pid_t child = fork();
    if (child != 0 && WIFSIGNALED(wait_for(child)))
        abort();
    return arg;
}

static void run_return_in_both(void)
{
    run_on(1, return_in_both, NULL);
}

TEST(a_fiber_that_returns_in_the_child_aborts)
{
    child_must_abort(run_return_in_both, "must exec or exit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_child_gets_errors_and_the_parent_is_unharmed),
        cmocka_unit_test(a_fibers_child_is_a_plain_thread),
        cmocka_unit_test(a_fiber_forks_and_execs_without_leaking_descriptors),
        cmocka_unit_test(a_fiber_that_returns_in_the_child_aborts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
