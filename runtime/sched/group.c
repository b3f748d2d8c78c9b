/* Groups of fibers. */
#include "base/list_validate.h"
#include "sched/wait.h"

struct clf_group_state {
    struct clf_waitq queue;
    struct clf_list members;
    bool cancelled;
};
CLF_DEFINE_VIEW(clf_group, struct clf_group_state)

void clf__group_add(clf_group *object, clf_fiber *fiber)
{
    struct clf_group_state *group = fiber->group = view(object);
    clf__lock(&group->queue.lock);
    CLF_INVARIANT(group->members.first || !group->queue.waiters.first, "group",
                  "a task waits although it is empty");
    clf__list_append(&group->members, &fiber->in_group);
    if (group->cancelled)
        clf__task_cancel(&fiber->task);
    clf__unlock(&group->queue.lock);
}

void clf__group_remove(clf_fiber *fiber, struct clf_list *claimed)
{
    struct clf_group_state *group = fiber->group;
    fiber->group = NULL;
    clf__race_release(group);
    clf__lock(&group->queue.lock);
    CLF_VALIDATE(clf__list_validate_member(&group->members, &fiber->in_group, "group"));
    clf__list_remove(&group->members, &fiber->in_group);
    if (!group->members.first)
        clf__waiters_claim_all(&group->queue.waiters, 0, claimed);
    clf__unlock(&group->queue.lock);
}

int clf_group_wait(clf_group *object, clf_deadline deadline)
{
    struct clf_group_state *group = view(object);
    struct clf_task *self = clf__task_self();
    if (self->kind != CLF_THREAD && clf__fiber_of(self)->group == group)
        return -EDEADLK;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    clf__lock(&group->queue.lock);
    int result = 0;
    if (group->members.first)
        result = clf__waitq_wait(&group->queue, self, CLF_WAIT_GROUP, deadline);
    else
        clf__unlock(&group->queue.lock);
    return clf__race_acquire_on_success(group, result);
}

void clf_group_cancel(clf_group *object)
{
    struct clf_group_state *group = view(object);
    struct clf_list claimed = {0};
    clf__lock(&group->queue.lock);
    group->cancelled = true;
    for (struct clf_link *link = group->members.first; link; link = link->next) {
        struct clf_task *task = &CLF_CONTAINER(link, clf_fiber, in_group)->task;
        if (clf__task_cancel(task))
            clf__list_append(&claimed, &task->link);
    }
    clf__unlock(&group->queue.lock);
    clf__wake_all(&claimed, clf__here());
}

int clf_group_join(clf_group *group, clf_deadline deadline)
{
    int result = clf_group_wait(group, deadline);
    if (clf__wait_gave_up(result)) {
        clf_group_cancel(group);
        clf_shield_begin();
        clf_group_wait(group, CLF_FOREVER);
        clf_shield_end();
    }
    return result;
}
