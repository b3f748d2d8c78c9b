#include "input/perf/convert/sleeps.h"

#include "formats/idle_section.h"
#include "input/perf/container/own_format.h"

#include <stdlib.h>

#define IDLE_EVENT CLF_OFF_CPU "-idle"
#define IDLE_FUNCTION "clf__worker_idle" /* a compiler may add a suffix */

enum {
    TYPE_SOFTWARE = 1,
    CONTEXT_SWITCHES = 3,
    /* The raw data of sched_switch, where the common fields and a thread's name have their usual
     * sizes. The low byte of the state is zero in a thread that can still run. */
    SWITCH_SIZE = 68,
    SWITCH_STATE = 32,
    SWITCH_NEXT_TID = 56,
};

struct clf_perf_sleep {
    uint64_t since;
    struct clf_stack stack;
    uint32_t frames[]; /* the user's, and then the kernel's */
};

static bool is_idle_frame(const struct clf_perf_conversion *conversion, uint32_t number)
{
    const struct clf_frame *frame = clf_profile_frame(conversion->profile, number);
    struct clf_object *object =
        frame->object && !clf_is_generated_code(frame->object)
            ? clf_finder_object(conversion->finder, frame->object, frame->build_id)
            : NULL;
    uint64_t address;
    struct clf_code segment;
    if (!object || !clf_object_locate(object, frame->offset, &address, &segment))
        return false;
    GElf_Shdr section;
    if (clf_object_section(object, CLF_IDLE_SECTION, &section))
        return address - section.sh_addr < section.sh_size;
    /* Release 1.0 has no such section. */
    const char *name =
        clf_finder_symbol(conversion->finder, frame->object, frame->build_id, address);
    return name && strcspn(name, ".") == strlen(IDLE_FUNCTION) &&
           strncmp(name, IDLE_FUNCTION, strlen(IDLE_FUNCTION)) == 0;
}

static bool is_idle(struct clf_perf_sleeps *sleeps, const struct clf_perf_conversion *conversion,
                    const struct clf_stack *stack)
{
    size_t old = sleeps->frame_capacity, count = conversion->profile->frames.count;
    if (count > old) {
        sleeps->frame_capacity = 2 * count;
        sleeps->idle_frames = clf_resize(sleeps->idle_frames, 2 * count, 1);
        memset(sleeps->idle_frames + old, 0, 2 * count - old);
    }
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint8_t *answer = &sleeps->idle_frames[stack->frames[i]];
        if (*answer == 0)
            *answer = is_idle_frame(conversion, stack->frames[i]) ? 2 : 1;
        if (*answer == 2)
            return true;
    }
    return false;
}

void clf_perf_add_sleep(struct clf_perf_sleeps *sleeps,
                        const struct clf_perf_conversion *conversion, struct clf_stack stack)
{
    stack.event = clf_profile_add_event(conversion->profile, CLF_OFF_CPU, "nanoseconds");
    if (is_idle(sleeps, conversion, &stack))
        stack.event = clf_profile_add_event(conversion->profile, IDLE_EVENT, "nanoseconds");
    clf_profile_add_stack(conversion->profile, &stack);
}

static void forget_sleep(struct clf_perf_thread *thread)
{
    free(thread->sleep);
    thread->sleep = NULL;
}

static void begin_sleep(struct clf_perf_thread *thread, uint64_t time,
                        const struct clf_stack *stack)
{
    size_t user = stack->depth * sizeof(uint32_t), kernel = stack->kernel_depth * sizeof(uint32_t);
    struct clf_perf_sleep *sleep = thread->sleep = clf_alloc(1, sizeof *sleep + user + kernel);
    sleep->since = time;
    sleep->stack = *stack;
    sleep->stack.frames = sleep->frames;
    sleep->stack.kernel_frames = sleep->frames + stack->depth;
    if (user)
        memcpy(sleep->frames, stack->frames, user);
    if (kernel)
        memcpy(sleep->frames + stack->depth, stack->kernel_frames, kernel);
}

static void end_sleep(struct clf_perf_sleeps *sleeps, const struct clf_perf_conversion *conversion,
                      struct clf_perf_thread *thread, uint64_t time)
{
    struct clf_perf_sleep *sleep = thread ? thread->sleep : NULL;
    if (!sleep)
        return;
    sleep->stack.period = time - sleep->since;
    if (sleeps->sees_wakes && time > sleep->since)
        clf_perf_add_sleep(sleeps, conversion, sleep->stack);
    forget_sleep(thread);
}

static struct clf_perf_thread *find_thread(const struct clf_perf_tasks *tasks, int32_t tid)
{
    uint32_t number;
    return clf_intern_find(&tasks->threads.keys, &tid, sizeof tid, &number)
               ? tasks->threads.values[number]
               : NULL;
}

static bool is_tracepoint(const struct clf_perf_event *event)
{
    return event->name && strncmp(event->name, "sched:sched_switch", 18) == 0;
}

/* Sampling only some switches would leave out most of the long sleeps. */
static bool samples_every_switch(const struct clf_perf_event *event)
{
    return !(event->flags & CLF_ATTR_FREQUENCY) && event->period == 1 && !event->own_version &&
           ((event->type == TYPE_SOFTWARE && event->config == CONTEXT_SWITCHES) ||
            is_tracepoint(event));
}

/* Only then does the tracepoint show every switch to a thread. The attributes do not tell, but no
 * other recording has the idle task, or describes the kernel's own threads. */
static bool covers_whole_cpus(const struct clf_perf_tasks *tasks,
                              const struct clf_perf_sample *sample)
{
    const struct clf_perf_thread *second = find_thread(tasks, 2);
    return sample->tid == 0 || (second && second->name && strcmp(second->name, "kthreadd") == 0);
}

static uint32_t field_of(struct clf_cursor raw, size_t offset)
{
    clf_cursor_bytes(&raw, offset);
    return clf_cursor_u32(&raw);
}

void clf_perf_sleeps_sample(struct clf_perf_sleeps *sleeps,
                            const struct clf_perf_conversion *conversion,
                            struct clf_perf_tasks *tasks, const struct clf_perf_sample *sample,
                            const struct clf_stack *stack)
{
    const struct clf_perf_event *event = &conversion->events->all[sample->event];
    if (!samples_every_switch(event))
        return;
    bool has_fields = is_tracepoint(event) && clf_cursor_left(&sample->raw) == SWITCH_SIZE;
    sleeps->sees_wakes |= has_fields && covers_whole_cpus(tasks, sample);
    if (has_fields)
        end_sleep(sleeps, conversion,
                  find_thread(tasks, (int32_t)field_of(sample->raw, SWITCH_NEXT_TID)),
                  sample->time);
    struct clf_perf_thread *thread = clf_perf_thread(tasks, sample->pid, sample->tid);
    forget_sleep(thread); /* the record of its end was lost */
    bool can_run = has_fields && (field_of(sample->raw, SWITCH_STATE) & 0xff) == 0;
    if (stack && sample->tid > 0 && !thread->has_exited && !can_run)
        begin_sleep(thread, sample->time, stack);
}

void clf_perf_sleeps_switch(struct clf_perf_sleeps *sleeps,
                            const struct clf_perf_conversion *conversion,
                            struct clf_perf_tasks *tasks, const struct clf_perf_switch *change)
{
    struct clf_perf_thread *thread = find_thread(tasks, change->tid);
    sleeps->sees_wakes = true;
    sleeps->latest = change->time;
    if (!change->is_out)
        end_sleep(sleeps, conversion, thread, change->time);
    else if (thread && change->is_preempted)
        forget_sleep(thread);
}

void clf_perf_sleeps_finish(struct clf_perf_sleeps *sleeps,
                            const struct clf_perf_conversion *conversion,
                            struct clf_perf_tasks *tasks)
{
    for (uint32_t i = 0; i < tasks->threads.keys.count; i++) {
        struct clf_perf_thread *thread = tasks->threads.values[i];
        if (thread->has_exited)
            forget_sleep(thread);
        end_sleep(sleeps, conversion, thread, sleeps->latest);
    }
    free(sleeps->idle_frames);
    *sleeps = (struct clf_perf_sleeps){0};
}
