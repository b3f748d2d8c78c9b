/* How long a tree of fibers can keep others waiting, in turns. */
#include "runtime/sched/turns.h"
#include "support/random.h"

enum {
    GIVE_UP_AFTER = 400000 /* turns; every tree here would otherwise grow for ever */
};

static struct {
    unsigned turns, fan_out;
    int64_t work;
    bool is_over;
    void (*plant)(struct clf_trees *trees);
} forest;

static void never_end_a_quantum(struct clf_trees *trees)
{
    trees->quantum_left = CLF_QUANTUM;
}

static void never_age(struct clf_trees *trees)
{
    trees->current.ageing_in = 2;
}

static void *grow(void *depth)
{
    if (forest.is_over || ++forest.turns >= GIVE_UP_AFTER)
        return NULL;
    compute_for(forest.work);
    clf_group children = {0};
    for (unsigned i = 0; (uintptr_t)depth < 40 && i < forest.fan_out; i++)
        spawn_into(&children, grow, NUMBER((uintptr_t)depth + 1), 0);
    if (forest.plant)
        forest.plant(&clf__here()->queue.trees);
    join_group(&children);
    return NULL;
}

static void begin_forest(unsigned fan_out, void (*plant)(struct clf_trees *trees))
{
    forest = (__typeof__(forest)){.fan_out = fan_out, .plant = plant};
}

static void *end_forest(void *arg)
{
    forest.is_over = true;
    return arg;
}

static unsigned trees_after, leaves_after;

/* The oldest fiber of a tree is the last in its list, so those spawned later get to start first. */
static void *spawn_siblings(void *arg)
{
    clf_detach(spawn(grow, NULL));
    clf_detach(spawn(end_forest, NULL));
    for (unsigned i = 0; i < trees_after; i++)
        clf_detach(spawn(grow, NULL));
    for (unsigned i = 0; i < leaves_after; i++)
        clf_detach(spawn(identity, NULL));
    return arg;
}

static void *spawn_one(void *fn)
{
    return join(spawn(*(clf_fn **)fn, NULL));
}

static unsigned turns_until_sibling(void (*plant)(struct clf_trees *trees))
{
    begin_forest(2 + trees_after, plant);
    run_on(1, spawn_one, &(clf_fn *){spawn_siblings});
    return forest.turns;
}

TEST(a_sibling_starts_while_a_tree_grows)
{
    static const unsigned quanta_for_trees[] = {0, 16, 16 + 64, 16 + 64 + 256};
    for (trees_after = 0; trees_after < COUNT_OF(quanta_for_trees); trees_after++)
        for (leaves_after = 0; leaves_after <= 20; leaves_after += 10)
            assert_in_range(turns_until_sibling(NULL), 1,
                            CLF_QUANTUM *
                                (1 + trees_after + leaves_after + quanta_for_trees[trees_after]));
}

TEST(but_not_if_trees_do_not_age)
{
    trees_after = leaves_after = 0;
    assert_true(turns_until_sibling(never_age) >= GIVE_UP_AFTER);
}

static void *fan_out(void *count)
{
    clf_group children = {0};
    for (uintptr_t i = 0; i < (uintptr_t)count; i++)
        spawn_into(&children, identity, NULL, 0);
    join_group(&children);
    return NULL;
}

static unsigned tree_count, request_size;

/* Returns the most turns that the trees had during one request. */
static void *serve_beside_trees(void *seed)
{
    clf_group trees = {0};
    for (unsigned i = 0; i < tree_count; i++)
        spawn_into(&trees, grow, NULL, 0);
    unsigned most = 0, before = 0;
    for (int request = 0; request < 20; request++, before = forest.turns) {
        clf_yield();
        if (random_below(seed, 2)) /* as a tree of its own, or through the queue */
            join(spawn(fan_out, NUMBER(request_size)));
        else
            fan_out(NUMBER(request_size));
        most = forest.turns - before > most ? forest.turns - before : most;
    }
    forest.is_over = true;
    join_group(&trees);
    return NUMBER(most);
}

TEST(a_request_waits_for_a_few_quanta_of_other_trees)
{
    for (uint64_t round = 0, seed = 1; round < 30; round++) {
        begin_forest(2 + random_below(&seed, 9), NULL);
        tree_count = 1 + random_below(&seed, 4);
        request_size = 1 + random_below(&seed, round % 2 ? 20 : 200);
        /* A pause by the OS cuts a quantum short, so allow the request twice those that it fills.
         */
        unsigned rotations = 2 * (request_size / CLF_QUANTUM + 2);
        assert_in_range((uintptr_t)run_on(1, serve_beside_trees, &seed), 1,
                        CLF_QUANTUM * (tree_count + 1) * rotations);
    }
}

TEST(but_for_a_whole_tree_if_quanta_do_not_end)
{
    begin_forest(2, never_end_a_quantum);
    tree_count = request_size = 1;
    assert_true((uintptr_t)run_on(1, serve_beside_trees, &(uint64_t){1}) >= GIVE_UP_AFTER);
}

static unsigned turns_at_wake;

static void *grow_and_wake(void *semaphore)
{
    turns_at_wake = forest.turns;
    clf_semaphore_release(semaphore);
    return grow(NULL);
}

static void *wait_beside_slow_tree(void *arg)
{
    clf_semaphore semaphore = {0};
    clf_fiber *tree = spawn(grow_and_wake, &semaphore);
    REQUIRE(clf_semaphore_acquire(&semaphore, CLF_FOREVER) == 0);
    for (int i = 0; i < 5; i++) {
        REQUIRE(forest.turns - turns_at_wake <= 4);
        turns_at_wake = forest.turns;
        REQUIRE(clf_sleep(clf_after(CLF_MICROSECOND * 20)) == 0);
    }
    forest.is_over = true;
    join(tree);
    return arg;
}

static void *with_a_timer_pending(void *arg)
{
    clf_fiber *waiter = spawn(wait_beside_slow_tree, NULL);
    REQUIRE(clf_join(waiter, NULL, clf_after(1000 * CLF_SECOND)) == 0);
    return arg;
}

TEST(long_turns_cut_a_quantum_short)
{
    begin_forest(2, NULL);
    forest.work = 600 * CLF_MICROSECOND;
    run_on(1, with_a_timer_pending, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sibling_starts_while_a_tree_grows),
        cmocka_unit_test(but_not_if_trees_do_not_age),
        cmocka_unit_test(a_request_waits_for_a_few_quanta_of_other_trees),
        cmocka_unit_test(but_for_a_whole_tree_if_quanta_do_not_end),
        cmocka_unit_test(long_turns_cut_a_quantum_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
