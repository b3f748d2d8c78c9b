/* Workers give memory back by themselves, busy or idle. An argument selects tests by name. */
#include "runtime/deep_stack.h"
#include "runtime/sched/fibers.h"
#include "sched/wait.h"
#include "support/process.h"
#include "support/wrap.h"

#include <sched.h>
#include <stdlib.h>

/* The limit only ends a hang. */
#define AWAIT(condition, meanwhile)                     \
    do {                                                \
        int64_t limit_ = clf__now() + 300 * CLF_SECOND; \
        while (!(condition)) {                          \
            REQUIRE(clf__now() < limit_);               \
            meanwhile;                                  \
        }                                               \
    } while (0)
#define NAP clf_sleep(clf_after(20 * CLF_MILLISECOND))

/* Makes the calling fiber's worker begin a trim and a pass at its next poll. */
static void hurry(void)
{
    struct clf_sweep *sweep = &clf__here()->sweep;
    if (!sweep->is_in_pass && !sweep->is_releasing)
        sweep->look_at = sweep->pass_at = sweep->trim_at = 1;
    clf_yield();
}

static atomic_bool is_over;

static void *keep_hurrying(void *arg)
{
    while (!is_over)
        hurry();
    return arg;
}

/* Fibers that go deep once, and then have some habit until `is_over`. */

struct subject {
    void (*habit)(void);
    clf_fiber *fiber;
    clf_coro *_Atomic coro;
    const char *live; /* in its frame */
};

static void park(void)
{
    clf_sleep(CLF_FOREVER);
}

static void beat(void)
{
    NAP;
}

static void yield(void)
{
    clf_yield();
}

static void *park_as_coroutine(clf_coro *self, void *arg)
{
    go_deep(DEEP);
    ((struct subject *)arg)->coro = self;
    park();
    return NULL;
}

static struct subject nested_stacks[2];

static void park_nested(void)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, park_as_coroutine, NULL) == 0);
    clf_coro_resume(coro, &nested_stacks[clf_self()->task.kind == CLF_MIGRATABLE]);
    clf_coro_destroy(coro);
}

/* Migratable fibers that do this are queued by each other's workers, and so keep moving. */
static void take_turns(void)
{
    static clf_mutex mutex;
    if (clf_mutex_lock(&mutex, CLF_FOREVER) == 0) {
        clf_yield();
        clf_mutex_unlock(&mutex);
    }
}

static void *run_subject(void *arg)
{
    struct subject *subject = arg;
    char live[] = "live";
    subject->live = live;
    go_deep(DEEP);
    subject->coro = clf_self()->coro;
    while (!is_over)
        subject->habit();
    REQUIRE(clf_stack_high_water() >= DEEP);
    return NULL;
}

static void spawn_subject(struct subject *subject, void (*habit)(void), clf_spawn_options options)
{
    *subject = (struct subject){.habit = habit};
    subject->fiber = spawn_with(run_subject, subject, options);
}

static bool has_shrunk(const struct subject *subject)
{
    return subject->coro && is_shrunk_to(subject->coro, 0);
}

static bool has_nothing_planned(const clf_runtime *runtime)
{
    bool is_done = true;
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        const volatile struct clf_worker *worker = &runtime->workers[i];
        is_done &= worker->sleep == CLF_ASLEEP && !worker->sweep.trim_at &&
                   !worker->sweep.pass_at && !worker->sweep.is_in_pass &&
                   !worker->sweep.is_releasing;
    }
    return is_done;
}

static bool stays_asleep(clf_runtime *runtime)
{
    clf_counters before, after;
    REQUIRE(clf_counters_read(runtime, &before) == 0);
    NAP;
    REQUIRE(clf_counters_read(runtime, &after) == 0);
    return after.sleeps == before.sleeps;
}

/* Nothing hurries these runtimes. One has only parked fibers, one is never idle and has no timers,
 * and one has everything. */
TEST(every_kind_of_fiber_shrinks_unprompted)
{
    static void (*const habits[])(void) = {park, yield, beat, take_turns, take_turns, park_nested};
    static const size_t habit_counts[] = {1, 2, COUNT_OF(habits)};
    clf_runtime *runtimes[] = {start(2), start(1), start(2)};
    struct subject subjects[COUNT_OF(runtimes) * 2 * COUNT_OF(habits)];
    size_t count = 0;
    is_over = false;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        for (size_t k = 0; k < 2 * habit_counts[i]; k++)
            spawn_subject(&subjects[count++], habits[k / 2],
                          (clf_spawn_options){.runtime = runtimes[i],
                                              .flags = k % 2 ? CLF_SPAWN_MIGRATABLE : 0});
    join(spawn_with(identity, NULL, (clf_spawn_options){.runtime = runtimes[0]})); /* for a trim */
    for (size_t i = 0; i < count; i++) {
        AWAIT(has_shrunk(&subjects[i]), NAP);
        assert_string_equal(subjects[i].live, "live");
    }
    AWAIT(has_shrunk(&nested_stacks[0]) && has_shrunk(&nested_stacks[1]), NAP);
    AWAIT(has_nothing_planned(runtimes[0]) && stays_asleep(runtimes[0]), NAP);

    is_over = true;
    for (size_t i = 0; i < count; i++)
        cancel_and_join(subjects[i].fiber);
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        stop(runtimes[i]);
}

static clf_semaphore wakes;

static void *go_deep_when_woken(void *count)
{
    while (clf_semaphore_acquire(&wakes, CLF_FOREVER) == 0) {
        go_deep(DEEP);
        ++*(atomic_uint *)count;
    }
    return NULL;
}

FIBER_TEST_ON(a_fiber_that_goes_deep_again_shrinks_again, 1)
{
    atomic_uint count = 0;
    clf_fiber *fiber = spawn(go_deep_when_woken, &count);
    for (unsigned round = 1; round <= 3; round++) {
        clf_semaphore_release(&wakes);
        AWAIT(count == round, clf_yield());
        AWAIT(is_shrunk_to(fiber->coro, 0), hurry());
    }
    cancel_and_join(fiber);
}

static clf_fiber *_Atomic to_wake_in_madvise;
static atomic_uint depths_reached;

/* Wakes the fiber just as its pages are freed, and gives the other worker time to run it. */
WRAP(int, madvise, void *address, size_t size, int advice)
{
    const clf_fiber *fiber = to_wake_in_madvise;
    if (fiber && size >= DEEP / 2 && (char *)address >= fiber->coro->stack &&
        address < (void *)fiber->coro) {
        to_wake_in_madvise = NULL;
        unsigned before = depths_reached;
        clf_semaphore_release(&wakes);
        usleep(50000);
        REQUIRE(depths_reached == before);
    }
    return __real_madvise(address, size, advice);
}

static void *wake_during_a_shrink(void *arg)
{
    clf_spawn_options options = {.flags = CLF_SPAWN_MIGRATABLE};
    clf_fiber *fiber = spawn_with(go_deep_when_woken, &depths_reached, options);
    /* Several times, since the first shrinking may be at the end of a turn and not in a pass. */
    for (unsigned round = 1; round <= 3; round++) {
        to_wake_in_madvise = fiber;
        clf_semaphore_release(&wakes);
        AWAIT(depths_reached >= 2 * round - 1 && clf_wait_reason(fiber), NAP);
        /* Only the worker that it parked on is kept busy, so the other is free to steal it. */
        is_over = false;
        unsigned home = fiber->task.worker->index;
        clf_fiber *first = spawn_on(home, keep_hurrying, NULL);
        AWAIT(depths_reached == 2 * round, NAP);
        clf_fiber *second = spawn_on(!home, keep_hurrying, NULL);
        AWAIT(clf_wait_reason(fiber) && is_shrunk_to(fiber->coro, 0), NAP);
        is_over = true;
        join(first);
        join(second);
    }
    cancel_and_join(fiber);
    return arg;
}

TEST(a_migratable_fiber_that_is_woken_waits_for_its_shrinking_to_end)
{
    run_on(2, wake_during_a_shrink, NULL);
}

enum {
    WAKES = 4000
};

/* The fibers notice if a page is freed while they run, and a lost wake would hang. */
TEST(migratable_fibers_may_be_woken_while_they_are_shrunk)
{
    clf_runtime *runtime = start(2);
    clf_group group = {0};
    atomic_uint count = 0;
    is_over = false;
    for (unsigned i = 0; i < 4; i++)
        spawn_into(&group, go_deep_when_woken, &count, CLF_SPAWN_MIGRATABLE);
    clf_fiber *hurrier = spawn_on(0, keep_hurrying, NULL);
    for (unsigned i = 1; i <= WAKES; i++) {
        clf_semaphore_release(&wakes);
        AWAIT(count + 3 > i, sched_yield());
    }
    AWAIT(count == WAKES, NAP);
    is_over = true;
    join(hurrier);
    clf_group_cancel(&group);
    join_group(&group);
    stop(runtime);
}

enum {
    BURST = 24000,
    ONE_IN = 1000,
};

static clf_future burst_ends;
static unsigned arrived;

static void *be_in_burst(void *number)
{
    arrived++;
    await_future(&burst_ends);
    arrived--;
    return (uintptr_t)number % ONE_IN == 0 ? await_cancel(NULL) : NULL;
}

static void spawn_burst(clf_group *group)
{
    burst_ends = (clf_future){0};
    for (uintptr_t i = 0; i < BURST; i++)
        spawn_into(group, be_in_burst, NUMBER(i), 0);
    AWAIT(arrived == BURST, clf_yield());
}

static void end_burst(void)
{
    REQUIRE(clf_future_set(&burst_ends, NULL) == 0);
    AWAIT(arrived == 0, clf_yield());
}

static void spawn_and_hurry(void)
{
    join(spawn(identity, NULL));
    hurry();
}

/* The worker is never idle, and never stops spawning. */
static void *survive_bursts(void *arg)
{
    size_t page = (size_t)getpagesize(), survivors = 0;
    size_t resident = process_bytes("RssAnon"), tables = process_bytes("VmPTE");
    size_t mappings = process_mapping_count();
    clf_group group = {0};
    for (int round = 0; round < 2; round++) {
        spawn_burst(&group);
        REQUIRE(process_bytes("RssAnon") > resident + BURST * page * 9 / 10);
        end_burst();
        survivors += BURST / ONE_IN;
        /* A survivor has a stack, a record and the header of its block. The shared cache may keep
         * 1,024 stacks until a second has passed, as nothing hurries its trim. */
        AWAIT(process_bytes("RssAnon") < resident + (5 * survivors + 200) * page &&
                  process_bytes("VmPTE") < tables + (3 * survivors + 100) * page &&
                  process_mapping_count() < mappings + 4 * survivors + 200,
              spawn_and_hurry());
    }
    clf_group_cancel(&group);
    join_group(&group);
    return arg;
}

static void run_bursts(void)
{
    run_on(1, survive_bursts, NULL);
}

static void run_bursts_on_an_old_kernel(void)
{
    kernel_hide_guard_regions();
    run_bursts();
}

TEST(the_survivors_of_a_burst_pin_little)
{
    child_must_succeed(run_bursts);
    child_must_succeed(run_bursts_on_an_old_kernel);
}

static void *stay_deep(void *arg)
{
    struct subject subjects[2];
    is_over = false;
    spawn_subject(&subjects[0], park, (clf_spawn_options){0});
    spawn_subject(&subjects[1], yield, (clf_spawn_options){.flags = CLF_SPAWN_MIGRATABLE});
    AWAIT(subjects[0].coro && subjects[1].coro, clf_yield());
    const struct clf_sweep *sweep = &clf__here()->sweep;
    for (int pass = 0; pass < 2; pass++) {
        int64_t last = sweep->began_at;
        AWAIT(sweep->began_at != last && !sweep->is_in_pass, hurry());
    }
    REQUIRE(is_deep(subjects[0].coro) && is_deep(subjects[1].coro));
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        cancel_and_join(subjects[i].fiber);
    return arg;
}

static void run_without_shrinking(void)
{
    REQUIRE(setenv("CLEARFIBER_SHRINK", "0", 1) == 0);
    clf__sweep_set_up();
    run_on(1, stay_deep, NULL);
}

TEST(the_environment_can_turn_shrinking_off)
{
    child_must_succeed(run_without_shrinking);
}

static bool is_partway_through_a_pass(void)
{
    const struct clf_sweep *sweep = &clf__here()->sweep;
    return sweep->is_in_pass && sweep->cursor.index > 0;
}

static void *shrink_a_new_fiber(void *arg)
{
    struct subject subject;
    spawn_subject(&subject, park, (clf_spawn_options){0});
    AWAIT(has_shrunk(&subject), hurry());
    is_over = true;
    cancel_and_join(subject.fiber);
    return arg;
}

static void run_a_runtime_of_its_own(void)
{
    is_over = false;
    run_on(1, shrink_a_new_fiber, NULL);
}

FIBER_TEST_ON(fibers_run_and_fork_and_end_during_a_pass, 1)
{
    clf_group group = {0};
    spawn_burst(&group);
    /* A fiber that has been parked since long before the last pass would be skipped. */
    AWAIT(is_partway_through_a_pass(), (clf__here()->sweep.began_at = 0, hurry()));
    REQUIRE(child_run(run_a_runtime_of_its_own).exit_status == 0);
    end_burst();
    clf_group_cancel(&group);
    join_group(&group);
    clf__records_trim();
    AWAIT(!clf__here()->sweep.is_in_pass, clf_yield());
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_survivors_of_a_burst_pin_little),
        cmocka_unit_test(every_kind_of_fiber_shrinks_unprompted),
        cmocka_unit_test(a_fiber_that_goes_deep_again_shrinks_again),
        cmocka_unit_test(a_migratable_fiber_that_is_woken_waits_for_its_shrinking_to_end),
        cmocka_unit_test(migratable_fibers_may_be_woken_while_they_are_shrunk),
        cmocka_unit_test(the_environment_can_turn_shrinking_off),
        cmocka_unit_test(fibers_run_and_fork_and_end_during_a_pass),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
