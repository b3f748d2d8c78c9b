/* Semaphores and wait groups: each is a count, and a list of tasks that wait for it to change. */
#include "base/message.h"
#include "sched/wait.h"

#include <clearfiber/sync.h>

struct counter {
    struct clf_waitq queue;
    size_t count;
};
_Static_assert(sizeof(struct counter) <= sizeof(clf_semaphore) &&
                   sizeof(struct counter) <= sizeof(clf_waitgroup),
               "it must fit");

static struct counter *lock_counter(void *object)
{
    struct counter *counter = object;
    clf__lock(&counter->queue.lock);
    return counter;
}

static struct counter *lock_semaphore(clf_semaphore *semaphore)
{
    struct counter *permits = lock_counter(semaphore);
    CLF_INVARIANT(!permits->queue.waiters.first || permits->count == 0, "semaphore",
                  "a task waits although there are permits");
    return permits;
}

static struct counter *lock_waitgroup(clf_waitgroup *group)
{
    struct counter *unfinished = lock_counter(group);
    CLF_INVARIANT(!unfinished->queue.waiters.first || unfinished->count > 0, "wait group",
                  "a task waits although the count is 0");
    return unfinished;
}

void clf_semaphore_init(clf_semaphore *semaphore, size_t permits)
{
    *(struct counter *)(void *)semaphore = (struct counter){.count = permits};
}

int clf_semaphore_acquire(clf_semaphore *semaphore, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    struct counter *permits = lock_semaphore(semaphore);
    int result = 0;
    if (permits->count > 0) {
        permits->count--;
        clf__unlock(&permits->queue.lock);
    } else {
        result = clf__waitq_wait(&permits->queue, self, CLF_WAIT_SEMAPHORE, deadline);
    }
    return clf__race_acquire_on_success(semaphore, result);
}

void clf_semaphore_release(clf_semaphore *semaphore)
{
    clf__race_release(semaphore);
    struct counter *permits = lock_semaphore(semaphore);
    struct clf_task *next = clf__waiters_claim_one(&permits->queue.waiters, 0, NULL);
    if (!next && ++permits->count == 0)
        clf__fatal("clf_semaphore_release: semaphore %p has too many permits", (void *)semaphore);
    clf__unlock(&permits->queue.lock);
    clf__wake(next, clf__here());
}

void clf_waitgroup_add(clf_waitgroup *group, size_t count)
{
    struct counter *unfinished = lock_waitgroup(group);
    if (__builtin_add_overflow(unfinished->count, count, &unfinished->count))
        clf__fatal("clf_waitgroup_add: the count of wait group %p overflows", (void *)group);
    clf__unlock(&unfinished->queue.lock);
}

void clf_waitgroup_done(clf_waitgroup *group)
{
    clf__race_release(group);
    struct counter *unfinished = lock_waitgroup(group);
    if (unfinished->count == 0)
        clf__fatal("clf_waitgroup_done: wait group %p has no unfinished work", (void *)group);
    if (--unfinished->count == 0)
        clf__waitq_release_all(&unfinished->queue, clf__here());
    else
        clf__unlock(&unfinished->queue.lock);
}

int clf_waitgroup_wait(clf_waitgroup *group, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    struct counter *unfinished = lock_waitgroup(group);
    int result = 0;
    if (unfinished->count == 0)
        clf__unlock(&unfinished->queue.lock);
    else
        result = clf__waitq_wait(&unfinished->queue, self, CLF_WAIT_WAITGROUP, deadline);
    return clf__race_acquire_on_success(group, result);
}
