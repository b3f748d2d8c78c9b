#include "subject.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;
static int orders = -1;
static FILE *answers;

static long read_answer(void)
{
    char line[32];
    assert_non_null(fgets(line, sizeof line, answers));
    return strtol(line, NULL, 10);
}

pid_t start_subject(const char *script)
{
    int in[2], out[2];
    stop_subject(NULL);
    assert_int_equal(pipe2(in, O_CLOEXEC), 0);
    assert_int_equal(pipe2(out, O_CLOEXEC), 0);
    if ((child = fork()) == 0) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        setenv("MALLOC_ARENA_MAX", "1", 1); /* gcore would write 64 MiB for each */
        execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(127);
    }
    assert_true(child > 0);
    close(in[0]);
    close(out[1]);
    orders = in[1];
    answers = fdopen(out[0], "r");
    return (pid_t)read_answer();
}

long tell_subject(char letter)
{
    assert_int_equal(write(orders, &letter, 1), 1);
    return read_answer();
}

void abort_subject(void)
{
    assert_int_equal(write(orders, "a", 1), 1);
    stop_subject(NULL);
}

int stop_subject(void **state)
{
    (void)state;
    if (child > 0) {
        close(orders);
        kill(child, SIGCONT);
        waitpid(child, NULL, 0);
        fclose(answers);
    }
    child = 0;
    return 0;
}

struct outcome run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *script = clf_vformat(format, arguments);
    va_end(arguments);
    struct outcome outcome = shell(script);
    free(script);
    return outcome;
}

static bool kernel_writes_cores_here(void)
{
    char pattern[16] = "";
    FILE *file = fopen("/proc/sys/kernel/core_pattern", "re");
    bool is_plain = file && fgets(pattern, sizeof pattern, file) && strcmp(pattern, "core\n") == 0;
    if (file)
        fclose(file);
    return is_plain && setrlimit(RLIMIT_CORE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0;
}

bool can_make_cores(bool by_gcore)
{
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command */
    if (by_gcore ? system("command -v gcore >/dev/null") != 0 : !kernel_writes_cores_here()) {
        puts(by_gcore ? "skipped: there is no gcore"
                      : "skipped: kernel.core_pattern is not `core`, or cores are limited");
        return false;
    }
    return true;
}

void dump_core(pid_t pid, bool by_gcore)
{
    if (by_gcore)
        assert_int_equal(run("gcore -o made %d && mv made.%d core", pid, pid).status, 0);
    else
        abort_subject();
    stop_subject(NULL);
    assert_int_equal(run("test ! -e core.%d || mv core.%d core", pid, pid).status, 0);
}

json_t *dump_file(const char *arguments)
{
    struct outcome outcome = run("clearfiber dump --json %s", arguments);
    if (outcome.status != 0)
        fail_msg("status %d: %s", outcome.status, outcome.err);
    assert_non_null(outcome.json);
    return outcome.json;
}

json_t *dump_process(pid_t pid)
{
    char text[16];
    snprintf(text, sizeof text, "%d", pid);
    return dump_file(text);
}

void expect_refusal(struct outcome outcome, const char *code, const char *words)
{
    assert_contains(outcome.err, words);
    assert_int_equal(outcome.status, 2);
    assert_string_equal(string(outcome.json, "reason_code"), code);
}

json_t *fiber_labelled(const json_t *dump, const char *label)
{
    size_t i;
    json_t *fiber;
    json_array_foreach(json_object_get(dump, "fibers"), i, fiber)
    {
        const char *its = json_string_value(json_object_get(fiber, "label"));
        if (its && strcmp(its, label) == 0)
            return fiber;
    }
    fail_msg("no fiber has the label %s", label);
    return NULL;
}

static json_t *item_of(const json_t *dump, const char *list, const json_t *fiber, const char *key)
{
    return json_array_get(json_object_get(dump, list), (size_t)number(fiber, key));
}

json_t *group_of(const json_t *dump, const json_t *fiber)
{
    return item_of(dump, "groups", fiber, "group");
}

const char *stack_of(const json_t *dump, const json_t *fiber)
{
    static char text[4096];
    size_t i, length = 0;
    json_t *frame;
    *text = '\0';
    json_array_foreach(json_object_get(group_of(dump, fiber), "frames"), i, frame)
    {
        const char *file = json_string_value(json_object_get(frame, "file"));
        const char *name = json_string_value(json_object_get(frame, "function"));
        name = name ? name : "?";
        /* The checkout itself may lie in a directory called runtime. */
        bool is_in_library = file && strstr(file, "runtime/") && !strstr(file, "tests/profiler/");
        bool is_ours = strncmp(name, "clf_", 4) == 0 || is_in_library;
        if ((!is_ours || strcmp(name, "clf_fiber_root") == 0) && length < sizeof text)
            length += (size_t)snprintf(text + length, sizeof text - length, " %s", name);
    }
    return text;
}

static void expect_stack(const json_t *dump, const char *label, const char *state,
                         const char *stack)
{
    const json_t *fiber = fiber_labelled(dump, label);
    assert_string_equal(string(fiber, "state"), state);
    assert_string_equal(stack_of(dump, fiber), stack);
    assert_true(flag(group_of(dump, fiber), "whole"));
}

static json_t *expect_wait(const json_t *dump, const char *label, const char *reason,
                           const char *kind)
{
    const json_t *fiber = fiber_labelled(dump, label);
    json_t *holder = json_object_get(fiber, "waits_for");
    assert_string_equal(string(fiber, "reason"), reason);
    assert_string_equal(string(holder, "kind"), kind);
    return holder;
}

static json_t *expect_cycle(const json_t *dump, const char *reason, const char *one,
                            const char *other)
{
    json_int_t a = number(fiber_labelled(dump, one), "id"),
               b = number(fiber_labelled(dump, other), "id");
    assert_int_equal(number(expect_wait(dump, one, reason, "fiber"), "id"), b);
    assert_int_equal(number(expect_wait(dump, other, reason, "fiber"), "id"), a);
    size_t i;
    json_t *cycle;
    json_array_foreach(json_object_get(dump, "deadlocks"), i, cycle)
    {
        const json_t *members = json_object_get(cycle, "members");
        if (json_array_size(members) == 2 &&
            number(json_array_get(members, 0), "id") == (a < b ? a : b) &&
            number(json_array_get(members, 1), "id") == (a < b ? b : a))
            return cycle;
    }
    fail_msg("%s and %s are in no deadlock", one, other);
    return NULL;
}

void expect_zoo(const json_t *dump, pid_t pid)
{
    assert_int_equal(json_array_size(json_object_get(dump, "fibers")), 13);
    assert_int_equal(json_array_size(json_object_get(dump, "deadlocks")), 2);
    assert_false(flag(expect_cycle(dump, "join", "parent", "child"), "has_deadline"));
    assert_true(flag(expect_cycle(dump, "mutex", "patient", "timed"), "has_deadline"));
    assert_int_equal(number(expect_wait(dump, "after thread", "mutex", "thread"), "id"), pid);
    assert_int_equal(number(expect_wait(dump, "after writer", "read-write lock", "thread"), "id"),
                     pid);
    assert_int_equal(
        number(expect_wait(dump, "after reader", "read-write lock", "readers"), "count"), 1);
    expect_wait(dump, "after ended", "mutex", "ended");
    assert_int_equal(number(fiber_labelled(dump, "reader"), "descriptor"), 77);
    assert_false(flag(fiber_labelled(dump, "reader"), "has_deadline"));

    expect_stack(dump, "a\"\\x0a\\x1b[2J\\xff\xc3\xa9", "parked",
                 " idle_inline idle_inner idler clf_fiber_root");
    expect_stack(dump, "nested", "parked",
                 " idle_inline idle_inner idler nested clf_fiber_root nester nested clf_fiber_root"
                 " nester clf_fiber_root");
    expect_stack(dump, "spinning", "running",
                 " spinner nested clf_fiber_root nester clf_fiber_root");
    expect_stack(dump, "unborn", "not started", "");

    const json_t *child_fiber = fiber_labelled(dump, "child");
    const json_t *site = item_of(dump, "spawn_sites", child_fiber, "spawn_site");
    assert_int_equal(number(child_fiber, "spawner"), number(fiber_labelled(dump, "parent"), "id"));
    assert_string_equal(string(site, "function"), "spawn_on");
    assert_contains(string(site, "file"), "scenes.c");
    assert_true(number(site, "line") > 0);
}

void expect_deadlock(const json_t *dump, size_t fibers)
{
    assert_int_equal(json_array_size(json_object_get(dump, "fibers")), fibers);
    assert_int_equal(json_array_size(json_object_get(dump, "groups")), 2);
    assert_int_equal(json_array_size(json_object_get(dump, "deadlocks")), 1);
    expect_cycle(dump, "mutex", "left", "right");
    expect_stack(dump, "left", "parked", " lock_both clf_fiber_root");
    expect_stack(dump, "idle", "parked", " idle_inline idle_inner idler clf_fiber_root");
    assert_int_equal(number(group_of(dump, fiber_labelled(dump, "idle")), "count"), fibers - 2);
    assert_int_equal(number(fiber_labelled(dump, "left"), "group"), 0);
}
