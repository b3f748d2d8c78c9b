/* The watchdog's thread, which checks every worker a few times in each threshold. A worker has
 * stalled if check after check finds it running the same fiber, with the same count of switches. */
#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"
#include "base/options.h"
#include "base/own_call.h"
#include "base/safe_read.h"
#include "base/signals.h"
#include "observe/trace/recorder.h"
#include "observe/watchdog/blocked.h"
#include "observe/watchdog/capture.h"
#include "observe/watchdog/stall.h"
#include "observe/watchdog/stall_saver.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THRESHOLD_DEFAULT (100 * CLF_MILLISECOND)

enum {
    CHECKS_PER_THRESHOLD = 4,
    CALL_INSTRUCTION_MAX = 4, /* bytes */
};

/* Identifies one turn of a fiber on a worker. */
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
    struct watch *watches; /* in the order in which the last check met the workers */
    size_t watch_count, watch_capacity;
    uintptr_t frames[CLF_CAPTURE_DEPTH_MAX];
    bool escaped_interception; /* of the stall that is being reported */
    struct clf_stall_text text;
    struct clf_stall_saver saver;
};

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static struct watchdog *the_watchdog;
static CLF_THREAD_LOCAL bool is_watchdog_thread;

/* Held while frames are named, and across fork. Otherwise a child could inherit the dynamic
 * loader's lock from the watchdog's thread, and nothing would ever release it. */
static pthread_mutex_t naming_lock = PTHREAD_MUTEX_INITIALIZER;

/* The fiber may end, and its record be unmapped, at any time. So it is read through the kernel. */
static struct turn turn_of(const struct clf_worker *worker)
{
    struct turn turn = {.switches = worker->switches, .fiber = clf__running_on(worker)};
    if (turn.fiber)
        clf__read_own_memory((uintptr_t)&turn.fiber->id, &turn.fiber_id, sizeof turn.fiber_id);
    return turn;
}

/* The id is compared too, since a later runtime may have the same addresses and counts. */
static bool is_same_turn(struct turn a, struct turn b)
{
    return a.fiber && a.fiber == b.fiber && a.fiber_id == b.fiber_id && a.switches == b.switches;
}

/* Finds or makes the worker's watch, and moves it to index `position`. Returns NULL if there is no
 * memory for it, and a later check tries again. */
static struct watch *watch_for(struct watchdog *dog, const struct clf_worker *worker,
                               size_t position)
{
    size_t found = position;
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
    dog->watches[found] = dog->watches[position];
    dog->watches[position] = wanted;
    return &dog->watches[position];
}

/* Gives the address just after the system call in which an intercepting fiber is blocked, or 0. */
static uintptr_t uncaught_call_of(const struct clf_worker *worker, const clf_fiber *fiber)
{
    uint16_t intercepts = 0;
    struct clf_blocked_call call = {0};
    clf__read_own_memory((uintptr_t)&fiber->intercepts, &intercepts, sizeof intercepts);
    if (intercepts > 0)
        clf__blocked_inspect(worker->tid, SIGURG, &call);
    return call.number >= 0 ? call.pc : 0;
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
    uintptr_t uncaught = uncaught_call_of(worker, watch->turn.fiber);
    stall->depth =
        clf__capture_running(worker, &fiber, dog->frames, CLF_CAPTURE_DEPTH_MAX, &stall->is_whole);
    /* A stack from any later turn would blame the wrong code. */
    if (fiber != watch->turn.fiber || !is_same_turn(watch->turn, turn_of(worker))) {
        stall->depth = 0;
        stall->is_whole = false;
    }
    /* The stack must be of that call. Its pc is at the call's instruction, or just after it. */
    dog->escaped_interception =
        uncaught && stall->depth > 0 && uncaught + 1 - dog->frames[0] <= CALL_INSTRUCTION_MAX;
    if (stall->depth > 0)
        clf__flight_note_stall(stall, label);
}

/* Adds `elapsed` to each turn that is still going on. Returns true, and fills in `stall`, if it
 * finds a stall that has not been reported yet. */
static bool check_workers(struct watchdog *dog, int64_t elapsed, clf_stall *stall)
{
    /* Do not take the lock before a runtime has started: the fork handler that resets it in a child
     * is not installed until then. */
    if (!__atomic_load_n(&clf__runtimes.first, __ATOMIC_RELAXED))
        return false;
    bool has_found = false;
    size_t position = 0;
    clf__runtimes_lock();
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++) {
            struct clf_worker *worker = &runtime->workers[i];
            struct watch *watch = watch_for(dog, worker, position);
            if (!watch)
                continue;
            position++;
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
    dog->watch_count = position;
    return has_found;
}

static void lock_naming(void)
{
    clf__own_lock(&naming_lock);
}

static void unlock_naming(void)
{
    pthread_mutex_unlock(&naming_lock);
}

/* Avoids stdio, whose lock the stalled fiber may hold. */
static void write_to_standard_error(const clf_stall *stall, void *arg)
{
    (void)arg;
    const char *rest = stall->text;
    for (ssize_t count;
         *rest && (count = CLF_OWN_CALL(write(STDERR_FILENO, rest, strlen(rest)))) > 0;)
        rest += count;
}

static void report(struct watchdog *dog, clf_stall *stall)
{
    lock_naming();
    clf__stall_describe(stall, dog->escaped_interception, &dog->text);
    unlock_naming();
    int error = clf__stall_saver_begin(&dog->saver, stall->fiber_id);
    if (error != -ESRCH)
        clf__stall_describe_save(dog->saver.path, error, &dog->text);
    stall->flight_path = error ? NULL : dog->saver.path;
    dog->options.report(stall, dog->options.arg);
}

static bool is_still_stalled(const struct watchdog *dog, uint64_t fiber_id)
{
    for (size_t i = 0; i < dog->watch_count; i++)
        if (dog->watches[i].was_reported && dog->watches[i].turn.fiber_id == fiber_id)
            return true;
    return false;
}

static void *clf_watchdog_thread(void *argument)
{
    struct watchdog *dog = argument;
    is_watchdog_thread = true;
    pthread_setname_np(pthread_self(), "clf-watchdog");
    int64_t interval = dog->options.threshold / CHECKS_PER_THRESHOLD;
    uint64_t recovered = 0; /* the id of a fiber whose saved stall was over at the last check */
    for (int64_t last = clf__now(); !dog->is_stopping;) {
        clf__futex_wait(&dog->is_stopping, false, last + interval);
        int64_t elapsed = clf__now() - last;
        last += elapsed;
        /* If this check is very late, the whole process may have been stopped. Do not blame a fiber
         * for that time. */
        if (elapsed > 2 * interval)
            elapsed = interval;
        for (clf_stall stall; !dog->is_stopping && check_workers(dog, elapsed, &stall); elapsed = 0)
            report(dog, &stall);
        /* One check late, so that the stall's victims have had their turns. */
        if (recovered && dog->saver.fiber_id == recovered)
            clf__stall_saver_end(&dog->saver);
        recovered = is_still_stalled(dog, dog->saver.fiber_id) ? 0 : dog->saver.fiber_id;
    }
    if (dog->saver.fiber_id)
        clf__stall_saver_end(&dog->saver);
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
    clf__own_once(&once, prepare_for_fork);
    clf__own_lock(&control_lock);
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
        CLF_OWN_CALL(pthread_join(dog->thread, NULL));
        free(dog->watches);
        free(dog);
    }
    pthread_mutex_unlock(&control_lock);
    return dog ? 0 : -ESRCH;
}
