/* clf_blocking, and its pool of threads. A pool thread claims the calling fiber (see task.h) when
 * it starts the call, and wakes it only when the call returns. So neither a deadline nor a cancel
 * can end the wait once the call has begun. */
#include "base/clock.h"
#include "base/signals.h"
#include "sched/wait.h"

#include <signal.h>
#include <stdlib.h>

struct call {
    clf_fn *fn;
    void *value; /* the argument, and then the result */
    clf_deadline deadline;
};

static void *clf_blocking_thread(void *argument)
{
    struct clf_blocking_pool *pool = argument;
    pthread_setname_np(pthread_self(), "clf-blocking");
    for (clf__lock(&pool->lock); !pool->stopping; clf__lock(&pool->lock)) {
        void *data;
        struct clf_task *caller = clf__waiters_claim_one(&pool->callers, 0, &data);
        if (!caller) {
            clf__wait_on(
                &pool->lock, &pool->idle_threads,
                (struct clf_wait){clf__thread_task(), CLF_WAIT_BLOCKING, pool, CLF_FOREVER, NULL});
            continue;
        }
        clf__unlock(&pool->lock);
        struct call *call = data;
        clf__race_acquire(call);
        /* The caller's timer may be overdue, since its worker checks timers only between turns. */
        if (clf__now() >= call->deadline.nanoseconds)
            caller->result = -ETIMEDOUT;
        else
            call->value = call->fn(call->value);
        clf__race_release(call);
        clf__wake(caller, NULL);
    }
    clf__unlock(&pool->lock);
    return NULL;
}

/* Returns whether the pool has any thread. */
static bool add_thread(struct clf_blocking_pool *pool)
{
    pthread_mutex_lock(&pool->threads_lock);
    if (pool->thread_count < pool->thread_limit) {
        sigset_t blocked, callers;
        sigfillset(&blocked); /* the program's signals are not for these threads */
        clf__keep_own_signals_open(&blocked);
        sigaddset(&blocked, SIGURG); /* the watchdog's, which only workers need */
        pthread_sigmask(SIG_BLOCK, &blocked, &callers);
        if (pthread_create(&pool->threads[pool->thread_count], NULL, clf_blocking_thread, pool) ==
            0)
            pool->thread_count++;
        pthread_sigmask(SIG_SETMASK, &callers, NULL);
    }
    bool has_any = pool->thread_count > 0;
    pthread_mutex_unlock(&pool->threads_lock);
    return has_any;
}

static int call_on_pool(struct clf_task *self, struct call *call)
{
    struct clf_blocking_pool *pool = &self->worker->runtime->blocking;
    struct clf_waiter waiter = {.task = self, .data = call};
    int result = clf__task_arm(self, CLF_WAIT_BLOCKING, NULL, call->deadline);
    if (result)
        return result;
    clf__race_release(call);
    clf__lock(&pool->lock);
    clf__waiters_append(&pool->callers, &waiter);
    /* The thread that idled last has the warmest cache. */
    struct clf_link *idle = pool->idle_threads.last;
    struct clf_task *thread =
        idle ? clf__waiter_claim(&pool->idle_threads, clf__waiter_at(idle), 0) : NULL;
    clf__unlock(&pool->lock);
    if (thread)
        clf__wake(thread, self->worker);
    else if (!add_thread(pool) && clf__task_claim(self, -EAGAIN))
        clf__wake(self, self->worker);

    result = clf__park(self, call->deadline);
    if (result)
        clf__waiter_leave(&pool->lock, &pool->callers, &waiter);
    clf__race_acquire(call);
    return result;
}

int clf_blocking(clf_fn *fn, void *arg, void **result, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    struct call call = {fn, arg, deadline};
    if (!fn)
        return -EINVAL;
    int error = clf__task_is_cancelled(self) ? -ECANCELED : 0;
    if (self->kind == CLF_THREAD)
        call.value = fn(arg);
    else if (!error)
        error = call_on_pool(self, &call);
    if (!error && result)
        *result = call.value;
    return error;
}

int clf__blocking_init(struct clf_blocking_pool *pool, unsigned thread_limit)
{
    *pool = (struct clf_blocking_pool){.threads_lock = PTHREAD_MUTEX_INITIALIZER,
                                       .threads = calloc(thread_limit, sizeof *pool->threads),
                                       .thread_limit = thread_limit};
    return pool->threads ? 0 : -ENOMEM;
}

void clf__blocking_deinit(struct clf_blocking_pool *pool)
{
    struct clf_list idle = {0};
    clf__lock(&pool->lock);
    pool->stopping = true;
    clf__waiters_claim_all(&pool->idle_threads, 0, &idle);
    clf__unlock(&pool->lock);
    clf__wake_all(&idle, NULL);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool->threads);
}
