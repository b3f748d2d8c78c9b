/* The watchdog's interface. A test that waits for a report hangs if none comes. */
#include "stalls.h"

#include <string.h>

static struct stalls stalls;
static clf_semaphore released;
static int gate[2];

SHOWN static void wait_at_gate(void)
{
    REQUIRE(read(gate[0], &(char){0}, 1) == 1);
}

static void open_gate(void)
{
    REQUIRE(write(gate[1], "x", 1) == 1);
}

SHOWN static void *stall_twice(void *id)
{
    *(uint64_t *)id = clf_fiber_id(clf_self());
    wait_at_gate();
    clf_yield();
    wait_at_gate();
    return NULL;
}

static void *stall_once(void *arg)
{
    wait_at_gate();
    return arg;
}

static clf_fiber *spawn_labelled(clf_runtime *runtime, clf_fn *fn, void *arg, const char *label)
{
    return spawn_with(fn, arg,
                      (clf_spawn_options){.runtime = runtime,
                                          .label = label,
                                          .flags = CLF_SPAWN_ON_WORKER,
                                          .worker = clf_worker_count(runtime) - 1});
}

TEST(each_stall_is_reported_once)
{
    uint64_t id;
    clf_runtime *earlier = start(1), *runtime = start(2);
    clf_fiber *fiber = spawn_labelled(runtime, stall_twice, &id, "GET /\nforged");
    watch_for_stalls(&stalls, "forged");
    AWAIT(stalls.count > 0);
    stop(earlier);
    usleep(4 * THRESHOLD / 1000);
    assert_int_equal(stalls.count, 1);
    open_gate();
    AWAIT(stalls.count > 1);
    open_gate();
    join(fiber);
    stop(runtime);
    assert_int_equal(clf_watchdog_stop(), 0);

    const struct kept_stall *first = stalls.kept;
    assert_int_equal(first->stall.fiber_id, id);
    assert_int_equal(first->stall.worker, 1);
    assert_true(first->stall.nanoseconds >= THRESHOLD);
    assert_string_equal(first->label, "GET /\nforged");
    assert_true(
        HAS_IN_ORDER(first->text, " \"GET /\\x0aforged\" has held worker 1 (thread ", " ms\n"));
}

static void *park(void *arg)
{
    REQUIRE(clf_semaphore_acquire(&released, CLF_FOREVER) == 0);
    return arg;
}

TEST(a_parked_fiber_is_no_stall)
{
    clf_runtime *runtime = start(1);
    clf_fiber *parked = once_parked(spawn_labelled(runtime, park, NULL, "watched, parked"));
    join(spawn(identity, NULL)); /* so the first has left the worker */
    watch_for_stalls(&stalls, "watched");
    usleep(3 * THRESHOLD / 1000);
    clf_fiber *stalled = spawn_labelled(runtime, stall_once, NULL, "watched, stalled");
    AWAIT(stalls.count > 0);
    assert_int_equal(clf_watchdog_stop(), 0);
    open_gate();
    clf_semaphore_release(&released);
    join(parked);
    join(stalled);
    stop(runtime);
    assert_string_equal(stalls.kept[0].label, "watched, stalled");
}

static void call_from_callback(const clf_stall *stall, void *is_done)
{
    (void)stall;
    REQUIRE(clf_watchdog_stop() == -EDEADLK);
    REQUIRE(clf_watchdog_start(NULL) == -EALREADY);
    *(atomic_bool *)is_done = true;
}

TEST(misuse_is_refused)
{
    struct {
        clf_watchdog_options known;
        uint64_t unknown;
    } newer = {.unknown = 1};
    assert_int_equal(clf_watchdog_stop(), -ESRCH);
    assert_int_equal(clf_watchdog_start(&(clf_watchdog_options){.threshold = 100}), -EINVAL);
    assert_int_equal(clf_watchdog_start(&(clf_watchdog_options){.threshold = -1}), -EINVAL);
    assert_int_equal(clf_watchdog_start_sized(&newer.known, sizeof newer), -E2BIG);

    atomic_bool is_done = false;
    clf_watchdog_options options = {THRESHOLD, call_from_callback, &is_done};
    assert_int_equal(clf_watchdog_start(&options), 0);
    assert_int_equal(clf_watchdog_start(NULL), -EALREADY);
    clf_runtime *runtime = start(1);
    clf_fiber *fiber = spawn(stall_once, NULL);
    AWAIT(is_done);
    open_gate();
    join(fiber);
    stop(runtime);
    assert_int_equal(clf_watchdog_stop(), 0);
}

static bool has_written(const char *wanted)
{
    char text[8192] = "";
    REQUIRE(pread(STDERR_FILENO, text, sizeof text - 1, 0) >= 0);
    return strstr(text, wanted) != NULL;
}

static void report_by_default(void)
{
    REQUIRE(clf_watchdog_stop() == -ESRCH);
    clf_runtime *runtime = start(1);
    spawn_labelled(runtime, stall_once, NULL, "child");
    REQUIRE(clf_watchdog_start(NULL) == 0);
    AWAIT(has_written("\"child\" has held worker 0"));
    REQUIRE(clf_watchdog_stop() == 0);
}

TEST(a_child_of_fork_starts_its_own_which_writes_to_standard_error)
{
    watch_for_stalls(&stalls, "");
    child_must_succeed(report_by_default);
    assert_int_equal(clf_watchdog_stop(), 0);
}

int test_watchdog(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_stall_is_reported_once),
        cmocka_unit_test(a_parked_fiber_is_no_stall),
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(a_child_of_fork_starts_its_own_which_writes_to_standard_error),
    };
    REQUIRE(pipe(gate) == 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
