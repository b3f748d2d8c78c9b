/* Plain threads: how they sleep, and pthread_cancel. */
#include "runtime/io/io.h"

#include <linux/net_tstamp.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static atomic_int waiters_id;
static struct ends ends;
static struct listener listener;
static pid_t child;

static pthread_t start_waiter(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    waiters_id = 0;
    EQUAL(pthread_create(&thread, NULL, body, arg), 0);
    return thread;
}

static void *result_of_thread(pthread_t thread)
{
    void *result;
    EQUAL(pthread_join(thread, &result), 0);
    return result;
}

enum call {
    READ,
    READ_ALL,
    POLL,
    POLL_MANY,
    WRITE,
    ACCEPT,
    CONNECT, /* the last that waits on a descriptor of the program's */
    SIGNAL,
    CHILD,
};

static int prepare(enum call call)
{
    ends = open_ends(UNIX);
    if (call == READ_ALL)
        EQUAL(write(ends.out, "x", 1), 1);
    if (call == WRITE)
        fill(ends.in);
    if (call == CHILD && (child = fork()) == 0)
        _exit(close(ends.out) || read(ends.in, &(char){0}, 1));
    if (call != ACCEPT && call != CONNECT)
        return ends.in;
    listener = open_listener(AF_UNIX, 0);
    if (call == ACCEPT)
        return listener.fd;
    connect_to(listener);
    return ends.in = socket(AF_UNIX, SOCK_STREAM, 0);
}

static void *make_call(void *which)
{
    enum call call = (enum call)FD(which);
    struct pollfd set[20];
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(set); i++)
        set[i] = (struct pollfd){ends.in, POLLIN, 0};
    waiters_id = gettid();
    switch (call) {
    case READ:
        return read_a_byte(RESULT(ends.in));
    case READ_ALL:
        return RESULT(clf_recv(ends.in, (char[2]){0}, 2, MSG_WAITALL, CLF_FOREVER));
    case POLL:
    case POLL_MANY:
        REQUIRE(clf_poll(set, call == POLL ? 1 : COUNT_OF(set), CLF_FOREVER) > 0);
        return RESULT(set[0].revents == POLLNVAL ? -EBADF : 0);
    case WRITE:
        return write_a_byte(RESULT(ends.in));
    case ACCEPT:
        return RESULT(clf_accept(listener.fd, NULL, NULL, CLF_FOREVER));
    case CONNECT:
        return RESULT(clf_connect(ends.in, ADDRESS(listener), listener.length, CLF_FOREVER));
    case SIGNAL:
        return RESULT(clf_wait_signal(&signals, CLF_FOREVER));
    case CHILD:
        return RESULT(clf_wait_child(child, NULL, CLF_FOREVER));
    }
    abort();
}

/* Waits until the waiter sleeps in ppoll, and returns whether that has a timeout. */
static bool sleeps_with_timeout(void)
{
    for (;; usleep(100)) {
        char path[64], line[256] = "", *field;
        snprintf(path, sizeof path, "/proc/self/task/%d/syscall", waiters_id);
        int fd = open(path, O_RDONLY);
        bool has_line = fd >= 0 && read(fd, line, sizeof line - 1) > 0;
        close(fd);
        if (!has_line || strtol(line, &field, 10) != SYS_ppoll)
            continue;
        for (int argument = 0; argument < 2; argument++)
            field = strchr(field + 1, ' ');
        return strtoul(field, NULL, 16) != 0;
    }
}

THREAD_TEST(a_close_wakes_a_thread_that_has_no_timer)
{
    for (enum call call = READ; call <= CONNECT; call++) {
        int fd = prepare(call);
        pthread_t thread = start_waiter(make_call, NUMBER(call));
        EQUAL(sleeps_with_timeout(), call == CONNECT); /* no event tells of room in a backlog */
        EQUAL(clf_close(fd), 0);
        EQUAL(result_of_thread(thread), call == READ_ALL ? 1 : -EBADF);
    }
}

THREAD_TEST(a_close_wakes_a_thread_that_could_get_no_descriptor)
{
    int fd = prepare(READ);
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}), 0);
    EQUAL(clf_read(fd, &(char){0}, 1, SOON), -ETIMEDOUT);
    pthread_t thread = start_waiter(make_call, NUMBER(READ));
    while (!waiters_id)
        usleep(100);
    usleep(2000);
    EQUAL(clf_close(fd), 0);
    EQUAL(result_of_thread(thread), -EBADF);
}

THREAD_TEST(a_cancelled_thread_leaves_nothing_behind)
{
    for (enum call call = READ; call <= CHILD; call++) {
        int fd = prepare(call), descriptors = count_descriptors(false);
        pthread_t thread = start_waiter(make_call, NUMBER(call));
        sleeps_with_timeout();
        EQUAL(pthread_cancel(thread), 0);
        REQUIRE(result_of_thread(thread) == PTHREAD_CANCELED);
        EQUAL(count_descriptors(false), descriptors);
        EQUAL(clf_close(fd), 0);
        EQUAL(close(ends.out), 0);
    }
    EQUAL(waitpid(child, NULL, 0), child);
}

static void *cancel_self_and_sync(void *fd)
{
    EQUAL(pthread_cancel(pthread_self()), 0);
    return RESULT(clf_fsync(FD(fd), CLF_FOREVER));
}

static void *cancel_self_and_close(void *fd)
{
    EQUAL(pthread_cancel(pthread_self()), 0);
    return RESULT(clf_close(FD(fd)));
}

THREAD_TEST(a_pending_cancel_comes_before_a_call_or_after_it)
{
    int file = open_scratch();
    REQUIRE(result_of_thread(start_waiter(cancel_self_and_sync, RESULT(file))) == PTHREAD_CANCELED);
    EQUAL(result_of_thread(start_waiter(cancel_self_and_close, RESULT(file))), 0);
    EQUAL(open_scratch(), file);
    EQUAL(clf_fsync(file, CLF_FOREVER), 0);
}

static void *read_while_uncancellable(void *arg)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    EQUAL(make_call(NUMBER(READ)), 1);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    EQUAL(state, PTHREAD_CANCEL_DISABLE);
    return arg;
}

THREAD_TEST(a_thread_that_refuses_cancels_goes_on_refusing)
{
    prepare(READ);
    pthread_t thread = start_waiter(read_while_uncancellable, NULL);
    sleeps_with_timeout();
    EQUAL(pthread_cancel(thread), 0);
    EQUAL(write(ends.out, "x", 1), 1);
    EQUAL(result_of_thread(thread), NULL);
}

static bool run_has_returned;

static void cancel_own_worker(void)
{
    EQUAL(pthread_cancel(pthread_self()), 0);
    EQUAL(usleep(1), 0); /* a cancellation point */
}

static void *run_and_be_cancelled(void *arg)
{
    run_body(2, cancel_own_worker);
    run_has_returned = true;
    pthread_testcancel();
    return arg;
}

THREAD_TEST(a_cancel_waits_for_clf_run_to_return)
{
    void *result = result_of_thread(start_waiter(run_and_be_cancelled, NULL));
    REQUIRE(run_has_returned && result == PTHREAD_CANCELED);
}

THREAD_TEST(an_entry_in_the_error_queue_does_not_keep_a_reader_awake)
{
    struct listener peer = open_bound(AF_INET, SOCK_DGRAM), own = open_bound(AF_INET, SOCK_DGRAM);
    int stamps = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    ends.in = own.fd;
    EQUAL(setsockopt(own.fd, SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps), 0);
    EQUAL(sendto(own.fd, "x", 1, 0, ADDRESS(peer), peer.length), 1);
    EQUAL(poll(&(struct pollfd){own.fd, 0, 0}, 1, -1), 1);
    int descriptors = count_descriptors(false);
    pthread_t thread = start_waiter(make_call, NUMBER(READ));
    REQUIRE(!sleeps_with_timeout()); /* a thread that spins is never seen in a system call */
    EQUAL(sendto(peer.fd, "x", 1, 0, ADDRESS(own), own.length), 1);
    EQUAL(result_of_thread(thread), 1);
    EQUAL(count_descriptors(false), descriptors);
}
