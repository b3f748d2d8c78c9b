/* Many fibers at once, though few enough to need no guard regions. */
#include "runtime/sched/fibers.h"
#include "support/process.h"

#include <string.h>

static clf_key key;
static clf_mutex mutex;
static unsigned destroyed, contended;
static unsigned char destructions[100000];

/* Another fiber on this stack would overwrite the mark. */
static void destroy_under_mutex(void *counter)
{
    volatile uint64_t mark[32];
    for (size_t i = 0; i < COUNT_OF(mark); i++)
        mark[i] = clf_fiber_id(clf_self());
    bool must_wait = clf_mutex_lock(&mutex, CLF_NO_WAIT) != 0;
    REQUIRE(!must_wait || clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    contended += must_wait;
    ++*(unsigned char *)counter;
    if (++destroyed % 16 == 0)
        clf_yield();
    clf_mutex_unlock(&mutex);
    for (size_t i = 0; i < COUNT_OF(mark); i++)
        REQUIRE(mark[i] == clf_fiber_id(clf_self()));
}

static void *set_local(void *value)
{
    REQUIRE(clf_local_set(key, value) == 0);
    return NULL;
}

FIBER_TEST_ON(each_destructor_runs_once_on_a_stack_of_its_own, 8)
{
    clf_group group = {0};
    REQUIRE(clf_key_create(&key, destroy_under_mutex) == 0);
    for (size_t i = 0; i < COUNT_OF(destructions); i++) {
        spawn_into(&group, set_local, &destructions[i], i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
        if (i % 10000 == 9999)
            join_group(&group);
    }
    REQUIRE(destroyed == COUNT_OF(destructions) && contended > 0);
    for (size_t i = 0; i < COUNT_OF(destructions); i++)
        REQUIRE(destructions[i] == 1);
}

static atomic_uint stacks_in_use, most_stacks;

static void *count_leaves(void *depth)
{
    unsigned in_use = ++stacks_in_use;
    for (unsigned most = most_stacks; most < in_use;)
        atomic_compare_exchange_weak(&most_stacks, &most, in_use);
    uintptr_t leaves = !depth;
    clf_fiber *children[10];
    for (size_t i = 0; depth && i < COUNT_OF(children); i++)
        children[i] = spawn(count_leaves, NUMBER((uintptr_t)depth - 1));
    for (size_t i = 0; depth && i < COUNT_OF(children); i++)
        leaves += (uintptr_t)join(children[i]);
    stacks_in_use--;
    return NUMBER(leaves);
}

/* Breadth first, all 11,111 parents would hold a stack at once. The root's ten trees take turns,
 * and each has one branch of five stacks, and shorter ones for the old fibers that it lets start.
 */
TEST(a_tree_of_fibers_needs_few_stacks)
{
    for (unsigned workers = 1; workers <= 4; workers *= 2) {
        most_stacks = 0;
        assert_ptr_equal(run_on(workers, count_leaves, NUMBER(5)), NUMBER(100000));
        print_message("%u workers: at most %u stacks\n", workers, most_stacks);
        assert_true(most_stacks <= (workers == 1 ? 1 + 10 * (5 + 4 + 4 + 4) : 1000));
    }
}

enum {
    CROWD = 20000
};

static clf_future gate;
static atomic_uint arrived;
static unsigned char wakes[CROWD];

static void *count_wake(void *counter)
{
    arrived++;
    await_future(&gate);
    ++*(unsigned char *)counter;
    return NULL;
}

static void *open_gate(void *arg)
{
    REQUIRE(clf_future_set(&gate, NULL) == 0);
    return arg;
}

FIBER_TEST(a_crowd_woken_at_once_runs_exactly_once)
{
    for (int from_thread = 0; from_thread < 2; from_thread++) {
        clf_group group = {0};
        gate = (clf_future){0};
        arrived = 0;
        memset(wakes, 0, sizeof wakes);
        for (size_t i = 0; i < CROWD; i++)
            spawn_into(&group, count_wake, &wakes[i], i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
        while (arrived < CROWD)
            clf_sleep(SOON);
        if (from_thread)
            REQUIRE(clf_blocking(open_gate, NULL, NULL, CLF_FOREVER) == 0);
        else
            open_gate(NULL);
        join_group(&group);
        for (size_t i = 0; i < CROWD; i++)
            REQUIRE(wakes[i] == 1);
    }
}

enum {
    DEEP_FIBERS = 2000,
    DEPTH = 64 << 10,
    RESIDUE = 1 << 20 /* a quarter of what one worker's cache would hold */
};

static void *go_deep_and_wait(void *counter)
{
    volatile char frame[DEPTH];
    for (size_t i = 0; i < sizeof frame; i += 1024)
        frame[i] = 1;
    count_wake(counter);
    return NUMBER(frame[0]);
}

TEST(an_idle_runtime_gives_its_memory_back)
{
    clf_group group = {0};
    clf_runtime *runtime = start(2);
    size_t before = process_bytes("RssAnon");
    gate = (clf_future){0};
    arrived = 0;
    for (size_t i = 0; i < DEEP_FIBERS; i++)
        spawn_into(&group, go_deep_and_wait, &wakes[i], 0);
    while (arrived < DEEP_FIBERS)
        clf_sleep(SOON);
    assert_true(process_bytes("RssAnon") > before + DEEP_FIBERS * (size_t)DEPTH * 9 / 10);
    open_gate(NULL);
    join_group(&group);
    for (int tries = 0; tries < 600 && process_bytes("RssAnon") > before + RESIDUE; tries++)
        clf_sleep(clf_after(50 * CLF_MILLISECOND));
    assert_in_range(process_bytes("RssAnon"), 0, before + RESIDUE);
    stop(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_destructor_runs_once_on_a_stack_of_its_own),
        cmocka_unit_test(a_tree_of_fibers_needs_few_stacks),
        cmocka_unit_test(a_crowd_woken_at_once_runs_exactly_once),
        cmocka_unit_test(an_idle_runtime_gives_its_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
