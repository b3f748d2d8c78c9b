#include "input/perf/decode/event_names.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    TYPE_HARDWARE,
    TYPE_SOFTWARE,
    TYPE_TRACEPOINT,
    TYPE_CACHE,
    TYPE_RAW
};
enum {
    CYCLES = 0,
    INSTRUCTIONS = 1,
    BUS_CYCLES = 6,
    REF_CYCLES = 9
};
enum {
    CPU_CLOCK = 0,
    TASK_CLOCK = 1,
    DUMMY = 9
};

static char *plain_name(const struct clf_perf_event *event)
{
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

    uint32_t generic = (uint32_t)event->config; /* on a hybrid CPU, the high half names the PMU */
    uint32_t cache = generic & 0xff, access = generic >> 8 & 0xff, misses = generic >> 16;
    if (event->type == TYPE_HARDWARE && generic < CLF_COUNT_OF(hardware))
        return clf_format("%s", hardware[generic]);
    if (event->type == TYPE_SOFTWARE && event->config < CLF_COUNT_OF(software))
        return clf_format("%s", software[event->config]);
    if (event->type == TYPE_CACHE && cache < CLF_COUNT_OF(caches) &&
        access < CLF_COUNT_OF(accesses) && misses <= 1)
        return clf_format("%s-%s", caches[cache], accesses[access][misses]);
    if (event->type == TYPE_TRACEPOINT)
        return clf_format("tracepoint-%" PRIu64, event->config);
    if (event->type == TYPE_RAW)
        return clf_format("r%" PRIx64, event->config);
    return clf_format("pmu-%" PRIu32 "/config=%#" PRIx64 "/", event->type, event->config);
}

/* Adds the modifiers that perf would show to `plain`, which it frees. */
static char *with_modifiers(char *plain, const struct clf_perf_event *event)
{
    uint64_t flags = event->flags;
    int precision = (int)(flags >> CLF_ATTR_PRECISE_SHIFT & 3);
    bool by_level = flags & (CLF_ATTR_EXCLUDE_KERNEL | CLF_ATTR_EXCLUDE_USER | CLF_ATTR_EXCLUDE_HV);
    bool has_host = !(flags & CLF_ATTR_EXCLUDE_HOST), has_guest = !(flags & CLF_ATTR_EXCLUDE_GUEST);
    bool by_side = !has_host || has_guest != (by_level || precision > 0);
    char *name = clf_format("%s:%s%s%s%.*s%s%s", plain,
                            by_level && !(flags & CLF_ATTR_EXCLUDE_KERNEL) ? "k" : "",
                            by_level && !(flags & CLF_ATTR_EXCLUDE_USER) ? "u" : "",
                            by_level && !(flags & CLF_ATTR_EXCLUDE_HV) ? "h" : "", precision, "ppp",
                            by_side && has_host ? "H" : "", by_side && has_guest ? "G" : "");
    if (strlen(name) == strlen(plain) + 1)
        name[strlen(plain)] = '\0';
    free(plain);
    return name;
}

char *clf_perf_event_name(const struct clf_perf_event *event)
{
    return event->name ? clf_format("%s", event->name) : with_modifiers(plain_name(event), event);
}

/* The kind of core that a generic event was opened on, as the type of its PMU; or 0. */
static uint32_t core_kind(const struct clf_perf_event *event)
{
    return event->type == TYPE_HARDWARE || event->type == TYPE_CACHE
               ? (uint32_t)(event->config >> 32)
               : 0;
}

char *clf_perf_distinct_event_name(const struct clf_perf_events *events,
                                   const struct clf_perf_event *event)
{
    char *name = clf_perf_event_name(event);
    if (!core_kind(event) || strchr(name, '/'))
        return name;
    for (const struct clf_perf_event *other = events->all; other < events->all + events->count;
         other++) {
        if (other->type == event->type && (uint32_t)other->config == (uint32_t)event->config &&
            core_kind(other) && core_kind(other) != core_kind(event)) {
            char *distinct = clf_format("cpu_type%" PRIu32 "/%s/", core_kind(event), name);
            free(name);
            return distinct;
        }
    }
    return name;
}

char *clf_perf_script_event_name(const struct clf_perf_event *event)
{
    if (event->name || event->type == TYPE_HARDWARE || event->type == TYPE_SOFTWARE ||
        event->type == TYPE_CACHE)
        return clf_perf_event_name(event);
    if (event->type == TYPE_RAW)
        return with_modifiers(clf_format("raw 0x%" PRIx64, event->config), event);
    return NULL;
}

const char *clf_perf_unit(const struct clf_perf_event *event, const char *name)
{
    uint32_t generic = (uint32_t)event->config;
    if (event->type == TYPE_SOFTWARE &&
        (event->config == CPU_CLOCK || event->config == TASK_CLOCK || strstr(name, "offcpu-time")))
        return "nanoseconds";
    if (event->type == TYPE_HARDWARE && generic == INSTRUCTIONS)
        return "instructions";
    if (event->type == TYPE_HARDWARE &&
        (generic == CYCLES || (generic >= BUS_CYCLES && generic <= REF_CYCLES)))
        return "cycles";
    return event->type >= TYPE_RAW && strstr(name, "cycles") ? "cycles" : "events";
}

bool clf_perf_is_dummy(const struct clf_perf_event *event)
{
    return event->type == TYPE_SOFTWARE && event->config == DUMMY;
}
