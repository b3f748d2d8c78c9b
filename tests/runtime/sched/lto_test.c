/* With LTO, a compiler may keep an allocator's thread-local address across a switch. */
#include "runtime/sched/fibers.h"
#include "runtime/sched/thread_cache.h"

static void *allocate_around_switches(void *arg)
{
    for (unsigned round = 0; round < 100; round++) {
        void *before = cache_allocate();
        if (round % 10)
            clf_yield();
        else
            join(spawn_on(round / 10 % clf_worker_count(NULL), identity, NULL));
        void *after = cache_allocate();
        REQUIRE(after != before);
        cache_free(before);
        cache_free(after);
    }
    return arg;
}

FIBER_TEST_ON(no_cache_is_used_from_a_foreign_thread, 2, 4)
{
    clf_group group = {0};
    for (int i = 0; i < 100; i++)
        spawn_into(&group, allocate_around_switches, NULL, 0);
    join_group(&group);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_cache_is_used_from_a_foreign_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
