/* The table of subscribers, and the delivery of events to them. */
#include "sched/events.h"

#include "base/futex.h"
#include "base/message.h"
#include "sched/worker.h"

_Static_assert(CLF_EVENT_KINDS <= 16 && CLF_OBSERVERS_MAX < 16, "each count has four bits");

_Atomic uint64_t clf__subscriber_counts;

static const struct clf_observer *_Atomic subscribers[CLF_OBSERVERS_MAX];

static _Atomic unsigned slots_used; /* no slot from here on has ever had a subscriber */

static bool replace_subscriber(const struct clf_observer *from, const struct clf_observer *to)
{
    for (unsigned i = 0; i < CLF_OBSERVERS_MAX; i++) {
        const struct clf_observer *expected = from;
        if (to)
            atomic_compare_exchange_strong(&slots_used, &(unsigned){i}, i + 1);
        if (atomic_compare_exchange_strong(&subscribers[i], &expected, to))
            return true;
    }
    return false;
}

/* A worker notices subscribers to the events of a turn only at its pace's limit, so this brings
 * each one there as soon as its current turn ends. */
static void alert_workers(void)
{
    clf__fence_every_thread();
    clf__runtimes_lock();
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++)
            runtime->workers[i].pace.limit = 0;
    }
    clf__runtimes_unlock();
}

/* An observer is counted before it enters the table, and until after it has left. Another thread
 * may fork between the two steps. The child's counts are then too high, which only costs time. If
 * they could be too low, unsubscribing in the child would make them wrap, and lose events. */
void clf__subscribe(const struct clf_observer *observer)
{
    clf__subscriber_counts += observer->events;
    if (!replace_subscriber(NULL, observer))
        clf__fatal("more than %d observers have subscribed", CLF_OBSERVERS_MAX);
    if (observer->events & CLF_TURN_EVENTS)
        alert_workers();
}

void clf__unsubscribe(const struct clf_observer *observer)
{
    if (replace_subscriber(observer, NULL))
        clf__subscriber_counts -= observer->events;
}

void clf__deliver(enum clf_event_kind kind, struct clf_worker *worker, clf_fiber *fiber,
                  union clf_event_detail detail)
{
    const struct clf_event event = {kind, worker, fiber, detail};
    for (unsigned i = 0, count = slots_used; i < count; i++) {
        const struct clf_observer *observer = subscribers[i];
        if (observer && (observer->events & CLF_EVENT_SET(kind)))
            observer->handle(&event);
    }
}

void clf__deliver_wake(struct clf_task *task, struct clf_worker *here)
{
    if (task->kind != CLF_THREAD)
        clf__deliver(CLF_EVENT_WAKE, here, clf__fiber_of(task), (union clf_event_detail){0});
}
