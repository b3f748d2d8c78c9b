/* Barriers. */
#include "sched/wait.h"

#include <clearfiber/sync.h>

struct barrier {
    struct clf_waitq queue;
    unsigned parties, arrived;
    uint64_t round;
};
CLF_DEFINE_VIEW(clf_barrier, struct barrier)

int clf_barrier_init(clf_barrier *barrier, unsigned parties)
{
    *view(barrier) = (struct barrier){.parties = parties};
    return parties ? 0 : -EINVAL;
}

static void validate(const struct barrier *barrier)
{
    CLF_INVARIANT(barrier->arrived < barrier->parties, "barrier", "a full round has not ended");
    CLF_INVARIANT(!barrier->queue.waiters.first || barrier->arrived > 0, "barrier",
                  "a waiter is not counted as arrived");
}

/* Takes back an arrival after a timeout or a cancel. If the round has ended meanwhile, the others
 * passed with this caller counted, so it passes too. */
static int withdraw(struct barrier *barrier, uint64_t round, int error)
{
    clf__lock(&barrier->queue.lock);
    bool has_ended = barrier->round != round;
    barrier->arrived -= !has_ended;
    clf__unlock(&barrier->queue.lock);
    return has_ended ? 0 : error;
}

int clf_barrier_wait(clf_barrier *object, clf_deadline deadline)
{
    struct barrier *barrier = view(object);
    struct clf_task *self = clf__task_self();
    if (barrier->parties == 0)
        return -EINVAL;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    clf__race_release(barrier);
    clf__lock(&barrier->queue.lock);
    CLF_VALIDATE(validate(barrier));
    uint64_t round = barrier->round;
    int result = CLF_BARRIER_LAST;
    if (++barrier->arrived == barrier->parties) {
        barrier->arrived = 0;
        barrier->round++;
        clf__waitq_release_all(&barrier->queue, self->worker);
    } else if ((result = clf__waitq_wait(&barrier->queue, self, CLF_WAIT_BARRIER, deadline))) {
        result = withdraw(barrier, round, result);
    }
    return clf__race_acquire_on_success(barrier, result);
}
