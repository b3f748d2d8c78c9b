/* Every call meets a deadline, a cancel, a close and a signal in the same way. */
#include "runtime/io/io.h"

#include <pthread.h>

enum call {
    READ,
    READV,
    WRITE,
    WRITEV,
    POLL, /* the last that takes a pipe */
    RECV,
    RECVMSG,
    SEND,
    SENDMSG,
    ACCEPT,
    CONNECT,
};

/* A call that has to wait. */
struct wait {
    enum call call;
    int fd;
    struct ends ends;
    size_t filled;
    struct listener listener;
    clf_deadline deadline;
};

static bool writes(enum call call)
{
    return call == WRITE || call == WRITEV || call == SEND || call == SENDMSG;
}

static long make_call(const struct wait *wait)
{
    char text[2] = "";
    struct iovec pieces[] = {{text, 1}, {text + 1, 1}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
    struct pollfd entry = {wait->fd, POLLIN, 0};
    int fd = wait->fd, ready;
    switch (wait->call) {
    case READ:
        return clf_read(fd, text, 2, wait->deadline);
    case READV:
        return clf_readv(fd, pieces, 2, wait->deadline);
    case WRITE:
        return clf_write(fd, text, 2, wait->deadline);
    case WRITEV:
        return clf_writev(fd, pieces, 2, wait->deadline);
    case POLL:
        ready = clf_poll(&entry, 1, wait->deadline);
        return ready == 1 && entry.revents == POLLNVAL ? -EBADF : ready;
    case RECV:
        return clf_recv(fd, text, 2, 0, wait->deadline);
    case RECVMSG:
        return clf_recvmsg(fd, &message, 0, wait->deadline);
    case SEND:
        return clf_send(fd, text, 2, 0, wait->deadline);
    case SENDMSG:
        return clf_sendmsg(fd, &message, 0, wait->deadline);
    case ACCEPT:
        return clf_accept(fd, NULL, NULL, wait->deadline);
    case CONNECT:
        return clf_connect(fd, (const struct sockaddr *)&wait->listener.storage,
                           wait->listener.length, wait->deadline);
    }
    abort();
}

static void *call_on_fiber(void *wait)
{
    return RESULT(make_call(wait));
}

static struct wait prepare(enum call call, enum channel channel)
{
    struct wait wait = {.call = call, .deadline = CLF_FOREVER};
    if (call >= ACCEPT) {
        int family = channel == TCP ? AF_INET : AF_UNIX;
        wait.listener = open_listener(family, 0);
        if (call == CONNECT) { /* one connection fills the backlog */
            connect_to(wait.listener);
            EQUAL(poll(&(struct pollfd){wait.listener.fd, POLLIN, 0}, 1, -1), 1);
        }
        wait.fd = call == ACCEPT ? wait.listener.fd : socket(family, SOCK_STREAM, 0);
    } else {
        wait.ends = open_ends(channel);
        wait.fd = writes(call) ? wait.ends.out : wait.ends.in;
        wait.filled = writes(call) ? fill(wait.fd) : 0;
    }
    return wait;
}

static void for_each_wait(void (*check)(struct wait *wait))
{
    for (enum call call = READ; call <= CONNECT; call++) {
        for (enum channel channel = TCP; channel <= UDP; channel++) {
            /* A full TCP socket may find room by itself, and UDP never fills. */
            if ((channel == PIPE && call > POLL) || (channel == TCP && writes(call)) ||
                (channel == UDP && (writes(call) || call >= ACCEPT)))
                continue;
            /* The plain calls that prepare a wait would give EINTR. */
            sigset_t all, callers;
            sigfillset(&all);
            pthread_sigmask(SIG_BLOCK, &all, &callers);
            struct wait wait = prepare(call, channel);
            pthread_sigmask(SIG_SETMASK, &callers, NULL);
            fprintf(stderr, "call %d on channel %d\n", call, channel);
            check(&wait);
        }
    }
}

static void require_nothing_moved(const struct wait *wait)
{
    if (wait->call >= ACCEPT)
        return;
    if (writes(wait->call)) {
        EQUAL(clf_close(wait->fd), 0);
        EQUAL(read_pattern_to_end(RESULT(wait->ends.in)), wait->filled);
        EQUAL(clf_close(wait->ends.in), 0);
    } else {
        EQUAL(write_a_byte(RESULT(wait->ends.out)), 1);
        EQUAL(read_a_byte(RESULT(wait->fd)), 1);
        close_ends(wait->ends);
    }
}

static void time_out(struct wait *wait)
{
    const clf_deadline deadlines[] = {SOON, CLF_NO_WAIT, clf_after(-CLF_MILLISECOND), {-1}};
    for (size_t i = 0; i < COUNT_OF(deadlines); i++) {
        wait->deadline = deadlines[i];
        EQUAL(make_call(wait), -ETIMEDOUT);
    }
    require_nothing_moved(wait);
}

ANYWHERE_TEST(every_wait_times_out)
{
    for_each_wait(time_out);
}

static void make_ready(const struct wait *wait)
{
    char text[4096];
    if (wait->call == ACCEPT) {
        int client = socket(wait->listener.storage.ss_family, SOCK_STREAM, 0);
        EQUAL(connect(client, (const struct sockaddr *)&wait->listener.storage,
                      wait->listener.length),
              0);
    } else if (wait->call == CONNECT) {
        REQUIRE(accept(wait->listener.fd, NULL, NULL) >= 0);
    } else if (writes(wait->call)) {
        for (size_t left = wait->filled; left > 0;)
            left -= (size_t)read(wait->ends.in, text, left < sizeof text ? left : sizeof text);
    } else {
        EQUAL(write(wait->ends.out, "x", 1), 1);
    }
    if (wait->call != CONNECT)
        EQUAL(
            poll(&(struct pollfd){wait->fd, POLLIN | (writes(wait->call) ? POLLOUT : 0), 0}, 1, -1),
            1);
}

static bool has_begun;

static void *call_briefly(void *opaque)
{
    struct wait *wait = opaque;
    wait->deadline = clf_after(2 * CLF_MILLISECOND);
    has_begun = true;
    return RESULT(make_call(wait));
}

static void hold_the_worker_past_the_deadline(struct wait *wait)
{
    if (wait->call == CONNECT && wait->listener.storage.ss_family == AF_INET)
        return; /* TCP would try again only after a second */
    clf_fiber *waiter;
    do { /* on a loaded machine it may time out, rightly, before we run again */
        has_begun = false;
        waiter = spawn(call_briefly, wait);
        while (!has_begun)
            clf_yield();
    } while (!clf_wait_reason(waiter) && result_of(waiter) == -ETIMEDOUT);
    make_ready(wait);
    while (clf_after(-CLF_MILLISECOND).nanoseconds < wait->deadline.nanoseconds)
        usleep(500);
    REQUIRE(result_of(waiter) >= 0);
}

IO_TEST_ON(no_wait_times_out_on_something_that_had_happened, 1)
{
    for_each_wait(hold_the_worker_past_the_deadline);
}

static void *call_until_cancelled(void *wait)
{
    EQUAL(make_call(wait), -ECANCELED);
    EQUAL(make_call(wait), -ECANCELED);
    return NULL;
}

static void cancel(struct wait *wait)
{
    cancel_and_join(once_parked(spawn_on(clf_worker_count(NULL) - 1, call_until_cancelled, wait)));
    clf_spawn_options migratable = {.flags = CLF_SPAWN_MIGRATABLE};
    cancel_and_join(once_parked(spawn_with(call_until_cancelled, wait, migratable)));
    require_nothing_moved(wait);
}

IO_TEST(every_wait_can_be_cancelled)
{
    for_each_wait(cancel);
}

static void close_under_it(struct wait *wait)
{
    clf_fiber *near = once_parked(spawn_on(0, call_on_fiber, wait));
    clf_fiber *far = once_parked(spawn_on(clf_worker_count(NULL) - 1, call_on_fiber, wait));
    EQUAL(clf_close(wait->fd), 0);
    EQUAL(fcntl(wait->fd, F_GETFD), -1);
    EQUAL(join(near), -EBADF);
    EQUAL(join(far), -EBADF);
}

IO_TEST(a_close_ends_every_wait)
{
    for_each_wait(close_under_it);
}

static atomic_uint signals_handled;
static atomic_bool has_finished;

static void count_signal(int number)
{
    (void)number;
    signals_handled++;
}

static void *pester(void *thread)
{
    while (!has_finished) {
        EQUAL(pthread_kill(*(pthread_t *)thread, SIGUSR1), 0);
        EQUAL(clf_sleep(clf_after(500 * CLF_MICROSECOND)), 0);
    }
    return NULL;
}

static void time_out_among_signals(struct wait *wait)
{
    for (unsigned before = signals_handled; signals_handled < before + 3;) {
        wait->deadline = clf_after(2 * CLF_MILLISECOND);
        EQUAL(make_call(wait), -ETIMEDOUT);
    }
    require_nothing_moved(wait);
}

IO_TEST_ON(no_wait_is_interrupted_by_a_signal, 1, 0)
{
    pthread_t self = pthread_self(), other;
    has_finished = false;
    EQUAL(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL), 0);
    EQUAL(pthread_create(&other, NULL, pester, &self), 0);
    for_each_wait(time_out_among_signals);
    has_finished = true;
    EQUAL(pthread_join(other, NULL), 0);
}

IO_TEST(a_cancelled_fiber_moves_nothing_unless_shielded)
{
    struct ends ends = open_ends(UNIX);
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(clf_cancel(clf_self()), 0);
    EQUAL(read_a_byte(RESULT(ends.in)), -ECANCELED);
    EQUAL(write_a_byte(RESULT(ends.out)), -ECANCELED);
    clf_shield_begin();
    EQUAL(read_a_byte(RESULT(ends.in)), 1);
    EQUAL(clf_read(ends.in, &(char){0}, 1, SOON), -ETIMEDOUT);
    clf_shield_end();
}
