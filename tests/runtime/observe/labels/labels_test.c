/* The perf map file, and the label's place on the stack. tests/stacks/perf asks perf itself. */
#include "runtime/observe/suites.h"
#include "runtime/sched/fibers.h"
#include "sched/fiber.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

static const char *map_path(void)
{
    static char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    return path;
}

/* Returns how many lines have this name or, with `name` NULL, how many there are. */
static unsigned count_lines(const char *name, uintptr_t address)
{
    FILE *file = fopen(map_path(), "re");
    REQUIRE(file);
    unsigned count = 0;
    for (char line[1024], *rest; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        uintptr_t start = strtoul(line, &rest, 16), size = strtoul(rest, &rest, 16);
        count += !name || (strcmp(rest + 1, name) == 0 && (!address || address - start < size));
    }
    fclose(file);
    return count;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *last)
{
    if (_Unwind_GetIP(context))
        *(uintptr_t *)last = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

/* The outermost frame, as the C++ unwinder finds it. */
static uintptr_t last_frame(void)
{
    uintptr_t last = 0;
    _Unwind_Backtrace(note_frame, &last);
    return last;
}

static bool shows(const char *name)
{
    return name ? count_lines(name, last_frame()) == 1
                : last_frame() == (uintptr_t)clf__root_addresses.root;
}

static void write_map(const char *text)
{
    FILE *file = fopen(map_path(), "we");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* Defines a test whose body is the first fiber of a process of its own. */
#define CHILD_TEST(name, environment)                                \
    static void *name##_fiber(void *arg);                            \
    static void name##_child(void)                                   \
    {                                                                \
        unlink(map_path());                                          \
        REQUIRE(setenv("CLEARFIBER_PERF_MAP", environment, 1) == 0); \
        run_on(2, name##_fiber, NULL);                               \
        unlink(map_path());                                          \
    }                                                                \
    TEST(name)                                                       \
    {                                                                \
        child_must_succeed(name##_child);                            \
    }                                                                \
    static void *name##_fiber(void *arg)

static void *expect_shown(void *name)
{
    REQUIRE(shows(name));
    return NULL;
}

CHILD_TEST(the_environment_turns_them_on, "1")
{
    static char inherited[] = "fiber:one";
    struct stat status;
    REQUIRE(shows(NULL) && stat(map_path(), &status) != 0);
    REQUIRE(clf_set_label("one") == 0 && shows("fiber:one"));
    REQUIRE(stat(map_path(), &status) == 0 && (status.st_mode & 0777) == 0600);
    join(spawn(expect_shown, inherited));
    REQUIRE(clf_set_label("a\n1 ffff b\r\x7f ") == 0);
    REQUIRE(shows("fiber:a\\x0a1 ffff b\\x0d\\x7f\\x20") && count_lines(NULL, 0) == 3);
    REQUIRE(clf_set_label(NULL) == 0 && shows(NULL));
    join(spawn(expect_shown, NULL)); /* on a stack that had a label */

    /* So a known label needs no system call. */
    REQUIRE(unlink(map_path()) == 0 && clf_set_label("one") == 0 && access(map_path(), F_OK) != 0);
    REQUIRE(clf_set_label("two") == 0 && shows("fiber:two") && count_lines("fiber:one", 0) == 1);
    return arg;
}

CHILD_TEST(labels_outlast_a_lack_of_descriptors, "1")
{
    struct rlimit usual;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0 && shows(NULL));
    struct rlimit none = {0, usual.rlim_max};
    REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0 && clf_set_label("early") == 0 && shows(NULL));
    REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    while (clf_set_label("early") == 0 && shows(NULL))
        clf_sleep(clf_after(50 * CLF_MILLISECOND));
    REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0 && clf_set_label("late") == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0 && shows("fiber:late"));
    return arg;
}

static atomic_int step;

static void *run_without_a_switch(void *arg)
{
    REQUIRE(shows(NULL));
    for (step = 1; step != 2;)
        continue;
    REQUIRE(shows("fiber:hog"));
    return arg;
}

CHILD_TEST(a_running_fiber_gains_and_loses_its_label, "0")
{
    clf_fiber *hog =
        spawn_with(run_without_a_switch, NULL,
                   (clf_spawn_options){.label = "hog", .flags = CLF_SPAWN_ON_WORKER, .worker = 1});
    REQUIRE(clf_set_label("mine") == 0 && shows(NULL) && access(map_path(), F_OK) != 0);
    while (step != 1)
        clf_yield();
    REQUIRE(clf_perf_labels_set(true) == 0 && shows("fiber:mine"));
    step = 2;
    join(hog);
    REQUIRE(clf_perf_labels_set(false) == 0 && shows(NULL) && !clf_perf_labels_get());
    REQUIRE(clf_perf_labels_set(true) == 0 && shows("fiber:mine") && clf_perf_labels_get());
    return arg;
}

static void *expect_in_turn(clf_coro *self, void *name)
{
    for (;; name = clf_coro_suspend(self, NULL))
        expect_shown(name);
    return NULL;
}

static void *resume_and_relabel(clf_coro *self, void *inner)
{
    static char first[] = "fiber:first";
    clf_coro_resume(inner, first);
    REQUIRE(clf_set_label("second") == 0 && shows("fiber:second"));
    return clf_coro_transfer(self, inner, (char[]){"fiber:second"});
}

CHILD_TEST(a_coroutine_shows_the_label_of_whoever_resumes_it, "1")
{
    clf_coro *inner, *outer;
    REQUIRE(clf_coro_create(&inner, expect_in_turn, NULL) == 0);
    REQUIRE(clf_coro_create(&outer, resume_and_relabel, NULL) == 0);
    REQUIRE(clf_set_label("first") == 0);
    clf_coro_resume(outer, inner);
    REQUIRE(shows("fiber:second"));
    clf_coro_unwind(outer);
    REQUIRE(clf_coro_done(outer) && clf_set_label(NULL) == 0);
    clf_coro_resume(inner, NULL);
    clf_coro_destroy(inner);
    clf_coro_destroy(outer);
    return arg;
}

CHILD_TEST(the_file_is_bounded, "")
{
    char text[16];
    for (unsigned i = 0; i < CLF_LABELS_MAX + 10; i++) {
        snprintf(text, sizeof text, "%u", i);
        REQUIRE(clf_set_label(text) == 0);
    }
    REQUIRE(clf_perf_labels_set(true) == 0 && shows("fiber:[overflow]"));
    REQUIRE(count_lines(NULL, 0) == CLF_LABELS_MAX + 1);
    return arg;
}

CHILD_TEST(only_a_plain_file_of_ours_is_written, "0")
{
    char other[] = "/tmp/clf-other-XXXXXX";
    struct stat status;
    int fd = mkstemp(other);
    REQUIRE(fd >= 0 && clf_set_label("secret") == 0);
    REQUIRE(symlink(other, map_path()) == 0 && clf_perf_labels_set(true) == -ELOOP);
    REQUIRE(unlink(map_path()) == 0 && link(other, map_path()) == 0);
    REQUIRE(clf_perf_labels_set(true) == -EPERM && unlink(other) == 0);
    if (fchown(fd, geteuid() + 1, (gid_t)-1) == 0) /* which only root may */
        REQUIRE(clf_perf_labels_set(true) == -EPERM);
    REQUIRE(unlink(map_path()) == 0 && mkfifo(map_path(), 0666) == 0);
    REQUIRE(clf_perf_labels_set(true) == -EPERM && shows(NULL));
    REQUIRE(fstat(fd, &status) == 0 && status.st_size == 0);
    REQUIRE(unlink(map_path()) == 0 && clf_perf_labels_set(true) == 0 && shows("fiber:secret"));
    return arg;
}

CHILD_TEST(a_compilers_lines_stay, "1")
{
    write_map("1000 10 compiled\n");
    REQUIRE(clf_set_label("ours") == 0 && shows("fiber:ours") && count_lines("compiled", 0) == 1);
    return arg;
}

CHILD_TEST(stale_lines_go, "1")
{
    write_map("0 ffffffffffff fiber:stale\n");
    REQUIRE(utimensat(AT_FDCWD, map_path(), (struct timespec[2]){{0}, {0}}, 0) == 0);
    REQUIRE(clf_set_label("ours") == 0 && shows("fiber:ours") && !count_lines("fiber:stale", 0));
    return arg;
}

static void *label_as_the_parent(void *arg)
{
    REQUIRE(clf_set_label("both") == 0 && shows("fiber:both") && unlink(map_path()) == 0);
    return arg;
}

static void fork_after_labels(void)
{
    REQUIRE(clf_perf_labels_set(true) == 0);
    run_on(1, label_as_the_parent, NULL);
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(clf_run(label_as_the_parent, NULL, NULL, NULL) != 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

TEST(a_forked_child_has_its_own_file)
{
    child_must_succeed(fork_after_labels);
}

int run_labels_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_turns_them_on),
        cmocka_unit_test(a_running_fiber_gains_and_loses_its_label),
        cmocka_unit_test(a_coroutine_shows_the_label_of_whoever_resumes_it),
        cmocka_unit_test(labels_outlast_a_lack_of_descriptors),
        cmocka_unit_test(the_file_is_bounded),
        cmocka_unit_test(only_a_plain_file_of_ours_is_written),
        cmocka_unit_test(a_compilers_lines_stay),
        cmocka_unit_test(stale_lines_go),
        cmocka_unit_test(a_forked_child_has_its_own_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
