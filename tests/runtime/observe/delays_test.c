/* The histogram of queueing delay, and busy time, against planted delays. The clock is simulated,
 * and moves only when a fiber says that it works. So each fiber can note its true delay, however
 * busy the machine is. */
#include "runtime/sched/fibers.h"
#include "support/random.h"
#include "support/wrap.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    CROWD = 40,
    ROUNDS = 6000,
};

static _Atomic int64_t now = 1000 * CLF_SECOND;

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    (void)clock;
    int64_t reading = now;
    *time = (struct timespec){reading / CLF_SECOND, reading % CLF_SECOND};
    return 0;
}

static void work_for(int64_t microseconds)
{
    now += microseconds * CLF_MICROSECOND;
}

static clf_counters read_counters(void)
{
    clf_counters counters;
    REQUIRE(clf_counters_read(NULL, &counters) == 0);
    return counters;
}

static unsigned bucket_of(int64_t delay)
{
    unsigned bucket = 0;
    while (delay > clf_delay_bound(bucket))
        bucket++;
    return bucket;
}

/* What sampling by time would give, which is the fault that the comparison must catch. */
static clf_counters truth, by_time;
static int64_t sampled_at;

static void note_turn(int64_t runnable_since)
{
    int64_t delay = now - runnable_since;
    truth.delays[bucket_of(delay)]++;
    truth.delay_sum_us += (uint64_t)(delay / CLF_MICROSECOND);
    if (now - sampled_at >= CLF_MILLISECOND) {
        sampled_at = now;
        by_time.delays[bucket_of(delay)]++;
    }
}

static uint64_t count_of(const clf_counters *counters)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < CLF_DELAY_BUCKETS; i++)
        count += counters->delays[i];
    return count;
}

static bool is_within(uint64_t estimate, uint64_t real, uint64_t margin)
{
    return estimate <= real + margin && real <= estimate + margin;
}

/* Whether every percentile is right to 3 points, which is six standard deviations. */
static bool has_true_shape(const clf_counters *estimate)
{
    uint64_t below = 0, truly_below = 0;
    for (unsigned i = 0; i < CLF_DELAY_BUCKETS; i++) {
        below += estimate->delays[i];
        truly_below += truth.delays[i];
        if (!is_within(1000 * below / count_of(estimate), 1000 * truly_below / count_of(&truth),
                       30))
            return false;
    }
    return true;
}

static struct member {
    clf_semaphore go;
    int64_t runnable_since;
} crowd[CROWD];

static void yield_and_note(void)
{
    int64_t since = now;
    clf_yield();
    note_turn(since);
}

static void *serve(void *argument)
{
    struct member *self = argument;
    while (clf_semaphore_acquire(&self->go, CLF_FOREVER) == 0) {
        note_turn(self->runnable_since);
        work_for(3);
    }
    return NULL;
}

static void *start_and_end(void *argument)
{
    note_turn((int64_t)(uintptr_t)argument);
    work_for(3);
    return NULL;
}

static void *work_and_yield(void *argument)
{
    while (!clf_cancelled()) {
        work_for(3);
        yield_and_note();
    }
    return argument;
}

static void *wake_crowd(void *argument)
{
    for (size_t i = 0; i < CROWD; i++) {
        crowd[i].runnable_since = now;
        clf_semaphore_release(&crowd[i].go);
    }
    return argument;
}

struct scene {
    enum {
        WAKES,
        WAKES_BY_A_THREAD,
        SPAWNS,
        YIELDS
    } cause;
    uint32_t flags;
    int priority;
};

static clf_semaphore bursts_wanted;
static atomic_uint bursts_done;

static void *wake_on_request(void *argument)
{
    for (unsigned i = 0; i < ROUNDS; i++, bursts_done++) {
        REQUIRE(clf_semaphore_acquire(&bursts_wanted, CLF_FOREVER) == 0);
        wake_crowd(NULL);
    }
    return argument;
}

/* Each round makes a crowd runnable in the middle of a turn. The rest of that turn is the planted
 * delay: mostly short, and now and then long enough to take most of the time. */
static void *plant_delays(void *argument)
{
    const struct scene *scene = argument;
    clf_group group = {0};
    clf_spawn_options options = {
        .group = &group, .flags = scene->flags, .priority = scene->priority};
    uint64_t seed = 1;
    REQUIRE(clf_set_priority(scene->priority) == 0);
    for (size_t i = 0; i < CROWD && scene->cause != SPAWNS; i++)
        clf_detach(spawn_with(scene->cause == YIELDS ? work_and_yield : serve, &crowd[i], options));
    clf_yield();
    truth = by_time = (clf_counters){0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        work_for(300);
        if (scene->cause == WAKES)
            wake_crowd(NULL);
        for (size_t i = 0; i < CROWD && scene->cause == SPAWNS; i++)
            clf_detach(spawn_with(start_and_end, NUMBER(now), options));
        if (scene->cause == WAKES_BY_A_THREAD) {
            clf_semaphore_release(&bursts_wanted);
            while (bursts_done <= round)
                sched_yield();
        }
        work_for(random_below(&seed, 5) == 0 ? 7000 : 20);
        yield_and_note();
        if (scene->cause == WAKES_BY_A_THREAD)
            yield_and_note(); /* the first went ahead of the crowd, which was still in the inbox */
    }
    clf_counters counters = read_counters();
    print_message("%lu turns estimated from %lu, and truly %lu; %lu us in all, and truly %lu\n",
                  count_of(&counters), counters.delay_samples, count_of(&truth),
                  counters.delay_sum_us, truth.delay_sum_us);
    REQUIRE(counters.delay_samples < count_of(&truth) / 4);
    REQUIRE(has_true_shape(&counters) && !has_true_shape(&by_time));
    REQUIRE(is_within(count_of(&counters), count_of(&truth), count_of(&truth) / 12));
    REQUIRE(is_within(counters.delay_sum_us, truth.delay_sum_us, truth.delay_sum_us / 8));
    clf_group_cancel(&group);
    join_group(&group); /* it lives on this stack */
    return NULL;
}

TEST(sampled_delays_are_true_whatever_queued_the_fiber)
{
    struct scene scenes[] = {
        {WAKES, 0, 0},
        {WAKES, CLF_SPAWN_MIGRATABLE, 0},
        {WAKES, 0, CLF_PRIORITY_HIGH},
        {SPAWNS, 0, 0},
        {YIELDS, 0, 0},
        {YIELDS, CLF_SPAWN_MIGRATABLE, 0},
    };
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        run_on(1, plant_delays, &scenes[i]);
}

TEST(and_if_a_plain_thread_did)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, wake_on_request, NULL), 0);
    run_on(1, plant_delays, &(struct scene){WAKES_BY_A_THREAD, 0, 0});
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void *sleep_briefly(void *argument)
{
    REQUIRE(clf_sleep(SOON) == 0);
    return argument;
}

/* A worker looks at its rate when it polls, which it does by the CPU's own counter of time. */
static void become_quiet(void)
{
    for (unsigned in_a_row = 0; in_a_row < 20;) {
        uint64_t before = read_counters().delay_samples;
        work_for(100000);
        clf_yield();
        in_a_row = read_counters().delay_samples > before ? in_a_row + 1 : 0;
    }
}

FIBER_TEST_ON(a_quiet_worker_times_every_turn, 1)
{
    become_quiet();
    clf_counters before = read_counters();
    clf_fiber *fiber = spawn(identity, NULL);
    work_for(40000);
    join(fiber);
    clf_counters after = read_counters();
    unsigned bucket = bucket_of(40 * CLF_MILLISECOND);
    REQUIRE(after.delays[bucket] == before.delays[bucket] + 1);
    REQUIRE(count_of(&after) == count_of(&before) + 2); /* the joiner's was none */
    REQUIRE(is_within(after.delay_sum_us - before.delay_sum_us, 40000, 1));
}

FIBER_TEST_ON(a_sleeper_is_delayed_from_its_deadline, 1)
{
    become_quiet();
    clf_fiber *fiber = once_parked(spawn(sleep_briefly, NULL));
    clf_counters before = read_counters();
    work_for(301000);
    join(fiber);
    REQUIRE(is_within(read_counters().delay_sum_us - before.delay_sum_us, 300000, 1));
}

FIBER_TEST_ON(busy_time_includes_the_turn_in_progress, 1)
{
    clf_counters before = read_counters();
    work_for(3000000);
    clf_counters after = read_counters();
    REQUIRE(after.busy_ns - before.busy_ns == 3 * CLF_SECOND);
    REQUIRE(after.held_ns - before.held_ns == 3 * CLF_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampled_delays_are_true_whatever_queued_the_fiber),
        cmocka_unit_test(and_if_a_plain_thread_did),
        cmocka_unit_test(a_quiet_worker_times_every_turn),
        cmocka_unit_test(a_sleeper_is_delayed_from_its_deadline),
        cmocka_unit_test(busy_time_includes_the_turn_in_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
