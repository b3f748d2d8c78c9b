/* The scheduler's events, as subscribers see them. */
#include "fibers.h"
#include "sched/worker.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ALL_EVENTS (CLF_EVENT_SET(CLF_EVENT_KINDS) / 0xf)
#define IDLE_EVENTS                                                    \
    (CLF_EVENT_SET(CLF_EVENT_STEAL) | CLF_EVENT_SET(CLF_EVENT_SLEEP) | \
     CLF_EVENT_SET(CLF_EVENT_AWAKE) | CLF_EVENT_SET(CLF_EVENT_QUIT))

/* Events as text, such as "spawn:2 run:2". Fibers are numbered from 1 in order of their spawns,
 * and one that was spawned before the log began is 0. For one worker only. */
struct log {
    char text[1024];
    uint64_t ids[8];
    size_t id_count;
};

static struct log first_log, second_log;

static void append(struct log *log, const struct clf_event *event)
{
    static const char *const names[CLF_EVENT_KINDS] = {
        [CLF_EVENT_RUN] = "run",     [CLF_EVENT_YIELD] = "yield",
        [CLF_EVENT_PARK] = "park",   [CLF_EVENT_END] = "end",
        [CLF_EVENT_START] = "start", [CLF_EVENT_SPAWN] = "spawn",
        [CLF_EVENT_WAKE] = "wake",   [CLF_EVENT_BEFORE_LABEL] = "before_label",
        [CLF_EVENT_LABEL] = "label", [CLF_EVENT_NEW_LABEL] = "new_label"};
    const clf_fiber *fiber = event->fiber;
    uint64_t id = fiber ? fiber->id : 0;
    const char *note = NULL;
    if (event->kind == CLF_EVENT_SPAWN) {
        REQUIRE(log->id_count < COUNT_OF(log->ids));
        id = log->ids[log->id_count++] = event->detail.id;
    } else if (event->kind == CLF_EVENT_NEW_LABEL) {
        note = event->detail.label->text;
    } else if (event->kind == CLF_EVENT_PARK || event->kind == CLF_EVENT_WAKE) {
        note = clf_wait_reason(fiber);
    } else if (event->kind == CLF_EVENT_BEFORE_LABEL || event->kind == CLF_EVENT_LABEL) {
        note = clf_label();
    }
    size_t number = log->id_count, length = strlen(log->text);
    while (number > 0 && log->ids[number - 1] != id)
        number--;
    snprintf(log->text + length, sizeof log->text - length, "%s:%zu%s%s ", names[event->kind],
             number, note ? "=" : "", note ? note : "");
}

static void log_first(const struct clf_event *event)
{
    append(&first_log, event);
}

static void log_second(const struct clf_event *event)
{
    append(&second_log, event);
}

static const struct clf_observer logs_fibers = {ALL_EVENTS & ~IDLE_EVENTS, log_first};
static const struct clf_observer logs_yields_and_ends = {
    CLF_EVENT_SET(CLF_EVENT_YIELD) | CLF_EVENT_SET(CLF_EVENT_END), log_second};

static int clear_logs(void **state)
{
    (void)state;
    first_log = second_log = (struct log){0};
    return 0;
}

static void *yield_and_relabel(void *arg)
{
    clf_yield();
    REQUIRE(clf_set_label("late") == 0);
    return arg;
}

static void *join_a_child(void *arg)
{
    return join(spawn_with(yield_and_relabel, arg, (clf_spawn_options){.label = "early"}));
}

TEST(a_fibers_events_come_in_order)
{
    clf__subscribe(&logs_fibers);
    run_on(1, join_a_child, NULL);
    clf__unsubscribe(&logs_fibers);
    assert_string_equal(first_log.text,
                        "spawn:1 run:1 start:1 new_label:0=early spawn:2 park:1=join "
                        "run:2 start:2 yield:2 "
                        "run:2 before_label:2=early new_label:0=late label:2=late end:2 "
                        "wake:1=join run:1 end:1 ");
}

static void *yield_as_observers_come_and_go(void *arg)
{
    clf_yield();
    clf__subscribe(&logs_fibers);
    clf_yield(); /* the first alone */
    clf__subscribe(&logs_yields_and_ends);
    clf_yield(); /* both */
    clf__unsubscribe(&logs_fibers);
    clf__unsubscribe(&logs_fibers);
    clf_yield(); /* the second alone */
    clf__unsubscribe(&logs_yields_and_ends);
    clf_yield();
    return arg;
}

TEST(observers_come_and_go_independently)
{
    run_on(1, yield_as_observers_come_and_go, NULL);
    assert_string_equal(first_log.text, "yield:0 run:0 yield:0 run:0 ");
    assert_string_equal(second_log.text, "yield:0 yield:0 ");
    assert_false(CLF_IS_OBSERVED(ALL_EVENTS));
}

static atomic_uint counts[CLF_EVENT_KINDS];

static void count(const struct clf_event *event)
{
    if (event->kind == CLF_EVENT_STEAL)
        REQUIRE(event->detail.victim == &event->worker->runtime->workers[!event->worker->index]);
    counts[event->kind]++;
}

static const struct clf_observer counts_all = {ALL_EVENTS, count};

enum {
    CHILDREN = 5
};

/* It never yields, so its children can run only by being stolen. It then keeps its worker until
 * the thief has gone to sleep. */
static void *hold_the_worker(void *counters)
{
    static atomic_uint ran;
    for (unsigned i = 0; i < CHILDREN; i++) {
        REQUIRE(clf_spawn(NULL, count_one, &ran, NULL) == 0);
        while (ran == i)
            usleep(100);
    }
    do {
        usleep(100);
        REQUIRE(clf_counters_read(NULL, counters) == 0);
    } while (((clf_counters *)counters)->sleeps == 0 ||
             ((clf_counters *)counters)->sleeps != counts[CLF_EVENT_SLEEP]);
    return NULL;
}

TEST(steals_and_sleeps_agree_with_the_counters)
{
    clf_counters counters;
    clf__subscribe(&counts_all);
    clf_runtime *runtime = start(2);
    /* The wake of this plain thread is no event. */
    join(spawn_with(hold_the_worker, &counters,
                    (clf_spawn_options){.runtime = runtime, .flags = CLF_SPAWN_ON_WORKER}));
    stop(runtime);
    clf__unsubscribe(&counts_all);
    assert_int_equal(counters.steals, CHILDREN);
    assert_int_equal(counts[CLF_EVENT_STEAL], CHILDREN);
    assert_int_equal(counts[CLF_EVENT_SPAWN], CHILDREN + 1);
    assert_int_equal(counts[CLF_EVENT_RUN], CHILDREN + 1);
    assert_int_equal(counts[CLF_EVENT_START], CHILDREN + 1);
    assert_int_equal(counts[CLF_EVENT_END], CHILDREN + 1);
    assert_int_equal(counts[CLF_EVENT_WAKE], 0);
}

static const struct clf_observer counts_spawns = {CLF_EVENT_SET(CLF_EVENT_SPAWN), count};

static void *come_and_go(void *is_done)
{
    while (!*(atomic_bool *)is_done) {
        clf__subscribe(&counts_spawns);
        clf__unsubscribe(&counts_spawns);
    }
    return NULL;
}

static void subscribe_afresh(void)
{
    clf__unsubscribe(&counts_spawns); /* as an observer's fork handler does */
    REQUIRE(!CLF_IS_OBSERVED(ALL_EVENTS & ~counts_spawns.events));
    clf__subscribe(&counts_spawns);
    REQUIRE(CLF_IS_OBSERVED(counts_spawns.events));
}

TEST(a_child_forked_during_a_subscription_can_subscribe)
{
    static atomic_bool is_done;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, come_and_go, &is_done), 0);
    for (int i = 0; i < 200; i++)
        child_must_succeed(subscribe_afresh);
    is_done = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_fibers_events_come_in_order, clear_logs),
        cmocka_unit_test_setup(observers_come_and_go_independently, clear_logs),
        cmocka_unit_test(steals_and_sleeps_agree_with_the_counters),
        cmocka_unit_test(a_child_forked_during_a_subscription_can_subscribe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
