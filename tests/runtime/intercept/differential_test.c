/* Seeded sequences of calls, run by a thread on libc and by a fiber that intercepts. Every result
 * must agree. A peer, which is a thread or a fiber of the same worker, acts only on a call that
 * must wait for it, so no result depends on timing. */
#include "runtime/intercept/intercept.h"
#include "support/random.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    SESSIONS = 160,
    STEPS = 8,
    MUCH = 600 << 10, /* more than any buffer here */
    KEPT_ERRNO = EDOM,
};

enum kind {
    TCP,
    UNIX_STREAM,
    UNIX_PACKETS,
    PIPE,
    KINDS
};

enum action {
    NOTHING,
    SEND,
    SEND_AND_END,
    END,
    RESET,
    DRAIN,
};

struct session {
    uint64_t seed;
    bool is_planted;
    char log[4096];

    enum kind kind;
    int in, out, peers_in, peers_out; /* the same twice, but for pipes */
    bool is_nonblocking, has_timeout, is_over;

    enum action action;
    size_t amount;
    int flags_seen;
};

static atomic_uint broken_pipes;
static char zeros[MUCH], sink[MUCH];

static void count_broken_pipe(int number)
{
    (void)number;
    broken_pipes++;
}

static unsigned pick(struct session *session, unsigned bound)
{
    return random_below(&session->seed, bound);
}

static __attribute__((format(printf, 2, 3))) void note(struct session *session, const char *format,
                                                       ...)
{
    size_t length = strlen(session->log);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(session->log + length, sizeof session->log - length, format, arguments);
    va_end(arguments);
}

static void open_ends(struct session *session)
{
    int ours[2], theirs[2];
    session->kind = pick(session, KINDS);
    if (session->kind == PIPE) {
        REQUIRE(pipe(ours) == 0 && pipe(theirs) == 0);
    } else if (session->kind == TCP) {
        struct sockaddr_in address;
        int listener = listen_on_loopback(&address, 1), small = 16 << 10;
        ours[0] = socket(AF_INET, SOCK_STREAM, 0);
        REQUIRE(setsockopt(ours[0], SOL_SOCKET, SO_SNDBUF, &small, sizeof small) == 0);
        REQUIRE(connect(ours[0], (struct sockaddr *)&address, sizeof address) == 0);
        REQUIRE((ours[1] = accept(listener, NULL, NULL)) >= 0 && close(listener) == 0);
    } else {
        int type = session->kind == UNIX_STREAM ? SOCK_STREAM : SOCK_SEQPACKET;
        REQUIRE(socketpair(AF_UNIX, type, 0, ours) == 0);
    }
    session->in = ours[0];
    session->peers_out = ours[1];
    session->out = session->kind == PIPE ? theirs[1] : ours[0];
    session->peers_in = session->kind == PIPE ? theirs[0] : ours[1];
    REQUIRE(fcntl(session->peers_in, F_SETFL, O_NONBLOCK) == 0);
}

static void close_both(int *in, int *out)
{
    if (*out != *in)
        syscall(SYS_close, *out);
    syscall(SYS_close, *in);
    *in = *out = -1;
}

static void peer_sends(struct session *session, size_t amount)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    REQUIRE(syscall(SYS_write, session->peers_out, letters, amount) == (long)amount);
}

static void *act(void *opaque)
{
    struct session *session = opaque;
    clf_sleep(clf_after(300 * CLF_MICROSECOND));
    if (session->action == SEND || session->action == SEND_AND_END)
        peer_sends(session, session->amount);
    session->flags_seen = fcntl(session->in, F_GETFL) | fcntl(session->out, F_GETFL);
    if (session->action == RESET)
        setsockopt(session->peers_in, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    if (session->action == SEND_AND_END || session->action == END || session->action == RESET)
        close_both(&session->peers_in, &session->peers_out);
    for (size_t left = session->action == DRAIN ? session->amount : 0; left > 0;) {
        long got = syscall(SYS_read, session->peers_in, sink, sizeof sink);
        left -= got > 0 ? (size_t)got : 0;
        if (got < 0)
            clf_sleep(clf_after(50 * CLF_MICROSECOND));
    }
    errno = EXDEV;
    return NULL;
}

struct peer {
    pthread_t thread;
    clf_fiber *fiber;
};

static struct peer start_peer(struct session *session, enum action action, size_t amount)
{
    struct peer peer = {0};
    session->action = action = session->is_over ? NOTHING : action;
    session->amount = amount;
    session->is_over |= action == SEND_AND_END || action == END || action == RESET;
    if (action != NOTHING && clf_self())
        peer.fiber = spawn(act, session);
    else if (action != NOTHING)
        REQUIRE(pthread_create(&peer.thread, NULL, act, session) == 0);
    errno = KEPT_ERRNO;
    return peer;
}

static void finish_call(struct session *session, struct peer peer, const char *name, long result)
{
    note(session, "%s: %ld, errno %d", name, result, errno);
    if (peer.fiber)
        join(peer.fiber);
    else if (session->action != NOTHING)
        REQUIRE(pthread_join(peer.thread, NULL) == 0);
    note(session, ", flags %x, signals %u\n", session->flags_seen,
         atomic_exchange(&broken_pipes, 0));
}

static bool is_readable(int fd, int timeout)
{
    struct timespec limit = {.tv_sec = timeout};
    return syscall(SYS_ppoll, &(struct pollfd){fd, POLLIN, 0}, 1, &limit, NULL, 0) == 1;
}

static size_t count_unread(int fd)
{
    int count = 0;
    REQUIRE(ioctl(fd, FIONREAD, &count) == 0);
    return (size_t)count;
}

static bool waits_for_ever(const struct session *session, int flags)
{
    return !session->is_nonblocking && !session->has_timeout && !(flags & MSG_DONTWAIT);
}

static void receive(struct session *session)
{
    static const int all_flags[] = {
        0, 0, MSG_WAITALL, MSG_WAITALL, MSG_PEEK, MSG_DONTWAIT, MSG_PEEK | MSG_WAITALL};
    char buffer[64] = "";
    size_t size = pick(session, 40), amount = 1 + pick(session, 40);
    unsigned form = pick(session, session->kind == PIPE ? 3 : 6);
    int flags = form < 3 ? 0 : all_flags[pick(session, COUNT_OF(all_flags))];
    if (session->kind != TCP && (flags & MSG_PEEK))
        flags = MSG_PEEK;
    size_t unread = count_unread(session->in);
    bool wants_all = (flags & MSG_WAITALL) && session->kind != UNIX_PACKETS;
    enum action action = NOTHING;
    if (waits_for_ever(session, flags) && (size > 0 || form >= 3) &&
        (unread == 0 || (wants_all && unread < size))) {
        static const enum action actions[] = {SEND, SEND, SEND, END, RESET};
        action = size == 0 ? END : actions[pick(session, COUNT_OF(actions))];
        if (action == SEND && wants_all && unread + amount < size)
            action = SEND_AND_END;
    }
    struct iovec pieces[] = {{buffer, size / 3}, {buffer + size / 3, size - size / 3}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    struct peer peer = start_peer(session, action, amount);
    int given = session->is_planted ? flags & ~MSG_PEEK : flags;
    long result = form == 0   ? read(session->in, buffer, size)
                  : form == 1 ? readv(session->in, pieces, 2)
                  : form == 2 ? preadv2(session->in, pieces, 2, -1, 0)
                  : form == 3 ? recv(session->in, buffer, size, given)
                  : form == 4
                      ? recvmsg(session->in, &message, given)
                      : recvfrom(session->in, buffer, size, given, (void *)&address, &length);
    finish_call(session, peer, "receive", result);
    note(session, "  form %u, flags %x, \"%s\", %x, %u\n", form, flags, buffer, message.msg_flags,
         length);
}

static void transmit(struct session *session)
{
    bool is_much = session->kind != UNIX_PACKETS && !session->is_over && pick(session, 2);
    size_t size = is_much ? MUCH : pick(session, 40);
    unsigned form = pick(session, session->kind == PIPE ? 2 : 5);
    int flags = form < 2 ? 0 : (int[]){0, MSG_NOSIGNAL, MSG_DONTWAIT}[pick(session, 3)];
    enum action action = size == 0 ? NOTHING : DRAIN;
    if (is_much && !waits_for_ever(session, flags))
        action = NOTHING;
    else if (!is_much && session->kind == TCP && session->is_over)
        size = 0; /* its result would depend on when a reset comes back */
    struct iovec pieces[] = {{zeros, size / 3}, {zeros, 0}, {zeros, size - size / 3}};
    struct peer peer = start_peer(session, action, size);
    long result =
        form == 0   ? write(session->out, zeros, size)
        : form == 1 ? writev(session->out, pieces, 3)
        : form == 2 ? send(session->out, zeros, size, flags)
        : form == 3
            ? sendto(session->out, zeros, size, flags, NULL, 0)
            : sendmsg(session->out, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 3}, flags);
    /* How much a socket takes is the kernel's own affair. */
    bool is_short = result > 0 && (size_t)result < size;
    finish_call(session, peer, "transmit", is_short && session->kind != PIPE ? 1 : result);
    if (is_short || (session->kind == UNIX_PACKETS && size == 0)) {
        session->is_over = true;
        close_both(&session->peers_in, &session->peers_out);
    }
}

static void wait_for_input(struct session *session)
{
    bool is_endless = pick(session, 2);
    unsigned form = pick(session, 6);
    int fd = session->in, epoll = epoll_create1(0), milliseconds = is_endless ? -1 : 1;
    struct epoll_event event = {.events = EPOLLIN};
    REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
    struct pollfd entry = {fd, POLLIN | POLLRDHUP, 0};
    struct timespec brief = {.tv_nsec = 200000}, *limit = is_endless ? NULL : &brief;
    struct timeval left = {.tv_sec = is_endless ? 1000 : 0, .tv_usec = 200};
    fd_set readable, urgent;
    FD_ZERO(&readable);
    FD_SET(fd, &readable);
    urgent = readable;
    sigset_t mask;
    sigemptyset(&mask);
    event.events = 0;
    struct peer peer = start_peer(session,
                                  !is_endless || is_readable(fd, 0) ? NOTHING
                                  : pick(session, 3)                ? SEND
                                                                    : END,
                                  5);
    long result = form == 0   ? poll(&entry, 1, milliseconds)
                  : form == 1 ? ppoll(&entry, 1, limit, NULL)
                  : form == 2 ? ppoll(&entry, 1, limit, &mask)
                  : form == 3 ? select(fd + 1, &readable, NULL, &urgent, &left)
                  : form == 4 ? pselect(fd + 1, &readable, NULL, &urgent, limit, NULL)
                              : epoll_wait(epoll, &event, 1, milliseconds);
    finish_call(session, peer, "wait", result);
    note(session, "  form %u, events %x %x, sets %d %d, no time left %d\n", form, entry.revents,
         event.events, FD_ISSET(fd, &readable), FD_ISSET(fd, &urgent),
         result == 0 && left.tv_usec == 0);
    REQUIRE(close(epoll) == 0);
}

/* By raw calls, as libc or another process could. */
static void change_descriptor(struct session *session)
{
    unsigned what = pick(session, 4);
    if (what == 0) {
        int flags = (session->is_nonblocking = !session->is_nonblocking) ? O_NONBLOCK : 0;
        syscall(SYS_fcntl, session->in, F_SETFL, flags);
        syscall(SYS_fcntl, session->out, F_SETFL, flags);
    } else if (what == 1 && session->kind != PIPE) {
        struct timeval limit = {.tv_usec =
                                    (session->has_timeout = !session->has_timeout) ? 500 : 0};
        syscall(SYS_setsockopt, session->in, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        syscall(SYS_setsockopt, session->in, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    } else if (what == 2) {
        int copy = dup(session->in);
        syscall(SYS_close, session->in);
        session->out = session->out == session->in ? copy : session->out;
        session->in = copy;
    } else if (!session->is_over && count_unread(session->in) == 0) {
        peer_sends(session, 1 + pick(session, 40));
        REQUIRE(is_readable(session->in, 100));
    }
}

static void *play(void *opaque)
{
    static void (*const steps[])(struct session *) = {
        receive, receive, transmit, wait_for_input, change_descriptor, change_descriptor};
    struct session *session = opaque;
    open_ends(session);
    note(session, "kind %d\n", session->kind);
    for (int i = 0; i < STEPS; i++) {
        void (*step)(struct session *) = steps[pick(session, COUNT_OF(steps))];
        if (session->is_over)
            REQUIRE(is_readable(session->in, 100));
        step(session);
    }
    close_both(&session->in, &session->out);
    close_both(&session->peers_in, &session->peers_out);
    return NULL;
}

static struct session by_libc[SESSIONS], by_hooks[SESSIONS];

/* All on one runtime, so that what it remembers of a descriptor's number goes stale. */
static void *play_all(void *sessions)
{
    for (int i = 0; i < SESSIONS; i++)
        play((struct session *)sessions + i);
    return NULL;
}

static int play_by_libc(void **state)
{
    (void)state;
    signal(SIGPIPE, count_broken_pipe);
    for (unsigned i = 0; i < SESSIONS; i++)
        by_libc[i] = (struct session){.seed = i};
    play_all(by_libc);
    return 0;
}

TEST(every_result_is_libcs)
{
    for (uint32_t io = CLF_IO_EPOLL; io <= CLF_IO_URING; io++) {
        for (unsigned i = 0; i < SESSIONS; i++)
            by_hooks[i] = (struct session){.seed = i};
        assert_int_equal(clf_run(run_in_scope, &(struct scoped){play_all, by_hooks}, NULL,
                                 &(clf_options){.workers = 1, .io = io}),
                         0);
        for (unsigned i = 0; i < SESSIONS; i++)
            if (strcmp(by_libc[i].log, by_hooks[i].log) != 0) {
                fprintf(stderr, "libc:\n%s\nhooks:\n%s", by_libc[i].log, by_hooks[i].log);
                fail_msg("seed %u", i);
            }
    }
}

TEST(a_call_that_differs_is_caught)
{
    for (unsigned i = 0;; i++) {
        assert_true(i < SESSIONS);
        struct session session = {.seed = i, .is_planted = true};
        run_on(1, run_in_scope, &(struct scoped){play, &session});
        if (strcmp(session.log, by_libc[i].log) != 0)
            break;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_result_is_libcs),
        cmocka_unit_test(a_call_that_differs_is_caught),
    };
    return cmocka_run_group_tests(tests, play_by_libc, NULL);
}
