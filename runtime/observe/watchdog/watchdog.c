/* A worker has stalled if, look after look, it runs one fiber and its count of switches stands. */
#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"
#include "base/options.h"
#include "base/safe_read.h"
#include "base/signals.h"
#include "observe/watchdog/capture.h"
#include "observe/watchdog/stall.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THRESHOLD_DEFAULT (100 * CLF_MILLISECOND)

enum {
    LOOKS_PER_THRESHOLD = 4
};

/* One stay of a fiber on a worker. */
struct turn {
    const clf_fiber *fiber; /* NULL between turns */
    uint64_t fiber_id, switches;
};

struct watch {
    const struct clf_worker *worker; /* may have been freed */
    struct turn turn;
    int64_t held;
    bool was_reported;
};

struct watchdog {
    clf_watchdog_options options;
    pthread_t thread;
    _Atomic uint32_t is_stopping;
    struct watch *watches; /* in the order that the workers were last met */
    size_t watch_count, watch_capacity;
    uintptr_t frames[CLF_CAPTURE_DEPTH_MAX];
    struct clf_stall_text text;
};

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static struct watchdog *the_watchdog;
static CLF_THREAD_LOCAL bool is_watchdog_thread;

/* Held across fork, whose child would else inherit the loader's lock from us, taken for good. */
static pthread_mutex_t naming_lock = PTHREAD_MUTEX_INITIALIZER;

/* The fiber may end, and its record be unmapped, at any time: hence the kernel's help. */
static struct turn turn_of(const struct clf_worker *worker)
{
    struct turn turn = {.switches = worker->switches, .fiber = clf__running_on(worker)};
    if (turn.fiber)
        clf__read_own_memory((uintptr_t)&turn.fiber->id, &turn.fiber_id, sizeof turn.fiber_id);
    return turn;
}

/* The id tells apart runtimes that follow each other at one address. */
static bool is_same_turn(struct turn a, struct turn b)
{
    return a.fiber && a.fiber == b.fiber && a.fiber_id == b.fiber_id && a.switches == b.switches;
}

/* Brings the worker's watch to `place`. NULL without memory for it, until a later look. */
static struct watch *watch_for(struct watchdog *dog, const struct clf_worker *worker, size_t place)
{
    size_t found = place;
    while (found < dog->watch_count && dog->watches[found].worker != worker)
        found++;
    if (found == dog->watch_capacity) {
        struct watch *more = realloc(dog->watches, 2 * (found + 1) * sizeof *more);
        if (!more)
            return NULL;
        dog->watches = more;
        dog->watch_capacity = 2 * (found + 1);
    }
    if (found == dog->watch_count)
        dog->watches[dog->watch_count++] = (struct watch){.worker = worker};
    struct watch wanted = dog->watches[found];
    dog->watches[found] = dog->watches[place];
    dog->watches[place] = wanted;
    return &dog->watches[place];
}

static void record_stall(struct watchdog *dog, struct clf_worker *worker, const struct watch *watch,
                         clf_stall *stall)
{
    const struct clf_label *label = NULL;
    clf__read_own_memory((uintptr_t)&watch->turn.fiber->label, &label, sizeof label);
    if (!is_same_turn(watch->turn, turn_of(worker)))
        label = NULL;
    *stall = (clf_stall){.fiber_id = watch->turn.fiber_id,
                         .label = label ? label->text : "",
                         .worker = worker->index,
                         .thread_id = worker->tid,
                         .nanoseconds = watch->held,
                         .frames = dog->frames,
                         .text = dog->text.bytes};
    const clf_fiber *fiber;
    stall->depth =
        clf__capture_running(worker, &fiber, dog->frames, CLF_CAPTURE_DEPTH_MAX, &stall->is_whole);
    /* A stack from any later turn would blame the wrong code. */
    if (fiber != watch->turn.fiber || !is_same_turn(watch->turn, turn_of(worker))) {
        stall->depth = 0;
        stall->is_whole = false;
    }
}

/* Adds `elapsed` to each turn that goes on. Returns whether it found a stall not yet reported. */
static bool look(struct watchdog *dog, int64_t elapsed, clf_stall *stall)
{
    /* Until a runtime has started, nothing would free the lock in a child of fork. */
    if (!__atomic_load_n(&clf__runtimes.first, __ATOMIC_RELAXED))
        return false;
    bool has_found = false;
    size_t place = 0;
    clf__runtimes_lock();
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++) {
            struct clf_worker *worker = &runtime->workers[i];
            struct watch *watch = watch_for(dog, worker, place);
            if (!watch)
                continue;
            place++;
            struct turn turn = turn_of(worker);
            if (is_same_turn(turn, watch->turn))
                watch->held += elapsed;
            else
                *watch = (struct watch){.worker = worker, .turn = turn};
            if (!has_found && !watch->was_reported && watch->held >= dog->options.threshold) {
                has_found = watch->was_reported = true;
                record_stall(dog, worker, watch, stall);
            }
        }
    }
    clf__runtimes_unlock();
    dog->watch_count = place;
    return has_found;
}

static void lock_naming(void)
{
    pthread_mutex_lock(&naming_lock);
}

static void unlock_naming(void)
{
    pthread_mutex_unlock(&naming_lock);
}

/* Not by stdio, whose lock the stalled fiber may hold. */
static void write_to_standard_error(const clf_stall *stall, void *arg)
{
    (void)arg;
    const char *rest = stall->text;
    for (ssize_t count; *rest && (count = write(STDERR_FILENO, rest, strlen(rest))) > 0;)
        rest += count;
}

static void *clf_watchdog_thread(void *argument)
{
    struct watchdog *dog = argument;
    is_watchdog_thread = true;
    pthread_setname_np(pthread_self(), "clf-watchdog");
    int64_t interval = dog->options.threshold / LOOKS_PER_THRESHOLD;
    for (int64_t last = clf__now(); !dog->is_stopping;) {
        clf__futex_wait(&dog->is_stopping, false, last + interval);
        int64_t elapsed = clf__now() - last;
        last += elapsed;
        /* If we are this late the whole process may have been stopped, which is no fiber's fault.
         */
        if (elapsed > 2 * interval)
            elapsed = interval;
        for (clf_stall stall; !dog->is_stopping && look(dog, elapsed, &stall); elapsed = 0) {
            lock_naming();
            clf__stall_describe(&stall, &dog->text);
            unlock_naming();
            dog->options.report(&stall, dog->options.arg);
        }
    }
    return NULL;
}

static void reset_in_child(void)
{
    control_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    the_watchdog = NULL;
    unlock_naming();
}

static void prepare_for_fork(void)
{
    pthread_atfork(lock_naming, unlock_naming, reset_in_child);
}

static void lock_control(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_fork);
    pthread_mutex_lock(&control_lock);
}

static int start(const clf_watchdog_options *options)
{
    struct watchdog *dog = calloc(1, sizeof *dog);
    if (!dog)
        return -ENOMEM;
    dog->options = *options;
    sigset_t blocked, callers; /* the program's signals are for its own threads */
    clf__fill_with_asynchronous_signals(&blocked);
    sigdelset(&blocked, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &blocked, &callers);
    int error = pthread_create(&dog->thread, NULL, clf_watchdog_thread, dog);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        free(dog);
    else
        the_watchdog = dog;
    return -error;
}

CLF_USES_THREAD_LOCALS int clf_watchdog_start_sized(const clf_watchdog_options *options,
                                                    size_t options_size)
{
    clf_watchdog_options chosen;
    int error = clf__options_read(&chosen, sizeof chosen, options, options_size);
    if (error)
        return error;
    if (!chosen.threshold)
        chosen.threshold = THRESHOLD_DEFAULT;
    if (!chosen.report)
        chosen.report = write_to_standard_error;
    if (chosen.threshold < CLF_MILLISECOND)
        return -EINVAL;
    if (is_watchdog_thread) /* a stop may hold the lock, waiting for this thread */
        return -EALREADY;
    lock_control();
    error = the_watchdog ? -EALREADY : start(&chosen);
    pthread_mutex_unlock(&control_lock);
    return error;
}

CLF_USES_THREAD_LOCALS int clf_watchdog_stop(void)
{
    if (is_watchdog_thread)
        return -EDEADLK;
    lock_control();
    struct watchdog *dog = the_watchdog;
    the_watchdog = NULL;
    if (dog) {
        dog->is_stopping = true;
        clf__futex_wake(&dog->is_stopping);
        pthread_join(dog->thread, NULL);
        free(dog->watches);
        free(dog);
    }
    pthread_mutex_unlock(&control_lock);
    return dog ? 0 : -ESRCH;
}
