/* A pool thread claims the calling task (see task.h) when
 * it starts the call, and wakes it only when the call returns. So neither a deadline nor a cancel
 * can end the wait once the call has begun. */
#include "base/clock.h"
#include "base/own_call.h"
#include "base/pthread_cancel.h"
#include "base/signals.h"
#include "sched/wait.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS_DEFAULT = 64
};

struct pool_thread {
    struct clf_link link;
    pthread_t id;
};

static CLF_THREAD_LOCAL const struct clf_blocking_pool *threads_pool;

struct call {
    clf_fn *fn;
    void *value; /* the argument, and then the result */
    clf_deadline deadline;
    bool was_taken; /* by a pool thread */
};

static void *clf_blocking_thread(void *argument)
{
    struct clf_blocking_pool *pool = argument;
    threads_pool = pool;
    pthread_setname_np(pthread_self(), pool->name);
    clf__thread_settings_adopt(pool->settings);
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
        call->was_taken = true;
        pool->waiting--;
        /* The caller's timer may be overdue, since its worker checks timers only between turns. */
        if (clf__now() >= call->deadline.nanoseconds) {
            caller->result = -ETIMEDOUT;
        } else {
            pool->started++;
            pool->running++;
            call->value = call->fn(call->value);
            pool->running--;
        }
        clf__race_release(call);
        clf__wake(caller, NULL);
    }
    clf__unlock(&pool->lock);
    return NULL;
}

/* Returns whether the pool has any thread. */
static bool add_thread(struct clf_blocking_pool *pool)
{
    clf__own_lock(&pool->threads_lock);
    struct pool_thread *thread =
        pool->thread_count < pool->thread_limit ? malloc(sizeof *thread) : NULL;
    if (thread) {
        sigset_t blocked, callers;
        sigfillset(&blocked); /* the program's signals are not for these threads */
        clf__keep_own_signals_open(&blocked);
        sigaddset(&blocked, SIGURG); /* the watchdog's, which only workers need */
        pthread_sigmask(SIG_BLOCK, &blocked, &callers);
        if (pthread_create(&thread->id, NULL, clf_blocking_thread, pool) == 0) {
            clf__list_append(&pool->threads, &thread->link);
            pool->thread_count++;
        } else {
            free(thread);
        }
        pthread_sigmask(SIG_SETMASK, &callers, NULL);
    }
    bool has_any = pool->thread_count > 0;
    pthread_mutex_unlock(&pool->threads_lock);
    return has_any;
}

static int call_on_pool(struct clf_blocking_pool *pool, struct clf_task *self, struct call *call)
{
    struct clf_waiter waiter = {.task = self, .data = call};
    int result = clf__task_arm(self, CLF_WAIT_BLOCKING, NULL, call->deadline);
    if (result)
        return result;
    clf__race_release(call);
    clf__lock(&pool->lock);
    pool->waiting++;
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
    if (!call->was_taken)
        pool->waiting--;
    return result;
}

CLF_USES_THREAD_LOCALS static bool is_thread_of(const struct clf_blocking_pool *pool)
{
    return threads_pool == pool;
}

/* Without a pool, the caller makes the call itself. So does one of the pool's own threads, which
 * could otherwise wait for itself. */
int clf__blocking_pool_call(struct clf_blocking_pool *pool, clf_fn *fn, void *arg, void **result,
                            clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    struct call call = {fn, arg, deadline, false};
    if (!fn)
        return -EINVAL;
    int error = clf__task_is_cancelled(self) ? -ECANCELED : 0;
    if (!error && (!pool || is_thread_of(pool)))
        call.value = fn(arg);
    else if (!error)
        error = call_on_pool(pool, self, &call);
    if (!error && result)
        *result = call.value;
    return error;
}

int clf__blocking_call(enum clf_pool_kind kind, clf_fn *fn, void *arg, void **result,
                       clf_deadline deadline)
{
    const struct clf_worker *here = clf__here();
    return clf__blocking_pool_call(here ? &here->runtime->blocking.of[kind] : NULL, fn, arg, result,
                                   deadline);
}

int clf_blocking(clf_fn *fn, void *arg, void **result, clf_deadline deadline)
{
    return clf__blocking_call(CLF_POOL_PROGRAM, fn, arg, result, deadline);
}

void clf__blocking_pool_init(struct clf_blocking_pool *pool, const char *name,
                             unsigned thread_limit, const struct clf_thread_settings *settings)
{
    *pool = (struct clf_blocking_pool){.threads_lock = PTHREAD_MUTEX_INITIALIZER,
                                       .thread_limit = thread_limit,
                                       .settings = settings};
    snprintf(pool->name, sizeof pool->name, "%s", name);
}

void clf__blocking_pool_deinit(struct clf_blocking_pool *pool)
{
    struct clf_list idle = {0};
    clf__lock(&pool->lock);
    pool->stopping = true;
    clf__waiters_claim_all(&pool->idle_threads, 0, &idle);
    clf__unlock(&pool->lock);
    clf__wake_all(&idle, NULL);
    bool was_cancellable = clf__pthread_cancel_hold();
    for (struct clf_link *link = pool->threads.first, *next; link; link = next) {
        struct pool_thread *thread = CLF_CONTAINER(link, struct pool_thread, link);
        next = link->next;
        CLF_OWN_CALL(pthread_join(thread->id, NULL));
        free(thread);
    }
    clf__pthread_cancel_release(was_cancellable);
}

void clf__blocking_init(struct clf_blocking_pools *pools, const clf_options *options)
{
    unsigned usual = options->blocking_threads ? options->blocking_threads : THREADS_DEFAULT;
    const struct {
        const char *name;
        unsigned threads;
    } kinds[CLF_POOL_KINDS] = {
        [CLF_POOL_PROGRAM] = {"clf-blocking", 0},
        [CLF_POOL_FILES] = {"clf-files", options->file_threads},
        [CLF_POOL_RESOLVER] = {"clf-resolver", options->resolver_threads},
        [CLF_POOL_LINGER] = {"clf-linger", options->linger_threads},
    };
    clf__thread_settings_save(&pools->starters_settings);
    for (int i = 0; i < CLF_POOL_KINDS; i++)
        clf__blocking_pool_init(&pools->of[i], kinds[i].name,
                                kinds[i].threads ? kinds[i].threads : usual,
                                &pools->starters_settings);
}

void clf__blocking_deinit(struct clf_blocking_pools *pools)
{
    for (int i = 0; i < CLF_POOL_KINDS; i++)
        clf__blocking_pool_deinit(&pools->of[i]);
}
