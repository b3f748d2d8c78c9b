/* A task is anything that can wait: a fiber, or a plain thread.
 *
 * A wait has four steps. The task *arms* itself, by setting a bit in its state, and registers with
 * whatever will end the wait. It then *parks*. One party, which may be a waker, the task's timer or
 * a cancel, *claims* it by clearing the armed bit, and so alone decides the result. That party then
 * *wakes* it. Only one claim can succeed, so a wait ends exactly once. A waker whose claim fails
 * keeps what it meant to hand over, such as a lock or an item. */
#ifndef CLF_SCHED_TASK_H
#define CLF_SCHED_TASK_H

#include "base/alone.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "base/invariant.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/race.h"
#include "context.h"

#include <clearfiber/fiber.h>

#define CLF_WAIT_REASONS(X)                               \
    X(SLEEP, "sleep")                                     \
    X(JOIN, "join")                                       \
    X(GROUP, "group")                                     \
    X(RUNTIME, "runtime")                                 \
    X(BLOCKING, "blocking call")                          \
    X(MUTEX, "mutex")                                     \
    X(RWLOCK, "read-write lock")                          \
    X(COND, "condition")                                  \
    X(SEMAPHORE, "semaphore")                             \
    X(WAITGROUP, "wait group")                            \
    X(BARRIER, "barrier")                                 \
    X(ONCE, "once")                                       \
    X(FUTURE, "future")                                   \
    X(SEND, "channel send")                               \
    X(RECEIVE, "channel receive")                         \
    X(SELECT, "select")                                   \
    /* From here on, anything awaited is a descriptor. */ \
    X(POLL, "poll")                                       \
    X(READ, "read")                                       \
    X(WRITE, "write")                                     \
    X(FILE, "file")                                       \
    X(CLOSE, "close")

enum clf_wait_reason {
    CLF_NOT_WAITING,
#define X(name, text) CLF_WAIT_##name,
    CLF_WAIT_REASONS(X)
#undef X
    CLF_WAIT_REASON_COUNT
};

extern CLF_HIDDEN const char *const clf__wait_reason_texts[CLF_WAIT_REASON_COUNT];

enum {
    CLF_ARMED = 1,
    CLF_CANCELLABLE = 2, /* armed, and not between clf_shield_begin and clf_shield_end */
    CLF_CANCELLED = 4,   /* never cleared */
};

enum clf_task_kind {
    CLF_THREAD,
    CLF_PINNED, /* a fiber that stays on the worker that started it */
    CLF_MIGRATABLE,
};

struct clf_task {
    struct clf_link link;      /* in a run queue, or between its claim and its wake */
    struct clf_worker *worker; /* the one that last ran it; NULL for a thread */
    _Atomic uint32_t state;
    int16_t result; /* of its wait; written by whoever claims it */
    uint8_t depth;  /* see trees.h */
    _Atomic uint8_t reason;
    /* For a thread, the futex that it parks on, which is 1 once it has been woken. For a migratable
     * fiber, see clf__task_second_to_arrive. */
    _Atomic uint32_t handoff;
    uint8_t kind, priority;
    uint16_t shields;
    const void *awaited; /* the object that it waits for, which dumps show; valid with `reason` */
};

/* The fast paths are for such a task. */
static inline bool clf__task_is_ordinary(const struct clf_task *task)
{
    return task->kind == CLF_PINNED && task->priority == CLF_PRIORITY_NORMAL;
}

/* The fiber that this thread is running, or NULL. */
extern CLF_HIDDEN CLF_THREAD_LOCAL struct clf_task *clf__running;

/* The task with which the calling thread waits when it is not running a fiber. */
struct clf_task *clf__thread_task(void);

static inline struct clf_task *clf__running_task(void)
{
    struct clf_task *task;
    CLF_READ_THREAD_LOCAL(clf__running, task);
    return task;
}

static inline struct clf_task *clf__task_self(void)
{
    struct clf_task *task = clf__running_task();
    task = CLF_LIKELY(task) ? task : clf__thread_task();
    CLF_ASSERT(task);
    return task;
}

static inline bool clf__task_is_cancelled(const struct clf_task *self)
{
    /* Acquire: a fiber that sees its cancel sees what the canceller did first. */
    uint32_t state = atomic_load_explicit(&self->state, memory_order_acquire);
    if (CLF_LIKELY(!(state & CLF_CANCELLED)))
        return false;
    clf__race_acquire((void *)(uintptr_t)&self->state);
    return self->shields == 0;
}

/* For a task that is shielded or cancelled. */
__attribute__((cold)) int clf__task_arm_in_general(struct clf_task *self);

/* Begins a wait. Returns 0, after which the task must park; or -ETIMEDOUT or -ECANCELED. */
static inline int clf__task_arm(struct clf_task *self, enum clf_wait_reason reason,
                                const void *awaited, clf_deadline deadline)
{
    if (CLF_UNLIKELY(deadline.nanoseconds <= 0))
        return -ETIMEDOUT;
    uint32_t state = 0;
    self->awaited = awaited;
    CLF_POKE(self->reason, (uint8_t)reason);
    /* Release: a canceller reads `worker` without taking any lock. */
    if (CLF_LIKELY(self->shields == 0 &&
                   CLF_COMPARE_EXCHANGE(self->state, state, CLF_ARMED | CLF_CANCELLABLE,
                                        memory_order_release)))
        return 0;
    return clf__task_arm_in_general(self);
}

/* Tries to end the task's wait with `result`. If it returns true, the caller must wake the task,
 * after releasing its own locks. */
static inline bool clf__task_claim(struct clf_task *task, int result)
{
    /* Acquire: pairs with the arming. The wake publishes `result`. */
    for (uint32_t state = CLF_ARMED | CLF_CANCELLABLE; state & CLF_ARMED;) {
        if (CLF_LIKELY(CLF_COMPARE_EXCHANGE(task->state, state, state & CLF_CANCELLED,
                                            memory_order_acquire))) {
            task->result = (int16_t)result;
            return true;
        }
    }
    return false;
}

/* The result of the wait from which the calling task has just been woken. */
static inline int clf__task_result(struct clf_task *self)
{
    int result = self->result;
    if (CLF_UNLIKELY(result < 0) && result == -ECANCELED)
        clf__race_acquire(&self->state);
    return result;
}

/* Marks the task cancelled, and claims it if it is in a cancellable wait. If it returns true, the
 * caller must wake the task. */
bool clf__task_cancel(struct clf_task *task);

/* A migratable fiber may be claimed while it is still on its stack, when no other worker may run it
 * yet. So its waker and the worker that it is leaving both call this, and whichever comes second
 * queues the fiber. Neither has to wait for the other. */
static inline bool clf__task_second_to_arrive(struct clf_task *task)
{
    /* The waker releases the result and the worker the saved context. The second acquires both. */
    return atomic_fetch_add_explicit(&task->handoff, 1, memory_order_acq_rel) & 1;
}

#endif
