/* Turning the flight recorder on and off, and saving it. */
#include "flights.h"

#include "base/clock.h"
#include "support/child.h"
#include "support/process.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_fiber(clf_fn *fn, intptr_t arg, unsigned workers)
{
    assert_int_equal(clf_run(fn, (void *)arg, NULL, &(clf_options){.workers = workers}), 0);
}

static void *yield_often(void *times)
{
    clf_set_label("old");
    for (intptr_t i = 0; i < (intptr_t)times; i++)
        clf_yield();
    return NULL;
}

TEST(bad_calls_are_refused)
{
    struct {
        clf_flight_options options;
        uint64_t from_a_later_release;
    } grown = {{0}, 1};
    assert_int_equal(clf_flight_save("saved", 0), -ESRCH);
    assert_int_equal(clf_flight_stop(), -ESRCH);
    assert_int_equal(clf_flight_start(&(clf_flight_options){.ring_size = 4095}), -EINVAL);
    assert_int_equal(clf_flight_start(&(clf_flight_options){.ring_size = SIZE_MAX}), -EINVAL);
    assert_int_equal(clf_flight_start_sized(&grown.options, sizeof grown), -E2BIG);
    assert_int_equal(clf_flight_start(NULL), 0);
    assert_int_equal(clf_flight_start(NULL), -EALREADY);
    assert_int_equal(clf_flight_save(NULL, 0), -EINVAL);
    assert_int_equal(clf_flight_save("saved", -1), -EINVAL);
    assert_int_equal(clf_flight_save("missing/saved", 0), -ENOENT);
    assert_int_equal(symlink("elsewhere", "link"), 0);
    assert_int_equal(clf_flight_save("link", 0), -EINVAL);
    assert_int_equal(clf_flight_save(".", 0), -EINVAL);

    assert_int_equal(clf_flight_save("saved", INT64_MAX), 0);
    read_file("saved");
    assert_int_equal(flight.event_count, 0);
    struct stat status;
    assert_int_equal(stat("saved", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void fail_to_save(void)
{
    REQUIRE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){512, 512}) == 0);
    REQUIRE(clf_flight_save("kept", 0) == -EFBIG);
    kernel_filter_call(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM);
    REQUIRE(clf_run(yield_often, (void *)3, NULL, NULL) == 0);
    REQUIRE(clf_flight_save("kept", 0) == -EPERM);
}

TEST(a_failed_save_keeps_the_earlier_file)
{
    assert_int_equal(clf_flight_start(NULL), 0);
    run_fiber(yield_often, 5, 1);
    assert_int_equal(clf_flight_save("kept", 0), 0);
    child_must_succeed(fail_to_save);
    read_file("kept");
    assert_int_equal(count_events(CLF_FLIGHT_YIELD), 5);
    assert_string_equal(shell("echo kept*").out, "kept\n");
}

TEST(overwritten_events_are_counted)
{
    assert_int_equal(clf_flight_start(&(clf_flight_options){.ring_size = 5000}), 0);
    run_fiber(yield_often, 1000, 1);
    assert_int_equal(clf_flight_save("saved", 0), 0);
    read_file("saved");
    const struct clf_flight_ring *ring = &flight.rings[0];
    assert_in_range(ring->kept, 255, 256); /* a turn that lacks its RUN is given one */
    /* A RUN and an end for each turn, and a USAGE now and then. */
    assert_in_range(ring->kept + ring->overwritten, 2 * 1001, 4 * 1001);
    assert_int_equal(flight.overwritten, ring->overwritten);
    assert_int_equal(flight.whole_from, ring->from);
    assert_int_equal(count_events(CLF_FLIGHT_LABEL), 0);
    assert_string_equal(own_stack(event_of("old", CLF_FLIGHT_END)), " yield_often");
}

TEST(each_start_is_afresh_and_a_stop_frees_the_events)
{
    assert_int_equal(clf_flight_start(&(clf_flight_options){.ring_size = 16 << 20}), 0);
    run_fiber(yield_often, 200000, 1);
    size_t resident = process_bytes("VmRSS");
    assert_int_equal(clf_flight_stop(), 0);
    assert_true(process_bytes("VmRSS") < resident - (8 << 20));
    run_fiber(yield_often, 10, 1);
    assert_int_equal(clf_flight_start(NULL), 0);
    run_fiber(yield_often, 3, 1);
    assert_int_equal(clf_flight_save("saved", 0), 0);
    read_file("saved");
    assert_int_equal(count_events(CLF_FLIGHT_YIELD), 3);
}

static void *save_the_last_turn(void *unused)
{
    yield_often((void *)1000);
    clf_set_label("long");
    clf_sleep(clf_after(2 * CLF_MILLISECOND));
    usleep(20000);
    REQUIRE(clf_cancel(clf_self()) == 0);
    clf_set_label("late");
    REQUIRE(clf_flight_save("saved", 10 * CLF_MILLISECOND) == 0);
    return unused;
}

TEST(a_save_takes_the_last_moments_and_the_turn_that_spans_them)
{
    assert_int_equal(clf_flight_start(&(clf_flight_options){.ring_size = 4096}), 0);
    run_fiber(save_the_last_turn, 0, 1);
    read_file("saved");
    assert_null(find_event("old", CLF_FLIGHT_YIELD));
    assert_int_equal(flight.overwritten, 0);
    assert_true(event_of("long", CLF_FLIGHT_RUN)->time < flight.whole_from);
    assert_int_equal(flight.events[0].kind, CLF_FLIGHT_USAGE);
}

static atomic_int saves, refusals;

static void *save_once(void *unused)
{
    int result = clf_flight_save("saved", 0);
    REQUIRE(result == 0 || result == -EBUSY);
    (*(result ? &refusals : &saves))++;
    return unused;
}

static void *save_from_many(void *unused)
{
    while (!refusals)
        for (int i = 0; i < 8 && !refusals; i++, clf_yield())
            REQUIRE(clf_spawn(NULL, save_once, NULL, NULL) == 0);
    return unused;
}

/* On one worker, a refusal shows that other fibers ran during a save. */
TEST(the_worker_goes_on_during_a_save)
{
    assert_int_equal(clf_flight_start(NULL), 0);
    run_fiber(save_from_many, 0, 1);
    assert_true(saves > 0);
    read_file("saved");
}

static atomic_bool is_done;

static void *stay_busy(void *unused)
{
    while (!is_done)
        clf_sleep(clf_after(1000));
    return unused;
}

static void *meddle(void *unused)
{
    for (size_t i = 0; i < 200; i++) {
        REQUIRE(clf_flight_start(&(clf_flight_options){.ring_size = (size_t)4096 << i % 3}) == 0);
        usleep(100);
        REQUIRE(clf_flight_stop() == 0);
    }
    is_done = true;
    return unused;
}

static void *save_while_it_comes_and_goes(void *unused)
{
    for (int i = 0; i < 4; i++)
        REQUIRE(clf_spawn(NULL, stay_busy, NULL, NULL) == 0);
    while (!is_done) {
        int result = clf_flight_save("saved", 0);
        REQUIRE(result == 0 || result == -ESRCH);
        clf_sleep(clf_after(1000));
    }
    return unused;
}

TEST(it_may_be_stopped_and_resized_at_any_moment)
{
    pthread_t thread;
    struct clf_error error = {0};
    assert_int_equal(pthread_create(&thread, NULL, meddle, NULL), 0);
    run_fiber(save_while_it_comes_and_goes, 0, 2);
    pthread_join(thread, NULL);
    assert_true(clf_flight_read_file(&flight, "saved", NULL, (struct clf_search){0}, &error));
}

static void record_in_child(void)
{
    REQUIRE(clf_run(yield_often, (void *)2, NULL, &(clf_options){.workers = 1}) == 0);
    REQUIRE(clf_flight_save("childs", 0) == 0);
}

TEST(a_child_of_fork_records_only_its_own)
{
    assert_int_equal(clf_flight_start(NULL), 0);
    run_fiber(yield_often, 5, 1);
    child_must_succeed(record_in_child);
    read_file("childs");
    assert_int_equal(count_events(CLF_FLIGHT_YIELD), 2);
    assert_int_not_equal(flight.pid, getpid());
    assert_int_equal(clf_flight_save("saved", 0), 0);
    read_file("saved");
    assert_int_equal(count_events(CLF_FLIGHT_YIELD), 5);
}

static atomic_bool is_hogging, was_reported;
static char report[4096];

/* On a loaded machine any turn may be reported, and only the first is saved. So the watchdog starts
 * inside the hog's. */
static void note_stall(const clf_stall *stall, void *arg)
{
    (void)arg;
    if (was_reported)
        return;
    snprintf(report, sizeof report, "%s", stall->text);
    if (stall->flight_path)
        REQUIRE(link(stall->flight_path, "at_report") == 0);
    was_reported = true;
}

static __attribute__((noinline)) void hog_here(void)
{
    for (is_hogging = true; !was_reported;)
        continue;
}

static void *hog(void *unused)
{
    clf_set_label("hog");
    hog_here();
    return unused;
}

static void stall_once(const char *stall_path)
{
    clf_runtime *runtime;
    is_hogging = was_reported = false;
    assert_int_equal(clf_flight_start(&(clf_flight_options){.stall_path = stall_path}), 0);
    assert_int_equal(clf_runtime_start(&runtime, &(clf_options){.workers = 1}), 0);
    assert_int_equal(clf_spawn(NULL, hog, NULL, &(clf_spawn_options){.runtime = runtime}), 0);
    while (!is_hogging)
        usleep(1000);
    clf_watchdog_options options = {.threshold = 4 * CLF_MILLISECOND, .report = note_stall};
    assert_int_equal(clf_watchdog_start(&options), 0);
    assert_int_equal(clf_runtime_stop(runtime, CLF_FOREVER), 0);
    assert_int_equal(clf_watchdog_stop(), 0);
    assert_int_equal(clf_flight_stop(), 0);
}

TEST(the_watchdog_saves_during_a_stall_and_after_it)
{
    stall_once("stalled");
    assert_contains(report, "clearfiber trace stalled\n");
    read_file("at_report");
    assert_string_equal(own_stack(event_of("hog", CLF_FLIGHT_STALL)), " hog_here hog");
    assert_null(find_event("hog", CLF_FLIGHT_END));
    read_file("stalled");
    assert_string_equal(own_stack(event_of("hog", CLF_FLIGHT_STALL)), " hog_here hog");
    assert_int_equal(event_of("hog", CLF_FLIGHT_STALL)->ring,
                     event_of("hog", CLF_FLIGHT_END)->ring);

    stall_once("missing/stalled");
    assert_contains(report, "could not be saved to missing/stalled: ");
    stall_once("");
    assert_null(strstr(report, "stalled"));
    assert_int_equal(unlink("at_report"), 0);
    stall_once(NULL);
    assert_int_equal(shell("rm \"$TMPDIR\"/clearfiber-$PPID.flight").status, 0);
}

int run_saving_tests(void)
{
    const struct CMUnitTest tests[] = {
        FLIGHT_TEST(bad_calls_are_refused),
        FLIGHT_TEST(a_failed_save_keeps_the_earlier_file),
        FLIGHT_TEST(overwritten_events_are_counted),
        FLIGHT_TEST(each_start_is_afresh_and_a_stop_frees_the_events),
        FLIGHT_TEST(a_save_takes_the_last_moments_and_the_turn_that_spans_them),
        FLIGHT_TEST(the_worker_goes_on_during_a_save),
        FLIGHT_TEST(it_may_be_stopped_and_resized_at_any_moment),
        FLIGHT_TEST(a_child_of_fork_records_only_its_own),
        FLIGHT_TEST(the_watchdog_saves_during_a_stall_and_after_it),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
