/* Many sockets that are ready at once, which the io_uring back end serves in batches. A call's
 * results are the same either way. */
#include "runtime/io/io.h"

#include <sys/syscall.h>
#include <time.h>

enum {
    PEERS = 4,
    CROWD = 150, /* more than two batches */
};

/* A connection's fiber, which reads a byte and then does what `answer` says. */
static struct peer {
    struct ends ends;
    clf_fiber *fiber;
    long (*answer)(struct peer *peer);
    long result;
    unsigned answers;
} peers[CROWD];

static clf_semaphore answered;

/* A send is held only briefly, which a slow or loaded machine would miss. So a test can stop the
 * clock, for the rest of its process. */
static int64_t stopped_at;

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!stopped_at || clock != CLOCK_MONOTONIC)
        return __real_clock_gettime(clock, now);
    *now = (struct timespec){stopped_at / CLF_SECOND, stopped_at % CLF_SECOND};
    return 0;
}

static void stop_the_clock(void)
{
    stopped_at = clf_after(0).nanoseconds;
}

static bool batches(void)
{
    return clf_io_backend(CLF_IO_SOCKETS, NULL) == CLF_IO_URING;
}

static long say_yes(struct peer *peer)
{
    return clf_write(peer->ends.in, "y", 1, CLF_FOREVER);
}

static long say_nothing(struct peer *peer)
{
    (void)peer;
    return 0;
}

static void *serve(void *opaque)
{
    struct peer *peer = opaque;
    char request[8];
    ssize_t got;
    while ((got = clf_read(peer->ends.in, request, sizeof request, CLF_FOREVER)) > 0) {
        REQUIRE(got == 1 && request[0] == '?');
        peer->result = peer->answer(peer);
        peer->answers++;
        clf_semaphore_release(&answered);
    }
    return RESULT(got);
}

static void open_peers(size_t count, enum channel channel, uint32_t flags)
{
    for (struct peer *peer = peers; peer < peers + count; peer++) {
        *peer = (struct peer){.ends = open_ends(channel), .answer = say_yes};
        peer->fiber = once_parked(spawn_with(serve, peer, (clf_spawn_options){.flags = flags}));
    }
}

static void close_peers(size_t count)
{
    for (struct peer *peer = peers; peer < peers + count; peer++) {
        cancel_and_join(peer->fiber);
        clf_close(peer->ends.in);
        clf_close(peer->ends.out);
    }
}

/* Asks them all without a switch, so that one poll finds every request. Then it waits, so that
 * the worker has nothing else to run. */
static void ask(size_t count)
{
    for (struct peer *peer = peers; peer < peers + count; peer++) {
        peer->answers = 0;
        EQUAL(write(peer->ends.out, "?", 1), 1);
        EQUAL(poll(&(struct pollfd){peer->ends.in, POLLIN, 0}, 1, -1), 1);
    }
    for (size_t i = 0; i < count; i++)
        EQUAL(clf_semaphore_acquire(&answered, CLF_FOREVER), 0);
}

static void require_answer(const struct peer *peer, const char *wanted)
{
    char answer[8] = "";
    for (size_t got = 0; got < strlen(wanted); got = strlen(answer))
        REQUIRE(read(peer->ends.out, answer + got, sizeof answer - 1 - got) > 0);
    EQUAL(strcmp(answer, wanted), 0);
}

static void exchange(size_t count)
{
    ask(count);
    for (size_t i = 0; i < count; i++) {
        EQUAL(peers[i].result, 1);
        require_answer(&peers[i], "y");
    }
}

static void *exchange_with_crowd(void *arg)
{
    for (enum channel channel = TCP; channel <= UNIX; channel++) {
        open_peers(CROWD, channel, 0);
        for (int i = 0; i < 3; i++)
            exchange(CROWD);
        close_peers(CROWD);
    }
    return arg;
}

THREAD_TEST(a_crowd_is_answered_on_a_ring_of_any_depth)
{
    for (uint32_t depth = 0; depth < 4; depth++)
        EQUAL(clf_run(exchange_with_crowd, NULL, NULL,
                      &(clf_options){.workers = 1, .io_queue_depth = depth}),
              0);
}

IO_TEST_ON(a_round_needs_no_receive_of_a_fibers_own, 1)
{
    bool has_ring = batches();
    open_peers(PEERS, TCP, 0);
    exchange(PEERS);
    /* A try of a fiber's own would now end it. */
    refuse_system_call(SYS_recvfrom, EXDEV);
    EQUAL(clf_read(peers[0].ends.out, &(char){0}, 1, CLF_NO_WAIT), -EXDEV);
    for (int i = 0; has_ring && i < 3; i++)
        exchange(PEERS);
    close_peers(PEERS);
}

static void *read_with_tries_refused(void *fd)
{
    char text[8];
    struct iovec pieces[] = {{text, 4}, {text + 4, 4}};
    EQUAL(clf_readv(FD(fd), pieces, 2, CLF_FOREVER), 1);
    refuse_system_call(SYS_recvfrom, EXDEV);
    return RESULT(clf_read(FD(fd), text, sizeof text, CLF_FOREVER));
}

IO_TEST_ON(after_a_short_read_the_next_waits_before_it_tries, 1)
{
    struct ends ends = open_ends(UNIX);
    clf_fiber *reader = once_parked(spawn(read_with_tries_refused, RESULT(ends.in)));
    EQUAL(write(ends.out, "x", 1), 1);
    while (poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, 0) == 1)
        clf_yield();
    EQUAL(clf_cancel(reader), 0);
    EQUAL(result_of(reader), -ECANCELED);
}

static bool saw_held_send;

/* The first peer's socket has room, so only a batch can make it wait to write. */
static bool first_is_held(void)
{
    const char *reason = clf_wait_reason(peers[0].fiber);
    bool is_held = reason && strcmp(reason, "write") == 0;
    saw_held_send |= is_held;
    return is_held;
}

/* Has the second peer act just after the first has answered. */
static void after_an_answer(long (*act)(struct peer *peer), void (*check)(void))
{
    stop_the_clock();
    saw_held_send = false;
    open_peers(PEERS, UNIX, 0);
    exchange(PEERS);
    peers[1].answer = act;
    ask(PEERS);
    check();
    close_peers(PEERS);
    EQUAL(saw_held_send, batches());
}

static void require_first_answered(void)
{
    EQUAL(peers[0].result, 1);
    require_answer(&peers[0], "y");
}

static long cancel_first(struct peer *peer)
{
    (void)peer;
    return first_is_held() ? clf_cancel(peers[0].fiber) : 0;
}

IO_TEST_ON(a_cancel_does_not_lose_a_held_send, 1)
{
    after_an_answer(cancel_first, require_first_answered);
}

static long close_first(struct peer *peer)
{
    (void)peer;
    if (first_is_held()) {
        EQUAL(clf_close(peers[0].ends.in), 0);
        peers[0].ends.in = -1;
    }
    return 0;
}

IO_TEST_ON(a_close_does_not_lose_a_held_send, 1)
{
    after_an_answer(close_first, require_first_answered);
}

static clf_deadline second_deadline;

static long write_on_first(struct peer *peer)
{
    (void)peer;
    first_is_held();
    return clf_write(peers[0].ends.in, "z", 1, second_deadline);
}

static void require_order(void)
{
    require_answer(&peers[0], "yz");
}

IO_TEST_ON(sends_on_one_socket_keep_their_order, 1)
{
    second_deadline = CLF_FOREVER;
    after_an_answer(write_on_first, require_order);
    second_deadline = CLF_NO_WAIT;
    after_an_answer(write_on_first, require_order);
}

static long break_first(struct peer *peer)
{
    (void)peer;
    return first_is_held() && shutdown(peers[0].ends.out, SHUT_RD) == 0;
}

static void require_epipe_if_broken(void)
{
    EQUAL(peers[0].result, peers[1].result ? -EPIPE : 1);
}

IO_TEST_ON(a_held_send_gets_its_own_error_and_no_signal, 1)
{
    after_an_answer(break_first, require_epipe_if_broken);
}

static long yield_until_first_is_done(struct peer *peer)
{
    (void)peer;
    first_is_held();
    for (int turns = 0; peers[0].answers == 0; turns++) {
        REQUIRE(turns < 3);
        clf_yield();
    }
    return 0;
}

IO_TEST_ON(a_held_send_goes_when_the_round_ends_though_the_worker_stays_busy, 1)
{
    after_an_answer(yield_until_first_is_done, require_first_answered);
}

static long write_much(struct peer *peer)
{
    static unsigned char much[1 << 20];
    write_pattern(much, sizeof much, 0);
    ssize_t sent = clf_write(peer->ends.in, much, sizeof much, SOON);
    REQUIRE(sent > 0 && sent < (ssize_t)sizeof much);
    return sent;
}

static long write_to_full(struct peer *peer)
{
    return clf_write(peer->ends.in, "y", 1, SOON);
}

IO_TEST_ON(an_answer_that_does_not_fit_returns_what_moved, 1)
{
    open_peers(PEERS, UNIX, 0);
    exchange(PEERS);
    peers[0].answer = write_to_full;
    peers[1].answer = write_much;
    size_t filled = fill(peers[0].ends.in);
    ask(PEERS);
    EQUAL(peers[0].result, -ETIMEDOUT);
    for (int i = 0; i < 2; i++) {
        EQUAL(shutdown(peers[i].ends.in, SHUT_WR), 0);
        EQUAL(read_pattern_to_end(RESULT(peers[i].ends.out)), i ? (size_t)peers[i].result : filled);
    }
    close_peers(PEERS);
}

static long look_at_first(struct peer *peer)
{
    first_is_held();
    return say_yes(peer);
}

static void require_no_hold(uint32_t flags)
{
    open_peers(PEERS, UNIX, flags);
    peers[1].answer = look_at_first;
    for (int i = 0; i < 10; i++)
        exchange(PEERS);
    REQUIRE(!saw_held_send);
    close_peers(PEERS);
}

static void *pass_time_until_cancelled(void *arg)
{
    for (; !clf_cancelled(); clf_yield())
        stopped_at += CLF_MICROSECOND; /* so that the worker polls */
    return arg;
}

IO_TEST_ON(no_send_is_held_for_a_migratable_fiber_or_beside_other_work, 1)
{
    stop_the_clock();
    require_no_hold(CLF_SPAWN_MIGRATABLE);
    clf_fiber *other_work = spawn(pass_time_until_cancelled, NULL);
    require_no_hold(0);
    cancel_and_join(other_work);
}

static long take_long(struct peer *peer)
{
    first_is_held();
    stopped_at += 2 * CLF_MILLISECOND;
    return say_yes(peer);
}

IO_TEST_ON(once_a_long_turn_has_delayed_a_send_the_next_are_not_held, 1)
{
    after_an_answer(take_long, require_first_answered);
    saw_held_send = false;
    require_no_hold(0);
}

IO_TEST_ON(sockets_go_on_when_the_ring_is_forbidden_later, 1)
{
    open_peers(PEERS, TCP, 0);
    exchange(PEERS);
    refuse_system_call(SYS_io_uring_enter, EPERM);
    for (int i = 0; i < 3; i++)
        exchange(PEERS);
    EQUAL(clf_io_backend(CLF_IO_SOCKETS, NULL), CLF_IO_EPOLL);
    EQUAL(clf_pwrite(open_scratch(), "x", 1, 0, CLF_FOREVER), 1);
    close_peers(PEERS);
}

THREAD_TEST(by_default_sockets_leave_io_uring_alone_under_a_seccomp_filter)
{
    if (!mode->variable)
        kill_on_system_call(SYS_io_uring_setup);
    run_on(1, exchange_with_crowd, NULL);
}

/* dup2 is a plain close, and a reuse of the number. */
static long swap_socket(struct peer *peer)
{
    struct ends fresh = open_ends(UNIX);
    REQUIRE(dup2(fresh.in, peer->ends.in) == peer->ends.in && close(fresh.in) == 0);
    EQUAL(close(peer->ends.out), 0);
    peer->ends.out = fresh.out;
    return 0;
}

static long swap_for_listener(struct peer *peer)
{
    return dup2(open_listener(AF_INET, 1).fd, peer->ends.in);
}

static long swap_for_file(struct peer *peer)
{
    return dup2(open_scratch(), peer->ends.in);
}

IO_TEST_ON(a_batched_wait_notices_that_its_number_names_another_file, 1)
{
    open_peers(PEERS, UNIX, 0);
    for (int i = 0; i < 3; i++) {
        peers[0].answer = peers[1].answer = swap_socket;
        peers[2].answer = peers[3].answer = say_nothing;
        ask(PEERS);
        for (size_t j = 0; j < PEERS; j++)
            peers[j].answer = say_yes;
        exchange(PEERS);
    }
    peers[0].answer = swap_for_listener;
    peers[1].answer = swap_for_file;
    ask(PEERS);
    EQUAL(result_of(peers[0].fiber), -ENOTCONN);
    EQUAL(result_of(peers[1].fiber), 0);
    cancel_and_join(peers[2].fiber);
    cancel_and_join(peers[3].fiber);
}
