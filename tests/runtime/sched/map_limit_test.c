/* Without guard regions each guard costs mappings, and a spawn says when they run out. */
#include "runtime/sched/fibers.h"
#include "runtime/sched/parked.h"
#include "support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_MAP_COUNT = 65530
};

static unsigned workers;

static void *park_up_to_the_limit(void *arg)
{
    for (int round = 0; round < 2; round++) {
        int error;
        size_t count = parked_spawn(200000, &error);
        printf("%u workers: %zu fibers, then: %s\n", workers, count, clf_strerror(error));
        REQUIRE(error == -CLF_EMAPLIMIT && strstr(clf_strerror(error), "vm.max_map_count"));
        REQUIRE(count > DEFAULT_MAP_COUNT / 2 * 9 / 10 && count < DEFAULT_MAP_COUNT / 2);
        parked_finish();
    }
    return arg;
}

static void run_on_an_old_kernel(void)
{
    kernel_hide_guard_regions();
    char text[32] = "";
    FILE *file = fopen("/proc/sys/vm/max_map_count", "r");
    REQUIRE(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    if (strtol(text, NULL, 10) < DEFAULT_MAP_COUNT ||
        (strtol(text, NULL, 10) > DEFAULT_MAP_COUNT && !process_use_up_mappings(DEFAULT_MAP_COUNT)))
        _exit(TEST_SKIPPED);
    run_on(workers, park_up_to_the_limit, NULL);
    fflush(stdout);
}

TEST(a_spawn_names_the_limit_and_every_earlier_one_runs_guarded)
{
    for (workers = 1; workers <= 4; workers *= 2) {
        struct child_result result = child_run(run_on_an_old_kernel);
        if (result.exit_status == TEST_SKIPPED)
            skip();
        assert_string_equal(result.errors, "");
        assert_int_equal(result.exit_status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spawn_names_the_limit_and_every_earlier_one_runs_guarded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
