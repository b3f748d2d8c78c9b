/* The control block, and the workers' errand, which serves its leases. A lease also ends with what
 * serves it: at exit, and when the last runtime ends. */
#include "observe/control/control.h"

#include "base/message.h"
#include "base/own_call.h"
#include "base/pthread_cancel.h"
#include "observe/control/lease.h"
#include "sched/errand.h"
#include "sched/worker.h"

#include <clearfiber/observe.h>

#include <stdlib.h>
#include <string.h>

enum {
    EXIT_PATIENCE_SECONDS = 3
};

struct clf_control_block clf__control_block = {
    .version = CLF_CONTROL_VERSION,
    .slot_count = CLF_CONTROL_OBSERVERS,
    .rung = (uint64_t)&clf__errand.rung,
    .held = (uint64_t)&clf__errand.held,
    .worker_sleep = offsetof(struct clf_worker, sleep),
    .worker_bell = offsetof(struct clf_worker, bell),
    .worker_relabels = offsetof(struct clf_worker, relabels),
    .asleep = CLF_ASLEEP,
};

/* Guards the leases, and what follows. */
static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_leases, is_exiting;

/* The lease that the environment names. */
static struct {
    char *path; /* or NULL */
    uint32_t argument;
    bool is_pending; /* it is to be adopted when the errand next runs */
} inherited;

CLF_THREAD_LOCAL unsigned clf__control_unsafe_depth;

/* What the caller must get back. */
struct caller {
    int errno_value;
    bool was_cancellable;
};

/* The caller has taken the lock. */
static struct caller enter(void)
{
    clf__control_unsafe_depth++;
    clf__own_call_begin();
    /* Other workers need not try for the lock meanwhile. */
    clf__errand.due = clf__now() + CLF_LEASE_CHECK_NS;
    return (struct caller){errno, clf__pthread_cancel_hold()};
}

static void leave(struct caller caller, int64_t due)
{
    bool had_leases = has_leases;
    has_leases = due != CLF_NEVER;
    clf__errand.due = due;
    /* All must share the duty, since this worker may get stuck. */
    if (has_leases && !had_leases)
        clf__errand_alert_workers();
    pthread_mutex_unlock(&control_lock);
    clf__own_call_end();
    clf__control_unsafe_depth--;
    clf__pthread_cancel_release(caller.was_cancellable);
    errno = caller.errno_value;
}

static struct caller lock_and_enter(void)
{
    clf__own_lock(&control_lock);
    return enter();
}

static void end_leases(void)
{
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++)
        clf__lease_end(i);
}

/* Many programs call exit in a signal handler, and that must not come to hang because of us. The
 * code that was interrupted may hold any lock, and a worker that holds ours may wait for that. */
static void save_at_exit(void)
{
    if (clf__control_unsafe_depth > 0 ||
        !clf__own_lock_within(&control_lock, EXIT_PATIENCE_SECONDS))
        return;
    struct caller caller = enter();
    is_exiting = true;
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++)
        if (clf__controlled[i] && clf__controlled[i]->save)
            clf__lease_end_at_exit(i);
    leave(caller, CLF_NEVER);
}

static void adopt_inherited(void)
{
    inherited.is_pending = false;
    int error = clf__lease_adopt(CLF_CONTROL_WAITS, inherited.path, inherited.argument);
    if (!error)
        return;
    if (error != -ENOENT && error != -ESRCH)
        clf__print("clearfiber: this process takes no wait profile: cannot use %s: %s",
                   inherited.path, clf_strerror(error));
    free(inherited.path);
    inherited.path = NULL;
}

static int64_t serve(void)
{
    static bool saves_at_exit;
    if (!saves_at_exit)
        saves_at_exit = atexit(save_at_exit) == 0;
    if (inherited.is_pending)
        adopt_inherited();
    int64_t due = CLF_NEVER;
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++) {
        int64_t next = clf__lease_advance(i);
        due = next < due ? next : due;
    }
    return due;
}

void clf__errand_run(void)
{
    if (pthread_mutex_trylock(&control_lock) != 0)
        return;
    struct caller caller = enter();
    clf__errand.rung = 0;
    leave(caller, clf__control_block.is_forbidden || is_exiting ? CLF_NEVER : serve());
}

static void adopt_at_next_runtime(void)
{
    inherited.is_pending = inherited.path != NULL;
    if (inherited.is_pending)
        clf__errand.rung = 1;
}

void clf__errand_after_runtime(void)
{
    if (clf__errand.due == CLF_NEVER)
        return;
    struct caller caller = lock_and_enter();
    clf__runtimes_lock();
    bool was_last = !clf__runtimes.first;
    clf__runtimes_unlock();
    if (was_last) {
        end_leases();
        adopt_at_next_runtime();
    }
    leave(caller, was_last ? CLF_NEVER : 0);
}

static void reset_in_child(void)
{
    control_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (clf__errand.due == CLF_NEVER && !clf__errand.rung)
        return;
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++)
        clf__lease_forget(i);
    has_leases = false;
    clf__errand.due = CLF_NEVER;
    clf__errand.held = NULL;
    adopt_at_next_runtime();
}

static void read_inherited_lease(const char *text)
{
    char *rest;
    bool is_known = strtoul(text, &rest, 10) == CLF_CONTROL_VERSION && *rest == ':';
    if (is_known)
        inherited.argument = (uint32_t)strtoul(rest + 1, &rest, 10);
    if (is_known && *rest == ':')
        inherited.path = strdup(rest + 1);
    else
        clf__print("clearfiber: " CLF_WAIT_LEASE_VARIABLE " is not of version %d; use the "
                   "clearfiber that came with this program's library",
                   CLF_CONTROL_VERSION);
    adopt_at_next_runtime();
}

static void set_up_process(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
    /* Not secure_getenv, since it can only forbid. */
    const char *text = getenv("CLEARFIBER_CONTROL");
    if (text && *text && strcmp(text, "1") != 0) {
        clf__control_block.is_forbidden = true;
        if (strcmp(text, "0") != 0)
            clf__print("clearfiber: CLEARFIBER_CONTROL is \"%.40s\", not 0 or 1; taking it as 0",
                       text);
    }
    if ((text = secure_getenv(CLF_WAIT_LEASE_VARIABLE)) && *text)
        read_inherited_lease(text);
}

void clf__control_set_up(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, set_up_process);
}

CLF_USES_THREAD_LOCALS void clf_control_set(bool is_allowed)
{
    clf__control_set_up();
    struct caller caller = lock_and_enter();
    clf__control_block.is_forbidden = !is_allowed;
    if (!is_allowed)
        end_leases();
    else if (inherited.is_pending)
        clf__errand.rung = 1;
    leave(caller, is_allowed && has_leases ? 0 : CLF_NEVER);
}

bool clf_control_get(void)
{
    clf__control_set_up();
    return !clf__control_block.is_forbidden;
}
