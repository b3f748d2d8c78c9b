#include "record/native/plan.h"

#include "base/memory.h"
#include "base/say.h"
#include "input/perf/container/own_format.h"
#include "input/perf/decode/event_names.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* All the general registers, by perf's numbers. */
#ifdef __aarch64__
#define REGISTERS UINT64_C(0x1ffffffff)
#define OPTIONAL_REGISTERS (UINT64_C(1) << 46) /* VG, which measures a frame with SVE vectors */
#else
#define REGISTERS UINT64_C(0xff0fff)
#define OPTIONAL_REGISTERS UINT64_C(0)
#endif

/* Older headers lack these, of Linux 5.12 and 6.0. */
#define ATTR_BUILD_ID (UINT64_C(1) << 34)
#define FLAGS_OFFSET (offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t))

int clf_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    struct perf_event_attr copy = *attr; /* the kernel may write its own size there */
    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Returns 0 if the event can be opened on this process, or else an errno. */
static int try_event(const struct perf_event_attr *attr)
{
    int fd = clf_open_event(attr, 0, -1);
    return fd < 0 ? errno : close(fd);
}

static struct perf_event_attr software_event(uint64_t config, bool in_kernel)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER5,
                                    .config = config,
                                    .sample_period = 1,
                                    .exclude_kernel = !in_kernel,
                                    .disabled = 1};
}

bool clf_events_are_permitted(struct clf_error *why_not)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK, false);
    int failure = try_event(&attr);
    long paranoia = clf_kernel_setting("perf_event_paranoid", 0);
    if (failure == EACCES && paranoia > 2)
        return clf_fail(why_not, "no_permission",
                        "sampling with or without perf is not permitted here: "
                        "kernel.perf_event_paranoid is %ld. Run "
                        "`sysctl kernel.perf_event_paranoid=2` as root",
                        paranoia);
    return !failure ||
           clf_fail(why_not, "no_permission",
                    "sampling with or without perf is not permitted here: perf_event_open gives "
                    "\"%s\". In a container, "
                    "allow it with `--cap-add PERFMON` or `--security-opt seccomp=unconfined`",
                    strerror(failure));
}

bool clf_off_cpu_is_permitted(struct clf_error *error)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, true);
    return try_event(&attr) == 0 ||
           clf_fail(error, "no_permission",
                    "--off-cpu samples threads inside the kernel, which needs CAP_PERFMON, or "
                    "`sysctl kernel.perf_event_paranoid=1`");
}

static bool is_named(const char *name, uint32_t type, uint64_t config, struct perf_event_attr *attr)
{
    char *own = clf_perf_event_name(
        &(struct clf_perf_event){.type = type, .config = config, .flags = CLF_ATTR_EXCLUDE_GUEST});
    bool matches = strcmp(own, name) == 0;
    free(own);
    attr->type = type;
    attr->config = config;
    return matches;
}

/* The generic events, by the names that a report gives them. */
static bool find_event(const char *name, struct perf_event_attr *attr)
{
    static const char *const aliases[][2] = {{"cpu-cycles", "cycles"},
                                             {"branch-instructions", "branches"},
                                             {"faults", "page-faults"},
                                             {"cs", "context-switches"},
                                             {"migrations", "cpu-migrations"}};
    for (size_t i = 0; i < CLF_COUNT_OF(aliases); i++)
        name = strcmp(name, aliases[i][0]) == 0 ? aliases[i][1] : name;
    for (uint64_t config = 0; config < PERF_COUNT_HW_MAX; config++)
        if (is_named(name, PERF_TYPE_HARDWARE, config, attr))
            return true;
    for (uint64_t config = 0; config < PERF_COUNT_SW_DUMMY; config++)
        if (is_named(name, PERF_TYPE_SOFTWARE, config, attr))
            return true;
    for (uint64_t cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
        for (uint64_t kind = 0; kind < 2 * PERF_COUNT_HW_CACHE_OP_MAX; kind++)
            if (is_named(name, PERF_TYPE_HW_CACHE, cache | kind / 2 << 8 | kind % 2 << 16, attr))
                return true;
    return false;
}

/* Adds the event NAME or NAME:MODIFIERS, where the modifiers are u and k. */
static bool add_event(struct clf_plan *plan, const char *text, int length)
{
    struct clf_planned_event event = {.name = clf_format("%.*s", length, text)};
    char *modifiers = clf_format("%s", event.name), *name = strsep(&modifiers, ":");
    bool is_known = find_event(name, &event.attr) &&
                    (!modifiers || (*modifiers && !modifiers[strspn(modifiers, "uk")]));
    event.attr.exclude_user = modifiers && !strchr(modifiers, 'u');
    event.attr.exclude_kernel = modifiers && !strchr(modifiers, 'k');
    free(name);
    plan->events = clf_grow(plan->events, plan->count, sizeof event);
    plan->events[plan->count++] = event;
    return is_known;
}

static bool add_named_events(struct clf_plan *plan, const struct clf_texts *lists)
{
    for (size_t i = 0; i < lists->count; i++) {
        const char *text = lists->items[i];
        do {
            int length = (int)strcspn(text, ",");
            if (!add_event(plan, text, length))
                return false;
            text += length;
        } while (*text++);
    }
    return true;
}

bool clf_events_are_known(const struct clf_record_options *options)
{
    struct clf_plan plan = {0};
    bool are_known = add_named_events(&plan, &options->events);
    clf_plan_deinit(&plan);
    return are_known;
}

static void rename_event(struct clf_planned_event *event, const char *start, const char *end)
{
    char *name = clf_format("%s%s", start, end);
    free(event->name);
    event->name = name;
}

static void set_sampling(struct perf_event_attr *attr, const struct clf_record_options *options)
{
    attr->size = PERF_ATTR_SIZE_VER5;
    attr->sample_type = CLF_SAMPLE_HEAD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = REGISTERS;
    attr->sample_stack_user = (options->stack_size + 7) & ~7U;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->sample_id_all = attr->disabled = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

/* As perf does, falls back on user space alone, and from cycles on the clock. */
static bool settle(struct clf_planned_event *event, bool was_asked_for, struct clf_error *error)
{
    struct perf_event_attr *attr = &event->attr;
    int failure = try_event(attr);
    if ((failure == EACCES || failure == EPERM) && !strchr(event->name, ':')) {
        attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
        rename_event(event, event->name, ":u");
        failure = try_event(attr);
    }
    if (failure && attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES) {
        if (was_asked_for)
            clf_say("this machine cannot sample %s, so cpu-clock stands in", event->name);
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_CPU_CLOCK;
        rename_event(event, "cpu-clock", strchrnul(event->name, ':'));
        failure = try_event(attr);
    }
    if (failure == EACCES || failure == EPERM)
        return clf_fail(error, "no_permission",
                        "the event %s needs CAP_PERFMON, or `sysctl kernel.perf_event_paranoid=1`",
                        event->name);
    return !failure ||
           clf_fail(error, "bad_input", "this machine cannot sample %s: %s", event->name,
                    failure == ENOENT ? "it has no such counter" : strerror(failure));
}

/* Sets bits in one of the attributes' 64-bit fields, if this kernel knows them. */
static void ask_for(struct perf_event_attr *attr, size_t offset, uint64_t bits)
{
    struct perf_event_attr more = *attr;
    uint64_t field;
    memcpy(&field, (char *)&more + offset, sizeof field);
    field |= bits;
    memcpy((char *)&more + offset, &field, sizeof field);
    if (bits && try_event(&more) == 0)
        *attr = more;
}

static unsigned allowed_frequency(unsigned asked)
{
    long most = clf_kernel_setting("perf_event_max_sample_rate", asked);
    if (asked <= most)
        return asked;
    clf_say("sampling at %ld Hz, the most that kernel.perf_event_max_sample_rate allows", most);
    return (unsigned)most;
}

/* A sample as a thread leaves its CPU gives the stack, and the records of switches the length. */
static void add_off_cpu(struct clf_plan *plan, const struct clf_record_options *options)
{
    struct clf_planned_event event = {software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, true),
                                      clf_format(CLF_OFF_CPU), true};
    event.attr.context_switch = 1;
    set_sampling(&event.attr, options);
    plan->events = clf_grow(plan->events, plan->count, sizeof event);
    plan->events[plan->count++] = event;
}

bool clf_plan_init(struct clf_plan *plan, const struct clf_record_options *options,
                   struct clf_error *error)
{
    *plan = (struct clf_plan){0};
    unsigned frequency = allowed_frequency(options->frequency);
    add_named_events(plan, &options->events);
    if (options->events.count == 0)
        add_event(plan, "cycles", strlen("cycles"));
    for (size_t i = 0; i < plan->count; i++) {
        plan->events[i].attr.freq = 1;
        plan->events[i].attr.sample_freq = frequency;
        set_sampling(&plan->events[i].attr, options);
        if (!settle(&plan->events[i], options->events.count > 0, error))
            return false;
    }
    if (options->off_cpu)
        add_off_cpu(plan, options);
    for (size_t i = 0; i < plan->count; i++) {
        struct perf_event_attr *attr = &plan->events[i].attr;
        ask_for(attr, offsetof(struct perf_event_attr, read_format), CLF_READ_LOST);
        ask_for(attr, offsetof(struct perf_event_attr, sample_regs_user), OPTIONAL_REGISTERS);
        if (i == 0) {
            attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
            ask_for(attr, FLAGS_OFFSET, ATTR_BUILD_ID);
        }
    }
    return true;
}

void clf_plan_deinit(struct clf_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        free(plan->events[i].name);
    free(plan->events);
    *plan = (struct clf_plan){0};
}

bool clf_cpu_list_has(const char *list, int cpu)
{
    for (char *end; *list; list = end + 1) {
        long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (end > list && first <= cpu && cpu <= last)
            return true;
        if (*end != ',')
            break;
    }
    return false;
}

/* Only a core's PMU has a file `cpus`. */
uint32_t clf_core_kind(const char *devices, int cpu)
{
    DIR *listing = opendir(devices);
    if (!listing)
        return 0;
    uint32_t type = 0, kinds = 0;
    char line[4096];
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!clf_read_line(line, sizeof line, "%s/%s/cpus", devices, entry->d_name))
            continue;
        kinds++;
        if (clf_cpu_list_has(line, cpu) &&
            clf_read_line(line, sizeof line, "%s/%s/type", devices, entry->d_name))
            type = (uint32_t)strtoul(line, NULL, 10);
    }
    closedir(listing);
    return kinds > 1 ? type : 0;
}
