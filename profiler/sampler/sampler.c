/* Starting and stopping, and following the process through its threads, forks and exit. */
#include "sampler.h"

#include "base/options.h"
#include "base/signals.h"
#include "complain.h"
#include "exclusive.h"
#include "file.h"
#include "objects.h"
#include "samples.h"
#include "timers.h"
#include "walk.h"
#include "wrap.h"

#include <clearfiber/sampler.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(CLF_SAMPLER_DEPTH_MAX <= CLF_TALLY_DEPTH_MAX, "a walk fills a buffer of that size");

struct request {
    const char *path;
    clf_sampler_options options;
    bool are_threads_announced;
};

struct interruption {
    const ucontext_t *context;
    uint64_t periods;
};

/* The process being sampled, or 0. The child of a vfork or a bare clone sees its parent's pid here,
 * and so leaves the sampler alone. */
static _Atomic pid_t sampled_pid;
static atomic_int sampled_signal;
static pthread_key_t thread_key;

/* Only jobs use the rest. */
static struct request current;
static unsigned forks_under_way;
static pid_t forkers; /* the XOR of the forking threads' ids */

static bool is_on(void)
{
    pid_t pid = atomic_load(&sampled_pid);
    return pid != 0 && pid == getpid();
}

/* No sample is taken while another thread forks, or the child could inherit libunwind's locks held.
 * The handler cannot wait for the fork to end instead: fork waits for malloc's locks, which the
 * interrupted thread may hold. */
static bool is_another_thread_forking(void)
{
    return forks_under_way > 1 || (forks_under_way == 1 && forkers != gettid());
}

static int sample_job(void *argument)
{
    const struct interruption *interruption = argument;
    if (!is_on())
        return 0;
    if (interruption->periods > 0 && !is_another_thread_forking())
        clf__samples_take(interruption->context, interruption->periods);
    clf__timers_search();
    return 0;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (clf__is_timer_signal(info))
        clf__exclusively(sample_job, &(struct interruption){context, clf__periods_in(info)});
}

/* Installs our handler, unless the program has its own. It is never removed, since a signal may
 * still be pending after the timers are gone. */
static int claim_signal(int signal)
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) != 0)
        return -EINVAL;
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
        action.sa_sigaction != on_signal)
        return -EBUSY;
    action = (struct sigaction){.sa_sigaction = on_signal,
                                .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    return sigaction(signal, &action, NULL) == 0 ? signal : -EINVAL;
}

/* With clearfiber's scheduler the default is SIGPROF, which its threads leave unblocked, while its
 * watchdog uses SIGURG. Other programs are safer with SIGURG, which is ignored by default: some
 * reset every handler, and some, like sort, take SIGPROF as a request to end. */
static int choose_signal(int wanted)
{
    if (wanted)
        return claim_signal(wanted);
    bool has_fibers = clf__permanent_scheduler()->running_label;
    int signal = claim_signal(has_fibers ? SIGPROF : SIGURG);
    return signal == -EBUSY ? claim_signal(has_fibers ? SIGURG : SIGPROF) : signal;
}

const sigset_t *clf__without_our_signal(const sigset_t *set, sigset_t *copy)
{
    int signal = atomic_load(&sampled_signal);
    if (!set || !signal || !sigismember(set, signal) || !is_on())
        return set;
    /* libunwind sets masks too, and a sample inside a job would wait for that job for ever. */
    if (clf__is_in_job())
        return set;
    /* A program that has taken the signal over may need it blocked. */
    struct sigaction action;
    if (sigaction(signal, NULL, &action) != 0 || action.sa_sigaction != on_signal)
        return set;
    *copy = *set;
    sigdelset(copy, signal);
    return copy;
}

static void unblock(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* Starts sampling into the file, which is already open. On failure it closes the file. */
static int begin(bool tests_file)
{
    int64_t period = 1000000000 / current.options.frequency;
    int error = clf__samples_begin(period, current.options.depth);
    if (!error && tests_file)
        error = clf__samples_save(true);
    /* Set before the search for threads, so that a new thread is either found by the search, or
     * sees this and adds itself. */
    atomic_store(&sampled_pid, getpid());
    if (!error)
        error = clf__timers_start(current.options.signal, period, current.are_threads_announced);
    if (error) {
        atomic_store(&sampled_pid, 0);
        clf__samples_end();
        clf__file_close();
    }
    return error;
}

/* Returns the signal. */
static int start_job(void *argument)
{
    const struct request *request = argument;
    int signal = is_on() ? -EALREADY : choose_signal(request->options.signal);
    if (signal < 0)
        return signal;
    current = *request;
    current.options.signal = signal;
    atomic_store(&sampled_signal, signal);
    clf__timers_forget();
    int error = clf__file_open(request->path, request->options.flags & CLF_SAMPLER_APPEND);
    if (!error)
        error = begin(true);
    return error ? error : signal;
}

static int stop_job(void *unused)
{
    (void)unused;
    if (!is_on())
        return -ESRCH;
    atomic_store(&sampled_pid, 0);
    clf__timers_stop();
    int error = clf__samples_save(false);
    clf__samples_end();
    clf__file_close();
    return error;
}

int clf_sampler_stop(void)
{
    return is_on() ? clf__exclusively(stop_job, NULL) : -ESRCH;
}

static int save_job(void *unused)
{
    (void)unused;
    int error = is_on() ? clf__samples_save(false) : 0;
    if (error)
        clf__complain("lost samples, as it cannot write", clf__file_path(), error);
    return 0;
}

__attribute__((destructor)) void clf__sampler_save(void)
{
    if (is_on())
        clf__exclusively(save_job, NULL);
}

/* Returns the signal, or 0. */
static int add_thread_job(void *unused)
{
    (void)unused;
    return is_on() && clf__timers_add_this_thread() == 0 ? current.options.signal : 0;
}

static int remove_thread_job(void *unused)
{
    (void)unused;
    clf__timers_remove_this_thread();
    return 0;
}

static void on_thread_end(void *unused)
{
    if (is_on())
        clf__exclusively(remove_thread_job, unused);
}

void clf__sampler_thread_begins(void)
{
    int signal = is_on() ? clf__exclusively(add_thread_job, NULL) : 0;
    if (signal) {
        pthread_setspecific(thread_key, &thread_key);
        unblock(signal); /* many programs start their threads with all blocked */
    }
}

static int count_fork_job(void *begins)
{
    forks_under_way = begins ? forks_under_way + 1 : forks_under_way - 1;
    forkers ^= gettid();
    return 0;
}

static void before_fork(void)
{
    clf__exclusively(count_fork_job, &forkers);
}

static void after_fork(void)
{
    clf__exclusively(count_fork_job, NULL);
}

static int follow_fork_job(void *unused)
{
    (void)unused;
    forks_under_way = 0;
    forkers = 0;
    clf__timers_forget();
    if (atomic_exchange(&sampled_pid, 0) == 0)
        return 0;
    if (current.options.flags & CLF_SAMPLER_FORKS)
        return begin(false);
    clf__file_close();
    return 0;
}

static void in_child(void)
{
    /* Another thread may have been in a job at the fork, leaving the lock held. So signals are
     * blocked until the lock has been reset. */
    sigset_t all, mask;
    sigfillset(&all);
    CLF_NEXT(pthread_sigmask)(SIG_SETMASK, &all, &mask);
    clf__exclusive_init();
    int error = clf__exclusively(follow_fork_job, NULL);
    if (error)
        clf__complain("cannot follow a fork into", clf__file_path(), error);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static int make_thread_key(void)
{
    return -pthread_key_create(&thread_key, on_thread_end);
}

static int follow_forks(void)
{
    return -pthread_atfork(before_fork, after_fork, in_child);
}

static int follow_quick_exit(void)
{
    return at_quick_exit(clf__sampler_save) == 0 ? 0 : -ENOMEM;
}

/* Runs the one-time steps. A step may fail for a passing lack of memory or descriptors, so each
 * start retries those that are left. The lock holds its owner's pid, which makes it free in the
 * child of a fork. */
static int set_up(void)
{
    static int (*const steps[])(void) = {clf__exclusive_init, clf__walk_init, make_thread_key,
                                         follow_forks, follow_quick_exit};
    static size_t done;
    static _Atomic pid_t lock;
    while (atomic_exchange(&lock, getpid()) == getpid())
        usleep(100);
    int error = 0;
    while (done < sizeof steps / sizeof *steps && !(error = steps[done]()))
        done++;
    atomic_store(&lock, 0);
    return error;
}

/* These cannot be the sampler's signal. Our handler ignores any signal that no timer sent, so a
 * fault would repeat for ever, or a crash go unreported. */
static bool is_crash_signal(int signal)
{
    return clf__is_fault_signal(signal) || signal == SIGABRT;
}

static int read_options(const clf_sampler_options *given, size_t size, clf_sampler_options *options)
{
    int error = clf__options_read(options, sizeof *options, given, size);
    if (error)
        return error;
    if (options->frequency > CLF_SAMPLER_FREQUENCY_MAX || options->depth > CLF_SAMPLER_DEPTH_MAX ||
        is_crash_signal(options->signal) ||
        (options->flags & ~(uint32_t)(CLF_SAMPLER_APPEND | CLF_SAMPLER_FORKS)))
        return -EINVAL;
    options->frequency = options->frequency ? options->frequency : 100;
    options->depth = options->depth ? options->depth : 1024;
    return 0;
}

int clf_sampler_start_sized(const char *path, const clf_sampler_options *options,
                            size_t options_size)
{
    struct request request = {.path = path, .are_threads_announced = clf__are_wrappers_in_use()};
    int error = path && *path ? read_options(options, options_size, &request.options) : -EINVAL;
    if (error)
        return error;
    /* ThreadSanitizer delays handlers until their context is stale, and cannot see our lock. */
    if (dlsym(RTLD_DEFAULT, "__tsan_init"))
        return -ENOTSUP;
    if ((error = set_up()))
        return error;
    clf__objects_survey();
    int signal = clf__exclusively(start_job, &request);
    if (signal < 0)
        return signal;
    unblock(signal);
    return 0;
}
