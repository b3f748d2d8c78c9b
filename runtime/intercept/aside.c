#include "intercept/aside.h"

#include <clearfiber/sync.h>

#include <pthread.h>
#include <unistd.h>

/* To cancel a thread just as its call succeeds would lose the result, so one that need not wait
 * is given this long to finish. */
#define GRACE_NS (10 * CLF_MILLISECOND)

struct aside {
    long (*fn)(void *arg);
    void *arg;
    bool is_interruptible, has_returned;
    long result;
    clf_semaphore ended;
};

static void announce_end(void *aside)
{
    clf_semaphore_release(&((struct aside *)aside)->ended);
}

static void *clf_aside_thread(void *opaque)
{
    struct aside *aside = opaque;
    pthread_setname_np(pthread_self(), "clf-aside");
    pthread_cleanup_push(announce_end, aside);
    /* NOLINTNEXTLINE(concurrency-thread-canceltype-asynchronous,cert-pos47-c): around one syscall
     */
    pthread_setcanceltype(
        aside->is_interruptible ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED, NULL);
    aside->result = aside->fn(aside->arg);
    aside->has_returned = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cleanup_pop(true);
    return NULL;
}

long clf__call_aside(long (*fn)(void *arg), void *arg, const struct clf_limits *limits)
{
    struct aside aside = {fn, arg, .is_interruptible = limits != NULL};
    pthread_t thread;
    if (pthread_create(&thread, NULL, clf_aside_thread, &aside) != 0)
        return fn(arg); /* as libc would: it holds the worker, but it is right */
    bool has_scope_limit = limits && limits->first.nanoseconds < limits->own.nanoseconds;
    int error = !limits ? -EAGAIN
                        : clf_semaphore_acquire(&aside.ended,
                                                has_scope_limit ? limits->first : CLF_FOREVER);
    clf_shield_begin();
    if (error && (!limits || clf_semaphore_acquire(&aside.ended, clf_after(GRACE_NS)) != 0)) {
        if (limits)
            pthread_cancel(thread);
        clf_semaphore_acquire(&aside.ended, CLF_FOREVER);
    }
    clf_shield_end();
    pthread_detach(thread);
    return aside.has_returned ? aside.result : error;
}

static long make_syscall(void *arguments)
{
    const long *word = arguments;
    return clf__outcome(syscall(word[0], word[1], word[2], word[3], word[4], word[5], word[6]));
}

long clf__syscall_aside(const struct clf_limits *limits, const long arguments[7])
{
    return clf__call_aside(make_syscall, (void *)(uintptr_t)arguments, limits);
}
