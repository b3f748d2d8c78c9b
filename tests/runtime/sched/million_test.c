/* With guard regions, guarded fibers cost a page each and next to no mappings. */
#include "runtime/sched/fibers.h"
#include "runtime/sched/parked.h"
#include "support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t available_bytes(void)
{
    char line[128];
    size_t kib = 0;
    FILE *file = fopen("/proc/meminfo", "r");
    REQUIRE(file);
    while (fgets(line, sizeof line, file))
        if (strstr(line, "MemAvailable:"))
            kib = strtoul(strchr(line, ':') + 1, NULL, 10);
    fclose(file);
    return kib * 1024;
}

struct cost {
    size_t fibers, resident, page_tables, mappings;
};

static void check_counters(const struct cost *cost)
{
    clf_counters counters;
    clf_stack_counters stacks;
    do /* another worker may still be parking the last */
        REQUIRE(clf_counters_read(NULL, &counters) == 0);
    while (counters.running + counters.runnable > 1);
    REQUIRE(counters.parked == cost->fibers && counters.timers == cost->fibers);
    REQUIRE(clf_stack_counters_read(&stacks) == 0 && stacks.stacks > cost->fibers);
    REQUIRE((size_t)stacks.resident_bytes > cost->resident * 85 / 100 &&
            (size_t)stacks.resident_bytes < cost->resident * 105 / 100);
}

static void *measure(void *argument)
{
    struct cost *cost = argument;
    size_t resident = process_bytes("VmRSS"), page_tables = process_bytes("VmPTE");
    int error;
    REQUIRE(parked_spawn(cost->fibers, &error) == cost->fibers);
    cost->resident = process_bytes("VmRSS") - resident;
    cost->page_tables = process_bytes("VmPTE") - page_tables;
    cost->mappings = process_mapping_count();
    check_counters(cost);
    parked_finish();
    return NULL;
}

static void assert_fit(size_t fibers, unsigned workers)
{
    if (!kernel_has_guard_regions() || getpagesize() != 4096 || available_bytes() < fibers * 6144) {
        print_message("needs guard regions, 4 KiB pages and %zu MiB\n", fibers * 6144 >> 20);
        skip();
    }
    struct cost cost = {.fibers = fibers};
    run_on(workers, measure, &cost);
    print_message("%zu fibers, %u workers: %zu bytes resident and %zu of page tables each; "
                  "%zu mappings\n",
                  fibers, workers, cost.resident / fibers, cost.page_tables / fibers,
                  cost.mappings);
    assert_in_range(cost.resident, fibers * 4096, fibers * 4608);
    assert_in_range(cost.resident + cost.page_tables, 0, fibers * 5120);
    assert_in_range(cost.mappings, 0, 65530);
}

TEST(two_hundred_thousand_all_start)
{
    assert_fit(200000, 1);
    assert_fit(200000, 4);
}

TEST(a_million_fit_in_five_kib_each)
{
    assert_fit(1000000, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_hundred_thousand_all_start),
        cmocka_unit_test(a_million_fit_in_five_kib_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
