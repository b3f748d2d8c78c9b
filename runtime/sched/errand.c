#include "sched/errand.h"

#include "base/futex.h"
#include "sched/worker.h"

/* Whoever holds a worker needs a fraction of this, but may have been killed. */
#define HOLD_MAX_NS (10 * CLF_MILLISECOND)

_Alignas(64) struct clf_errand clf__errand = {.due = CLF_NEVER};

static __attribute__((cold)) void wait_while_held(const struct clf_worker *worker)
{
    for (int64_t limit = clf__now() + HOLD_MAX_NS;
         clf__errand.held == worker && clf__now() < limit;)
        clf__back_off(UINT32_MAX);
    atomic_compare_exchange_strong(&clf__errand.held, &worker, NULL);
}

int64_t clf__errand_while_idle(struct clf_worker *worker, int64_t now)
{
    if (CLF_LIKELY(clf__errand.held != worker && !worker->bell && !clf__errand_is_due(now)))
        return now;
    if (clf__errand.held == worker)
        wait_while_held(worker);
    worker->bell = 0;
    if (clf__errand_is_due(clf__now()))
        clf__errand_run();
    return clf__now();
}

/* The bell stops a worker that has read `due`, and is not asleep yet. */
void clf__errand_alert_workers(void)
{
    clf__runtimes_lock();
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++) {
            runtime->workers[i].bell = 1;
            clf__worker_wake(&runtime->workers[i]);
        }
    }
    clf__runtimes_unlock();
}
