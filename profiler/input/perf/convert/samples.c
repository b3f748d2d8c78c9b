#include "input/perf/convert/samples.h"

#include "base/memory.h"
#include "input/perf/decode/sample.h"
#include "unwind/recorded.h"

#include <stdlib.h>

enum {
    WORD = sizeof(uint64_t)
};

/* A copy of a sample whose user callchain the kernel will take on its way back to user mode. */
struct clf_perf_waiting_sample {
    struct clf_perf_waiting_sample *next;
    uint64_t cookie;
    size_t size;            /* of this, with `bytes` */
    struct clf_stack stack; /* only its event, thread, time and weight are set */
    struct clf_perf_sample sample;
    uint8_t bytes[]; /* what the sample's cursors point to */
};

/* A callchain, split where its user half begins. */
struct halves {
    struct clf_cursor kernel; /* with its context markers */
    struct clf_cursor user;
    bool is_deferred; /* then `user` holds a cookie */
};

static struct halves split(struct clf_cursor chain, unsigned mode)
{
    struct clf_cursor rest = chain, none = clf_cursor_over(NULL, 0, 0);
    for (size_t size = 0; clf_cursor_left(&rest) > 0; size += WORD) {
        uint64_t entry = clf_cursor_u64(&rest);
        if (entry == CLF_CONTEXT_USER || entry == CLF_CONTEXT_USER_DEFERRED) {
            /* Some kernels write both markers, one after the other. */
            struct clf_cursor after = rest;
            bool has_both = clf_cursor_u64(&after) == CLF_CONTEXT_USER_DEFERRED;
            return (struct halves){clf_cursor_part(&chain, size), has_both ? after : rest,
                                   has_both || entry == CLF_CONTEXT_USER_DEFERRED};
        }
        if (size == 0 && entry < CLF_CONTEXT_LOWEST && mode == CLF_MISC_USER)
            return (struct halves){none, chain, false};
    }
    return (struct halves){chain, none, false};
}

/* A guest's or a hypervisor's addresses mean nothing in the host's objects. */
static uint32_t foreign_frame(struct clf_profile *profile, bool is_hypervisor)
{
    return clf_profile_add_frame(
        profile, &(struct clf_frame){.symbol = is_hypervisor ? "[hypervisor]" : "[guest]",
                                     .is_kernel = true});
}

static uint32_t make_kernel_frames(struct clf_perf_kernel *kernel, struct clf_cursor chain,
                                   uint32_t *frames)
{
    uint32_t depth = 0;
    uint64_t context = CLF_CONTEXT_KERNEL;
    for (bool is_caller = false; clf_cursor_left(&chain) > 0;) {
        uint64_t entry = clf_cursor_u64(&chain);
        if (entry >= CLF_CONTEXT_LOWEST)
            context = entry;
        else if (context == CLF_CONTEXT_KERNEL)
            frames[depth++] = clf_perf_kernel_frame(kernel, entry, is_caller);
        else if (!is_caller)
            frames[depth++] = foreign_frame(kernel->profile, context == CLF_CONTEXT_HYPERVISOR);
        is_caller = entry < CLF_CONTEXT_LOWEST;
    }
    return depth;
}

static enum clf_phase phase_of(struct clf_perf_thread *thread, const struct clf_stack *stack,
                               const struct clf_profile *profile)
{
    if (stack->kernel_depth == 0) {
        thread->process->is_starting = false;
        return CLF_PHASE_RUNNING;
    }
    if (thread->has_exited)
        return CLF_PHASE_EXIT;
    /* Until the new program runs, the user registers point into the old one, which is gone. */
    return thread->process->is_starting &&
                   (stack->depth == 0 || !clf_profile_frame(profile, stack->frames[0])->object)
               ? CLF_PHASE_EXEC
               : CLF_PHASE_RUNNING;
}

/* Sets all of `stack` but its event, thread, time and weight. Its frames last until the next call.
 */
static void walk(struct clf_perf_samples *samples, struct clf_perf_thread *thread,
                 const struct clf_perf_sample *sample, const struct halves *chain,
                 struct clf_stack *stack)
{
    const struct clf_perf_event *event = &samples->conversion.events->all[sample->event];
    struct clf_perf_kernel *kernel = samples->kernel;
    unsigned mode = sample->mode;
    uint32_t *kernel_frames = samples->kernel_frames;
    bool is_foreign = mode >= CLF_MISC_HYPERVISOR;
    stack->kernel_frames = kernel_frames;
    stack->kernel_depth = make_kernel_frames(kernel, chain->kernel, kernel_frames);
    /* The kernel's limit on depth covers both halves. The event's attributes need not state it,
     * so it is taken to be at least the deepest chain so far. */
    uint32_t *max_depth = &samples->events->all[sample->event].max_depth;
    uint32_t depth = stack->kernel_depth + (uint32_t)(clf_cursor_left(&chain->user) / WORD);
    if (depth > *max_depth)
        *max_depth = depth;
    bool is_at_limit = depth == *max_depth && !event->own_version;
    if (stack->kernel_depth == 0 && (is_foreign || mode == CLF_MISC_KERNEL))
        kernel_frames[stack->kernel_depth++] =
            is_foreign ? foreign_frame(kernel->profile, mode == CLF_MISC_HYPERVISOR)
                       : clf_perf_kernel_frame(kernel, sample->ip, false);

    struct clf_user_sample user = {
        .machine = sample->is_32_bit ? NULL : samples->machine,
        .space = &thread->process->space,
        .chain = chain->user,
        .has_call_graph = (event->sample_type & CLF_SAMPLE_CALLCHAIN) || event->copy_size ||
                          clf_perf_has_raw_samples(event),
        .chain_is_at_limit = is_at_limit,
        .is_in_kernel = stack->kernel_depth > 0,
        .register_mask = clf_cursor_left(&sample->registers) > 0 ? event->register_mask : 0,
        .registers = sample->registers,
        .stack = sample->stack,
        .stack_size_asked = event->copy_size,
    };
    if (!user.is_in_kernel && clf_cursor_left(&user.chain) == 0) {
        user.chain = clf_cursor_over(&sample->ip, WORD, 0);
        user.has_call_graph = event->copy_size > 0;
    }
    struct clf_cursor outcome = sample->raw;
    if (event->own_version && clf_cursor_left(&user.chain) > 0)
        clf_unwind_stored(samples->unwinder, &user, clf_cursor_u32(&outcome), stack);
    else if (clf_cursor_left(&user.chain) > 0 || (event->copy_size && user.register_mask))
        clf_unwind(samples->unwinder, &user, stack);
    else if (!user.has_call_graph || is_foreign)
        stack->verdict = CLF_STACK_UNJUDGED;
    else
        stack->verdict = user.chain_is_at_limit ? CLF_CUT_DEPTH_LIMIT : CLF_STACK_WHOLE;
    if (chain->is_deferred)
        stack->verdict = CLF_CUT_NO_USER_STACK;
    stack->phase = phase_of(thread, stack, samples->conversion.profile);
}

/* Copies the cursor's bytes to `to`, and points it at the copy. Returns the end of the copy. */
static uint8_t *relocate(struct clf_cursor *cursor, uint8_t *to)
{
    size_t size = clf_cursor_left(cursor);
    if (size > 0)
        memcpy(to, cursor->at, size);
    *cursor = clf_cursor_over(to, size, 0);
    return to + size;
}

/* Keeps a sample until its user callchain comes. Returns false if too many wait already. */
static bool defer(struct clf_perf_samples *samples, struct clf_perf_thread *thread,
                  const struct clf_perf_sample *sample, uint64_t cookie,
                  const struct clf_stack *stack)
{
    if (samples->waiting_bytes > CLF_PERF_DEFERRED_BYTES_MAX)
        return false;
    size_t size = sizeof(struct clf_perf_waiting_sample) + clf_cursor_left(&sample->chain) +
                  clf_cursor_left(&sample->registers) + clf_cursor_left(&sample->stack);
    struct clf_perf_waiting_sample *waiting = clf_resize(NULL, 1, size);
    *waiting = (struct clf_perf_waiting_sample){thread->waiting, cookie, size, *stack, *sample};
    waiting->sample.counters = clf_cursor_over(NULL, 0, 0); /* `stack` has their result */
    waiting->sample.raw = waiting->sample.counters;
    uint8_t *end = relocate(&waiting->sample.chain, waiting->bytes);
    end = relocate(&waiting->sample.registers, end);
    relocate(&waiting->sample.stack, end);
    thread->waiting = waiting;
    samples->waiting_bytes += size;
    return true;
}

/* Adds all the thread's waiting samples to the profile. Those with this cookie get `user` as their
 * user callchain, unless it is NULL. The others will never get one: a cookie stands for one entry
 * into the kernel, and the thread has since left it. */
static void add_waiting(struct clf_perf_samples *samples, struct clf_perf_thread *thread,
                        uint64_t cookie, const struct clf_cursor *user)
{
    for (struct clf_perf_waiting_sample *waiting; (waiting = thread->waiting); free(waiting)) {
        thread->waiting = waiting->next;
        samples->waiting_bytes -= waiting->size;
        struct halves chain = split(waiting->sample.chain, waiting->sample.mode);
        chain.is_deferred = !user || waiting->cookie != cookie;
        chain.user = chain.is_deferred ? clf_cursor_over(NULL, 0, 0) : *user;
        walk(samples, thread, &waiting->sample, &chain, &waiting->stack);
        clf_profile_batch_stack(samples->conversion.profile, &samples->batch, &waiting->stack);
    }
}

void clf_perf_flush_waiting(void *samples, struct clf_perf_thread *thread)
{
    add_waiting(samples, thread, 0, NULL);
}

void clf_perf_add_deferred_chain(struct clf_perf_samples *samples,
                                 const struct clf_perf_deferred_chain *deferred)
{
    struct clf_perf_thread *thread = clf_perf_thread(samples->tasks, deferred->pid, deferred->tid);
    struct clf_cursor user = split(deferred->chain, CLF_MISC_USER).user;
    add_waiting(samples, thread, deferred->cookie, &user);
}

/* Takes the next of a sample's `counters`. Returns how much it has grown since it was last read,
 * and sets *event to the event that it counts. */
static uint64_t next_increase(struct clf_perf_samples *samples, const struct clf_perf_event *leader,
                              int32_t tid, struct clf_cursor *counters, uint32_t *event)
{
    /* An inherited counter has a separate value in each thread. */
    uint64_t key[2] = {0, leader->flags & CLF_ATTR_INHERIT ? (uint32_t)tid : 0};
    uint64_t value = clf_perf_next_counter(leader, counters, &key[0]);
    if ((*event = clf_perf_event_of_id(samples->conversion.events, key[0])) == CLF_PERF_NO_EVENT) {
        samples->without_event++;
        return 0;
    }
    uint32_t count = samples->counters.count;
    uint32_t number = clf_intern(&samples->counters, key, sizeof key);
    if (number == count) {
        samples->counter_values = clf_grow(samples->counter_values, count, sizeof value);
        samples->counter_values[number] = 0;
    }
    uint64_t before = samples->counter_values[number];
    samples->counter_values[number] = value;
    return value >= before ? value - before : value;
}

static bool is_in_range(const struct clf_perf_conversion *conversion, uint64_t since)
{
    return !conversion->by_time || (since >= conversion->from && since < conversion->until);
}

static uint32_t event_number(struct clf_perf_samples *samples, uint32_t event)
{
    uint32_t number = samples->events->all[event].number;
    return number != CLF_PERF_NO_EVENT
               ? number
               : clf_perf_publish_event(samples->events, &samples->conversion, event);
}

static uint32_t thread_number(struct clf_profile *profile, struct clf_perf_thread *thread)
{
    if (thread->number == 0)
        thread->number = clf_profile_add_thread(
            profile,
            &(struct clf_thread){.name = thread->name, .pid = thread->pid, .tid = thread->tid});
    return thread->number;
}

static struct clf_perf_thread *thread_of(struct clf_perf_tasks *tasks,
                                         const struct clf_perf_event *event,
                                         const struct clf_perf_sample *sample)
{
    /* Some versions of perf's BPF program write the two IDs the wrong way round. */
    if (clf_perf_has_raw_samples(event) && clf_perf_is_thread_of(tasks, sample->tid, sample->pid))
        return clf_perf_thread(tasks, sample->tid, sample->pid);
    return clf_perf_thread(tasks, sample->pid, sample->tid);
}

bool clf_perf_add_sample(struct clf_perf_samples *samples, const struct clf_perf_sample *sample)
{
    if (sample->event == CLF_PERF_NO_EVENT) {
        samples->without_event++;
        return true;
    }
    const struct clf_perf_conversion *conversion = &samples->conversion;
    const struct clf_perf_event *event = &conversion->events->all[sample->event];
    if (conversion->by_time && !(event->sample_type & CLF_SAMPLE_TIME))
        return clf_fail(conversion->errors.error, "bad_input",
                        "%s has samples without times, so a range of time cannot be chosen",
                        conversion->errors.name);
    if (!samples->unwinder) {
        samples->unwinder = clf_unwinder_create(conversion->finder, conversion->profile);
        samples->kernel_frames =
            clf_resize(NULL, CLF_PERF_CHAIN_MAX, sizeof *samples->kernel_frames);
        samples->first_time = sample->time;
    }

    struct clf_perf_thread *thread = thread_of(samples->tasks, event, sample);
    struct halves chain = split(sample->chain, sample->mode);
    uint64_t cookie = 0;
    if (chain.is_deferred) {
        cookie = clf_cursor_u64(&chain.user);
        chain.user = clf_cursor_over(NULL, 0, 0);
    }
    /* A sample that reads counters stands for one sample of each counter that has grown. */
    struct clf_cursor counters = sample->counters;
    bool has_counters = clf_cursor_left(&counters) > 0 && (event->read_format & CLF_READ_ID);
    bool is_walked = false;
    uint64_t since = clf_time_since(samples->first_time, sample->time);
    struct clf_stack stack = {.samples = 1, .period = sample->period};
    if (event->sample_type & CLF_SAMPLE_TIME)
        stack.time_mark = clf_time_mark(samples->first_time, sample->time);
    do {
        uint32_t member = sample->event;
        if (has_counters &&
            !(stack.period = next_increase(samples, event, sample->tid, &counters, &member)))
            continue;
        if (!is_in_range(conversion, since))
            continue;
        stack.event = event_number(samples, member);
        stack.thread = thread_number(conversion->profile, thread);
        if (chain.is_deferred && defer(samples, thread, sample, cookie, &stack))
            continue;
        if (!is_walked)
            walk(samples, thread, sample, &chain, &stack);
        is_walked = true;
        if (event->is_own_sleep)
            clf_perf_add_sleep(&samples->sleeps, conversion, stack);
        else
            clf_profile_batch_stack(conversion->profile, &samples->batch, &stack);
    } while (has_counters && clf_cursor_left(&counters) > 0);
    if (event->period == 1)
        clf_perf_sleeps_sample(&samples->sleeps, conversion, samples->tasks, sample,
                               is_walked ? &stack : NULL);
    samples->sleeps.latest = sample->time;
    return true;
}

void clf_perf_samples_flush(struct clf_perf_samples *samples)
{
    clf_perf_tasks_flush(samples->tasks);
    clf_perf_sleeps_finish(&samples->sleeps, &samples->conversion, samples->tasks);
    clf_profile_end_batch(samples->conversion.profile, &samples->batch);
}

void clf_perf_samples_deinit(struct clf_perf_samples *samples)
{
    clf_perf_samples_flush(samples);
    if (samples->unwinder)
        clf_unwinder_settle(samples->unwinder);
    clf_unwinder_destroy(samples->unwinder);
    free(samples->kernel_frames);
    free(samples->counter_values);
    clf_intern_deinit(&samples->counters);
}
