#include "base/thread_settings.h"

#include "context.h"

#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    NICENESS_BIAS = 20, /* the system call gives this less the nice value */
};

/* These name the calling thread by 0. musl's wrappers would refuse, since POSIX means a process. */
static long call(long number, long a, long b, long c)
{
    return clf__system_call(number, a, b, c, 0, 0, 0);
}

void clf__thread_settings_save(struct clf_thread_settings *settings)
{
    memset(settings, 0, sizeof *settings);
    call(SYS_sched_getaffinity, 0, sizeof settings->cpus, (long)settings->cpus);
    settings->policy = call(SYS_sched_getscheduler, 0, 0, 0);
    call(SYS_sched_getparam, 0, (long)&settings->priority, 0);
    settings->niceness = call(SYS_getpriority, PRIO_PROCESS, 0, 0);
    settings->fp_control = clf__fp_control_get();
}

/* It sets only what differs, since a seccomp filter may forbid the calls that set. */
void clf__thread_settings_adopt(const struct clf_thread_settings *settings)
{
    struct clf_thread_settings own;
    clf__thread_settings_save(&own);
    if (!CPU_EQUAL_S(sizeof own.cpus, own.cpus, settings->cpus))
        call(SYS_sched_setaffinity, 0, sizeof settings->cpus, (long)settings->cpus);
    /* A thread with this flag does not pass on a real-time policy or a negative nice value. */
    bool is_inherited = settings->policy >= 0 && !(settings->policy & SCHED_RESET_ON_FORK);
    if (is_inherited && (own.policy != settings->policy ||
                         own.priority.sched_priority != settings->priority.sched_priority))
        call(SYS_sched_setscheduler, 0, settings->policy, (long)&settings->priority);
    if (is_inherited && settings->niceness > 0 && own.niceness != settings->niceness)
        call(SYS_setpriority, PRIO_PROCESS, 0, NICENESS_BIAS - settings->niceness);
    clf__fp_control_set(settings->fp_control);
}
