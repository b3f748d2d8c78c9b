/* As in dump/pause.c, a thread of ours does the tracing, and lets go by exiting. So the worker goes
 * on, with any signal that it was about to take, even if it never stopped or we are killed. */
#include "control/knock.h"

#include "base/memory.h"
#include "dump/live.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum {
    POLL_US = 50,
    POLLS_MAX = 2000,
};

struct attempt {
    const struct clf_remote *process;
    struct clf_remote_worker worker;
    pid_t tid;
    int refusal;
    bool has_rung;
};

static bool is_asleep(const struct clf_remote *process, struct clf_remote_worker worker)
{
    return clf_remote_get(process, worker.address + process->block.worker_sleep, 2) ==
           process->block.asleep;
}

static bool is_listed(const struct clf_remote *process, struct clf_remote_worker worker)
{
    struct clf_remote_worker *workers;
    bool is_found = false;
    for (size_t i = clf_remote_workers(process, &workers); i-- > 0;)
        is_found |= workers[i].address == worker.address && workers[i].own_tid == worker.own_tid;
    free(workers);
    return is_found;
}

static bool stop(pid_t tid)
{
    if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
        return false;
    unsigned long message;
    for (int polls = 0; polls < POLLS_MAX; polls++) {
        if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message) == 0) /* only once it has stopped */
            return true;
        usleep(POLL_US);
    }
    return false;
}

static void *ring_bell(void *argument)
{
    struct attempt *attempt = argument;
    const struct clf_remote *process = attempt->process;
    if (ptrace(PTRACE_SEIZE, attempt->tid, NULL, NULL) != 0) {
        attempt->refusal = errno == ESRCH ? 0 : errno;
        return NULL;
    }
    /* A runtime is freed only after its workers have returned. So one that still lists a stopped
     * worker cannot be freed under our write. */
    attempt->has_rung =
        clf_remote_set(process, process->block.held, 8, attempt->worker.address) &&
        is_asleep(process, attempt->worker) && stop(attempt->tid) &&
        is_listed(process, attempt->worker) &&
        clf_remote_set(process, attempt->worker.address + process->block.worker_bell, 1, 1);
    clf_remote_set(process, process->block.held, 8, 0);
    return NULL;
}

static void try_worker(struct attempt *attempt)
{
    /* Ctrl-Z would stop us, and leave the worker stopped. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t tracer;
    int number = pthread_create(&tracer, NULL, ring_bell, attempt);
    if (number)
        attempt->refusal = number;
    else
        pthread_join(tracer, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct clf_knock clf_knock(const struct clf_remote *process)
{
    struct clf_remote_worker *workers;
    struct clf_knock knock = {.workers = clf_remote_workers(process, &workers)};
    pid_t *tids;
    size_t thread_count = clf_list_threads(process->pid, &tids);
    struct attempt attempt = {.process = process};
    for (size_t thread = 0; knock.workers && thread < thread_count && !attempt.has_rung; thread++) {
        struct clf_thread_status status = clf_thread_status(tids[thread]);
        size_t i = 0;
        while (i < knock.workers && workers[i].own_tid != status.own_tid)
            i++;
        if (i == knock.workers)
            continue;
        if (status.state == 'T' || status.state == 't') {
            knock.is_stopped = true;
        } else if (is_asleep(process, workers[i]) && status.tracer) {
            knock.tracer = status.tracer;
        } else if (is_asleep(process, workers[i])) {
            attempt.worker = workers[i];
            attempt.tid = tids[thread];
            try_worker(&attempt);
        }
    }
    knock.refusal = attempt.refusal;
    free(tids);
    free(workers);
    return knock;
}
