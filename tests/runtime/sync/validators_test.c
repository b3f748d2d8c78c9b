/* Each object that has a wait list checks that its waiters and its state agree. These plant a
 * disagreement, mostly as a waiter that should have been woken. The stress tests show that sound
 * objects pass. */
#include "io/descriptor.h"
#include "runtime/corruption.h"
#include "runtime/sched/fibers.h"
#include "sync/channel.h"
#include "sync/locks.h"

static clf_mutex mutex;
static clf_rwlock rwlock;
static clf_semaphore semaphore;
static clf_waitgroup waitgroup;
static clf_barrier barrier;
static clf_future future;
static clf_group group;
static clf_channel *channel;
static struct clf_descriptor descriptor;
static struct clf_waiter waiter;

static void plant_waiter(struct clf_list *waiters)
{
    waiter.task = clf__task_self();
    clf__waiters_append(waiters, &waiter);
}

/* For an object whose first field is its queue. */
static void plant_waiter_in(void *object)
{
    plant_waiter(&((struct clf_waitq *)object)->waiters);
}

/* It holds one item, and has room for one more. */
static void make_channel(void)
{
    REQUIRE(clf_channel_create(&channel, 0, 2) == 0);
    REQUIRE(clf_channel_send(channel, NULL, CLF_NO_WAIT) == 0);
}

static void receive(void)
{
    clf_channel_receive(channel, NULL, CLF_NO_WAIT);
}

static void *spawn_into_group(void *arg)
{
    spawn_into(&group, identity, NULL, 0);
    return arg;
}

static void *lose_a_member(void *arg)
{
    spawn_into_group(NULL);
    group = (clf_group){0};
    return arg;
}

/* The count of parties directly follows a barrier's queue, and the count of arrivals follows it. */
static void overfill_barrier(void)
{
    clf_barrier_init(&barrier, 2);
    ((unsigned *)(void *)((struct clf_waitq *)(void *)&barrier + 1))[1] = 2;
}

// clang-format off
#define CHANNEL(X, name, fault, ...) X(name, "channel: " fault, make_channel(); __VA_ARGS__)

#define CORRUPTIONS(X)                                                                             \
    X(mutex_unmarked, "mutex: it has waiters that an unlock would not wake",                       \
      struct mutex *inside = (void *)&mutex; inside->word = (uintptr_t)&waiter;                    \
      plant_waiter(&inside->queue.waiters); clf_mutex_lock(&mutex, CLF_NO_WAIT))                   \
    X(rwlock_shared, "read-write lock: a writer and a reader both hold it",                        \
      clf_rwlock_write(&rwlock, CLF_NO_WAIT); ((struct rwlock *)(void *)&rwlock)->readers++;       \
      clf_rwlock_unlock(&rwlock))                                                                  \
    X(semaphore_unwoken, "semaphore: a task waits although there are permits",                     \
      clf_semaphore_init(&semaphore, 1); plant_waiter_in(&semaphore);                              \
      clf_semaphore_release(&semaphore))                                                           \
    X(waitgroup_unwoken, "wait group: a task waits although the count is 0",                       \
      plant_waiter_in(&waitgroup); clf_waitgroup_add(&waitgroup, 1))                               \
    X(barrier_uncounted, "barrier: a waiter is not counted as arrived",                            \
      clf_barrier_init(&barrier, 2); plant_waiter_in(&barrier);                                    \
      clf_barrier_wait(&barrier, CLF_NO_WAIT))                                                     \
    X(barrier_full, "barrier: a full round has not ended",                                         \
      overfill_barrier(); clf_barrier_wait(&barrier, CLF_NO_WAIT))                                 \
    X(future_unwoken, "once or future: a task waits for what has already happened",                \
      clf_future_set(&future, NULL); plant_waiter_in(&future);                                     \
      clf_future_get(&future, NULL, CLF_NO_WAIT))                                                  \
    X(group_unwoken, "group: a task waits although it is empty",                                   \
      plant_waiter_in(&group); run_on(1, spawn_into_group, NULL))                                  \
    X(group_member_lost, "group: an entry to be removed is not on its list",                       \
      run_on(1, lose_a_member, NULL))                                                              \
    CHANNEL(X, channel_overfull, "its items lie outside its buffer",                               \
            channel->length = 3; receive())                                                        \
    CHANNEL(X, channel_index, "its items lie outside its buffer", channel->oldest = 2; receive())  \
    CHANNEL(X, channel_closed, "it is closed, but has waiters",                                    \
            clf_channel_close(channel); plant_waiter(&channel->waiters[CLF_SEND]); receive())      \
    CHANNEL(X, sender_unwoken, "a sender waits although there is room",                            \
            plant_waiter(&channel->waiters[CLF_SEND]); receive())                                  \
    CHANNEL(X, receiver_unwoken, "a receiver waits although there are items",                      \
            plant_waiter(&channel->waiters[CLF_RECEIVE]);                                          \
            clf_channel_send(channel, NULL, CLF_NO_WAIT))                                          \
    X(descriptor_unused, "descriptor: it has waiters, but no call in progress",                    \
      waiter.task = clf__task_self(); clf__descriptor_add_waiter(&descriptor, &waiter))            \
    X(descriptor_closer, "descriptor: a task waits to close it, but it is not marked as closing",  \
      descriptor.users = 1; descriptor.closer = waiter.task = clf__task_self();                    \
      clf__descriptor_add_waiter(&descriptor, &waiter))

CORRUPTIONS(DEFINE_CORRUPTION)
// clang-format on

int main(void)
{
    const struct CMUnitTest tests[] = {CORRUPTIONS(LIST_CORRUPTION)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
