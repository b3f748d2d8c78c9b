/* Starting and ending runtimes. */
#include "base/clock.h"
#include "base/futex.h"
#include "base/message.h"
#include "base/options.h"
#include "base/own_call.h"
#include "base/own_fd.h"
#include "base/pthread_cancel.h"
#include "base/signals.h"
#include "sched/cpus.h"
#include "sched/errand.h"
#include "sched/wait.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    IO_QUEUE_DEPTH_MAX = 4096,
};

uint32_t clf__forks;

/* Guards clf__runtimes. It also keeps a runtime from finishing while another thread spawns into
 * it. */
static pthread_mutex_t running_lock = PTHREAD_MUTEX_INITIALIZER;
struct clf_list clf__runtimes;

static long workers_in_environment; /* 0 if the variable is unset, -1 if it is invalid */
static int io_in_environment;       /* likewise */

void clf__runtimes_lock(void)
{
    clf__own_lock(&running_lock);
}

void clf__runtimes_unlock(void)
{
    pthread_mutex_unlock(&running_lock);
}

/* The child of a fork has none of the workers' threads. It starts afresh, as a plain thread. */
static void reset_in_child(void)
{
    clf__runtimes = (struct clf_list){0};
    running_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    clf__running = NULL;
    clf__forks++;
}

static void read_io_from_environment(void)
{
    const char *text = secure_getenv("CLEARFIBER_IO");
    if (!text || !*text)
        return;
    io_in_environment = strcmp(text, "epoll") == 0      ? CLF_IO_EPOLL
                        : strcmp(text, "io_uring") == 0 ? CLF_IO_URING
                                                        : -1;
    if (io_in_environment < 0)
        clf__print("clearfiber: CLEARFIBER_IO is \"%.40s\", not epoll or io_uring", text);
}

static void read_workers_from_environment(void)
{
    const char *text = secure_getenv("CLEARFIBER_WORKERS");
    if (!text || !*text)
        return;
    char *rest;
    workers_in_environment = strtol(text, &rest, 10);
    if (*rest || workers_in_environment < 1 || workers_in_environment > CLF_WORKERS_MAX) {
        clf__print("clearfiber: CLEARFIBER_WORKERS is \"%.40s\", not a number from 1 to %d", text,
                   CLF_WORKERS_MAX);
        workers_in_environment = -1;
    }
}

static void set_up_process(void)
{
    clf__coro_fiber_fn = clf_fiber_main;
    pthread_atfork(NULL, NULL, reset_in_child);
    read_workers_from_environment();
    read_io_from_environment();
    clf__sweep_set_up();
    clf__observers_set_up();
}

static int choose_options(clf_options *chosen, const clf_options *options, size_t options_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, set_up_process);
    int error = clf__options_read(chosen, sizeof *chosen, options, options_size);
    if (error)
        return error;
    if (chosen->workers > CLF_WORKERS_MAX || !clf__stack_size_is_valid(chosen->stack_size) ||
        (!chosen->workers && workers_in_environment < 0) || chosen->io > CLF_IO_URING ||
        (!chosen->io && io_in_environment < 0) || chosen->io_queue_depth > IO_QUEUE_DEPTH_MAX)
        return -EINVAL;
    if (chosen->name && strlen(chosen->name) > CLF_RUNTIME_NAME_MAX)
        return -EINVAL;
    if (chosen->reserved)
        return -E2BIG;
    if (!chosen->io)
        chosen->io = (uint32_t)io_in_environment;
    if (!chosen->workers)
        chosen->workers =
            workers_in_environment ? (unsigned)workers_in_environment : clf__usable_cpus("");
    if (chosen->workers > CLF_WORKERS_MAX)
        chosen->workers = CLF_WORKERS_MAX;
    if (!chosen->stack_size)
        chosen->stack_size = CLF_STACK_SIZE_DEFAULT;
    return 0;
}

int clf__runtime_enter(clf_runtime **runtime)
{
    if (*runtime && (*runtime)->forks != clf__forks)
        return -ECHILD;
    clf__runtimes_lock();
    if (!*runtime && clf__runtimes.first && clf__runtimes.first == clf__runtimes.last)
        *runtime = CLF_CONTAINER(clf__runtimes.first, clf_runtime, among_running);
    if (*runtime && !(*runtime)->finished)
        return 0;
    clf__runtimes_unlock();
    return -ESRCH;
}

/* The counters change while they are summed, so the ends are read first. The spawn of every end
 * that is seen is then seen too. So the sums are equal only if there was a moment with no fiber,
 * and after that no fiber was left to spawn another. */
static bool has_fibers(const clf_runtime *runtime)
{
    uint64_t ended = 0, spawned = 0;
    for (unsigned i = 0; i < runtime->worker_count; i++)
        ended += runtime->workers[i].ended;
    for (unsigned i = 0; i < runtime->worker_count; i++)
        spawned += runtime->workers[i].spawned;
    return ended != spawned + runtime->spawned_from_outside;
}

static void announce_finish(clf_runtime *runtime)
{
    for (unsigned i = 0; i < runtime->worker_count; i++)
        clf__worker_wake(&runtime->workers[i]);
    clf__lock(&runtime->stoppers.lock);
    clf__waitq_release_all(&runtime->stoppers, clf__here());
}

void clf__runtime_finish_if_empty(clf_runtime *runtime)
{
    if (!runtime->draining || has_fibers(runtime))
        return;
    clf__runtimes_lock();
    bool finishes = runtime->draining && !runtime->finished && !has_fibers(runtime);
    if (finishes) {
        runtime->finished = true;
        clf__list_remove(&clf__runtimes, &runtime->among_running);
    }
    clf__runtimes_unlock();
    if (finishes)
        announce_finish(runtime);
}

/* Makes the calling thread that worker. Returns the signal mask that it had. */
static sigset_t become_worker(struct clf_worker *worker)
{
    sigset_t callers, mask;
    pthread_sigmask(SIG_BLOCK, NULL, &callers);
    /* A server that blocks every signal, to take them by sigwait, does not mean to disable the
     * sampler, the watchdog or the report of a stack overflow. */
    if (sigismember(&callers, SIGPROF)) {
        mask = callers;
        clf__keep_own_signals_open(&mask);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    clf__runtimes_lock();
    worker->tid = gettid();
    worker->running = &clf__running;
    clf__runtimes_unlock();
    return callers;
}

static void *clf_worker_thread(void *argument)
{
    struct clf_worker *worker = argument;
    char name[32];
    snprintf(name, sizeof name, "clf-worker-%u", worker->index);
    pthread_setname_np(pthread_self(), name);
    become_worker(worker);
    clf_worker_run(worker);
    return NULL;
}

/* Frees a runtime that has finished. Threads were created for the workers below `thread_end`,
 * except for worker 0 under clf_run. */
static void destroy(clf_runtime *runtime, unsigned thread_end)
{
    bool was_cancellable = clf__pthread_cancel_hold();
    for (unsigned i = runtime->owned_by_run; i < thread_end; i++)
        CLF_OWN_CALL(pthread_join(runtime->workers[i].thread, NULL));
    clf__blocking_deinit(&runtime->blocking);
    /* Acquire: pairs with the release by which each outside waker gives up the runtime. */
    for (unsigned attempt = 0;
         atomic_load_explicit(&runtime->outside_wakers, memory_order_acquire);)
        clf__back_off(attempt++);
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        struct clf_poller *poller = runtime->workers[i].poller;
        if (poller)
            poller->destroy(poller);
    }
    free(runtime);
    clf__errand_after_runtime();
    clf_stack_trim();
    clf__records_trim();
    clf__pthread_cancel_release(was_cancellable);
}

/* Gives the workers the lowest run of numbers that no running worker has, so that 16 bits are
 * enough. The caller holds the lock. */
static void number_workers(clf_runtime *runtime)
{
    unsigned first = 0;
    for (struct clf_link *link = clf__runtimes.first; link;) {
        const clf_runtime *other = CLF_CONTAINER(link, clf_runtime, among_running);
        unsigned begin = other->workers[0].queue.number, end = begin + other->worker_count;
        bool overlaps = first < end && begin < first + runtime->worker_count;
        first = overlaps ? end : first;
        link = overlaps ? clf__runtimes.first : link->next;
    }
    for (unsigned i = 0; i < runtime->worker_count; i++)
        runtime->workers[i].queue.number = (uint16_t)(first + i);
}

static int create(clf_runtime **created, const clf_options *options, size_t options_size,
                  bool owned_by_run)
{
    clf_options chosen;
    int error = choose_options(&chosen, options, options_size);
    if (error)
        return error;
    size_t size = sizeof(clf_runtime) + chosen.workers * sizeof(struct clf_worker);
    clf_runtime *runtime = aligned_alloc(_Alignof(clf_runtime), size);
    if (!runtime)
        return -ENOMEM;
    memset(runtime, 0, size);
    clf__blocking_init(&runtime->blocking, &chosen);
    runtime->worker_count = chosen.workers;
    runtime->stack_size = chosen.stack_size;
    runtime->io = chosen.io;
    runtime->io_queue_depth = chosen.io_queue_depth;
    runtime->forks = clf__forks;
    runtime->owned_by_run = owned_by_run;
    snprintf(runtime->name, sizeof runtime->name, "%s", chosen.name ? chosen.name : "");
    for (unsigned i = 0; i < chosen.workers; i++) {
        struct clf_worker *worker = &runtime->workers[i];
        clf__runq_init(&worker->queue);
        worker->runtime = runtime;
        worker->random = worker->index = i;
        worker->delay_shift = CLF_DELAY_SHIFT_AT_START;
    }
    clf__own_fd_make_room();
    if (clf__errand_is_due(0)) /* so that it misses no fiber */
        clf__errand_run();
    for (unsigned i = owned_by_run; i < chosen.workers; i++) {
        struct clf_worker *worker = &runtime->workers[i];
        if ((error = pthread_create(&worker->thread, NULL, clf_worker_thread, worker))) {
            runtime->finished = true;
            announce_finish(runtime);
            destroy(runtime, i);
            return -error;
        }
    }
    clf__runtimes_lock();
    static uint32_t started;
    runtime->serial = started++;
    number_workers(runtime);
    clf__list_append(&clf__runtimes, &runtime->among_running);
    clf__runtimes_unlock();
    *created = runtime;
    return 0;
}

int clf_runtime_start_sized(clf_runtime **runtime, const clf_options *options, size_t options_size)
{
    if (!runtime)
        return -EINVAL;
    *runtime = NULL;
    return create(runtime, options, options_size, false);
}

int clf_runtime_stop(clf_runtime *runtime, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (runtime && runtime->forks != clf__forks)
        return -ECHILD;
    if (runtime && self->worker && self->worker->runtime == runtime)
        return -EDEADLK;
    if (!runtime || runtime->owned_by_run)
        return -EINVAL;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;

    /* Sequentially consistent: either a worker that goes idle sees this flag, or we see the end of
     * the last fiber that it ran. */
    runtime->draining = true;
    clf__runtime_finish_if_empty(runtime);
    int error = 0;
    clf__lock(&runtime->stoppers.lock);
    if (runtime->finished)
        clf__unlock(&runtime->stoppers.lock);
    else
        error = clf__waitq_wait(&runtime->stoppers, self, CLF_WAIT_RUNTIME, deadline);
    clf__runtimes_lock();
    runtime->draining = false;
    clf__runtimes_unlock();
    if (!runtime->finished)
        return error;
    destroy(runtime, runtime->worker_count);
    return 0;
}

__attribute__((noinline)) int clf_run_sized(clf_fn *fn, void *arg, void **result,
                                            const clf_options *options, size_t options_size)
{
    if (!fn)
        return -EINVAL;
    if (clf__fiber_self())
        return -EDEADLK;
    clf_runtime *runtime;
    int error = create(&runtime, options, options_size, true);
    if (error)
        return error;
    clf_fiber *root;
    error = clf__spawn_root(&root, fn, arg, runtime, CLF_CALLER);
    runtime->draining = true;
    sigset_t callers = become_worker(&runtime->workers[0]);
    bool was_cancellable = clf__pthread_cancel_hold();
    clf_worker_run(&runtime->workers[0]);
    clf__pthread_cancel_release(was_cancellable);
    if (sigismember(&callers, SIGPROF))
        pthread_sigmask(SIG_BLOCK, &callers, NULL);
    if (!error)
        clf_join(root, result, CLF_FOREVER);
    destroy(runtime, runtime->worker_count);
    return error;
}

clf_runtime *clf_runtime_self(void)
{
    const struct clf_worker *here = clf__here();
    return here ? here->runtime : NULL;
}

unsigned clf_worker_count(const clf_runtime *runtime)
{
    runtime = runtime ? runtime : clf_runtime_self();
    return runtime ? runtime->worker_count : 0;
}

int clf_worker_index(void)
{
    const struct clf_worker *here = clf__here();
    return here ? (int)here->index : -1;
}
