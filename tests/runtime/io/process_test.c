/* Signals, children and fork. */
#include "runtime/io/io.h"

#include <sys/syscall.h>
#include <sys/wait.h>

static sigset_t awaited;

static void *wait_for_signal(void *arg)
{
    (void)arg;
    return RESULT(clf_wait_signal(&awaited, CLF_FOREVER));
}

static void take_signals(void)
{
    int descriptors = count_descriptors(false);
    EQUAL(clf_wait_signal(&awaited, CLF_NO_WAIT), -ETIMEDOUT);
    EQUAL(clf_wait_signal(&awaited, SOON), -ETIMEDOUT);
    REQUIRE(kill(getpid(), SIGUSR1) == 0 && kill(getpid(), SIGUSR2) == 0);
    EQUAL(clf_wait_signal(&awaited, CLF_NO_WAIT), SIGUSR1);
    EQUAL(clf_wait_signal(&awaited, CLF_FOREVER), SIGUSR2);
    EQUAL(count_descriptors(false), descriptors);
    if (!clf_self())
        return;
    clf_fiber *waiter = once_parked(spawn_on(clf_worker_count(NULL) - 1, wait_for_signal, NULL));
    EQUAL(kill(getpid(), SIGUSR2), 0);
    EQUAL(join(waiter), SIGUSR2);
    waiter = once_parked(spawn(wait_for_signal, NULL));
    EQUAL(clf_cancel(waiter), 0);
    EQUAL(join(waiter), -ECANCELED);
}

THREAD_TEST(blocked_signals_are_taken_one_at_a_time)
{
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigaddset(&awaited, SIGUSR2);
    EQUAL(clf_wait_signal(&awaited, CLF_FOREVER), -EINVAL);
    EQUAL(clf_wait_signal(NULL, CLF_FOREVER), -EINVAL);
    EQUAL(sigprocmask(SIG_BLOCK, &awaited, NULL), 0);
    for (unsigned workers = 0; workers <= 2; workers++)
        run_body(workers, take_signals);
}

static void *wait_for_child(void *pid)
{
    int status, error = clf_wait_child(FD(pid), &status, CLF_FOREVER);
    return RESULT(error ? error : status);
}

static void reap_a_child(void)
{
    struct ends gate = open_ends(UNIX);
    int descriptors = count_descriptors(false);
    pid_t child = fork();
    if (child == 0)
        _exit(close(gate.out) == 0 && FD(read_a_byte(RESULT(gate.in))) == 1 ? 7 : 1);
    EQUAL(clf_wait_child(child, NULL, CLF_NO_WAIT), -ETIMEDOUT);
    EQUAL(clf_wait_child(child, NULL, SOON), -ETIMEDOUT);
    EQUAL(count_descriptors(false), descriptors);
    clf_fiber *waiter = NULL;
    if (clf_self()) {
        waiter = once_parked(spawn(wait_for_child, RESULT(child)));
        EQUAL(clf_cancel(waiter), 0);
        EQUAL(join(waiter), -ECANCELED);
        waiter = once_parked(spawn(wait_for_child, RESULT(child)));
    }
    EQUAL(write_a_byte(RESULT(gate.out)), 1);
    EQUAL(waiter ? join(waiter) : wait_for_child(RESULT(child)), 7 << 8);
    EQUAL(clf_wait_child(child, NULL, CLF_FOREVER), -ECHILD);
    EQUAL(clf_wait_child(0, NULL, CLF_FOREVER), -EINVAL);
}

ANYWHERE_TEST(a_child_is_awaited_and_reaped)
{
    reap_a_child();
}

THREAD_TEST(a_child_is_reaped_without_a_pidfd)
{
    refuse_system_call(SYS_pidfd_open, ENOSYS);
    run_body(1, reap_a_child);
    run_body(0, reap_a_child);
}

static void exchange_a_byte(void)
{
    struct ends ends = open_ends(UNIX);
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(ends.in)));
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(join(reader), 1);
}

IO_TEST(a_fork_leaks_no_descriptor_and_leaves_the_parent_unharmed)
{
    int inheritable = count_descriptors(true);
    struct listener listener = open_listener(AF_UNIX, 1);
    int client = connect_to(listener), server = clf_accept(listener.fd, NULL, NULL, CLF_FOREVER);
    clf_fiber *reader =
        once_parked(spawn_on(clf_worker_count(NULL) - 1, read_a_byte, RESULT(server)));
    sigemptyset(&awaited);
    clf_fiber *waiter = once_parked(spawn(wait_for_signal, NULL));
    pid_t child = fork();
    if (child == 0) {
        EQUAL(count_descriptors(true), inheritable);
        EQUAL(clf_close(server), 0); /* the parent's reader is not waited for */
        run_body(1, exchange_a_byte);
        execl("/bin/sh", "sh", "-c", "exit 3", (char *)NULL);
        _exit(1);
    }
    EQUAL(wait_for_child(RESULT(child)), 3 << 8);
    EQUAL(write_a_byte(RESULT(client)), 1);
    EQUAL(join(reader), 1);
    cancel_and_join(waiter);
}
