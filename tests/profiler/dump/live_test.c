/* `clearfiber dump PID`. */
#include "subject.h"

#include "formats/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(one_of_everything)
{
    pid_t pid = start_subject("exec " SUBJECT " zoo");
    json_t *dump = dump_process(pid);
    expect_zoo(dump, pid);
    assert_true(flag(dump, "waits_are_exact"));
    json_int_t waited = number(fiber_labelled(dump, "parent"), "waited_ns");
    assert_true(number(fiber_labelled(dump_process(pid), "parent"), "waited_ns") > waited);

    const char *text = run("clearfiber dump %d", pid).out;
    assert_contains(text,
                    "13 fibers on 2 workers: 1 running, 0 runnable, 11 parked, 1 not started");
    assert_contains(text, "\nDeadlock:\n");
    assert_contains(text, "\nDeadlock, until a deadline passes:\n");
    assert_contains(text, " \"a\\x22\\x0a\\x1b[2J\\xff\xc3\xa9\" has waited ");
    assert_contains(text, " held by 1 reader;");
    assert_contains(text, " [inlined]\n");
}

TEST(a_spawn_in_cxx_is_placed_in_the_program_and_not_in_our_header)
{
    json_t *sites =
        json_object_get(dump_process(start_subject("exec " SUBJECT "_cxx")), "spawn_sites");
    assert_int_equal(json_array_size(sites), 8); /* with that of clf::run */
    for (size_t i = 0; i < json_array_size(sites); i++)
        assert_contains(string(json_array_get(sites, i), "file"), "spawning.cc");
}

TEST(cxx_names_are_short_and_a_group_is_headed_by_the_programs_function)
{
    pid_t pid = start_subject("exec " SUBJECT "_cxx");
    const char *text = run("clearfiber dump %d", pid).out;
    assert_contains(text, " in doze, parked (sleep):\n");
    assert_contains(text, "\n1 fiber in store<int>::serve, parked (sleep):\n");
    assert_contains(text, "\n1 fiber in store<string>::serve, parked (sleep):\n");
    assert_contains(text, "\n1 fiber in spawn_all, running:\n");
    assert_null(strstr(text, "char_traits"));

    static const char whole[] = "store<int>::serve(int const&)";
    assert_contains(run("clearfiber dump --full-names %d", pid).out, whole);
    assert_contains(run("clearfiber dump --json %d", pid).out, whole);
}

TEST(shared_library_without_frame_pointers)
{
    pid_t pid = start_subject("exec " SUBJECT "_bare zoo");
    expect_zoo(dump_process(pid), pid);
}

TEST(stacks_end_at_the_root_while_perf_is_shown_labels)
{
    pid_t pid = start_subject("CLEARFIBER_PERF_MAP=1 exec " SUBJECT " zoo");
    assert_int_equal(run("rm /tmp/perf-%d.map", pid).status, 0);
    expect_zoo(dump_process(pid), pid);
    assert_int_equal(tell_subject('t'), 0);
    assert_contains(shell("grep -B1 '\"nested\"' self.txt").out, " clf_fiber_root ");
}

TEST(a_stack_goes_on_below_a_handler_on_another)
{
    json_t *dump = dump_process(start_subject("exec " SUBJECT " in_handler"));
    const json_t *fiber = fiber_labelled(dump, "trapped");
    assert_contains(stack_of(dump, fiber), " linger_in_handler ");
    assert_contains(stack_of(dump, fiber), "raise trapper clf_fiber_root");
    assert_true(flag(group_of(dump, fiber), "whole"));
}

TEST(stripped_and_deleted)
{
    pid_t pid = start_subject("strip -o stripped " SUBJECT " && exec ./stripped zoo");
    assert_int_equal(unlink("stripped"), 0);
    json_t *dump = dump_process(pid);
    assert_int_equal(json_array_size(json_object_get(dump, "deadlocks")), 2);
    assert_true(flag(group_of(dump, fiber_labelled(dump, "nested")), "whole"));
}

static void expect_priority(const json_t *dump, const char *label, const char *priority,
                            json_int_t group_size)
{
    const json_t *fiber = fiber_labelled(dump, label);
    assert_string_equal(string(fiber, "priority"), priority);
    assert_string_equal(string(group_of(dump, fiber), "priority"), priority);
    assert_int_equal(number(group_of(dump, fiber), "count"), group_size);
}

TEST(priorities_are_shown_and_grouped_apart)
{
    pid_t pid = start_subject("exec " SUBJECT " priorities");
    json_t *dump = dump_process(pid);
    expect_priority(dump, "plain", "normal", 1);
    expect_priority(dump, "urgent", "high", 1);
    expect_priority(dump, "bulk", "low", 2);
    assert_int_equal(tell_subject('t'), 0);
    for (int is_own = 0; is_own < 2; is_own++) {
        const char *text = is_own ? shell("cat self.txt").out : run("clearfiber dump %d", pid).out;
        assert_contains(text, "\n1 fiber of idler, parked (semaphore):\n");
        assert_contains(text, "\n1 fiber of idler, parked (semaphore), high priority:\n");
        assert_contains(text, "\n2 fibers of idler, parked (semaphore), low priority:\n");
    }
}

static void cut_layout_to_first_release(const char *program)
{
    const struct clf_layout head = {CLF_LAYOUT_VERSION, CLF_LAYOUT_COUNT, {{"running_label", 0}}};
    int fd = open(program, O_RDWR | O_CLOEXEC);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(image != MAP_FAILED);
    struct clf_layout *layout =
        memmem(image, size, &head, offsetof(struct clf_layout, entries[0].value));
    assert_non_null(layout);
    layout->count = CLF_LAYOUT_COUNT_MIN;
    munmap(image, size);
    close(fd);
}

TEST(without_priorities_in_the_layout_all_are_normal)
{
    assert_int_equal(run("cp " SUBJECT " older").status, 0);
    cut_layout_to_first_release("older");
    expect_priority(dump_process(start_subject("exec ./older priorities")), "bulk", "normal", 4);
}

static void expect_worker(const json_t *dump, const char *label, json_int_t worker)
{
    assert_int_equal(number(fiber_labelled(dump, label), "worker"), worker);
}

TEST(skew_and_a_held_worker_are_plain_to_see)
{
    pid_t pid = start_subject("exec " SUBJECT " skewed");
    json_t *dump = dump_process(pid);
    expect_worker(dump, "few", 0);
    expect_worker(dump, "blocker", 0);
    expect_worker(dump, "many", 1);
    expect_worker(dump, "late", 1);
    expect_worker(dump, "roamer", 1);
    expect_worker(dump, "other", 2);
    assert_int_equal(number(group_of(dump, fiber_labelled(dump, "few")), "count"), 7);
    const json_t *workers = json_object_get(dump, "worker_list"),
                 *held = json_array_get(workers, 1);
    const json_t *hog = fiber_labelled(dump, "hog");
    assert_int_equal(number(held, "running_fiber"), number(hog, "id"));
    assert_int_equal(number(held, "thread"), number(hog, "thread"));
    assert_true(number(held, "held_ns") >= 20000000 && number(held, "parked") == 5);
    assert_int_equal(number(json_array_get(workers, 2), "runtime"), 1);

    char arguments[32];
    snprintf(arguments, sizeof arguments, "--by-worker %d", pid);
    dump = dump_file(arguments);
    assert_int_equal(number(group_of(dump, fiber_labelled(dump, "many")), "count"), 5);
    assert_int_equal(number(group_of(dump, fiber_labelled(dump, "many")), "worker"), 1);

    assert_int_equal(tell_subject('?'), -EINVAL);
    assert_int_equal(tell_subject('w'), 0);
    for (int is_own = 0; is_own < 2; is_own++) {
        const char *text =
            is_own ? shell("cat self.txt").out : run("clearfiber dump %s", arguments).out;
        assert_contains(text, "\n  worker 1 of runtime 0, thread ");
        assert_contains(text, ": 1 running, 1 runnable, 5 parked, 1 not started; held for ");
        const char *section = strstr(text, "\n== worker 1 of runtime 0, thread ");
        assert_non_null(section);
        assert_contains(section, " \"hog\"\n");
        assert_contains(section, "\n5 fibers of idler, parked (semaphore):\n");
        assert_contains(section, "; on worker 1 of runtime 0\n");
        assert_null(strstr(section, "\"few\""));
    }
}

TEST(the_first_release_tells_only_where_a_fiber_last_ran)
{
    assert_int_equal(run("cp " SUBJECT " older").status, 0);
    cut_layout_to_first_release("older");
    json_t *dump = dump_process(start_subject("exec ./older skewed"));
    expect_worker(dump, "many", 1);
    expect_worker(dump, "roamer", 0);
    assert_true(json_is_null(json_object_get(fiber_labelled(dump, "late"), "worker")));
    const json_t *held = json_array_get(json_object_get(dump, "worker_list"), 1);
    assert_true(json_is_null(json_object_get(held, "held_ns")));
}

TEST(two_of_ten_thousand_deadlocked)
{
    expect_deadlock(dump_process(start_subject("exec " SUBJECT " deadlock 10000")), 10000);
}

TEST(workers_blocked_on_a_pthread_mutex)
{
    pid_t pid = start_subject("exec " SUBJECT " pthread_mutex");
    for (size_t blocked = 0; blocked != 2;) {
        size_t i;
        json_t *dump = dump_process(pid), *fiber;
        blocked = 0;
        json_array_foreach(json_object_get(dump, "fibers"), i, fiber)
        {
            blocked += strcmp(string(fiber, "state"), "running") == 0 &&
                       strstr(stack_of(dump, fiber), "mutex_lock") &&
                       strstr(stack_of(dump, fiber), " lock_plain_mutex clf_fiber_root");
        }
    }
}

TEST(a_busy_process_shows_nothing_false)
{
    pid_t pid = start_subject("exec " SUBJECT " busy");
    for (int round = 0; round < 10; round++) {
        size_t i;
        json_t *dump = dump_process(pid), *fiber;
        assert_int_equal(json_array_size(json_object_get(dump, "deadlocks")), 0);
        json_array_foreach(json_object_get(dump, "fibers"), i, fiber)
        {
            if (strcmp(string(fiber, "state"), "parked") == 0)
                assert_contains(stack_of(dump, fiber), " cross_locks clf_fiber_root");
        }
        tell_subject('p');
    }
}

TEST(fibers_that_yield_flat_out_each_show_their_own_stack)
{
    pid_t pid = start_subject("exec " SUBJECT " yielding");
    for (int round = 0; round < 100; round++) {
        size_t i, running = 0;
        json_t *dump = dump_process(pid), *fiber;
        json_array_foreach(json_object_get(dump, "fibers"), i, fiber)
        {
            char wanted[64];
            snprintf(wanted, sizeof wanted, " %s clf_fiber_root", string(fiber, "label"));
            assert_string_equal(stack_of(dump, fiber), wanted);
            assert_true(flag(group_of(dump, fiber), "whole"));
            running += strcmp(string(fiber, "state"), "running") == 0;
        }
        assert_int_equal(i, 3);
        assert_in_range(running, 0, 1);
    }
}

/* The first letter of a field of /proc/PID/status. */
static char status_of(pid_t pid, const char *field)
{
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    assert_true(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    const char *at = strstr(text, field);
    return *(at ? at + strlen(field) : "?");
}

static pid_t start_dump(pid_t pid)
{
    char text[16];
    snprintf(text, sizeof text, "%d", pid);
    pid_t dump = fork();
    if (dump == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        execlp("clearfiber", "clearfiber", "dump", text, NULL);
        _exit(127);
    }
    assert_true(dump > 0);
    return dump;
}

TEST(killed_midway_it_costs_no_progress_and_no_signal)
{
    pid_t pid = start_subject("exec " SUBJECT " signalled 5000");
    for (int kills = 0; kills < 8;) {
        int status = 0;
        pid_t dump = start_dump(pid);
        for (; waitpid(dump, &status, WNOHANG) == 0; usleep(1000))
            if (status_of(pid, "State:\t") == 't' && usleep(2000) == 0)
                kill(dump, SIGKILL);
        kills += WIFSIGNALED(status);
        assert_true(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : status == 0);
        tell_subject('p');
    }
    dump_process(pid);
    assert_int_equal(tell_subject('s'), 0);
}

TEST(a_stopped_process_stays_stopped)
{
    pid_t pid = start_subject("exec " SUBJECT " zoo");
    kill(pid, SIGSTOP);
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
    expect_zoo(dump_process(pid), pid);
    while (status_of(pid, "State:\t") != 'T')
        usleep(1000);
}

TEST(a_thread_that_cannot_stop_is_not_waited_for)
{
    pid_t pid = start_subject("exec " SUBJECT " stuck");
    struct outcome outcome = run("clearfiber dump --json %d", pid);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "uninterruptible sleep");
    assert_string_equal(string(fiber_labelled(outcome.json, "stuck"), "state"), "running");
    assert_int_equal(tell_subject('d'), 0); /* any answer shows that it was let go */
}

TEST(waits_are_by_the_clock_of_its_time_namespace)
{
#define UNSHARE "unshare --map-root-user --fork --time --monotonic 1000000 "
    if (shell(UNSHARE "true").status != 0)
        skip();
    json_t *dump = dump_process(start_subject("exec " UNSHARE SUBJECT " deadlock 3"));
    assert_true(flag(dump, "waits_are_exact"));
    assert_in_range(number(fiber_labelled(dump, "left"), "waited_ns"), 1, 500000 * 1000000000LL);
}

TEST(refusals_name_the_cause)
{
    pid_t pid = start_subject("echo $$; exec cat");
    expect_refusal(run("clearfiber dump --json %d", pid), "no_fibers", "clearfiber's scheduler");
    pid = start_subject("exec " SUBJECT " deadlock 2");
    assert_int_equal(ptrace(PTRACE_SEIZE, pid, NULL, NULL), 0);
    struct outcome outcome = run("clearfiber dump --json %d", pid);
    ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_DETACH, pid, NULL, NULL);
    expect_refusal(outcome, "already_traced", "already traced");
}

TEST(no_permission)
{
    const char *unprivileged =
        geteuid() ? "" : "setpriv --bounding-set -sys_ptrace --inh-caps -sys_ptrace";
    if (run("%s true", unprivileged).status != 0)
        skip();
    pid_t pid = start_subject("exec " SUBJECT " deadlock 2");
    assert_int_equal(tell_subject('d'), 0);
    expect_refusal(run("%s clearfiber dump --json %d", unprivileged, pid), "no_permission",
                   "no permission to trace");
}

int run_live_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(one_of_everything, stop_subject),
        cmocka_unit_test_teardown(skew_and_a_held_worker_are_plain_to_see, stop_subject),
        cmocka_unit_test_teardown(the_first_release_tells_only_where_a_fiber_last_ran,
                                  stop_subject),
        cmocka_unit_test_teardown(a_spawn_in_cxx_is_placed_in_the_program_and_not_in_our_header,
                                  stop_subject),
        cmocka_unit_test_teardown(
            cxx_names_are_short_and_a_group_is_headed_by_the_programs_function, stop_subject),
        cmocka_unit_test_teardown(shared_library_without_frame_pointers, stop_subject),
        cmocka_unit_test_teardown(stacks_end_at_the_root_while_perf_is_shown_labels, stop_subject),
        cmocka_unit_test_teardown(a_stack_goes_on_below_a_handler_on_another, stop_subject),
        cmocka_unit_test_teardown(stripped_and_deleted, stop_subject),
        cmocka_unit_test_teardown(priorities_are_shown_and_grouped_apart, stop_subject),
        cmocka_unit_test_teardown(without_priorities_in_the_layout_all_are_normal, stop_subject),
        cmocka_unit_test_teardown(two_of_ten_thousand_deadlocked, stop_subject),
        cmocka_unit_test_teardown(workers_blocked_on_a_pthread_mutex, stop_subject),
        cmocka_unit_test_teardown(a_busy_process_shows_nothing_false, stop_subject),
        cmocka_unit_test_teardown(fibers_that_yield_flat_out_each_show_their_own_stack,
                                  stop_subject),
        cmocka_unit_test_teardown(killed_midway_it_costs_no_progress_and_no_signal, stop_subject),
        cmocka_unit_test_teardown(a_stopped_process_stays_stopped, stop_subject),
        cmocka_unit_test_teardown(a_thread_that_cannot_stop_is_not_waited_for, stop_subject),
        cmocka_unit_test_teardown(waits_are_by_the_clock_of_its_time_namespace, stop_subject),
        cmocka_unit_test_teardown(refusals_name_the_cause, stop_subject),
        cmocka_unit_test_teardown(no_permission, stop_subject),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
