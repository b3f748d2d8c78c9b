/* The stack pool's counters. */
#include "runtime/observe/suites.h"
#include "runtime/sched/fibers.h"
#include "support/process.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DEPTH = 128 << 10,
};

static clf_stack_counters read_stacks(void)
{
    clf_stack_counters counters;
    REQUIRE(clf_stack_counters_read(&counters) == 0);
    return counters;
}

static void *go_deep(clf_coro *self, void *depth)
{
    volatile char bytes[DEPTH];
    bytes[DEPTH - 1] = 1;
    for (size_t i = 0; i < (uintptr_t)depth; i += 1024)
        bytes[DEPTH - 1 - i] = 1;
    clf_coro_suspend(self, NULL);
    return NUMBER(bytes[DEPTH - 1]);
}

/* Every fourth goes deep. A sample at even steps would hit all of those, or none. */
static void measure(size_t count, int64_t error_percent)
{
    static clf_coro *coros[1024];
    clf_stack_trim();
    clf_stack_counters before = read_stacks();
    for (size_t i = 0; i < count; i++)
        REQUIRE(clf_coro_create(&coros[i], go_deep, NULL) == 0);
    clf_stack_counters shallow = read_stacks();
    REQUIRE(shallow.stacks == before.stacks + count);
    REQUIRE(shallow.mapped_bytes >= count * CLF_STACK_SIZE_DEFAULT);
    for (size_t i = 0; i < count; i += 4)
        clf_coro_resume(coros[i], NUMBER(DEPTH));
    int64_t growth = read_stacks().resident_bytes - shallow.resident_bytes;
    int64_t planted = (int64_t)count / 4 * DEPTH;
    REQUIRE(labs(growth - planted) <= planted * error_percent / 100);
    for (size_t i = 0; i < count; i++) {
        if (i % 4 == 0)
            clf_coro_resume(coros[i], NULL);
        clf_coro_destroy(coros[i]);
    }
    clf_stack_trim();
    REQUIRE(read_stacks().stacks == before.stacks);
}

TEST(few_stacks_are_measured_and_many_estimated)
{
    measure(200, 4);
    measure(1024, 35);
    assert_int_equal(clf_stack_counters_read(NULL), -EINVAL);
}

static void measure_in_a_sandbox(void)
{
    kernel_filter_call(SYS_mincore, SECCOMP_RET_KILL_PROCESS);
    measure(200, 4);
    kernel_filter_call(SYS_openat, SECCOMP_RET_ERRNO | EACCES);
    clf_coro *coro;
    char *text;
    REQUIRE(clf_coro_create(&coro, go_deep, NULL) == 0 && read_stacks().resident_bytes == -1);
    REQUIRE(clf_metrics_format(&text, NULL) == 0 && !strstr(text, "resident"));
    free(text);
}

TEST(a_seccomp_filter_need_not_allow_mincore)
{
    child_must_succeed(measure_in_a_sandbox);
}

int run_memory_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_stacks_are_measured_and_many_estimated),
        cmocka_unit_test(a_seccomp_filter_need_not_allow_mincore),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
