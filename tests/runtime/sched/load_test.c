/* Moving, and the policies of load.c. The policies are tested on two simulated workers with a
 * simulated clock, so that no other process's load enters the result. */
#include "runtime/sched/turns.h"
#include "support/random.h"
#include "support/wrap.h"

#include <stdlib.h>
#include <string.h>

#define STEP (50 * CLF_MICROSECOND)

enum {
    CONNECTIONS_MAX = 400
};

static int64_t simulated_now;

WRAP(int, clock_gettime, clockid_t clock, struct timespec *now)
{
    if (!simulated_now)
        return __real_clock_gettime(clock, now);
    *now = (struct timespec){simulated_now / CLF_SECOND, simulated_now % CLF_SECOND};
    return 0;
}

/* A request takes `steps`, and the next comes on average `pause` steps later. With no pause, the
 * fiber yields instead. */
struct connection {
    clf_fiber fiber;
    unsigned steps, pause, steps_left, pause_left;
};

static struct {
    clf_runtime *runtime;
    struct connection connections[CONNECTIONS_MAX], *running[2];
    unsigned count, moves, busy_steps[2];
    uint64_t seed;
} world;

static void begin_world(void)
{
    size_t size = sizeof(clf_runtime) + 2 * sizeof(struct clf_worker);
    free(world.runtime);
    memset(&world, 0, sizeof world);
    REQUIRE((world.runtime = aligned_alloc(_Alignof(clf_runtime), size)));
    memset(world.runtime, 0, size);
    world.runtime->worker_count = 2;
    for (unsigned i = 0; i < 2; i++) {
        world.runtime->workers[i].runtime = world.runtime;
        world.runtime->workers[i].index = i;
        clf__runq_init(&world.runtime->workers[i].queue);
    }
    simulated_now = 1000 * CLF_SECOND;
}

static int end_world(void **state)
{
    (void)state;
    simulated_now = 0;
    return 0;
}

static void connect_to(unsigned worker, unsigned count, unsigned steps, unsigned pause)
{
    for (unsigned i = 0; i < count; i++)
        world.connections[world.count++] = (struct connection){
            {.id = 1, .task = {.kind = CLF_PINNED, .worker = &world.runtime->workers[worker]}},
            steps,
            pause,
            .pause_left = 1 + i};
}

static void begin_request(unsigned index, bool rebalances)
{
    struct clf_worker *worker = &world.runtime->workers[index], *to;
    for (clf_fiber *fiber;
         !world.running[index] && (fiber = clf__runq_pop(&worker->queue, 0, &(bool){0}));) {
        if (rebalances && (to = clf__load_choose_move(fiber))) {
            world.moves++;
            fiber->task.worker = to;
            clf__runq_push(&to->queue, fiber);
        } else if (!fiber->was_assigned) {
            world.running[index] = CLF_CONTAINER(fiber, struct connection, fiber);
            world.running[index]->steps_left = world.running[index]->steps;
            worker->polled_at = simulated_now;
        }
    }
    worker->is_busy = world.running[index];
}

static void go_on_with_request(unsigned index)
{
    struct clf_worker *worker = &world.runtime->workers[index];
    struct connection *running = world.running[index];
    world.busy_steps[index] += running != NULL;
    if (!running || --running->steps_left > 0)
        return;
    worker->switches++;
    clf__load_sample(worker, simulated_now, &running->fiber, running->pause == 0);
    worker->polled_at = simulated_now;
    running->pause_left = 1 + random_below(&world.seed, 2 * running->pause + 1);
    world.running[index] = NULL;
}

static void simulate(int64_t length, bool rebalances)
{
    world.moves = world.busy_steps[0] = world.busy_steps[1] = 0;
    for (int64_t end = simulated_now + length; simulated_now < end;) {
        for (struct connection *it = world.connections; it < world.connections + world.count; it++)
            if (it->pause_left > 0 && --it->pause_left == 0)
                clf__runq_push(&it->fiber.task.worker->queue, &it->fiber);
        for (unsigned i = 0; i < 2; i++)
            begin_request(i, rebalances);
        simulated_now += STEP;
        for (unsigned i = 0; i < 2; i++)
            go_on_with_request(i);
    }
}

static unsigned percent_on_first(void)
{
    unsigned total = world.busy_steps[0] + world.busy_steps[1];
    REQUIRE(total > 0);
    return 100 * world.busy_steps[0] / total;
}

TEST(the_load_is_even_within_a_second_and_stays_so)
{
    static const unsigned loads[][3] = {{2, 4, 0},      {8, 4, 0},     {8, 4, 60},   {4, 20, 100},
                                        {360, 1, 1000}, {360, 1, 100}, {40, 2, 400}, {64, 4, 200}};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        begin_world();
        connect_to(0, loads[i][0], loads[i][1], loads[i][2]);
        simulate(CLF_SECOND, true);
        unsigned moves_to_settle = world.moves;
        simulate(2 * CLF_SECOND, true);
        print_message("%u connections: %u moves, then %u; %u%%\n", world.count, moves_to_settle,
                      world.moves, percent_on_first());
        assert_in_range(percent_on_first(), 40, 60);
        assert_in_range(world.moves, 0, world.count / 8);
    }
}

TEST(it_stays_uneven_without_the_call)
{
    begin_world();
    connect_to(0, 8, 4, 60);
    simulate(CLF_SECOND, false);
    assert_int_equal(percent_on_first(), 100);
}

TEST(what_cannot_be_evened_is_not_passed_to_and_fro)
{
    for (unsigned count = 1; count <= 5; count += 2) {
        for (unsigned pause = 0; pause <= 12; pause += 12) {
            begin_world();
            connect_to(0, count, 4, pause);
            simulate(CLF_SECOND, true);
            simulate(3 * CLF_SECOND, true);
            assert_int_equal(world.moves, 0);
        }
    }
}

/* Returns how many of 100 new connections, a millisecond apart, go to the second worker. */
static unsigned deal_to_second(void)
{
    static clf_fiber fibers[100];
    unsigned before = world.runtime->workers[1].load.assigned;
    simulate(CLF_SECOND, false);
    for (size_t i = 0; i < COUNT_OF(fibers); i++) {
        fibers[i] = (clf_fiber){.id = 1};
        clf__deal(&world.runtime->workers[0], &fibers[i]);
        simulate(CLF_MILLISECOND, false);
    }
    return world.runtime->workers[1].load.assigned - before;
}

TEST(connections_are_placed_by_load_and_not_by_count)
{
    begin_world();
    connect_to(1, 2, 4, 4);
    world.runtime->workers[0].load.assigned = 500;
    assert_int_equal(deal_to_second(), 0);
    begin_world();
    connect_to(0, 8, 4, 0);
    world.runtime->workers[1].load.assigned = 500;
    assert_int_equal(deal_to_second(), 100);
}

TEST(polite_fibers_repel_no_connections)
{
    for (unsigned count = 0; count <= 2; count++) {
        begin_world();
        connect_to(1, count, 1, 0);
        assert_int_equal(deal_to_second(), 50);
    }
}

static void *tour(void *arg)
{
    clf_mutex mutex = {0};
    int ends[2];
    open_pair(ends);
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    for (unsigned i = 0; i < 30; i++) {
        unsigned worker = i * 7 % clf_worker_count(NULL);
        REQUIRE(clf_move_to(worker) == 0 && clf_worker_index() == (int)worker);
        REQUIRE(gettid() == clf__here()->tid);
        /* Each leaves something with the worker: a timer, and a place in its epoll set. */
        REQUIRE(clf_read(ends[0], &(char){0}, 1, clf_after(50 * CLF_MICROSECOND)) == -ETIMEDOUT);
        REQUIRE(clf_join(spawn(identity, NULL), NULL, clf_after(1000 * CLF_SECOND)) == 0);
        clf_yield();
        REQUIRE(clf_worker_index() == (int)worker);
    }
    clf_mutex_unlock(&mutex);
    close_pair(ends);
    return arg;
}

FIBER_TEST(a_fiber_goes_on_where_it_asks_and_stays)
{
    clf_group group = {0};
    for (unsigned i = 0; i < 6; i++)
        clf_detach(spawn_with(tour, NULL,
                              (clf_spawn_options){.group = &group,
                                                  .flags = i % 2 ? CLF_SPAWN_MIGRATABLE : 0,
                                                  .priority = (int)i % CLF_PRIORITIES}));
    tour(NULL);
    join_group(&group);
    REQUIRE(clf_move_to(clf_worker_count(NULL)) == -EINVAL);
}

TEST(a_plain_thread_cannot_move)
{
    assert_int_equal(clf_move_to(0), -EPERM);
    assert_false(clf_rebalance());
}

static void *work_until_some_have_moved(void *moved)
{
    while (*(atomic_uint *)moved < 2) {
        int before = clf_worker_index();
        bool has_moved = clf_rebalance();
        REQUIRE(has_moved == (clf_worker_index() != before));
        *(atomic_uint *)moved += has_moved;
        compute_for(200 * CLF_MICROSECOND);
        clf_yield();
    }
    return NULL;
}

FIBER_TEST_ON(real_fibers_leave_a_crowded_worker, 2)
{
    atomic_uint moved = 0;
    clf_group group = {0};
    for (int i = 0; i < 8; i++)
        spawn_into(&group, work_until_some_have_moved, &moved, CLF_SPAWN_ON_WORKER);
    join_group(&group);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_load_is_even_within_a_second_and_stays_so, end_world),
        cmocka_unit_test_teardown(it_stays_uneven_without_the_call, end_world),
        cmocka_unit_test_teardown(what_cannot_be_evened_is_not_passed_to_and_fro, end_world),
        cmocka_unit_test_teardown(connections_are_placed_by_load_and_not_by_count, end_world),
        cmocka_unit_test_teardown(polite_fibers_repel_no_connections, end_world),
        cmocka_unit_test(a_fiber_goes_on_where_it_asks_and_stays),
        cmocka_unit_test(a_plain_thread_cannot_move),
        cmocka_unit_test(real_fibers_leave_a_crowded_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
