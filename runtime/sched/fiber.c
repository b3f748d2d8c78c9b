/* A fiber's entry function and its end, and the calls on its handle: join, release and cancel. */
#include "base/compiler.h"
#include "base/message.h"
#include "sched/wait.h"

void *clf_fiber_main(clf_coro *coro, void *argument)
{
    (void)coro;
    clf_fiber *self = argument;
    clf__race_acquire(self);
    self->value = self->fn(self->value);
    if (CLF_UNLIKELY(self->forks != clf__forks))
        clf__fatal("a fiber called fork, and then returned in the child, which must exec or exit");
    if (CLF_UNLIKELY(self->locals))
        clf__locals_destroy(self);
    return NULL;
}

static inline void free_record(clf_fiber *fiber, struct clf_worker *here)
{
    struct clf_record_cache alone = {0}, *cache = CLF_LIKELY(here) ? &here->records : &alone;
    fiber->value = NULL; /* or a leak checker would count it as a reference */
    clf__records_push(cache, fiber);
    if (CLF_UNLIKELY(!here || cache->count > 2 * CLF_RECORD_BATCH))
        clf__records_drain(cache, here ? CLF_RECORD_BATCH : 0);
}

/* The fiber's lock is held on entry, and released. */
static inline void drop_reference(clf_fiber *fiber, struct clf_worker *here)
{
    if (CLF_UNLIKELY(fiber->references <= !fiber->ended))
        clf__fatal("fiber %p was joined or released more often than retained", (void *)fiber);
    bool was_last = --fiber->references == 0;
    clf__unlock(&fiber->lock);
    if (was_last)
        free_record(fiber, here);
}

void clf__fiber_finish(clf_fiber *fiber, struct clf_worker *here)
{
    clf_coro *coro = fiber->coro;
    /* Release: a thread that sees this end counted also sees the spawns of the fiber and of its
     * children. The count comes before the wakes, so that a joiner finds the runtime empty. */
    atomic_store_explicit(&here->ended, CLF_PEEK(here->ended) + 1, memory_order_release);
    clf__race_release(fiber);
    if (CLF_UNLIKELY(fiber->was_assigned))
        here->assigned--;

    struct clf_list joiners = {0};
    clf__lock(&fiber->lock);
    /* Under the fiber's lock, so that the two appear together: once the group is empty a join need
     * not wait, and once a join has returned the fiber is out of its group. */
    if (CLF_UNLIKELY(fiber->group))
        clf__group_remove(fiber, &joiners);
    fiber->ended = true;
    fiber->coro = NULL;
    clf__waiters_claim_all(&fiber->joiners, 0, &joiners);
    drop_reference(fiber, here);
    clf_coro_destroy(coro); /* observers may use it until it is cleared under the lock */
    clf__wake_all(&joiners, here);
}

int clf_join(clf_fiber *fiber, void **result, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (CLF_UNLIKELY(!fiber))
        return -EINVAL;
    if (CLF_UNLIKELY(fiber->forks != clf__forks))
        return -ECHILD;
    if (CLF_UNLIKELY(self == &fiber->task))
        return -EDEADLK;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    clf__lock(&fiber->lock);
    if (!fiber->ended) {
        int error = clf__wait_on(&fiber->lock, &fiber->joiners,
                                 (struct clf_wait){self, CLF_WAIT_JOIN, fiber, deadline, NULL});
        if (CLF_UNLIKELY(error))
            return error;
        clf__lock(&fiber->lock);
    }
    void *value = fiber->value;
    clf__race_acquire(fiber);
    drop_reference(fiber, self->worker);
    if (result)
        *result = value;
    return 0;
}

/* False for a fiber inherited by fork, whose lock may be held by a thread that does not exist
 * here. */
static bool is_ours(const clf_fiber *fiber)
{
    return fiber && fiber->forks == clf__forks;
}

clf_fiber *clf_retain(clf_fiber *fiber)
{
    if (is_ours(fiber)) {
        clf__lock(&fiber->lock);
        fiber->references++;
        clf__unlock(&fiber->lock);
    }
    return fiber;
}

void clf_release(clf_fiber *fiber)
{
    if (is_ours(fiber)) {
        clf__lock(&fiber->lock);
        drop_reference(fiber, clf__here());
    }
}

void clf_detach(clf_fiber *fiber)
{
    clf_release(fiber);
}

clf_fiber *clf_self(void)
{
    return clf__fiber_self();
}

uint64_t clf_fiber_id(const clf_fiber *fiber)
{
    return fiber ? fiber->id : 0;
}

int clf_cancel(clf_fiber *fiber)
{
    if (!fiber)
        return -EINVAL;
    if (clf__task_cancel(&fiber->task))
        clf__wake(&fiber->task, clf__here());
    return 0;
}

bool clf_cancelled(void)
{
    return clf__task_is_cancelled(clf__task_self());
}

void clf_shield_begin(void)
{
    if (++clf__task_self()->shields == 0)
        clf__fatal("clf_shield_begin: %d shields have not been ended", UINT16_MAX);
}

void clf_shield_end(void)
{
    if (clf__task_self()->shields-- == 0)
        clf__fatal("clf_shield_end: there is no shield");
}

size_t clf_stack_high_water(void)
{
    const clf_fiber *self = clf__fiber_self();
    return self ? clf_coro_stack_high_water(self->coro) : 0;
}
