/* The scheduler's counters. */
#include "runtime/observe/suites.h"
#include "runtime/sched/turns.h"
#include "support/random.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static clf_counters read_counters(clf_runtime *runtime)
{
    clf_counters counters;
    REQUIRE(clf_counters_read(runtime, &counters) == 0);
    return counters;
}

static void *sleep_for_an_hour(void *arg)
{
    REQUIRE(clf_sleep(clf_after(3600 * CLF_SECOND)) == -ECANCELED);
    return arg;
}

FIBER_TEST_ON(each_fiber_is_counted_in_its_state, 1)
{
    clf_fiber *timed = spawn(sleep_for_an_hour, NULL), *untimed = spawn(await_cancel, NULL);
    join(spawn(identity, NULL));
    clf_fiber *queued = spawn(identity, NULL);
    clf_counters now = read_counters(NULL);
    REQUIRE(now.spawned == 5 && now.ended == 1 && now.workers == 1 && now.sleeping_workers == 0);
    REQUIRE(now.running == 1 && now.runnable == 1 && now.parked == 2 && now.timers == 1);
    REQUIRE(now.switches == 4 && now.steals == 0);
    join(queued);
    cancel_and_join(timed);
    cancel_and_join(untimed);
    now = read_counters(NULL);
    REQUIRE(now.ended == 4 && now.runnable == 0 && now.parked == 0 && now.timers == 0);
}

static void *nap(void *arg)
{
    REQUIRE(clf_sleep(SOON) == 0);
    return arg;
}

FIBER_TEST_ON(an_overdue_sleeper_is_runnable, 1)
{
    clf_fiber *fiber = spawn(nap, NULL);
    clf_yield();
    while (read_counters(NULL).parked == 1) /* its timer cannot fire meanwhile */
        continue;
    join(fiber);
}

enum {
    CROWD = 1100
};

static void *pass_gate(void *gate)
{
    REQUIRE(clf_semaphore_acquire(gate, clf_after(3600 * CLF_SECOND)) == 0);
    return await_cancel(NULL);
}

static void require_crowd_parked_with(uint64_t timers)
{
    while (read_counters(NULL).runnable > 0)
        clf_yield();
    clf_counters now = read_counters(NULL);
    REQUIRE(now.parked == CROWD && now.timers == timers);
}

/* A pinned fiber's timer stays in the wheel after its wait, and must not be counted there. */
FIBER_TEST_ON(timers_are_exact_in_a_crowd, 1)
{
    clf_group group = {0};
    clf_semaphore gate = {0};
    for (unsigned i = 0; i < CROWD; i++)
        spawn_into(&group, pass_gate, &gate, i % 100 ? 0 : CLF_SPAWN_MIGRATABLE);
    for (unsigned left = CROWD; left > 0; left -= CROWD / 2) {
        require_crowd_parked_with(left);
        for (unsigned i = 0; i < CROWD / 2; i++)
            clf_semaphore_release(&gate);
    }
    require_crowd_parked_with(0);
    clf_group_cancel(&group);
    join_group(&group);
}

FIBER_TEST_ON(a_steal_and_a_sleep_are_counted, 2)
{
    while (read_counters(NULL).sleeps == 0)
        continue;
    atomic_uint done = 0;
    clf_fiber *fiber = spawn(count_one, &done);
    while (!done) /* so only a thief can run it */
        continue;
    REQUIRE(read_counters(NULL).steals == 1);
    join(fiber);
}

TEST(runtimes_are_counted_apart)
{
    clf_counters counters;
    assert_int_equal(clf_counters_read(NULL, &counters), -ESRCH);
    clf_runtime *busy = start(1);
    clf_fiber *fiber = spawn(await_cancel, NULL);
    while (read_counters(NULL).parked != 1) /* which comes just after it has a reason to wait */
        sched_yield();
    clf_runtime *idle = start(2);
    assert_int_equal(clf_counters_read(NULL, &counters), -ESRCH);
    assert_int_equal(clf_counters_read(idle, NULL), -EINVAL);
    assert_int_equal(read_counters(idle).parked, 0);

    uint64_t shorter[2] = {7, 7}, longer[sizeof counters / 8 + 1];
    longer[COUNT_OF(longer) - 1] = 7;
    assert_int_equal(clf_counters_read_sized(busy, (void *)shorter, sizeof *shorter), 0);
    assert_int_equal(clf_counters_read_sized(busy, (void *)longer, sizeof longer), 0);
    assert_true(shorter[0] == 1 && shorter[1] == 7 && longer[COUNT_OF(longer) - 1] == 0);
    cancel_and_join(fiber);
    stop(busy);
    stop(idle);
}

static clf_counters read_worker(clf_runtime *runtime, unsigned worker)
{
    clf_counters counters;
    REQUIRE(clf_worker_counters_read(runtime, worker, &counters) == 0);
    return counters;
}

static void await_sleep(clf_runtime *runtime)
{
    for (clf_counters now = read_counters(runtime);
         now.sleeping_workers < now.workers || now.runnable > 0; now = read_counters(runtime))
        sched_yield();
}

static atomic_uint holders;
static atomic_bool holders_may_end;

static void *hold(void *arg)
{
    for (holders++; !holders_may_end;)
        usleep(200);
    holders--;
    return arg;
}

static void await_holders(unsigned count)
{
    while (holders != count)
        usleep(200);
}

TEST(a_held_worker_shows_its_queue_and_a_sleeping_one_no_work)
{
    clf_runtime *runtime = start(2);
    clf_fiber *woken = once_parked(spawn_on(1, await_cancel, NULL));
    clf_fiber *parked = once_parked(spawn_on(1, await_cancel, NULL));
    holders_may_end = false;
    clf_fiber *holder = spawn_on(1, hold, NULL);
    await_holders(1);
    clf_fiber *unstarted = spawn_on(1, identity, NULL);
    REQUIRE(clf_cancel(woken) == 0);
    while (!read_worker(runtime, 0).sleeping_workers)
        sched_yield();

    int64_t outer_start = clf__now();
    clf_counters idle = read_worker(runtime, 0), before = read_worker(runtime, 1);
    int64_t inner_start = clf__now();
    usleep(2000);
    int64_t inner = clf__now() - inner_start;
    clf_counters after = read_worker(runtime, 1);
    assert_in_range(after.busy_ns - before.busy_ns, inner, clf__now() - outer_start);
    assert_int_equal(after.held_ns - before.held_ns, after.busy_ns - before.busy_ns);
    assert_true(after.running == 1 && after.runnable == 2 && after.parked == 1);
    assert_int_equal(read_worker(runtime, 0).busy_ns, idle.busy_ns);
    assert_true(idle.held_ns == 0 && idle.running + idle.runnable + idle.parked == 0);
    assert_int_equal(clf_worker_counters_read(runtime, 2, &idle), -EINVAL);

    holders_may_end = true;
    join(holder), join(woken), join(unstarted), cancel_and_join(parked);
    stop(runtime);
}

static struct {
    clf_group group;
    clf_semaphore ball;
    atomic_uint settled[3], seeds;
} game;

static void *play(void *depth);

static void add_player(uintptr_t depth, uint64_t *seed)
{
    static const uint32_t kinds[] = {0, CLF_SPAWN_MIGRATABLE, CLF_SPAWN_ON_WORKER};
    clf_spawn_options options = {.group = &game.group,
                                 .flags = kinds[random_below(seed, COUNT_OF(kinds))],
                                 .priority = (int)random_below(seed, 3)};
    options.worker = options.flags == CLF_SPAWN_ON_WORKER ? (unsigned)random_below(seed, 3) : 0;
    REQUIRE(clf_spawn(NULL, play, NUMBER(depth), &options) == 0);
}

/* Changes workers in every way that there is, and then parks for good. */
static void *play(void *depth)
{
    uint64_t seed = ++game.seeds;
    for (unsigned i = 0; depth && i < 3; i++)
        add_player((uintptr_t)depth - 1, &seed);
    for (unsigned i = 0; i < 12; i++) {
        unsigned step = (unsigned)random_below(&seed, 200);
        if (step == 0)
            usleep(2000); /* others then rescue what is queued here */
        else if (step < 10)
            REQUIRE(clf_move_to((unsigned)random_below(&seed, 3)) == 0);
        else if (step < 20)
            REQUIRE(clf_blocking(identity, NULL, NULL, CLF_FOREVER) == 0);
        else if (step < 70)
            clf_yield();
        else if (step < 140)
            clf_semaphore_acquire(&game.ball, SOON);
        else
            clf_semaphore_release(&game.ball);
    }
    game.settled[clf_worker_index()]++;
    return await_cancel(NULL);
}

static void require_no_step_back(const clf_counters *before, const clf_counters *after)
{
    REQUIRE(after->spawned >= before->spawned && after->ended >= before->ended &&
            after->switches >= before->switches && after->busy_ns >= before->busy_ns &&
            after->delay_sum_us >= before->delay_sum_us &&
            after->blocking_pool.calls >= before->blocking_pool.calls);
    for (unsigned i = 0; i < CLF_DELAY_BUCKETS; i++)
        REQUIRE(after->delays[i] >= before->delays[i]);
}

TEST(fibers_are_counted_where_they_come_to_rest)
{
    clf_runtime *runtime = start(3);
    uint64_t seed = 1;
    for (unsigned i = 0; i < 8; i++)
        add_player(4, &seed);
    clf_counters latest = {0};
    while (game.settled[0] + game.settled[1] + game.settled[2] < 8 * 121 || latest.running > 0 ||
           latest.parked < 8 * 121) {
        clf_counters before = latest;
        latest = read_counters(runtime);
        require_no_step_back(&before, &latest);
        sched_yield();
    }
    await_sleep(runtime);
    for (unsigned i = 0; i < 3; i++) {
        clf_counters worker = read_worker(runtime, i);
        assert_int_equal(worker.parked, game.settled[i]);
        assert_int_equal(worker.runnable + worker.timers, 0);
    }
    clf_group_cancel(&game.group);
    join_group(&game.group);
    await_sleep(runtime);
    for (unsigned i = 0; i < 3; i++)
        assert_int_equal(read_worker(runtime, i).parked + read_worker(runtime, i).runnable, 0);
    stop(runtime);
}

static void *hold_a_pool(void *pool)
{
    REQUIRE(clf_blocking_on(pool, hold, NULL, NULL, CLF_FOREVER) == 0);
    return NULL;
}

static clf_pool_counters read_pool(const clf_blocking_pool *pool)
{
    clf_pool_counters counters = read_counters(NULL).blocking_pool;
    REQUIRE(!pool || clf_pool_counters_read(pool, &counters) == 0);
    return counters;
}

static void *fill_a_pool(void *pool)
{
    clf_group group = {0};
    holders_may_end = false;
    for (unsigned i = 0; i < 5; i++)
        spawn_into(&group, hold_a_pool, pool, 0);
    clf_yield();
    await_holders(2);
    REQUIRE(clf_blocking_on(pool, identity, NULL, NULL, SOON) == -ETIMEDOUT);
    clf_pool_counters now = read_pool(pool);
    REQUIRE(now.running == 2 && now.waiting == 3 && now.calls == 2);
    REQUIRE(now.threads == 2 && now.thread_limit == 2 && read_counters(NULL).file_pool.calls == 0);
    holders_may_end = true;
    join_group(&group);
    now = read_pool(pool);
    REQUIRE(now.running == 0 && now.waiting == 0 && now.calls == 5);
    return NULL;
}

TEST(a_pool_shows_its_depth)
{
    clf_options options = {.workers = 1, .blocking_threads = 2};
    clf_blocking_pool *own;
    assert_int_equal(clf_blocking_pool_create(&own, "own", 2), 0);
    assert_int_equal(clf_run(fill_a_pool, NULL, NULL, &options), 0);
    assert_int_equal(clf_run(fill_a_pool, own, NULL, &options), 0);
    assert_int_equal(clf_pool_counters_read(NULL, &(clf_pool_counters){0}), -EINVAL);
    assert_int_equal(clf_blocking_pool_destroy(own), 0);
}

/* Every block of records but the caller's own. */
static void protect_records(clf_fiber *const *fibers, size_t count, int protection)
{
    static struct clf_record_block *blocks[8];
    static size_t block_count;
    for (size_t i = 0; protection == PROT_NONE && i < count; i++)
        if (fibers[i]->block != clf_self()->block &&
            (i == 0 || fibers[i]->block != fibers[i - 1]->block) && block_count < COUNT_OF(blocks))
            blocks[block_count++] = fibers[i]->block;
    REQUIRE(block_count > 0);
    for (size_t i = 0; i < block_count; i++)
        REQUIRE(mprotect(blocks[i], sizeof *blocks[i], protection) == 0);
}

FIBER_TEST_ON(reading_visits_no_fiber, 1)
{
    static clf_fiber *fibers[2 * CLF_RECORDS_PER_BLOCK];
    for (size_t i = 0; i < COUNT_OF(fibers); i++)
        fibers[i] = once_parked(spawn(await_cancel, NULL));
    protect_records(fibers, COUNT_OF(fibers), PROT_NONE);
    char *text;
    REQUIRE(read_counters(NULL).parked == COUNT_OF(fibers) && clf_metrics_format(&text, NULL) == 0);
    protect_records(fibers, COUNT_OF(fibers), PROT_READ | PROT_WRITE);
    REQUIRE(strstr(text, ",worker=\"0\"} 2046\n"));
    free(text);
    for (size_t i = 0; i < COUNT_OF(fibers); i++)
        cancel_and_join(fibers[i]);
}

TEST(metrics_need_no_runtime_and_refuse_bad_arguments)
{
    char *text, name[CLF_RUNTIME_NAME_MAX + 2] = "";
    size_t length;
    assert_int_equal(clf_metrics_format(NULL, &length), -EINVAL);
    assert_int_equal(clf_metrics_format(&text, &length), 0);
    assert_true(length == strlen(text) && strstr(text, "_stacks ") && !strstr(text, "worker"));
    free(text);
    memset(name, 'n', sizeof name - 1);
    assert_int_equal(clf_run(identity, NULL, NULL, &(clf_options){.name = name}), -EINVAL);
    assert_int_equal(clf_run(identity, NULL, NULL, &(clf_options){.name = name + 1}), 0);
}

int run_counters_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fiber_is_counted_in_its_state),
        cmocka_unit_test(an_overdue_sleeper_is_runnable),
        cmocka_unit_test(timers_are_exact_in_a_crowd),
        cmocka_unit_test(a_steal_and_a_sleep_are_counted),
        cmocka_unit_test(runtimes_are_counted_apart),
        cmocka_unit_test(a_held_worker_shows_its_queue_and_a_sleeping_one_no_work),
        cmocka_unit_test(fibers_are_counted_where_they_come_to_rest),
        cmocka_unit_test(a_pool_shows_its_depth),
        cmocka_unit_test(reading_visits_no_fiber),
        cmocka_unit_test(metrics_need_no_runtime_and_refuse_bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
