/* What clf_dump and the watchdog say of awkward waits, and in awkward processes. */
#include "stalls.h"
#include "support/wrap.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static char text[1 << 16];
static atomic_bool has_begun, is_done;
static struct stalls stalls;

static bool dump_has(const char *wanted)
{
    int fd = memfd_create("dump", 0);
    REQUIRE(clf_dump(fd) == 0);
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    REQUIRE(size > 0);
    text[size] = '\0';
    close(fd);
    return strstr(text, wanted);
}

SHOWN static void *block_until_done(void *arg)
{
    has_begun = true;
    while (!is_done)
        sleep(1);
    return arg;
}

static void *call_on_the_pool(void *arg)
{
    clf_blocking(block_until_done, NULL, NULL, CLF_FOREVER);
    return arg;
}

static void dump_a_blocking_call(void)
{
    start(1);
    spawn(call_on_the_pool, NULL);
    AWAIT(has_begun && dump_has(" 0 running"));
    REQUIRE(dump_has("parked (blocking call):\n"));
}

static void *nap(void *arg)
{
    while (clf_sleep(SOON) == 0)
        continue;
    return arg;
}

static void *stall_during_a_nap(void *napper)
{
    once_parked(napper);
    return block_until_done(NULL);
}

static void dump_an_overdue_wait(void)
{
    start(1);
    spawn(stall_during_a_nap, spawn(nap, NULL));
    AWAIT(has_begun && dump_has(", with a deadline, overdue by "));
}

static clf_rwlock lock;

static void *read_lock(void *arg)
{
    REQUIRE(clf_rwlock_read(&lock, CLF_FOREVER) == 0);
    return arg;
}

static void *unlock(void *arg)
{
    clf_rwlock_unlock(&lock);
    return arg;
}

static void *write_lock(void *arg)
{
    clf_rwlock_write(&lock, CLF_FOREVER);
    return arg;
}

static void *upgrade(void *arg)
{
    return write_lock(read_lock(arg));
}

static void dump_an_upgrade(void)
{
    start(1);
    join(spawn(read_lock, NULL));
    unlock(NULL); /* releasing for another leaves no doubt about holders if none remain */
    read_lock(NULL);
    once_parked(spawn_with(upgrade, NULL, (clf_spawn_options){.label = "up"}));
    AWAIT(dump_has(" held by 2 readers;"));
    unlock(NULL);
    AWAIT(dump_has("Deadlock:\n"));
    REQUIRE(HAS_IN_ORDER(text, "Deadlock:\n", "\"up\" has waited", " held by fiber ", "\"up\"\n"));
}

static void dump_a_lock_released_for_another(void)
{
    start(1);
    read_lock(NULL);
    once_parked(spawn(upgrade, NULL));
    join(spawn(unlock, NULL)); /* the dump cannot tell which of the two readers has left */
    AWAIT(dump_has(" 0 running"));
    REQUIRE(dump_has(" held by 1 reader;"));
}

TEST(waits_are_told_truly)
{
    child_must_succeed(dump_a_blocking_call);
    child_must_succeed(dump_an_overdue_wait);
    child_must_succeed(dump_an_upgrade);
    child_must_succeed(dump_a_lock_released_for_another);
}

static atomic_bool report_met_closed_pipe;

WRAP(ssize_t, write, int fd, const void *bytes, size_t size)
{
    ssize_t result = __real_write(fd, bytes, size);
    if (fd == STDERR_FILENO && result < 0 && errno == EPIPE)
        report_met_closed_pipe = true;
    return result;
}

static void write_to_closed_pipes(void)
{
    int ends[2];
    sigset_t set;
    signal(SIGPIPE, SIG_DFL);
    REQUIRE(pipe(ends) == 0 && close(ends[0]) == 0);
    REQUIRE(clf_dump(ends[1]) == -EPIPE);
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0 && !sigismember(&set, SIGPIPE));

    start(1);
    spawn(block_until_done, NULL);
    REQUIRE(dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    REQUIRE(clf_watchdog_start(&(clf_watchdog_options){.threshold = CLF_MILLISECOND}) == 0);
    AWAIT(report_met_closed_pipe);
    REQUIRE(clf_watchdog_stop() == 0);
}

TEST(a_closed_pipe_kills_nobody)
{
    child_must_succeed(write_to_closed_pipes);
}

/* A loaded machine may have a stall reported before the fiber sleeps. */
static void await_a_named_stall(void)
{
    for (unsigned tries = 1; stalls.count == 0; tries++) {
        watch_for_stalls(&stalls, " block_until_done (");
        usleep(tries * 4 * THRESHOLD / 1000);
        REQUIRE(clf_watchdog_stop() == 0);
    }
    REQUIRE(stalls.kept[0].stall.fiber_id != 0);
}

static void stall_without_descriptors(void)
{
    start(1);
    spawn(block_until_done, NULL);
    AWAIT(has_begun);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    while (dup(STDERR_FILENO) >= 0)
        continue;
    await_a_named_stall();
    REQUIRE(fcntl(STDERR_FILENO, F_GETFD) >= 0);
}

TEST(a_stall_has_its_stack_at_the_limit_of_descriptors)
{
    enum {
        CLOSE_RANGE_CALL = 436
    };
    if (syscall(CLOSE_RANGE_CALL, ~0U, ~0U, 0) != 0)
        skip();
    child_must_succeed(stall_without_descriptors);
}

static void *outlive_main(void *arg)
{
    (void)arg;
    AWAIT(access("/proc/self/exe", F_OK) != 0);
    REQUIRE(dump_has(" of block_until_done, running"));
    await_a_named_stall();
    _exit(0);
}

static void end_the_main_thread(void)
{
    pthread_t thread;
    start(1);
    spawn(block_until_done, NULL);
    AWAIT(has_begun);
    REQUIRE(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
    pthread_exit(NULL);
}

TEST(the_main_thread_may_have_exited)
{
    child_must_succeed(end_the_main_thread);
}

int test_dump(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_are_told_truly),
        cmocka_unit_test(a_closed_pipe_kills_nobody),
        cmocka_unit_test(a_stall_has_its_stack_at_the_limit_of_descriptors),
        cmocka_unit_test(the_main_thread_may_have_exited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
