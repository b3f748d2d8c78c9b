/* What the watchdog says of a call that blocks its worker though the fiber intercepts. */
#include "runtime/sched/fibers.h"

#include <clearfiber/intercept.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ends[2];
static atomic_bool is_reported;
static _Atomic pid_t worker_thread;
static char text[8192];

static void keep_and_release(const clf_stall *stall, void *unused)
{
    (void)unused;
    if (!is_reported)
        snprintf(text, sizeof text, "%s", stall->text);
    is_reported = true;
    REQUIRE(write(ends[1], "\n", 1) == 1);
}

static void by_stdio(void)
{
    FILE *stream = fdopen(ends[0], "r");
    REQUIRE(stream && fgetc(stream) == '\n');
}

static void by_raw_call(void)
{
    REQUIRE(syscall(SYS_read, ends[0], &(char){0}, 1) == 1);
}

struct scene {
    void (*block)(void);
    bool intercepts;
};

/* The watchdog starts only once the worker is in the call, so that no other stall is reported. */
static void *block_once(void *argument)
{
    const struct scene *scene = argument;
    if (scene->intercepts)
        clf_intercept_begin();
    worker_thread = gettid();
    scene->block();
    if (scene->intercepts)
        clf_intercept_end();
    return NULL;
}

static bool worker_is_reading(void)
{
    char path[64], call[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", worker_thread);
    FILE *file = fopen(path, "re");
    char *end;
    bool has_line = file && fgets(call, sizeof call, file);
    if (file)
        fclose(file);
    return has_line && strtol(call, &end, 10) == SYS_read && end > call &&
           strtol(end, NULL, 16) == ends[0];
}

static const char *report_of(struct scene scene)
{
    is_reported = false;
    worker_thread = 0;
    assert_int_equal(pipe(ends), 0);
    clf_runtime *runtime = start(1);
    clf_fiber *fiber = spawn(block_once, &scene);
    while (!worker_is_reading())
        usleep(500);
    assert_int_equal(
        clf_watchdog_start(&(clf_watchdog_options){CLF_MILLISECOND, keep_and_release, NULL}), 0);
    join(fiber);
    assert_int_equal(clf_watchdog_stop(), 0);
    stop(runtime);
    fputs(text, stderr);
    return text;
}

TEST(the_report_says_why_a_call_was_not_intercepted)
{
    assert_non_null(strstr(report_of((struct scene){by_stdio, true}), "intercepted: stdio"));
    assert_non_null(
        strstr(report_of((struct scene){by_raw_call, true}), "intercepted: it is a raw"));
    assert_null(strstr(report_of((struct scene){by_stdio, false}), "intercepted"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_says_why_a_call_was_not_intercepted),
    };
    if (access("/proc/self/syscall", R_OK) != 0) {
        puts("skipped: /proc does not show system calls");
        return TEST_SKIPPED;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
