/* What the flight recorder says of fibers whose every step is known. */
#include "flights.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "support/child.h"

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static inline __attribute__((always_inline)) clf_fiber *start(clf_fn *fn, void *arg,
                                                              const char *label)
{
    clf_fiber *fiber;
    REQUIRE(clf_spawn(&fiber, fn, arg, &(clf_spawn_options){.label = label}) == 0);
    return fiber;
}

static void finish(clf_fiber *fiber)
{
    REQUIRE(clf_join(fiber, NULL, CLF_FOREVER) == 0);
}

static void until_parked(const clf_fiber *fiber)
{
    while (!clf_wait_reason(fiber))
        clf_yield();
}

static void burn(int64_t nanoseconds)
{
    for (int64_t end = clf__read_clock(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
         clf__read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

static const char *reason_of(const struct clf_flight_event *event)
{
    return flight.reasons[event->reason];
}

static clf_mutex mutex;
static int locked_at_line;

static NOINLINE void update_table(void)
{
    locked_at_line = __LINE__ + 1;
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    clf_mutex_unlock(&mutex);
}

static void *serve_update(void *unused)
{
    update_table();
    clf_set_label("renamed \033[2J");
    return unused;
}

static void *hold_the_mutex(void *unused)
{
    clf_set_label("holder");
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    clf_fiber *waiter = start(serve_update, NULL, "waiter");
    until_parked(waiter);
    clf_mutex_unlock(&mutex);
    finish(waiter);
    return unused;
}

TEST(a_wait_has_its_reason_place_and_waker)
{
    int64_t before = clf__read_clock(CLOCK_MONOTONIC);
    record(hold_the_mutex, 1);
    uint64_t holder = event_of("holder", CLF_FLIGHT_LABEL)->fiber;
    const struct clf_flight_event *spawn = event_of("waiter", CLF_FLIGHT_SPAWN);
    assert_int_equal(spawn->spawner, holder);
    assert_contains(own_stack(spawn), " hold_the_mutex");
    assert_string_equal(own_stack(event_of("waiter", CLF_FLIGHT_RUN)), " serve_update");
    assert_contains(own_stack(event_of("holder", CLF_FLIGHT_YIELD)), " hold_the_mutex");

    const struct clf_flight_event *park = event_of("waiter", CLF_FLIGHT_PARK);
    const struct clf_flight_place *place = &flight.places[park->place];
    assert_string_equal(reason_of(park), "mutex");
    assert_int_equal(park->awaited, (uintptr_t)&mutex);
    assert_string_equal(own_stack(park), " update_table serve_update");
    assert_int_equal(place->frames[place->own].line, locked_at_line);

    const struct clf_flight_event *wake = event_of("waiter", CLF_FLIGHT_WAKE);
    assert_int_equal(wake->detail, CLF_FLIGHT_BY_FIBER);
    assert_int_equal(wake->waker, holder);
    assert_int_equal(event_of("renamed \033[2J", CLF_FLIGHT_END)->fiber, spawn->fiber);

    /* A join is of a fiber, whose end is what wakes the joiner. */
    assert_int_equal(event_of("holder", CLF_FLIGHT_PARK)->detail, CLF_FLIGHT_AWAITS_FIBER);
    assert_int_equal(event_of("holder", CLF_FLIGHT_PARK)->awaited, spawn->fiber);
    assert_int_equal(event_of("holder", CLF_FLIGHT_WAKE)->waker, spawn->fiber);

    assert_int_equal(flight.pid, getpid());
    assert_int_equal(flight.overwritten, 0);
    assert_contains(flight.program, "test_profiler_flight");
    assert_in_range(flight.whole_from, before, flight.events[0].time);
    assert_in_range(flight.until, wake->time, clf__read_clock(CLOCK_MONOTONIC));
    assert_int_equal(flight.profile.warnings.count, 0);
}

static clf_semaphore semaphore;
static _Atomic pid_t posting_thread, pool_thread;
static clf_deadline nap_ends;

static void *post(void *unused)
{
    posting_thread = gettid();
    clf_semaphore_release(&semaphore);
    return unused;
}

static void *acquire(void *unused)
{
    clf_semaphore_acquire(&semaphore, CLF_FOREVER);
    return unused;
}

static void *note_thread(void *unused)
{
    pool_thread = gettid();
    return unused;
}

static void *meet_every_waker(void *unused)
{
    clf_set_label("sleeper");
    clf_sleep(nap_ends = clf_after(2 * CLF_MILLISECOND));
    clf_set_label("caller");
    clf_blocking(note_thread, NULL, NULL, CLF_FOREVER);
    clf_set_label("canceller");
    clf_fiber *fiber = start(acquire, NULL, "cancelled");
    until_parked(fiber);
    clf_cancel(fiber);
    finish(fiber);

    pthread_t thread;
    until_parked(fiber = start(acquire, NULL, "posted"));
    REQUIRE(pthread_create(&thread, NULL, post, NULL) == 0);
    finish(fiber);
    pthread_join(thread, NULL);
    return unused;
}

TEST(each_kind_of_waker_is_told)
{
    record(meet_every_waker, 1);
    const struct clf_flight_event *wake = event_of("sleeper", CLF_FLIGHT_WAKE);
    int64_t parked_at = event_of("sleeper", CLF_FLIGHT_PARK)->time;
    assert_int_equal(wake->detail, CLF_FLIGHT_BY_TIMER);
    int64_t due = clf__min(nap_ends.nanoseconds, wake->time);
    assert_int_equal(wake->due, due > parked_at ? due : parked_at);

    wake = event_of("caller", CLF_FLIGHT_WAKE);
    assert_string_equal(reason_of(event_of("caller", CLF_FLIGHT_PARK)), "blocking call");
    assert_int_equal(wake->detail, CLF_FLIGHT_BY_POOL);
    assert_int_equal(wake->waker, pool_thread);
    assert_false(flight.rings[wake->ring].is_worker);

    wake = event_of("cancelled", CLF_FLIGHT_WAKE);
    assert_int_equal(wake->detail, CLF_FLIGHT_BY_CANCEL);
    assert_int_equal(wake->waker, event_of("canceller", CLF_FLIGHT_LABEL)->fiber);

    wake = event_of("posted", CLF_FLIGHT_WAKE);
    assert_int_equal(wake->detail, CLF_FLIGHT_BY_THREAD);
    assert_int_equal(wake->waker, posting_thread);
    assert_int_equal(count_events(CLF_FLIGHT_SLEEP), count_events(CLF_FLIGHT_AWAKE));
}

static int listener, client, served;
static int64_t sent_from, sent_until;

static void *accept_and_read(void *unused)
{
    char byte;
    REQUIRE((served = clf_accept(listener, NULL, NULL, CLF_FOREVER)) >= 0);
    clf_set_label("server");
    REQUIRE(clf_read(served, &byte, 1, CLF_FOREVER) == 1);
    clf_set_label("pipelined");
    REQUIRE(clf_read(served, &byte, 1, CLF_FOREVER) == 1);
    return unused;
}

static void *read_answer(void *unused)
{
    char byte;
    REQUIRE(clf_read(client, &byte, 1, CLF_FOREVER) == 0);
    return unused;
}

static void *send_during_a_long_turn(void *unused)
{
    struct sockaddr_in address = {0};
    REQUIRE((listener = clf_listen("127.0.0.1", 0, 0, CLF_FOREVER)) >= 0);
    REQUIRE(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    clf_fiber *server = start(accept_and_read, NULL, "acceptor"), *reader;
    until_parked(server);
    REQUIRE((client = clf_dial("127.0.0.1", ntohs(address.sin_port), CLF_FOREVER)) >= 0);
    until_parked(reader = start(read_answer, NULL, "client"));
    while (!served || !clf_wait_reason(server))
        clf_yield();

    usleep(40000);
    sent_from = clf__read_clock(CLOCK_MONOTONIC);
    REQUIRE(write(client, "ab", 2) == 2);
    sent_until = clf__read_clock(CLOCK_MONOTONIC);
    usleep(40000);
    finish(server);
    clf_close(served);
    finish(reader);
    clf_close(client);
    clf_close(listener);
    return unused;
}

TEST(late_input_says_when_it_came)
{
    const int64_t tick = 11 * CLF_MILLISECOND; /* the longest that a kernel has, and rounding */
    record(send_during_a_long_turn, 1);
    const struct clf_flight_event *park = event_of("server", CLF_FLIGHT_PARK);
    const struct clf_flight_event *wake = event_of("server", CLF_FLIGHT_WAKE);
    assert_int_equal(park->detail, CLF_FLIGHT_AWAITS_ACCEPTED);
    assert_int_equal(park->awaited, served);
    assert_string_equal(own_stack(park), " accept_and_read");
    assert_int_equal(wake->awaits, CLF_FLIGHT_AWAITS_ACCEPTED);
    assert_int_equal(wake->detail, CLF_FLIGHT_BY_DATA);
    assert_in_range(wake->due, sent_from - 2 * tick, sent_until + 2 * tick);
    assert_int_equal(event_of("acceptor", CLF_FLIGHT_PARK)->detail, CLF_FLIGHT_AWAITS_LISTENER);
    assert_int_equal(event_of("acceptor", CLF_FLIGHT_WAKE)->detail, CLF_FLIGHT_BY_POLL);
    assert_int_equal(event_of("client", CLF_FLIGHT_PARK)->detail, CLF_FLIGHT_AWAITS_CONNECTED);
    assert_ptr_equal(find_event("server", CLF_FLIGHT_INPUT), NULL);
    assert_non_null(find_event("pipelined", CLF_FLIGHT_INPUT));
}

static void *compute(void *unused)
{
    burn(20 * CLF_MILLISECOND);
    return unused;
}

static void *block(void *unused)
{
    usleep(20000);
    return unused;
}

static void *compute_and_block(void *unused)
{
    finish(start(compute, NULL, "computes"));
    clf_sleep(clf_after(CLF_MILLISECOND));
    finish(start(block, NULL, "blocks"));
    return unused;
}

TEST(a_long_turn_says_what_it_used)
{
    record(compute_and_block, 1);
    const struct clf_flight_event *end = event_of("computes", CLF_FLIGHT_END);
    const struct clf_flight_event *before = nearest(end, -1, CLF_FLIGHT_USAGE);
    const struct clf_flight_event *after = nearest(end, 1, CLF_FLIGHT_USAGE);
    assert_int_equal(after->time, end->time);
    assert_true(event_of("computes", CLF_FLIGHT_RUN)->time - before->time <= CLF_MILLISECOND);
    assert_true(after->usage.cpu - before->usage.cpu >= 20 * CLF_MILLISECOND);
    int64_t computed = after->usage.cpu - before->usage.cpu;

    end = event_of("blocks", CLF_FLIGHT_END);
    before = nearest(end, -1, CLF_FLIGHT_USAGE);
    after = nearest(end, 1, CLF_FLIGHT_USAGE);
    assert_true(after->usage.cpu - before->usage.cpu < computed);
    assert_true(after->usage.blocks > before->usage.blocks);
}

static atomic_bool has_run;

static void *note_run(void *unused)
{
    has_run = true;
    return unused;
}

static void *lose_a_child_and_move(void *unused)
{
    clf_set_label("parent");
    clf_fiber *child = start(note_run, NULL, "child");
    while (!has_run)
        usleep(100);
    REQUIRE(clf_move_to(1 - (unsigned)clf_worker_index()) == 0);
    finish(child);
    return unused;
}

TEST(steals_and_moves_name_the_other_worker)
{
    record(lose_a_child_and_move, 2);
    const struct clf_flight_event *move = event_of("parent", CLF_FLIGHT_YIELD);
    const struct clf_flight_event *run = event_of("child", CLF_FLIGHT_RUN);
    uint32_t home = flight.rings[move->ring].worker;
    assert_int_equal(flight.rings[run->ring].worker, 1 - home);
    assert_int_equal(nearest(run, -1, CLF_FLIGHT_STEAL)->other, home);
    assert_int_equal(move->detail, CLF_FLIGHT_MOVES);
    assert_int_equal(move->other, 1 - home);
    assert_int_equal(event_of("parent", CLF_FLIGHT_END)->ring, run->ring);
}

enum {
    CROWD = 8,
    ROUNDS = 1500
};

static void *contend(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
        clf_yield();
        clf_mutex_unlock(&mutex);
        if (i % 8 == 0)
            clf_blocking(note_run, NULL, NULL, CLF_FOREVER);
    }
    return unused;
}

static void *run_crowd(void *unused)
{
    clf_fiber *fibers[CROWD];
    for (int i = 0; i < CROWD; i++)
        REQUIRE(clf_spawn(&fibers[i], contend, NULL,
                          &(clf_spawn_options){.flags = i % 2 ? CLF_SPAWN_MIGRATABLE : 0}) == 0);
    for (int i = 0; i < CROWD; i++)
        finish(fibers[i]);
    return unused;
}

/* Reading checks the order. Pools wake some fibers before those have parked. */
TEST(no_event_is_lost_or_out_of_order)
{
    record(run_crowd, 3);
    assert_int_equal(flight.overwritten, 0);
    assert_int_equal(count_events(CLF_FLIGHT_YIELD), CROWD * ROUNDS);
    assert_int_equal(count_events(CLF_FLIGHT_END), CROWD + 1);
    assert_int_equal(count_events(CLF_FLIGHT_PARK), count_events(CLF_FLIGHT_WAKE));
    FOR_EACH_EVENT(event)
    assert_true(event->kind != CLF_FLIGHT_PARK || event->reason);

    flight.events[event_of("", CLF_FLIGHT_WAKE) - flight.events].kind = CLF_FLIGHT_RUN;
    assert_string_equal(find_fault(), "a fiber's events are out of order");
}

static NOINLINE void nap_in_coroutine(void)
{
    clf_sleep(clf_after(CLF_SECOND / 50));
}

static void *generate(clf_coro *self, void *unused)
{
    (void)self;
    nap_in_coroutine();
    return unused;
}

static NOINLINE void descend(size_t levels) /* NOLINT(misc-no-recursion) */
{
    char room[1 + levels * 40];
    __asm__ volatile("" : : "r"(room) : "memory");
    if (levels > 0)
        descend(levels - 1);
    else
        clf_yield();
    __asm__ volatile("" : : "r"(room) : "memory");
}

static void *park_in_odd_places(void *unused)
{
    clf_coro *coro;
    clf_set_label("nested");
    REQUIRE(clf_coro_create(&coro, generate, NULL) == 0);
    clf_coro_resume(coro, NULL);
    clf_coro_destroy(coro);
    clf_set_label("shallow");
    descend(2);
    clf_set_label("deep");
    descend(40);
    return unused;
}

TEST(places_survive_coroutines_and_frames_of_any_size)
{
    record(park_in_odd_places, 1);
    assert_string_equal(own_stack(event_of("nested", CLF_FLIGHT_PARK)),
                        " nap_in_coroutine generate");
    assert_string_equal(own_stack(event_of("shallow", CLF_FLIGHT_YIELD)),
                        " descend descend descend park_in_odd_places");
    const char *deep = own_stack(event_of("deep", CLF_FLIGHT_YIELD));
    assert_contains(deep, " descend descend descend descend descend descend descend descend");
    assert_null(strstr(deep, "park_in_odd_places"));
}

TEST(runtimes_are_told_apart)
{
    clf_runtime *runtimes[2];
    assert_int_equal(clf_flight_start(NULL), 0);
    for (int i = 0; i < 2; i++) {
        clf_fiber *fiber;
        assert_int_equal(clf_runtime_start(&runtimes[i], &(clf_options){.workers = 1}), 0);
        clf_spawn_options options = {.runtime = runtimes[i], .label = i ? "second" : "first"};
        assert_int_equal(clf_spawn(&fiber, note_run, NULL, &options), 0);
        finish(fiber);
    }
    assert_int_equal(clf_flight_save("saved", 0), 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(clf_runtime_stop(runtimes[i], CLF_FOREVER), 0);
    read_file("saved");
    assert_int_equal(flight.rings[event_of("first", CLF_FLIGHT_RUN)->ring].runtime, 0);
    assert_int_equal(flight.rings[event_of("second", CLF_FLIGHT_RUN)->ring].runtime, 1);
    assert_int_equal(event_of("first", CLF_FLIGHT_SPAWN)->spawner, 0);
    assert_false(flight.rings[event_of("first", CLF_FLIGHT_SPAWN)->ring].is_worker);
}

int run_events_tests(void)
{
    const struct CMUnitTest tests[] = {
        FLIGHT_TEST(a_wait_has_its_reason_place_and_waker),
        FLIGHT_TEST(each_kind_of_waker_is_told),
        FLIGHT_TEST(late_input_says_when_it_came),
        FLIGHT_TEST(a_long_turn_says_what_it_used),
        FLIGHT_TEST(steals_and_moves_name_the_other_worker),
        FLIGHT_TEST(no_event_is_lost_or_out_of_order),
        FLIGHT_TEST(places_survive_coroutines_and_frames_of_any_size),
        FLIGHT_TEST(runtimes_are_told_apart),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
