/* Fairness and balance, counted in switches and requests; and races on a tiny ring. */
#include "runtime/io/io.h"
#include "support/random.h"

#include <pthread.h>
#include <sched.h>

/* A worker polls every 50 microseconds, and no switch takes under a nanosecond. */
#define SWITCHES_MAX 100000

struct watch {
    int fd;
    clf_deadline alarm;
    bool has_woken;
};

static void *wake_on_input(void *opaque)
{
    struct watch *watch = opaque;
    EQUAL(read_a_byte(RESULT(watch->fd)), 1);
    watch->has_woken = true;
    return NULL;
}

static void *wake_on_alarm(void *opaque)
{
    struct watch *watch = opaque;
    EQUAL(clf_sleep(watch->alarm), 0);
    watch->has_woken = true;
    return NULL;
}

static void yield_until_woken(const struct watch *watch, clf_fiber *fiber)
{
    for (unsigned switches = 0; !watch->has_woken; switches++) {
        REQUIRE(switches < SWITCHES_MAX);
        clf_yield();
    }
    join(fiber);
}

static void *keep_worker_busy(void *arg)
{
    unsigned here = (unsigned)clf_worker_index();
    for (enum channel channel = TCP; channel <= UDP; channel++) {
        struct ends ends = open_ends(channel);
        struct watch input = {.fd = ends.in}, timer = {.alarm = clf_after(10 * CLF_MILLISECOND)};
        clf_fiber *reader = once_parked(spawn_on(here, wake_on_input, &input));
        clf_fiber *sleeper = spawn_on(here, wake_on_alarm, &timer);
        while (clf_after(0).nanoseconds < timer.alarm.nanoseconds)
            clf_yield();
        yield_until_woken(&timer, sleeper);
        /* A busy kernel may deliver late, so counting starts once the input is there. The second
         * byte shows that, even if a ring has already taken the first. */
        for (int i = 0; i < 2; i++)
            EQUAL(write(ends.out, "x", 1), 1);
        while (poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, 0) != 1)
            sched_yield();
        yield_until_woken(&input, reader);
    }
    return arg;
}

IO_TEST_ON(yield_loops_starve_neither_a_reader_nor_a_sleeper, 1, 2, 4)
{
    unsigned workers = clf_worker_count(NULL);
    clf_fiber *loops[4], *checks[4];
    for (unsigned i = 0; i < workers; i++) {
        loops[i] = spawn_on(i, yield_until_cancelled, NULL);
        checks[i] = spawn_on(i, keep_worker_busy, NULL);
    }
    for (unsigned i = 0; i < workers; i++)
        join(checks[i]);
    for (unsigned i = 0; i < workers; i++)
        cancel_and_join(loops[i]);
}

IO_TEST_ON(a_descriptor_that_is_always_ready_starves_nobody, 1)
{
    struct ends ends = open_ends(UNIX);
    int fds[] = {ends.in, open("/dev/zero", O_RDONLY)};
    REQUIRE(fill(ends.out) > 100);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        atomic_uint runs = 0;
        clf_fiber *other = spawn(count_one, &runs);
        for (int calls = 0; calls <= 32; calls++)
            EQUAL(read_a_byte(RESULT(fds[i])), 1);
        EQUAL(runs, 1);
        join(other);
    }
}

static void exchange(int fd)
{
    EQUAL(write_a_byte(RESULT(fd)), 1);
    EQUAL(read_a_byte(RESULT(fd)), 1);
}

enum {
    CROWD = 10 * 256 * 4,
    GATES = 4,
};

static clf_future gates[GATES];
static atomic_uint runs[CROWD], waiting, exchanges;

static void *wait_at_gate(void *index)
{
    waiting++;
    await_future(&gates[(size_t)index % GATES]);
    /* The crowd stays runnable until I/O has got through it. */
    for (unsigned before = exchanges; exchanges < before + 3;)
        clf_yield();
    runs[(size_t)index]++;
    return NULL;
}

static void *open_gate(void *gate)
{
    return RESULT(clf_future_set(gate, NULL));
}

static void *exchange_until_stopped(void *fd)
{
    while (waiting <= CROWD) {
        exchange(FD(fd));
        exchanges++;
    }
    return RESULT(clf_close(FD(fd)));
}

IO_TEST_ON(a_mass_wake_runs_each_fiber_once_while_io_flows, 2)
{
    struct ends ends = open_ends(TCP);
    clf_group crowd = {0};
    pthread_t threads[2];
    clf_fiber *server = spawn_on(0, echo, RESULT(ends.in));
    clf_fiber *client = spawn_on(1, exchange_until_stopped, RESULT(ends.out));
    for (size_t i = 0; i < CROWD; i++)
        spawn_into(&crowd, wait_at_gate, NUMBER(i), i % 3 ? 0 : CLF_SPAWN_MIGRATABLE);
    while (waiting < CROWD)
        clf_yield();
    for (unsigned i = 0; i < 2; i++) {
        EQUAL(pthread_create(&threads[i], NULL, open_gate, &gates[i]), 0);
        clf_release(spawn_on(i, open_gate, &gates[2 + i]));
    }
    join_group(&crowd);
    for (size_t i = 0; i < CROWD; i++)
        EQUAL(runs[i], 1);
    waiting++;
    REQUIRE(!join(client) && !join(server));
    REQUIRE(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
}

enum {
    CONNECTIONS = 40,
    REQUESTS = 50,
};

static atomic_uint served[2];

static void *serve(void *fd)
{
    while (FD(read_a_byte(fd)) == 1) {
        served[clf_worker_index()]++;
        EQUAL(write_a_byte(fd), 1);
    }
    return RESULT(clf_close(FD(fd)));
}

static void *accept_until_cancelled(void *listener)
{
    for (int fd; (fd = clf_accept(FD(listener), NULL, NULL, CLF_FOREVER)) != -ECANCELED;)
        REQUIRE(fd >= 0 && clf_spawn(NULL, serve, RESULT(fd), NULL) == 0);
    return NULL;
}

/* A new connection avoids a worker that seems hogged, as one does that is waiting for a CPU. So
 * each is made only once both workers sleep, and the fibers of closed connections have ended. */
static void await_idle_workers(clf_runtime *runtime, unsigned live_fibers)
{
    for (clf_counters now;; clf_sleep(clf_after(100 * CLF_MICROSECOND))) {
        EQUAL(clf_counters_read(runtime, &now), 0);
        if (now.sleeping_workers == now.workers && now.spawned - now.ended == live_fibers)
            return;
    }
}

static void require_balance(bool has_brief_connections)
{
    struct listener listener = open_listener(AF_INET, CONNECTIONS);
    clf_runtime *runtime = start(2);
    clf_fiber *acceptor = spawn(accept_until_cancelled, RESULT(listener.fd));
    int fds[CONNECTIONS];
    for (unsigned i = 0; i < CONNECTIONS; i++) {
        await_idle_workers(runtime, 1 + i);
        exchange(fds[i] = connect_to(listener));
        if (has_brief_connections) { /* round-robin would give one worker all the others */
            int brief = connect_to(listener);
            REQUIRE(shutdown(brief, SHUT_WR) == 0 && !read_a_byte(RESULT(brief)));
            EQUAL(clf_close(brief), 0);
        }
    }
    served[0] = served[1] = 0;
    for (int i = 0; i < CONNECTIONS * REQUESTS; i++)
        exchange(fds[i % CONNECTIONS]);
    fprintf(stderr, "served %u and %u\n", served[0], served[1]);
    for (int i = 0; i < 2; i++)
        REQUIRE(served[i] * 100 <= CONNECTIONS * REQUESTS * 60);
    for (int i = 0; i < CONNECTIONS; i++)
        EQUAL(clf_close(fds[i]), 0);
    cancel_and_join(acceptor);
    stop(runtime);
}

THREAD_TEST(one_acceptor_loads_two_workers_evenly)
{
    require_balance(false);
    require_balance(true);
}

enum {
    STREAMS = 12,
    STREAM_BYTES = 12000,
};

struct stream {
    struct ends ends;
    uint64_t seed;
    size_t received;
};

static void *trickle(void *opaque)
{
    const struct stream *stream = opaque;
    unsigned char buffer[24];
    uint64_t seed = (uint64_t)stream->ends.out;
    for (size_t sent = 0; sent < STREAM_BYTES; sent += sizeof buffer) {
        write_pattern(buffer, sizeof buffer, sent);
        EQUAL(clf_write(stream->ends.out, buffer, sizeof buffer, CLF_FOREVER), sizeof buffer);
        EQUAL(clf_sleep(clf_after(random_below(&seed, 200000))), 0);
    }
    return NULL;
}

static void *read_into_frame(void *opaque)
{
    struct stream *stream = opaque;
    unsigned char buffer[64];
    ssize_t got = clf_read(stream->ends.in, buffer, sizeof buffer,
                           clf_after(random_below(&stream->seed, 100000)));
    REQUIRE(got > 0 || got == -ETIMEDOUT || got == -ECANCELED);
    if (got > 0) {
        REQUIRE(is_pattern(buffer, (size_t)got, stream->received));
        stream->received += (size_t)got;
    }
    memset(buffer, 0xff, sizeof buffer);
    clf_shield_begin();
    EQUAL(clf_sleep(clf_after(20 * CLF_MICROSECOND)), 0);
    clf_shield_end();
    for (size_t i = 0; i < sizeof buffer; i++)
        EQUAL(((volatile unsigned char *)buffer)[i], 0xff);
    return NULL;
}

static void *read_and_give_up(void *index)
{
    uint64_t seed = (uintptr_t)index;
    struct stream stream = {open_ends((enum channel)(seed % 3)), seed, 0};
    clf_fiber *writer = spawn(trickle, &stream);
    while (stream.received < STREAM_BYTES) {
        clf_spawn_options options = {.flags = random_below(&seed, 2) ? CLF_SPAWN_MIGRATABLE : 0};
        clf_fiber *reader = spawn_with(read_into_frame, &stream, options);
        EQUAL(clf_sleep(clf_after(random_below(&seed, 100000))), 0);
        cancel_and_join(reader);
    }
    EQUAL(stream.received, STREAM_BYTES);
    return join(writer);
}

static void *race_streams(void *arg)
{
    clf_group group = {0};
    EQUAL(clf_io_backend(CLF_IO_SOCKETS, NULL), expected_socket_backend());
    for (size_t i = 0; i < STREAMS; i++)
        spawn_into(&group, read_and_give_up, NUMBER(i), 0);
    join_group(&group);
    return arg;
}

THREAD_TEST(on_a_tiny_ring_giving_up_loses_no_byte_and_touches_no_frame)
{
    for (unsigned size = 1; size <= 2; size++)
        EQUAL(clf_run(race_streams, NULL, NULL,
                      &(clf_options){.workers = size, .io_queue_depth = size}),
              0);
}

static void *overflow_the_ring(void *arg)
{
    static struct ends ends[200];
    static clf_fiber *readers[COUNT_OF(ends)];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i] = open_ends(UNIX);
        readers[i] = once_parked(spawn(read_a_byte, RESULT(ends[i].in)));
    }
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        REQUIRE(i % 2 ? write(ends[i].out, "x", 1) == 1 : clf_cancel(readers[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        EQUAL(join(readers[i]), i % 2 ? 1 : -ECANCELED);
    return arg;
}

THREAD_TEST(a_rings_depth_does_not_limit_what_is_in_progress)
{
    EQUAL(clf_run(overflow_the_ring, NULL, NULL, &(clf_options){.workers = 1, .io_queue_depth = 1}),
          0);
}
