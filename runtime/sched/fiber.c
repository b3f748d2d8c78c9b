/* A fiber's entry function and its end, and the calls on its handle: join, release and cancel. */
#include "base/compiler.h"
#include "base/message.h"
#include "sched/wait.h"

void *clf_fiber_main(clf_coro *coro, void *argument)
{
    (void)coro, (void)argument;
    clf_fiber *self = clf__fiber_self();
    clf__race_acquire(self);
    self->value = self->fn(self->value);
    if (CLF_UNLIKELY(self->forks != clf__forks))
        clf__fatal("a fiber called fork, and then returned in the child, which must exec or exit");
    if (CLF_UNLIKELY(self->locals))
        clf__locals_destroy(self);
    clf__find_way_back(self);
    return NULL;
}

static __attribute__((noinline)) void free_record_without_cache(clf_fiber *fiber)
{
    struct clf_record_cache alone = {0};
    clf__records_push(&alone, fiber);
    clf__records_drain(&alone, 0);
}

static inline void free_record(clf_fiber *fiber, struct clf_worker *here)
{
    fiber->value = NULL; /* or a leak checker would count it as a reference */
    if (CLF_UNLIKELY(!here)) {
        free_record_without_cache(fiber);
        return;
    }
    clf__records_push(&here->records, fiber);
    if (CLF_UNLIKELY(here->records.count > 2 * CLF_RECORD_BATCH))
        clf__records_drain(&here->records, CLF_RECORD_BATCH);
}

static inline clf__reservation reserve_from(struct clf_record_cache *records)
{
    clf_fiber *fiber = clf__records_pop(records);
    clf__reservation reservation = {fiber, fiber->block->rooms[fiber - fiber->block->records]};
    return reservation;
}

static __attribute__((noinline)) clf__reservation reserve_in_general(struct clf_worker *here)
{
    struct clf_record_cache alone = {0}, *records = here ? &here->records : &alone;
    if (!records->first && clf__records_fill(records, here ? CLF_RECORD_BATCH : 1) != 0)
        return (clf__reservation){0};
    clf__reservation reservation = reserve_from(records);
    clf__race_acquire(reservation.fiber); /* the room's last users have released this */
    return reservation;
}

CLF_USES_THREAD_LOCALS clf__reservation clf__fiber_reserve(void)
{
    struct clf_worker *here = clf__here();
    if (CLF_UNLIKELY(!here || !here->records.first || clf__race_is_watched()))
        return reserve_in_general(here);
    return reserve_from(&here->records);
}

void clf__fiber_unreserve(clf_fiber *fiber)
{
    free_record(fiber, clf__here());
}

/* The fiber's lock is held on entry, and released. */
static inline void drop_reference(clf_fiber *fiber, struct clf_worker *here)
{
    if (CLF_UNLIKELY(fiber->references <= !fiber->ended))
        clf__fatal("fiber %p was joined or released more often than retained", (void *)fiber);
    bool was_last = fiber->references == 1;
    /* Release: has_last_reference must not see this before it sees the lock taken. */
    __atomic_store_n(&fiber->references, fiber->references - 1, __ATOMIC_RELEASE);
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
        here->load.assigned--;
    clf__fiber_drop_timer(fiber, here);

    struct clf_list others = {0};
    clf__lock(&fiber->lock);
    /* Under the fiber's lock, so that the two appear together: once the group is empty a join need
     * not wait, and once a join has returned the fiber is out of its group. */
    if (CLF_UNLIKELY(fiber->group))
        clf__group_remove(fiber, &others);
    fiber->ended = true;
    fiber->coro = NULL;
    struct clf_task *joiner =
        others.first ? NULL : clf__waiters_claim_one(&fiber->joiners, 0, NULL);
    if (CLF_UNLIKELY(fiber->joiners.first))
        clf__waiters_claim_all(&fiber->joiners, 0, &others);
    drop_reference(fiber, here);
    clf__coro_destroy_ended(coro); /* observers may use it until it is cleared under the lock */
    clf__wake(joiner, here);
    if (CLF_UNLIKELY(others.first))
        clf__wake_all(&others, here);
}

/* For a holder of a handle to a fiber that has ended. If it is true, no other holder is left, and
 * the last one to go has let go of the lock too. Acquire: pairs with that one's unlock. */
static inline bool has_last_reference(clf_fiber *fiber)
{
    return __atomic_load_n(&fiber->references, __ATOMIC_ACQUIRE) == 1 &&
           !atomic_load_explicit(&fiber->lock.held, memory_order_acquire);
}

/* Returns 0 if `self` may wait for `fiber` to end. */
static inline int check_join(const clf_fiber *fiber, const struct clf_task *self)
{
    if (CLF_UNLIKELY(!fiber))
        return -EINVAL;
    if (CLF_UNLIKELY(fiber->forks != clf__forks))
        return -ECHILD;
    if (CLF_UNLIKELY(self == &fiber->task))
        return -EDEADLK;
    return clf__task_is_cancelled(self) ? -ECANCELED : 0;
}

int clf__fiber_await(clf_fiber *fiber, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    int error = check_join(fiber, self);
    if (CLF_UNLIKELY(error))
        return error;
    clf__lock(&fiber->lock);
    if (fiber->ended)
        clf__unlock(&fiber->lock);
    else
        error = clf__wait_on(&fiber->lock, &fiber->joiners,
                             (struct clf_wait){self, CLF_WAIT_JOIN, fiber, deadline, NULL});
    return clf__race_acquire_on_success(fiber, error);
}

int clf_join(clf_fiber *fiber, void **result, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    int error = check_join(fiber, self);
    if (CLF_UNLIKELY(error))
        return error;
    clf__lock(&fiber->lock);
    if (!fiber->ended) {
        error = clf__wait_on(&fiber->lock, &fiber->joiners,
                             (struct clf_wait){self, CLF_WAIT_JOIN, fiber, deadline, NULL});
        if (CLF_UNLIKELY(error))
            return error;
        self = clf__task_self();
        fiber =
            (clf_fiber *)(uintptr_t)self->awaited; /* which saves keeping it across the switch */
        if (CLF_LIKELY(has_last_reference(fiber))) {
            clf__race_acquire(fiber);
            if (result)
                *result = fiber->value;
            fiber->references = 0;
            free_record(fiber, self->worker);
            return 0;
        }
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
    if (!is_ours(fiber))
        return;
    clf__race_release(fiber); /* for the next user of its room */
    if (has_last_reference(fiber) && fiber->ended) {
        fiber->references = 0;
        free_record(fiber, clf__here());
    } else {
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
