/* What is said of flights whose every event is chosen. */
#include "profiler/trace/story.h"

#include "profiler/support/command.h"

#include <string.h>

#define CLIENT CLF_FLIGHT_AWAITS_ACCEPTED
#define BACK_END CLF_FLIGHT_AWAITS_CONNECTED

/* Fiber `fiber` is a connection that is idle from about the start. */
static void connect_client(uint64_t fiber, uint32_t worker)
{
    cast(fiber, worker, SERVE);
    run(0.002 * (double)fiber, fiber);
    park_on(0.002 * (double)fiber + 0.001, fiber, CLIENT, READ_REQUEST);
}

static void resume(double time, uint64_t fiber, enum clf_flight_waker waker)
{
    wake_due(time, fiber, waker, time);
    run(time, fiber);
}

static void begin_request(double time, uint64_t fiber, uint32_t name)
{
    resume(time, fiber, CLF_FLIGHT_BY_POLL);
    if (name)
        label(time, fiber, name);
}

static void end_request(double time, uint64_t fiber)
{
    park_on(time, fiber, CLIENT, READ_REQUEST);
}

/* Fiber 1 holds worker 0 from 10 to 110. */
static void hold_worker(double cpu, uint32_t blocks, uint32_t preemptions)
{
    connect_client(1, 0);
    use(10, 0, 0, 1, 0);
    begin_request(10, 1, REPORT);
    end_request(110, 1);
    use(110, 0, cpu, blocks, preemptions);
}

/* Fiber 2's request comes at 30, and runs from 110 to 110.5. */
static void add_victim(enum clf_flight_waker waker, double due)
{
    connect_client(2, 0);
    wake_due(110, 2, waker, due);
    run(110, 2);
    label(110, 2, USER);
    end_request(110.5, 2);
}

static void expect_one(double until, const char *verdict)
{
    assert_contains(analyse(until), verdict);
    assert_int_equal(story.trace.findings.count, 1);
}

static void expect_none(double until, size_t requests)
{
    analyse(until);
    if (story.trace.findings.delay_count || story.trace.stretches.request_count != requests)
        fail_msg("expected %zu requests and no delay in: %s", requests, story.text);
}

TEST(a_socket_that_was_ready_behind_a_hog_is_the_hogs_fault)
{
    hold_worker(100, 0, 0);
    add_victim(CLF_FLIGHT_BY_DATA, 30);
    expect_one(200, "1. Hog: \"GET /report\" held worker 0 for 100 ms, computing with no yield "
                    "fiber 1, between two waits at read_request (app.c:5) 2 slow requests, such as "
                    "\"GET /user\": 80.5 ms = 0.5 running + 80.0 queued + 0.0 parked");
}

TEST(input_of_unknown_age_gives_a_bound)
{
    hold_worker(100, 0, 0);
    add_victim(CLF_FLIGHT_BY_POLL, 9);
    expect_one(200, "\"GET /user\": up to 100.5 ms");
}

TEST(input_that_came_while_the_worker_slept_was_not_delayed)
{
    hold_worker(100, 0, 0);
    connect_client(2, 0);
    tell(111, CLF_FLIGHT_SLEEP, 0);
    wake_due(150, 2, CLF_FLIGHT_BY_POLL, 9);
    run(150, 2);
    end_request(150.5, 2);
    expect_one(200, "1 slow request, \"GET /report\"");
}

TEST(a_timer_that_was_due_behind_a_hog_is_the_hogs_fault)
{
    hold_worker(100, 0, 0);
    connect_client(2, 0);
    begin_request(5, 2, USER);
    park(5, 2, SLEEP, FLUSH);
    wake_due(110, 2, CLF_FLIGHT_BY_TIMER, 12);
    run(110, 2);
    end_request(110, 2);
    expect_one(200, "105.0 ms = 0.0 running + 98.0 queued + 7.0 parked");
    assert_contains(story.text, "1. Hog");
}

TEST(a_long_turn_is_judged_by_what_the_thread_used)
{
    static const struct {
        double cpu;
        uint32_t blocks, preemptions;
        const char *verdict;
    } cases[] = {
        {0.1, 1, 0, "1. Blocking call: \"GET /report\" held worker 0 for 100 ms, blocked in the"},
        {0.1, 1, 1, "1. Blocking call"},
        {0.1, 0, 1, "1. Not the program"},
        {0.1, 0, 0, "1. Not the program"}, /* a hypervisor took the CPU */
        {6, 0, 9, "1. Not the program"},
        {0.1, 1, 20, "whether it blocked or the OS preempted it is unknown"},
        {30, 0, 20, "1. Hog: \"GET /report\" held worker 0 for 100 ms, computing for 30 ms"},
        {60, 2, 20, "1. Hog"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        forget_story(NULL);
        hold_worker(cases[i].cpu, cases[i].blocks, cases[i].preemptions);
        add_victim(CLF_FLIGHT_BY_DATA, 30);
        expect_one(200, cases[i].verdict);
    }
}

TEST(a_worker_that_is_slow_to_wake_is_not_the_programs_fault)
{
    connect_client(1, 0);
    wake_due(60, 1, CLF_FLIGHT_BY_DATA, 10);
    run(60, 1);
    end_request(60.1, 1);
    expect_one(100, "1. Not the program");
}

TEST(a_turn_that_has_not_ended_is_told_though_nobody_is_seen_to_wait)
{
    connect_client(1, 0);
    cast(2, 0, TICK);
    run(10, 2);
    expect_one(500, "Held worker: tick has held worker 0 for 490 ms so far; whether it computed");
    struct clf_flight_event *stall = tell(500, CLF_FLIGHT_STALL, 2);
    stall->detail = CLF_FLIGHT_BLOCKS;
    stall->place = FLUSH;
    expect_one(500, "blocked in the kernel fiber 2, seen in flush (app.c:8)");
}

TEST(a_wait_that_a_stuck_worker_cannot_end_is_not_the_back_ends_fault)
{
    connect_client(1, 0);
    begin_request(9, 1, USER);
    park_on(9, 1, BACK_END, QUERY);
    cast(2, 0, TICK);
    run(10, 2);
    expect_one(500, "1. Held worker: tick has held worker 0");
}

TEST(a_core_names_a_turn_of_unknown_length)
{
    story.flight.source = CLF_FLIGHT_FROM_CORE;
    cast(1, 2, TICK);
    run(10, 1);
    tell(10, CLF_FLIGHT_STALL, 1)->place = FLUSH;
    assert_contains(analyse(10), "fiber 1 tick held worker 2, in flush (app.c:8); a core does not");
}

TEST(a_convoy_is_one_finding_that_says_what_the_holders_did)
{
    for (uint64_t i = 1; i <= 6; i++) {
        double arrives = 10 + 0.01 * (double)i, gets_it = 10 + 8 * (double)(i - 1);
        connect_client(i, (uint32_t)i % 2);
        begin_request(arrives, i, USER);
        if (i > 1) {
            park(arrives, i, MUTEX, UPDATE);
            wake_by(gets_it, i, i - 1);
            run(gets_it + 0.1, i);
        }
        park(gets_it + 0.11, i, SLEEP, FLUSH);
        resume(gets_it + 7.9, i, CLF_FLIGHT_BY_TIMER);
        end_request(gets_it + 8.05, i);
    }
    assert_contains(analyse(100),
                    "1. Lock convoy: the mutex at update (app.c:7) went to 5 holders");
    assert_contains(story.text, "waiting for a sleep to end: fiber");
    assert_contains(story.text, "at flush (app.c:8)");
    assert_int_equal(story.trace.findings.items[0].requests, 5);
}

TEST(a_lock_that_is_held_too_long_is_named_on_a_busy_machine_too)
{
    connect_client(1, 0);
    connect_client(2, 1);
    begin_request(10, 1, JOB);
    park(10, 1, SLEEP, FLUSH);
    begin_request(10, 2, USER);
    park(10, 2, MUTEX, UPDATE);
    wake_due(90, 1, CLF_FLIGHT_BY_TIMER, 30);
    run(90, 1);
    wake_by(90, 2, 1);
    end_request(90, 1);
    run(90, 2);
    end_request(90, 2);
    assert_contains(analyse(100), "Long-held lock: the mutex at update (app.c:7) was not released; "
                                  "the OS added 60 ms its holder spent 20 ms waiting for a sleep");
}

TEST(a_holder_that_is_stuck_behind_a_hog_passes_the_blame_on)
{
    hold_worker(100, 0, 0);
    connect_client(2, 0);
    connect_client(3, 1);
    begin_request(8, 2, JOB);
    tell(9, CLF_FLIGHT_YIELD, 2);
    begin_request(9, 3, USER);
    park(9, 3, MUTEX, UPDATE);
    run(110, 2);
    wake_by(110, 3, 2);
    end_request(110, 2);
    run(115, 3);
    end_request(115, 3);
    expect_one(200, "it waited (mutex at update (app.c:7)) for fiber 2 \"job\"");
    assert_contains(story.text, "1. Hog");
}

TEST(wakes_are_followed_to_the_back_end)
{
    connect_client(1, 0);
    cast(2, 1, POOL);
    cast(3, 2, HANDLE);
    run(1, 2);
    park(1, 2, RECEIVE, POOL);
    begin_request(10, 1, USER);
    wake_by(10, 2, 1);
    park(10, 1, FUTURE, HANDLE);
    run(10, 2);
    spawn(10, 3, 2);
    park(10, 2, JOIN, POOL);
    run(10, 3);
    park_on(10, 3, BACK_END, QUERY);
    resume(90, 3, CLF_FLIGHT_BY_POLL);
    tell(90, CLF_FLIGHT_END, 3);
    wake_by(90, 2, 3);
    run(90, 2);
    wake_by(90, 1, 2);
    park(90, 2, RECEIVE, POOL);
    run(90, 1);
    end_request(90, 1);
    expect_one(100, "1. Slow back end: handle waited 80 ms for a back end's reply");
    assert_contains(story.text, "at query (app.c:6), descriptor 9");
    assert_contains(story.text, "it waited (future at handle (app.c:2)) for fiber 2 pool, which "
                                "waited (join at pool (app.c:4)) for fiber 3 handle");
}

/* Forty requests come at once to each of the first `busy` workers, and take 0.5 ms each. */
static void burst(uint32_t busy)
{
    for (uint64_t i = 0; i < 40 * busy; i++) {
        uint64_t ahead = i / busy;
        connect_client(i + 1, (uint32_t)(i % busy));
        wake_due(10, i + 1, CLF_FLIGHT_BY_POLL, 10);
        run(10 + 0.5 * (double)ahead, i + 1);
        label(10.1 + 0.5 * (double)ahead, i + 1, USER);
        end_request(10.5 + 0.5 * (double)ahead, i + 1);
    }
}

TEST(a_queue_is_uneven_only_if_another_worker_is_free)
{
    burst(1);
    expect_one(40, "1. Uneven load: worker 0 had 19.5 ms of work queued, while worker 1 was 100% "
                   "idle it ran 39 short turns meanwhile, chiefly of \"GET /user\"");
    assert_contains(story.text, "40 10.00 18.00 20.00 20.00 \"GET /user\"");
    assert_contains(story.text, "worker 0 40 ms 50% 0% 80 40 0 0.5 ms \"GET /user\"");
    forget_story(NULL);
    burst(WORKERS);
    expect_one(40, "1. Overload");
}

TEST(idle_connections_acceptors_tickers_and_jobs_are_no_delays)
{
    connect_client(1, 0);
    begin_request(500, 1, USER);
    end_request(501, 1); /* it keeps its label while it is idle */
    begin_request(900, 1, USER);
    end_request(901, 1);
    cast(2, 0, HANDLE);
    run(1, 2);
    park_on(1, 2, CLF_FLIGHT_AWAITS_LISTENER, HANDLE);
    cast(3, 1, TICK);
    run(1, 3);
    for (uint64_t i = 0; i < 4; i++) { /* each tick spawns a job, which takes 50 ms */
        double time = 200 * (double)(i + 1);
        park(time - 199, 3, SLEEP, TICK);
        resume(time, 3, CLF_FLIGHT_BY_TIMER);
        cast(10 + i, 2, FLUSH);
        spawn(time, 10 + i, 3);
        run(time, 10 + i);
        label(time, 10 + i, JOB);
        tell(time + 50, CLF_FLIGHT_END, 10 + i);
    }
    park(801, 3, SLEEP, TICK);
    expect_none(1000, 3);
    assert_contains(story.text, "Nothing was slow: none of 3 requests took 10 ms");
}

TEST(a_connections_writer_is_idle_until_it_is_handed_work)
{
    for (uint64_t i = 1; i <= 3; i += 2) {
        double now = (double)i;
        connect_client(i, 0);
        begin_request(now, i, 0);
        cast(i + 1, 1, POOL);
        spawn(now, i + 1, i);
        end_request(now, i);
        run(now, i + 1);
        park(now, i + 1, RECEIVE, POOL);
    }
    begin_request(300, 1, 0);
    wake_by(300, 2, 1);
    end_request(300, 1);
    run(300, 2);
    tell(301, CLF_FLIGHT_END, 2);
    expect_none(500, 6);
}

TEST(a_short_lived_fiber_is_a_request_and_its_helpers_are_part_of_it)
{
    cast(1, 0, TICK);
    spawn(0, 1, 0);
    run(0, 1);
    for (uint64_t i = 2; i <= 4; i += 2) {
        double now = (double)i;
        cast(i, 1, HANDLE);
        cast(i + 1, 2, QUERY);
        spawn(0, i, 1);
        run(now, i);
        spawn(now, i + 1, i);
        park(now, i, JOIN, HANDLE);
        run(now, i + 1);
        park(now, i + 1, SLEEP, FLUSH);
        resume(50 + now, i + 1, CLF_FLIGHT_BY_TIMER);
        tell(50 + now, CLF_FLIGHT_END, i + 1);
        wake_by(50 + now, i, i + 1);
        run(50 + now, i);
        tell(50 + now, CLF_FLIGHT_END, i);
    }
    park(0, 1, JOIN, TICK);
    wake_by(54, 1, 4);
    run(54, 1);
    tell(54, CLF_FLIGHT_END, 1);
    expect_one(60, "2 of 2 requests took over 10 ms");
    assert_contains(story.text, "1. Sleep: query waited 50 ms");
}

TEST(a_pools_member_works_between_setting_and_clearing_its_label)
{
    cast(1, 0, POOL);
    run(0, 1);
    park(0, 1, RECEIVE, POOL);
    resume(100, 1, CLF_FLIGHT_BY_THREAD);
    label(100, 1, JOB);
    label(100, 1, PHASE);
    park(100, 1, RECEIVE, QUERY);
    resume(130, 1, CLF_FLIGHT_BY_TIMER);
    label(130, 1, 0);
    park(130, 1, RECEIVE, POOL);
    expect_one(900, "\"job\": 30.0 ms = 0.0 running + 0.0 queued + 30.0 parked");
    assert_contains(story.text, "for an item from a channel, and timed out");
}

TEST(requests_with_no_idle_wait_between_them_are_told_apart)
{
    for (uint32_t name = 0; name <= USER; name++) {
        forget_story(NULL);
        connect_client(1, 0);
        begin_request(10, 1, name);
        for (int i = 0; i < 20; i++) {
            park_on(10 + 2 * i, 1, BACK_END, QUERY);
            resume(12 + 2 * i, 1, CLF_FLIGHT_BY_POLL);
            if (name)
                label(12 + 2 * i, 1, name);
            else
                tell(12 + 2 * i, CLF_FLIGHT_INPUT, 1);
        }
        end_request(50, 1);
        expect_none(60, 22);
    }
}

TEST(requests_that_the_trace_cuts_are_bounds_and_are_not_in_the_percentiles)
{
    story.flight.overwritten = story.flight.rings[1].overwritten = 5;
    story.flight.whole_from = story.flight.rings[1].from = EPOCH + nanoseconds(20);
    connect_client(2, 0);
    cast(1, 1, SERVE);
    story.fibers[1].reason = READ;
    story.fibers[1].awaits = BACK_END;
    resume(80, 1, CLF_FLIGHT_BY_POLL);
    end_request(80, 1);
    begin_request(70, 2, USER);
    park_on(70, 2, BACK_END, QUERY);
    assert_contains(analyse(100), "serve: at least 60.0 ms");
    assert_contains(story.text, "\"GET /user\": 30.0 ms so far");
    assert_contains(story.text, "overwritten; every worker is seen for the last 80 ms");
    assert_int_equal(story.trace.latency_count, 0);
}

TEST(a_wait_whose_wake_was_overwritten_is_not_guessed_at)
{
    connect_client(1, 0);
    begin_request(1, 1, USER);
    park(1, 1, MUTEX, UPDATE);
    run(80, 1);
    end_request(80, 1);
    expect_none(100, 3);
}

TEST(the_holder_of_a_lock_that_was_never_released_is_not_guessed)
{
    for (uint64_t i = 1; i <= 2; i++) {
        connect_client(i, 0);
        begin_request((double)i, i, USER);
        park((double)i, i, MUTEX, UPDATE);
    }
    expect_one(100, "for a mutex, and still does. `clearfiber dump` names its holder");
}

/* Fiber 2 is a pool's member on worker 1, with no label. Fiber 1 gives it a job at 10. */
static void hand_job_on(void)
{
    connect_client(1, 0);
    cast(2, 1, POOL);
    run(1, 2);
    park(1, 2, RECEIVE, POOL);
    begin_request(10, 1, 0);
    wake_by(10, 2, 1);
    run(10, 2);
}

TEST(work_that_is_handed_on_and_not_waited_for_is_told)
{
    hand_job_on();
    end_request(10, 1);
    park_on(10, 2, BACK_END, QUERY);
    resume(90, 2, CLF_FLIGHT_BY_POLL);
    park(90, 2, RECEIVE, POOL);
    expect_one(200, "1. Slow back end: pool waited 80 ms");
    assert_contains(story.text, "pool, for a request that was handed on");
}

TEST(a_reply_that_has_not_come_is_followed_to_the_fiber_that_took_the_job)
{
    hand_job_on();
    park(10, 1, FUTURE, HANDLE);
    park_on(10, 2, BACK_END, QUERY);
    expect_one(200, "1. Slow back end: pool waited 190 ms for a back end's reply, and still does");
    assert_contains(story.text, "it waited (future at handle (app.c:2)) for fiber 2 pool");
    assert_int_equal(story.trace.findings.delay_count, 1);
}

TEST(a_member_that_is_idle_again_is_not_blamed_for_a_missing_reply)
{
    hand_job_on();
    park(10, 1, FUTURE, HANDLE);
    park(11, 2, RECEIVE, POOL);
    expect_one(200, "1. Long wait: serve waited 189 ms for a future, and still does");
}

TEST(another_client_is_not_slow_because_its_request_woke_the_member)
{
    connect_client(1, 0);
    connect_client(4, 0);
    cast(2, 1, POOL);
    cast(3, 2, POOL);
    for (uint64_t i = 2; i <= 3; i++) {
        run(1, i);
        park(1, i, RECEIVE, POOL);
    }
    cast(5, 1, TICK);
    use(9, 1, 0, 1, 0);
    run(9, 5);
    park(109, 5, SLEEP, TICK);
    use(109, 1, 0.1, 1, 0);
    begin_request(10, 1, USER); /* its job lies in the queue, since fiber 2 cannot run */
    wake_by(10, 2, 1);
    park(10, 1, FUTURE, HANDLE);
    begin_request(60, 4, USER);
    wake_by(60, 3, 4);
    end_request(60, 4);
    run(60, 3);
    wake_by(60, 1, 3);
    park(60, 3, RECEIVE, POOL);
    run(60, 1);
    end_request(60, 1);
    run(109, 2);
    park(109, 2, RECEIVE, POOL);
    expect_one(200, "1. Blocking call: tick held worker 1");
}

TEST(a_turn_of_many_jobs_is_uneven_load_unless_one_job_is_much_of_it)
{
    for (int first = 1; first <= 30; first += 29) {
        forget_story(NULL);
        cast(1, 0, POOL);
        use(10, 0, 0, 1, 0);
        run(10, 1);
        for (int i = 0; i < 30; i++) {
            label(i ? 9 + first + i : 10, 1, JOB);
            label(10 + first + i, 1, 0);
        }
        park(39 + first, 1, RECEIVE, POOL);
        use(39 + first, 0, 29 + first, 0, 0);
        connect_client(2, 0);
        wake_due(39 + first, 2, CLF_FLIGHT_BY_DATA, 11);
        run(39 + first, 2);
        end_request(39 + first, 2);
        expect_one(100, first > 1 ? "1. Hog: \"job\""
                                  : "1. Uneven load: worker 0 did many short jobs in one turn of "
                                    "30 ms, while worker 1 was 100% idle");
    }
}

TEST(a_semaphore_is_not_blamed_for_a_back_end_that_is_slow_by_itself)
{
    for (int call = 4; call <= 40; call *= 10) {
        forget_story(NULL);
        for (uint64_t i = 1; i <= 6; i++) {
            double gets_it = 10 + call * (double)(i - 1);
            connect_client(i, 0);
            begin_request(10, i, USER);
            if (i > 1) {
                park(10, i, SEMAPHORE, UPDATE);
                run(gets_it, i);
            }
            park_on(gets_it, i, BACK_END, QUERY);
            resume(gets_it + call - 0.1, i, CLF_FLIGHT_BY_POLL);
            if (i < 6)
                wake_by(gets_it + call - 0.1, i + 1, i);
            end_request(gets_it + call - 0.1, i);
        }
        expect_one(300, call == 4 ? "1. Lock convoy: the semaphore at update"
                                  : "1. Slow back end: calls such as one of 39.9 ms used up the "
                                    "semaphore at update");
    }
}

TEST(a_wait_that_began_before_the_flight_is_no_finding_of_its_own)
{
    cast(1, 0, SERVE);
    story.fibers[1].reason = READ;
    story.fibers[1].awaits = BACK_END;
    resume(30, 1, CLF_FLIGHT_BY_POLL);
    end_request(30, 1);
    begin_request(40, 1, 0);
    park_on(40, 1, BACK_END, QUERY);
    resume(120, 1, CLF_FLIGHT_BY_POLL);
    end_request(120, 1);
    expect_one(200, "2 slow requests");
}

TEST(the_pause_for_a_stack_is_not_a_blocking_call)
{
    hold_worker(0.1, 1, 1);
    struct clf_flight_event *stall = tell(50, CLF_FLIGHT_STALL, 1);
    stall->detail = CLF_FLIGHT_COMPUTES;
    stall->place = FLUSH;
    expect_one(200, "1. Not the program");
}

TEST(labels_stay_text)
{
    connect_client(1, 0);
    begin_request(1, 1, HOSTILE);
    park_on(1, 1, BACK_END, QUERY);
    resume(50, 1, CLF_FLIGHT_BY_POLL);
    end_request(50, 1);
    expect_one(100, "\\x0a\\x1b[2J\\xff</script>\" waited 49 ms");
    assert_null(strpbrk(story.text, "\x1b\xff"));
}

TEST(an_empty_flight_says_so)
{
    assert_contains(analyse(100), "No fiber ran, in 100 ms of app (pid 7)");
}

#define STORY(name) cmocka_unit_test_setup_teardown(name, forget_story, forget_story)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_socket_that_was_ready_behind_a_hog_is_the_hogs_fault),
        STORY(input_of_unknown_age_gives_a_bound),
        STORY(input_that_came_while_the_worker_slept_was_not_delayed),
        STORY(a_timer_that_was_due_behind_a_hog_is_the_hogs_fault),
        STORY(a_long_turn_is_judged_by_what_the_thread_used),
        STORY(a_worker_that_is_slow_to_wake_is_not_the_programs_fault),
        STORY(a_turn_that_has_not_ended_is_told_though_nobody_is_seen_to_wait),
        STORY(a_wait_that_a_stuck_worker_cannot_end_is_not_the_back_ends_fault),
        STORY(a_core_names_a_turn_of_unknown_length),
        STORY(a_convoy_is_one_finding_that_says_what_the_holders_did),
        STORY(a_lock_that_is_held_too_long_is_named_on_a_busy_machine_too),
        STORY(a_holder_that_is_stuck_behind_a_hog_passes_the_blame_on),
        STORY(wakes_are_followed_to_the_back_end),
        STORY(a_queue_is_uneven_only_if_another_worker_is_free),
        STORY(idle_connections_acceptors_tickers_and_jobs_are_no_delays),
        STORY(a_connections_writer_is_idle_until_it_is_handed_work),
        STORY(a_short_lived_fiber_is_a_request_and_its_helpers_are_part_of_it),
        STORY(a_pools_member_works_between_setting_and_clearing_its_label),
        STORY(requests_with_no_idle_wait_between_them_are_told_apart),
        STORY(requests_that_the_trace_cuts_are_bounds_and_are_not_in_the_percentiles),
        STORY(a_wait_whose_wake_was_overwritten_is_not_guessed_at),
        STORY(the_holder_of_a_lock_that_was_never_released_is_not_guessed),
        STORY(work_that_is_handed_on_and_not_waited_for_is_told),
        STORY(a_reply_that_has_not_come_is_followed_to_the_fiber_that_took_the_job),
        STORY(a_member_that_is_idle_again_is_not_blamed_for_a_missing_reply),
        STORY(another_client_is_not_slow_because_its_request_woke_the_member),
        STORY(a_turn_of_many_jobs_is_uneven_load_unless_one_job_is_much_of_it),
        STORY(a_semaphore_is_not_blamed_for_a_back_end_that_is_slow_by_itself),
        STORY(a_wait_that_began_before_the_flight_is_no_finding_of_its_own),
        STORY(the_pause_for_a_stack_is_not_a_blocking_call),
        STORY(labels_stay_text),
        STORY(an_empty_flight_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
