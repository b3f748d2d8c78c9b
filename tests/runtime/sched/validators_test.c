/* The validators of the run queue, the timer wheel, wait lists and waits catch each kind of
 * corruption, and pass sound structures. The fibers here are bare records, and never run. */
#include "runtime/corruption.h"
#include "runtime/sched/fibers.h"
#include "sched/wait.h"

#define TICK (INT64_C(1) << CLF_TICK_SHIFT)

enum {
    MANY = 1000,
};

static struct clf_worker worker, other_worker;
static struct clf_runq *const queue = &worker.queue;
static clf_fiber fibers[MANY];
static clf_coro started;

static void fill_ready(int count)
{
    clf__runq_init(queue);
    clf__runq_init(&other_worker.queue);
    for (int i = 0; i < MANY; i++)
        fibers[i] = (clf_fiber){.id = 1, .task = {.kind = CLF_PINNED, .depth = 2}};
    for (int i = 0; i < count; i++)
        clf__runq_push(queue, &fibers[i]);
}

/* Fibers 0 to 2 are ready, 3 to 5 offered, 6 in a waiting tree, and 7 and 8 in the current one. */
static void fill_queue(void)
{
    fill_ready(3);
    for (int i = 3; i < 9; i++)
        clf__runq_offer(queue, &fibers[i],
                        i < 6   ? CLF_OFFER_FIFO
                        : i < 8 ? CLF_OFFER_NEW_TREE
                                : CLF_OFFER_NEXT_CHILD);
}

static void push(int fiber)
{
    clf__runq_push(queue, &fibers[fiber]);
}

static void offer(int fiber)
{
    clf__runq_offer(queue, &fibers[fiber], CLF_OFFER_FIFO);
}

static void deal(int fiber)
{
    clf__runq_deal(queue, &fibers[fiber]);
}

static void post(int fiber)
{
    clf__runq_send(queue, &fibers[fiber]);
}

static void start_on(struct clf_worker *home, int fiber)
{
    fibers[fiber].coro = &started;
    fibers[fiber].task.worker = home;
}

static struct clf_timers wheel;
static struct clf_timer timers[5];

/* Timers 0 to 2 share slot 5 of level 0, and timer 3 is in level 1. */
static void fill_wheel(void)
{
    clf__lock(&wheel.lock);
    for (int i = 0; i < 4; i++)
        clf__timers_add(&wheel, &timers[i], (i < 3 ? 5 : 100) * TICK);
}

static struct clf_list list;
static struct clf_waiter waiters[4];

/* Waiters 0 to 2 are listed. */
static void fill_list(void)
{
    for (int i = 0; i < 4; i++)
        waiters[i].task = clf__task_self();
    for (int i = 0; i < 3; i++)
        clf__waiters_append(&list, &waiters[i]);
}

static void claim_one(void)
{
    clf__waiters_claim_one(&list, 0, NULL);
}

static struct clf_task *armed_task(void)
{
    REQUIRE(clf__task_arm(clf__task_self(), CLF_WAIT_SLEEP, NULL, CLF_FOREVER) == 0);
    return clf__task_self();
}

static void wake_twice(void)
{
    struct clf_task *task = armed_task();
    REQUIRE(clf__task_claim(task, 0));
    clf__wake(task, NULL);
    clf__wake(task, NULL);
}

/* The run queue would refuse a waiting fiber. So this one is queued first, and starts to wait once
 * the queue's walks have been put off by a long list. */
static void *park_and_run_unwoken(void *deadline)
{
    struct clf_runq *own = &clf_self()->task.worker->queue;
    clf__runq_push(own, clf_self());
    for (int i = 0; i < MANY; i++) {
        fibers[i].id = 1;
        clf__runq_push(own, &fibers[i]);
    }
    return NUMBER(clf__park(armed_task(), *(clf_deadline *)deadline));
}

static void *wake_behind_the_lists_back(void *waiter)
{
    struct clf_task *task = &((clf_fiber *)waiter)->task;
    REQUIRE(clf__task_claim(task, 0));
    clf__wake(task, clf__here());
    return NULL;
}

static void *wait_and_be_woken_wrongly(void *arg)
{
    clf_semaphore semaphore = {0};
    spawn(wake_behind_the_lists_back, clf_self());
    clf_semaphore_acquire(&semaphore, CLF_FOREVER);
    return arg;
}

// clang-format off
#define RUN_QUEUE(X, name, fault, ...) X(name, "run queue: " fault, fill_queue(); __VA_ARGS__)
#define WHEEL(X, name, fault, ...) X(name, "timer wheel: " fault, fill_wheel(); __VA_ARGS__)
#define WAIT_LIST(X, name, fault, ...) X(name, "wait list: " fault, fill_list(); __VA_ARGS__)

#define CORRUPTIONS(X)                                                                             \
    RUN_QUEUE(X, ready_twice, "a fiber is queued twice", push(1))                                  \
    RUN_QUEUE(X, urgent_twice, "a fiber is queued twice", clf__runq_push_urgent(queue, fibers))    \
    RUN_QUEUE(X, offered_twice, "a fiber is queued twice", offer(4))                               \
    RUN_QUEUE(X, nested_twice, "a fiber is queued twice", offer(7))                                \
    RUN_QUEUE(X, sent_twice, "a fiber is in the inbox twice",                                      \
              post(9); post(10); post(9); clf__runq_pop(queue, 0, &(bool){0}))                                    \
    RUN_QUEUE(X, ended_fiber, "a queued fiber has ended", fibers[9].ended = true; push(9))         \
    RUN_QUEUE(X, freed_fiber, "a queued fiber has ended", fibers[7].id = 0; offer(9))              \
    RUN_QUEUE(X, armed_fiber, "a queued fiber is still waiting",                                   \
              fibers[1].task.state = CLF_ARMED; clf__runq_pop_ready(queue))                        \
    RUN_QUEUE(X, unwoken_fiber, "a queued fiber is still waiting",                                 \
              fibers[4].task.reason = CLF_WAIT_JOIN; clf__runq_pop(queue, 0, &(bool){0}))                         \
    RUN_QUEUE(X, wrong_worker, "a pinned fiber is on another worker's queue",                      \
              start_on(&other_worker, 9); post(9); clf__runq_pop(queue, 0, &(bool){0}))                           \
    RUN_QUEUE(X, pinned_offered, "a started, pinned fiber is stealable",                           \
              start_on(&worker, 9); offer(9))                                                      \
    RUN_QUEUE(X, ready_cycle, "the ready list is out of ticket order",                             \
              fibers[1].task.link.next = &fibers[0].task.link; push(9))                            \
    RUN_QUEUE(X, undrawn_ticket, "the ready list is out of ticket order",                          \
              fibers[2].ticket = MANY; push(9))                                                    \
    RUN_QUEUE(X, ready_cut, "the ready list does not reach its tail",                              \
              fibers[1].task.link.next = NULL; push(9))                                            \
    RUN_QUEUE(X, stale_tail, "the ready list goes on past its tail",                               \
              queue->after_ready = &fibers[1].task.link.next; push(9))                             \
    RUN_QUEUE(X, offered_order, "a shared list is out of ticket order",                            \
              fibers[5].ticket = CLF_TICKET_FIRST; offer(9))                                       \
    RUN_QUEUE(X, offered_cut, "a list's forward and backward links disagree",                      \
              fibers[4].task.link.next = NULL; clf__runq_steal(&other_worker.queue, queue))        \
    RUN_QUEUE(X, nested_end_lost, "a list has only one of its two ends",                           \
              queue->trees.current.fibers.last = NULL; offer(9))                                   \
    RUN_QUEUE(X, nested_started, "a nested fiber has started", start_on(&worker, 7); offer(9))     \
    RUN_QUEUE(X, nested_depth, "a nested fiber has started, or has an impossible depth",           \
              fibers[7].task.depth = CLF_DEPTH_MAX + 1; offer(9))                                  \
    RUN_QUEUE(X, stray_sibling, "last_sibling is not in the current tree",                         \
              queue->trees.last_sibling = &fibers[4].task.link; offer(9))                          \
    RUN_QUEUE(X, tree_astray, "a waiting tree is not kept by its first fiber",                     \
              fibers[6].tree = queue->trees.current; offer(9))                                     \
    RUN_QUEUE(X, tree_count, "the count of a tree's fibers", fibers[6].tree.count++; offer(9))     \
    RUN_QUEUE(X, dealt_twice, "a fiber is queued twice", deal(9); deal(9))                         \
    RUN_QUEUE(X, lane_count, "a count of the lanes is wrong",                                      \
              deal(9); queue->lanes.dealt++; offer(10))                                            \
    RUN_QUEUE(X, priority_count, "a count of the lanes is wrong",                                  \
              deal(9); queue->lanes.by_priority[CLF_PRIORITY_NORMAL]++; offer(10))                 \
    RUN_QUEUE(X, wrong_lane, "a normal fiber is in a lane",                                        \
              fibers[9].ticket = CLF_TICKET_FIRST;                                                 \
              clf__lanes_add(&queue->lanes, &fibers[9], CLF_PRIORITY_NORMAL, CLF_BOUND); offer(10))\
    RUN_QUEUE(X, stealable_zero, "the count and the lists disagree",                               \
              queue->stealable = 0; offer(9))                                                      \
    RUN_QUEUE(X, stealable_wrong, "the count of stealable fibers is wrong",                        \
              queue->stealable++; offer(9))                                                        \
    RUN_QUEUE(X, best_ticket, "best_ticket is stale",                                              \
              queue->best_ticket = CLF_TICKET_NONE; offer(9))                                      \
    RUN_QUEUE(X, queue_unlocked, "its lock is not held",                                           \
              clf__runq_validate_shared(queue, NULL))                                              \
                                                                                                   \
    WHEEL(X, wheel_unlocked, "its lock is not held",                                               \
          clf__unlock(&wheel.lock); clf__timers_next(&wheel))                                      \
    WHEEL(X, timer_twice, "a timer is added twice", clf__timers_add(&wheel, &timers[1], TICK))     \
    WHEEL(X, slot_skipped, "a slot that the wheel has reached is still occupied",                  \
          wheel.now = 5; clf__timers_advance(&wheel, 6 * TICK, &list))                             \
    WHEEL(X, timers_zero, "the count and the slots disagree",                                      \
          wheel.count = 0; clf__timers_next(&wheel))                                               \
    WHEEL(X, timer_unmarked, "the count is not the number of timers",                              \
          wheel.occupied[1] = 0; clf__timers_next(&wheel))                                         \
    WHEEL(X, slot_empty, "an empty slot is marked occupied",                                       \
          wheel.occupied[2] = 2; clf__timers_next(&wheel))                                         \
    WHEEL(X, timer_overdue, "a timer that is due has not fired",                                   \
          timers[1].tick = 0; clf__timers_next(&wheel))                                            \
    WHEEL(X, timer_moved, "a timer is in the wrong slot",                                          \
          timers[1].tick = 6; clf__timers_remove(&wheel, &timers[0]))                              \
    WHEEL(X, slot_cycle, "a list's forward and backward links disagree",                           \
          timers[2].link.next = &timers[1].link; clf__timers_next(&wheel))                         \
    WHEEL(X, foreign_timer, "an entry to be removed is not on its list",                           \
          timers[4].tick = 5; clf__timers_remove(&wheel, &timers[4]))                      \
                                                                                                   \
    WAIT_LIST(X, waiter_twice, "a waiter is added twice", clf__waiters_append(&list, &waiters[1])) \
    WAIT_LIST(X, foreign_waiter, "a task adds a waiter that is not its own",                       \
              waiters[3].task = &fibers[0].task;                                                   \
              clf__waiters_insert_after(&list, NULL, &waiters[3]))                                 \
    WAIT_LIST(X, taskless_waiter, "a listed waiter has no task",                                   \
              waiters[2].task = NULL; claim_one())                                                 \
    WAIT_LIST(X, head_lost, "a list has only one of its two ends", list.first = NULL; claim_one()) \
    WAIT_LIST(X, stale_last, "a list goes on past one of its ends",                                \
              list.last = &waiters[1].link; claim_one())                                           \
    WAIT_LIST(X, back_link, "a list's forward and backward links disagree",                        \
              waiters[2].link.previous = &waiters[0].link; claim_one())                            \
    WAIT_LIST(X, unlisted_waiter, "an entry to be removed is not on its list",                     \
              clf__waiter_leave(&wheel.lock, &list, &waiters[3]))                                  \
                                                                                                   \
    X(unclaimed, "wait: a task is woken without having been claimed",                              \
      clf__wake(armed_task(), NULL))                                                               \
    X(woken_twice, "wait: a task is woken twice", wake_twice())                                    \
    X(unwoken, "wait: a parked fiber runs without having been woken",                              \
      run_on(1, park_and_run_unwoken, &CLF_FOREVER))                                               \
    X(unwoken_with_timer, "wait: a parked fiber runs without having been woken",                   \
      run_on(1, park_and_run_unwoken, &(clf_deadline){CLF_NEVER - 1}))                             \
    X(still_listed, "wait: a wait succeeds while its waiter is still listed",                      \
      run_on(1, wait_and_be_woken_wrongly, NULL))                                                  \
                                                                                                   \
    X(long_queue, "run queue: a queued fiber has ended",                                           \
      fill_ready(MANY); fibers[MANY - 1].ended = true;                                             \
      for (int i = 0; i <= MANY / CLF_WALK_ALLOWANCE; i++) clf__runq_pop(queue, 0, &(bool){0}))

CORRUPTIONS(DEFINE_CORRUPTION)
// clang-format on

static void use_sound_structures(void)
{
    fill_queue();
    post(9);
    start_on(&worker, 10);
    clf__runq_push_urgent(queue, &fibers[10]);
    clf__runq_offer(queue, &fibers[11], CLF_OFFER_REMOTE);
    REQUIRE(clf__runq_steal(&other_worker.queue, queue));
    int popped = 0;
    while (clf__runq_pop(queue, 0, &(bool){0}) || clf__runq_pop(&other_worker.queue, 0, &(bool){0}))
        popped++;
    REQUIRE(popped == 12);

    struct clf_list fired = {0};
    fill_wheel();
    clf__timers_remove(&wheel, &timers[1]);
    clf__timers_advance(&wheel, 100 * TICK, &fired);
    REQUIRE(wheel.count == 0 && fired.last == &timers[3].link);

    fill_list();
    clf__waiters_remove(&list, &waiters[1]);
    claim_one();
    REQUIRE(!list.first);
}

TEST(sound_structures_pass)
{
    child_must_succeed(use_sound_structures);
}

TEST(walks_take_linear_time_in_all)
{
    size_t debt = 0, visited = 0, operations = 100 * MANY;
    for (size_t length = 1; length <= operations; length++) {
        if (clf__walk_is_due(&debt))
            visited += debt = length;
    }
    assert_in_range(visited, operations * (CLF_WALK_ALLOWANCE - 1),
                    operations * (CLF_WALK_ALLOWANCE + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sound_structures_pass),
                                       cmocka_unit_test(walks_take_linear_time_in_all),
                                       CORRUPTIONS(LIST_CORRUPTION)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
