/* The validator of wait lists. base/invariant.h explains when it runs, and what it costs. */
#include "sched/waitq.h"

#include "base/list_validate.h"

#if CLF_INVARIANTS_ARE_ON

#define WAIT_LIST "wait list"

/* A waiter's task need not be armed: after a timeout or a cancel, or once another list of a select
 * has claimed it, the waiter stays here until its task takes the lock to remove it. */
static size_t walk(const struct clf_list *waiters, const struct clf_waiter *incoming)
{
    size_t length = 0;
    for (struct clf_link *link = NULL; (link = clf__list_validated_next(waiters, link, WAIT_LIST));
         length++) {
        CLF_INVARIANT(clf__waiter_at(link) != incoming, WAIT_LIST, "a waiter is added twice");
        CLF_INVARIANT(clf__waiter_at(link)->task, WAIT_LIST, "a listed waiter has no task");
    }
    return length;
}

CLF_USES_THREAD_LOCALS void clf__waiters_validate(const struct clf_list *waiters,
                                                  const struct clf_waiter *incoming)
{
    static CLF_THREAD_LOCAL size_t debt;
    clf__list_validate_ends(waiters, WAIT_LIST);
    CLF_INVARIANT(!incoming || incoming->task == clf__task_self(), WAIT_LIST,
                  "a task adds a waiter that is not its own");
    if (clf__walk_is_due(&debt))
        debt = walk(waiters, incoming);
}

void clf__waiters_validate_removal(const struct clf_list *waiters, const struct clf_waiter *waiter)
{
    clf__waiters_validate(waiters, NULL);
    clf__list_validate_member(waiters, &waiter->link, WAIT_LIST);
}

#endif
