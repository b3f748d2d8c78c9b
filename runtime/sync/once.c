/* clf_once and futures. Each is an event that happens once: a call succeeds, or a value is set. */
#include "sched/wait.h"

#include <clearfiber/sync.h>

struct once {
    struct clf_waitq queue;
    bool has_happened;
    struct clf_task *caller; /* of a call in progress */
    void *value;             /* of a future */
};
_Static_assert(sizeof(struct once) <= sizeof(clf_once) && sizeof(struct once) <= sizeof(clf_future),
               "it must fit");

static struct once *lock_once(void *object)
{
    struct once *once = object;
    clf__lock(&once->queue.lock);
    CLF_INVARIANT(!once->has_happened || !once->queue.waiters.first, "once or future",
                  "a task waits for what has already happened");
    return once;
}

int clf_once_call(clf_once *object, int (*fn)(void *arg), void *arg, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    struct once *once;
    while ((once = lock_once(object))->caller && once->caller != self) {
        int error = clf__waitq_wait(&once->queue, self, CLF_WAIT_ONCE, deadline);
        if (error)
            return error;
    }
    bool is_recursive = once->caller == self, has_happened = once->has_happened;
    if (!has_happened)
        once->caller = self;
    clf__unlock(&once->queue.lock);
    clf__race_acquire(once);
    if (is_recursive || has_happened)
        return is_recursive ? -EDEADLK : 0;

    int result = fn(arg);
    clf__race_release(once);
    lock_once(once)->caller = NULL;
    once->has_happened = result == 0;
    clf__waitq_release_all(&once->queue, self->worker);
    return result;
}

int clf_future_set(clf_future *future, void *value)
{
    clf__race_release(future);
    struct once *once = lock_once(future);
    if (once->has_happened) {
        clf__unlock(&once->queue.lock);
        return -EALREADY;
    }
    once->has_happened = true;
    once->value = value;
    /* Each waiter gets a copy now, since the future may have been freed by the time it runs. */
    for (struct clf_link *link = once->queue.waiters.first; link; link = link->next)
        *(void **)clf__waiter_at(link)->data = value;
    clf__waitq_release_all(&once->queue, clf__here());
    return 0;
}

int clf_future_get(clf_future *future, void **value, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    struct once *once = lock_once(future);
    void *found = once->value;
    int result = 0;
    if (once->has_happened)
        clf__unlock(&once->queue.lock);
    else
        result = clf__wait_on(&once->queue.lock, &once->queue.waiters,
                              (struct clf_wait){self, CLF_WAIT_FUTURE, once, deadline, &found});
    if (result == 0 && value)
        *value = found;
    return clf__race_acquire_on_success(future, result);
}
