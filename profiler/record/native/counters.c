#include "record/native/counters.h"

#include "base/memory.h"
#include "base/say.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SPARE_DESCRIPTORS = 96, /* for the recorded objects, and the file */
    PASSES_MAX = 16,
    KIND_SHIFT = 32, /* of the PMU's type in a hardware event's config */
};

static void close_from(struct clf_counters *counters, size_t first)
{
    while (counters->count > first)
        close(counters->all[--counters->count].fd);
}

/* Before Linux 6.6 an Arm kernel takes no PMU in the config, and finds it from the CPU. */
static int open_on_kind(struct perf_event_attr attr, pid_t tid, int cpu, uint32_t kind)
{
    if (kind && attr.type != PERF_TYPE_SOFTWARE) {
        struct perf_event_attr specific = attr;
        specific.config |= (uint64_t)kind << KIND_SHIFT;
        int fd = clf_open_event(&specific, tid, cpu);
        if (fd >= 0)
            return fd;
    }
    return clf_open_event(&attr, tid, cpu);
}

static void find_core_kinds(struct clf_counters *counters)
{
    counters->core_kinds = clf_alloc(counters->rings->count, sizeof *counters->core_kinds);
    for (size_t i = 0; i < counters->rings->count; i++)
        counters->core_kinds[i] =
            clf_core_kind("/sys/bus/event_source/devices", counters->rings->all[i].cpu);
}

/* Opens all of a thread's events, or none; or with a `tid` of -1, the CPUs'. Returns an errno. */
static int open_thread(struct clf_counters *counters, pid_t tid, bool awaits_exec)
{
    if (!counters->core_kinds)
        find_core_kinds(counters);
    size_t first = counters->count, events = counters->plan->count;
    for (size_t i = 0; i < counters->rings->count * events; i++) {
        const struct clf_ring *ring = &counters->rings->all[i / events];
        struct clf_counter counter = {.event = (uint32_t)(i % events)};
        struct perf_event_attr attr = counters->plan->events[counter.event].attr;
        attr.inherit = tid >= 0;
        /* A child that inherits an event while it is disabled can miss its being enabled. */
        attr.disabled = attr.enable_on_exec = awaits_exec;
        counter.fd = open_on_kind(attr, tid, ring->cpu, counters->core_kinds[i / events]);
        if (counter.fd >= 0) {
            counters->all = clf_grow(counters->all, counters->count, sizeof counter);
            counters->all[counters->count++] = counter;
        }
        if (counter.fd < 0 || ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
            ioctl(counter.fd, PERF_EVENT_IOC_ID, &counters->all[counters->count - 1].id) != 0) {
            int failure = errno;
            close_from(counters, first);
            return failure;
        }
    }
    return 0;
}

bool clf_counters_open_command(struct clf_counters *counters, pid_t pid, struct clf_error *error)
{
    int failure = open_thread(counters, pid, true);
    return !failure ||
           clf_fail(error, "system_error", "cannot open the events: %s", strerror(failure));
}

bool clf_counters_open_machine(struct clf_counters *counters, struct clf_error *error)
{
    int failure = open_thread(counters, -1, false);
    counters->processes = clf_list_processes();
    if (failure == EACCES || failure == EPERM)
        return clf_fail(error, "no_permission",
                        "-a needs CAP_PERFMON, or `sysctl kernel.perf_event_paranoid=0`");
    return !failure ||
           clf_fail(error, "system_error", "cannot open the events: %s", strerror(failure));
}

static bool has_descriptors(const struct clf_counters *counters, size_t threads)
{
    struct rlimit limit;
    size_t each = counters->rings->count * counters->plan->count;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           counters->count + threads * each + counters->rings->count + SPARE_DESCRIPTORS <=
               limit.rlim_cur;
}

/* Attaches to the process's threads that are not in `seen`. Returns an errno. */
static int open_process(struct clf_counters *counters, pid_t pid, struct clf_intern *seen)
{
    struct clf_pids tids = clf_threads_of(pid);
    int failure = 0;
    for (size_t i = 0; !failure && i < tids.count; i++) {
        size_t known = seen->count, first = counters->count;
        if (clf_intern(seen, &tids.items[i], sizeof pid) < known)
            continue;
        failure =
            has_descriptors(counters, 1) ? open_thread(counters, tids.items[i], false) : EMFILE;
        if (!failure) {
            counters->threads =
                clf_grow(counters->threads, counters->thread_count, sizeof *counters->threads);
            counters->threads[counters->thread_count++] =
                (struct clf_attached_thread){pid, tids.items[i], counters->all[first].id};
        } else if (failure == ESRCH || clf_status_number(tids.items[i], "Pid") < 0) {
            failure = 0; /* it has ended */
        }
    }
    free(tids.items);
    return failure;
}

static bool open_whole_cpus_instead(struct clf_counters *counters, struct clf_error *error)
{
    close_from(counters, 0);
    counters->thread_count = 0;
    counters->sees_strangers = true;
    bool is_open = open_thread(counters, -1, false) == 0;
    clf_add_descendants(&counters->processes);
    if (is_open)
        return true;
    size_t threads = 0, cpus = counters->rings->count;
    for (size_t i = 0; i < counters->processes.count; i++) {
        struct clf_pids tids = clf_threads_of(counters->processes.items[i]);
        threads += tids.count;
        free(tids.items);
    }
    return clf_fail(error, "no_permission",
                    "%zu threads on %zu CPUs need %zu descriptors, which is over the hard limit; "
                    "raise `ulimit -Hn`, or run with CAP_PERFMON, which needs only a few",
                    threads, cpus,
                    (threads * counters->plan->count + 1) * cpus + SPARE_DESCRIPTORS);
}

/* Attaching to many threads takes long, and meanwhile nobody empties the rings. What they hold then
 * covers only some threads, and may have a child's fork without its exec. So the recording begins
 * here, and /proc describes what came before. */
static void forget_attaching(struct clf_counters *counters)
{
    clf_rings_discard(counters->rings); /* so that no more is lost while the losses are read */
    counters->lost_while_attaching = clf_counters_lost(counters);
    clf_rings_discard(counters->rings);
}

/* `top -H` shows the ids of threads, and /proc accepts those too. */
static void add_process_of(struct clf_pids *processes, pid_t tid)
{
    pid_t group = clf_status_number(tid, "Tgid"), pid = group > 0 ? group : tid;
    if (!clf_pids_has(processes, pid))
        clf_pids_add(processes, pid);
}

/* A thread may start another before we have reached it. So the lists are read again, until they
 * show nothing new. A program that starts threads without end is covered after a few passes, since
 * by then every new thread comes from one that has events. */
bool clf_counters_open_processes(struct clf_counters *counters, const struct clf_pids *pids,
                                 struct clf_error *error)
{
    struct clf_intern seen = {0};
    for (size_t i = 0; i < pids->count; i++)
        add_process_of(&counters->processes, pids->items[i]);
    size_t named = counters->processes.count;
    int failure = 0;
    pid_t pid = 0;
    for (uint32_t pass = 0, known = UINT32_MAX;
         !failure && pass < PASSES_MAX && seen.count != known; pass++) {
        known = seen.count;
        clf_add_descendants(&counters->processes);
        for (size_t i = 0; !failure && i < counters->processes.count; i++) {
            failure = open_process(counters, pid = counters->processes.items[i], &seen);
            if ((failure == EACCES || failure == EPERM) && i >= named) {
                if (pass == 0)
                    clf_say("process %d, a child of another user, is left out: it needs "
                            "CAP_PERFMON and CAP_SYS_PTRACE",
                            pid);
                failure = 0;
            }
        }
    }
    clf_intern_deinit(&seen);
    if (failure == EMFILE)
        return open_whole_cpus_instead(counters, error);
    if (failure == EACCES || failure == EPERM)
        return clf_fail(error, "no_permission",
                        "process %d is another user's, or is not dumpable: sampling it needs "
                        "CAP_PERFMON and CAP_SYS_PTRACE, as root has",
                        pid);
    if (failure)
        return clf_fail(error, "system_error", "cannot attach to process %d: %s", pid,
                        strerror(failure));
    forget_attaching(counters);
    return counters->count > 0 ||
           clf_fail(error, "bad_input", "process %d has ended", pids->items[0]);
}

bool clf_counters_describe(const struct clf_counters *counters, struct clf_perf_events *events,
                           struct clf_error *error)
{
    struct clf_perf_errors errors = {"the recording", error};
    uint64_t *ids = clf_alloc(counters->count, sizeof *ids);
    bool succeeded = true;
    for (size_t event = 0; succeeded && event < counters->plan->count; event++) {
        size_t count = 0;
        for (size_t i = 0; i < counters->count; i++)
            if (counters->all[i].event == event)
                ids[count++] = counters->all[i].id;
        const struct perf_event_attr *attr = &counters->plan->events[event].attr;
        succeeded = clf_perf_add_event(events, &errors, clf_cursor_over(attr, attr->size, 0),
                                       clf_cursor_over(ids, count * sizeof *ids, 0));
    }
    free(ids);
    return succeeded;
}

uint64_t clf_counters_first_id(const struct clf_counters *counters, uint64_t id)
{
    size_t low = 0;
    for (size_t high = counters->thread_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (counters->threads[middle].first_id <= id)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? counters->threads[low - 1].first_id : 0;
}

void clf_counters_disable(const struct clf_counters *counters)
{
    for (size_t i = 0; i < counters->count; i++)
        ioctl(counters->all[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t clf_counters_lost(const struct clf_counters *counters)
{
    uint64_t lost = 0, values[2]; /* the count, and then the losses */
    for (size_t i = 0; i < counters->count; i++)
        if (read(counters->all[i].fd, values, sizeof values) == sizeof values)
            lost += values[1];
    return lost - counters->lost_while_attaching;
}

void clf_counters_deinit(struct clf_counters *counters)
{
    close_from(counters, 0);
    free(counters->all);
    free(counters->core_kinds);
    free(counters->processes.items);
    free(counters->threads);
}
