#include "intercept/lot.h"

#include <string.h>

struct clf_bucket clf__lot[1 << CLF_LOT_BITS];

static void empty_in_child(void)
{
    for (size_t i = 0; i < sizeof clf__lot / sizeof *clf__lot; i++)
        if (CLF_PEEK(clf__lot[i].count) || clf__lot[i].lock.__data.__lock ||
            clf__lot[i].threads_mutex.__data.__lock)
            memset(&clf__lot[i], 0, sizeof clf__lot[i]);
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, empty_in_child);
}

void clf__lot_enter(struct clf_parker *parker, const void *address)
{
    struct clf_bucket *bucket = clf__bucket_of(address);
    *parker = (struct clf_parker){.address = address, .is_listed = true};
    NEXT(pthread_mutex_lock)(&bucket->lock);
    clf__list_append(&bucket->waiters, &parker->link);
    bucket->count++;
    NEXT(pthread_mutex_unlock)(&bucket->lock);
    atomic_thread_fence(memory_order_seq_cst);
}

static void unlist(struct clf_bucket *bucket, struct clf_parker *parker)
{
    clf__list_remove(&bucket->waiters, &parker->link);
    parker->is_listed = false;
    bucket->count--;
}

/* The code that called for the lock expects to come back on the same thread. */
static bool await_wake(struct clf_parker *parker, clf_deadline deadline)
{
    int callers_errno = errno;
    clf__host_pin();
    clf_shield_begin();
    int error = clf_semaphore_acquire(&parker->woken, deadline);
    clf_shield_end();
    clf__host_unpin();
    errno = callers_errno;
    return error == 0;
}

bool clf__lot_leave(struct clf_parker *parker)
{
    struct clf_bucket *bucket = clf__bucket_of(parker->address);
    NEXT(pthread_mutex_lock)(&bucket->lock);
    bool was_listed = parker->is_listed;
    if (was_listed)
        unlist(bucket, parker);
    NEXT(pthread_mutex_unlock)(&bucket->lock);
    return !was_listed && await_wake(parker, CLF_FOREVER);
}

bool clf__lot_wait(struct clf_parker *parker, clf_deadline deadline)
{
    return await_wake(parker, deadline) || clf__lot_leave(parker);
}

bool clf__lot_wake(const void *address, bool all)
{
    struct clf_bucket *bucket = clf__bucket_of(address);
    struct clf_list taken = {0};
    int callers_errno = errno;
    NEXT(pthread_mutex_lock)(&bucket->lock);
    for (struct clf_link *link = bucket->waiters.first, *next; link && (all || !taken.first);
         link = next) {
        struct clf_parker *parker = CLF_CONTAINER(link, struct clf_parker, link);
        next = link->next;
        if (parker->address == address) {
            unlist(bucket, parker);
            clf__list_append(&taken, link);
        }
    }
    NEXT(pthread_mutex_unlock)(&bucket->lock);
    for (struct clf_link *link = taken.first, *next; link; link = next) {
        next = link->next;
        clf_semaphore_release(&CLF_CONTAINER(link, struct clf_parker, link)->woken);
    }
    errno = callers_errno;
    return taken.first != NULL;
}

int clf__lot_acquire(int (*try_lock)(void *lock, clf_fiber *self), void *lock, clf_fiber *self,
                     clockid_t clock, const struct timespec *limit)
{
    if (!clf__is_valid_limit(clock, limit))
        return EINVAL;
    clf_deadline deadline = clf__deadline_at(clock, limit);
    for (;;) {
        struct clf_parker parker;
        clf__lot_enter(&parker, lock);
        int result = try_lock(lock, self);
        if (result != EBUSY) {
            /* A wake that was meant for one waiter is passed on by our own unlock. */
            clf__lot_leave(&parker);
            return result;
        }
        bool has_time = clf__lot_wait(&parker, deadline);
        if ((result = try_lock(lock, self)) != EBUSY || !has_time)
            return result == EBUSY ? ETIMEDOUT : result;
    }
}
