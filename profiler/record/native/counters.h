/* The open events: each of the plan's, on each CPU, for each thread that was running at the start.
 * The kernel copies them to later threads and children. */
#ifndef CLF_RECORD_NATIVE_COUNTERS_H
#define CLF_RECORD_NATIVE_COUNTERS_H

#include "input/perf/decode/events.h"
#include "record/native/plan.h"
#include "record/native/rings.h"

struct clf_counter {
    int fd;
    uint32_t event; /* in the plan */
    uint64_t id;
};

/* A thread that started while we were attaching may have inherited events as well as been given its
 * own. The kernel's ids only grow, so the inherited ones are those below `first_id`. */
struct clf_attached_thread {
    pid_t pid, tid;
    uint64_t first_id;
};

/* Set `plan` and `rings`, and zero the rest. */
struct clf_counters {
    const struct clf_plan *plan;
    const struct clf_rings *rings;
    uint32_t *core_kinds; /* for each ring */

    struct clf_counter *all;
    size_t count;
    struct clf_pids processes; /* that ran before the recording, each after its parent */
    struct clf_attached_thread *threads;
    size_t thread_count;
    uint64_t lost_while_attaching; /* which is before the recording, and so no loss to it */
    /* The events are on whole CPUs, for want of descriptors, so other processes' records come. */
    bool sees_strangers;
};

/* The events start with the process's next exec. */
bool clf_counters_open_command(struct clf_counters *counters, pid_t pid, struct clf_error *error);
/* These two start them at once. The first takes the processes with their descendants. */
bool clf_counters_open_processes(struct clf_counters *counters, const struct clf_pids *pids,
                                 struct clf_error *error);
bool clf_counters_open_machine(struct clf_counters *counters, struct clf_error *error);

/* Fills an empty table, by which the records can be decoded. */
bool clf_counters_describe(const struct clf_counters *counters, struct clf_perf_events *events,
                           struct clf_error *error);

/* The `first_id` of the attached thread for which the event `id` was opened. */
uint64_t clf_counters_first_id(const struct clf_counters *counters, uint64_t id);

void clf_counters_disable(const struct clf_counters *counters);

/* The recording's records that did not fit in a ring, or 0 before Linux 6.0. A ring itself reports
 * a loss only with its next record, which may never come. */
uint64_t clf_counters_lost(const struct clf_counters *counters);

void clf_counters_deinit(struct clf_counters *counters);

#endif
