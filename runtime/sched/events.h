/* The scheduler's events, to which observers subscribe. The scheduler knows no observer by name.
 *
 * A fiber's events come in this order:
 *
 *     SPAWN  RUN START  { YIELD RUN | PARK WAKE RUN }  END
 *
 * with two exceptions. A fiber can be woken while it is still on its way to parking, and WAKE then
 * comes before the PARK that it ends, or at the same time on another thread. And a new fiber that
 * has to wait for a stack gives RUN and YIELD before its START. An observer that subscribes while
 * fibers exist sees each one's sequence from somewhere in the middle.
 *
 * An event without subscribers costs one load and one test. The four events around a turn (RUN,
 * YIELD, PARK and END) cost a direct switch not even that: while they have a subscriber, every turn
 * ends in the worker's loop instead. */
#ifndef CLF_SCHED_EVENTS_H
#define CLF_SCHED_EVENTS_H

#include "base/compiler.h"
#include "sched/fiber.h"

enum clf_event_kind {
    /* Emitted on the worker's own stack. The fiber is off its stack, and no other worker can run
     * it before the handler returns. */
    CLF_EVENT_RUN,   /* the fiber is about to be resumed, or to be started */
    CLF_EVENT_YIELD, /* it has yielded, and is about to be queued again */
    CLF_EVENT_PARK,  /* it has left its stack to wait */
    CLF_EVENT_END,   /* its function has returned; its joiners have not been woken yet */

    /* It has been given a stack, and is about to run its first instruction. Emitted on the worker's
     * stack, or on that of the fiber whose turn has just ended. */
    CLF_EVENT_START,

    /* Emitted by whichever thread spawns or wakes the fiber, before the fiber is queued. */
    CLF_EVENT_SPAWN,
    CLF_EVENT_WAKE, /* `task.reason` still says what it waited for */

    /* Emitted by a worker between turns. These have no fiber. */
    CLF_EVENT_STEAL, /* it has taken one or more fibers from another worker */
    CLF_EVENT_SLEEP, /* it is about to block in the kernel */
    CLF_EVENT_AWAKE, /* it has come back, and has yet to wake any fiber */
    CLF_EVENT_QUIT,  /* its runtime has finished; this is its last event */

    /* Emitted by a fiber whose read from an accepted socket got data without a wait. */
    CLF_EVENT_INPUT,

    /* Emitted by a fiber in clf_set_label, before and after its label changes. */
    CLF_EVENT_BEFORE_LABEL,
    CLF_EVENT_LABEL,
    /* A text has been used as a label for the first time. This has no fiber. */
    CLF_EVENT_NEW_LABEL,

    CLF_EVENT_KINDS
};

union clf_event_detail {
    /* SPAWN: the fiber's id. The record gets it only afterwards, so that an observer can prepare
     * its data in the record before clf__records_visit can find it. */
    uint64_t id;
    const struct clf_worker *victim;      /* STEAL */
    const struct clf_worker *destination; /* YIELD: where the fiber moves to, or NULL */
    const struct clf_label *label;        /* NEW_LABEL */
};

struct clf_event {
    enum clf_event_kind kind;
    /* The worker whose thread emits the event. NULL for NEW_LABEL, and for a SPAWN or a WAKE
     * by another thread. */
    struct clf_worker *worker;
    clf_fiber *fiber;
    union clf_event_detail detail;
};

/* A set of kinds is the OR of these. Each kind has four bits, so that the sum of all observers'
 * sets counts the subscribers of every kind in one word. */
#define CLF_EVENT_SET(kind) (UINT64_C(1) << 4 * (kind))
#define CLF_TURN_EVENTS                                              \
    (CLF_EVENT_SET(CLF_EVENT_RUN) | CLF_EVENT_SET(CLF_EVENT_YIELD) | \
     CLF_EVENT_SET(CLF_EVENT_PARK) | CLF_EVENT_SET(CLF_EVENT_END))

enum {
    CLF_OBSERVERS_MAX = 8 /* subscribed at once */
};

struct clf_observer {
    uint64_t events;
    /* Called on several threads at once, perhaps on a small stack and with the scheduler's locks
     * held. It must keep errno, and must not park, spawn, wake or subscribe. */
    void (*handle)(const struct clf_event *event);
};

/* Both may be called from any thread, but not from two at once for the same observer. */

/* `observer` is static, and is not subscribed already. Each worker emits to it from the end of its
 * current turn at the latest, and other threads as soon as they see the change: see
 * clf__fence_every_thread for how to catch up with what they did just before. */
void clf__subscribe(const struct clf_observer *observer);

/* Does nothing if it is not subscribed. It takes no lock, so the child of a fork may call it. An
 * event that another thread is already emitting may still reach the observer afterwards, and may
 * reach it twice if it subscribes again at once. Nothing waits for such a handler, so an observer
 * must guard or never free what its handler uses. */
void clf__unsubscribe(const struct clf_observer *observer);

/* Called once, before the first runtime starts. The layer above defines it, and this one reference
 * is what makes a static link include the observers along with the scheduler. */
void clf__observers_set_up(void);

/* The rest is for the scheduler. */

extern CLF_HIDDEN _Atomic uint64_t clf__subscriber_counts;

/* Whether any kind in the set has a subscriber. As a function it would lose its branch hint, and
 * gcc would lay the worker's loop out for the observed case. */
#define CLF_IS_OBSERVED(events) CLF_UNLIKELY(CLF_PEEK(clf__subscriber_counts) & (0xf * (events)))

void clf__deliver(enum clf_event_kind kind, struct clf_worker *worker, clf_fiber *fiber,
                  union clf_event_detail detail);

static inline void clf__emit_with(enum clf_event_kind kind, struct clf_worker *worker,
                                  clf_fiber *fiber, union clf_event_detail detail)
{
    if (CLF_IS_OBSERVED(CLF_EVENT_SET(kind)))
        clf__deliver(kind, worker, fiber, detail);
}

static inline void clf__emit(enum clf_event_kind kind, struct clf_worker *worker, clf_fiber *fiber)
{
    clf__emit_with(kind, worker, fiber, (union clf_event_detail){0});
}

void clf__deliver_wake(struct clf_task *task, struct clf_worker *here);

/* Plain threads are woken too, which is no event. That is tested out of line, to keep each wake
 * short. */
static inline void clf__emit_wake(struct clf_task *task, struct clf_worker *here)
{
    if (CLF_IS_OBSERVED(CLF_EVENT_SET(CLF_EVENT_WAKE)))
        clf__deliver_wake(task, here);
}

#endif
