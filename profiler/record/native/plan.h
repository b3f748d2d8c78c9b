/* Decides which events to open, and with what attributes, by asking the kernel what it allows. */
#ifndef CLF_RECORD_NATIVE_PLAN_H
#define CLF_RECORD_NATIVE_PLAN_H

#include "record/record.h"

#include <linux/perf_event.h>

/* Every event's samples begin with these, and its other records end with the matching ones. */
#define CLF_SAMPLE_HEAD                                                             \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

struct clf_planned_event {
    struct perf_event_attr attr;
    char *name;
    bool is_off_cpu;
};

/* A zeroed plan is empty. The first event also reports mappings, names, forks and exits. */
struct clf_plan {
    struct clf_planned_event *events;
    size_t count;
};

/* Fails, with the reason and its remedy, where we may not sample even ourselves. */
bool clf_events_are_permitted(struct clf_error *why_not);

/* Whether every event that the options name is one that we can open without perf. */
bool clf_events_are_known(const struct clf_record_options *options);

/* Fails unless we may see context switches, which --off-cpu needs. */
bool clf_off_cpu_is_permitted(struct clf_error *error);

/* Says where it departs from what was asked. Call deinit in any case. */
bool clf_plan_init(struct clf_plan *plan, const struct clf_record_options *options,
                   struct clf_error *error);
void clf_plan_deinit(struct clf_plan *plan);

/* perf_event_open. Returns a descriptor, or -1 with errno set. */
int clf_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu);

/* On a machine with several kinds of core, each kind has a PMU, and a hardware event that names
 * none counts on only one. Returns the type of the PMU for `cpu`, or 0 if all cores are alike.
 * `devices` is /sys/bus/event_source/devices. */
uint32_t clf_core_kind(const char *devices, int cpu);

/* Whether a list such as "0-3,8" has the CPU. */
bool clf_cpu_list_has(const char *list, int cpu);

#endif
