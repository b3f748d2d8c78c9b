/* Turns a sample into a stack of the profile. The kernel's half is made here, the user's by the
 * unwinder. */
#include "input/perf/recording.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    WORD = sizeof(uint64_t),
    CHAIN_MAX = UINT16_MAX / WORD + 1,
};

/* A copy of a sample whose user callchain the kernel will take on its way back to user mode. */
struct clf_perf_deferred {
    struct clf_perf_deferred *next;
    uint64_t cookie;
    uint32_t event;
    struct clf_stack stack; /* its event, thread and weight */
    struct clf_perf_record record;
    uint8_t body[];
};

/* A callchain, split where its user half begins. */
struct halves {
    struct clf_cursor kernel; /* with its markers */
    struct clf_cursor user;
    bool is_deferred; /* then `user` holds a cookie */
};

static struct halves split(struct clf_cursor chain, unsigned mode)
{
    struct clf_cursor rest = chain, none = clf_cursor_over(NULL, 0, 0);
    for (size_t size = 0; clf_cursor_left(&rest) > 0; size += WORD) {
        uint64_t entry = clf_cursor_u64(&rest);
        if (entry == CLF_CONTEXT_USER || entry == CLF_CONTEXT_USER_DEFERRED) {
            /* Some kernels put both markers. */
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
static uint32_t foreign_frame(struct clf_perf_recording *recording, bool is_hypervisor)
{
    return clf_profile_add_frame(
        recording->profile,
        &(struct clf_frame){.symbol = is_hypervisor ? "[hypervisor]" : "[guest]",
                            .is_kernel = true});
}

static uint32_t make_kernel_frames(struct clf_perf_recording *recording, struct clf_cursor chain,
                                   uint32_t *frames)
{
    uint32_t depth = 0;
    uint64_t context = CLF_CONTEXT_KERNEL;
    for (bool is_caller = false; clf_cursor_left(&chain) > 0;) {
        uint64_t entry = clf_cursor_u64(&chain);
        if (entry >= CLF_CONTEXT_LOWEST)
            context = entry;
        else if (context == CLF_CONTEXT_KERNEL)
            frames[depth++] = clf_perf_kernel_frame(recording, entry, is_caller);
        else if (!is_caller)
            frames[depth++] = foreign_frame(recording, context == CLF_CONTEXT_HYPERVISOR);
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

/* Sets all of `stack` but its event, thread and weight. Its frames last until the next call. */
static void walk(struct clf_perf_recording *recording, struct clf_perf_thread *thread,
                 struct clf_perf_event *event, const struct clf_perf_sample *sample, unsigned mode,
                 const struct halves *chain, struct clf_stack *stack)
{
    uint32_t *kernel_frames = recording->samples.kernel_frames;
    bool is_foreign = mode >= CLF_MISC_HYPERVISOR;
    stack->kernel_frames = kernel_frames;
    stack->kernel_depth = make_kernel_frames(recording, chain->kernel, kernel_frames);
    /* The kernel's limit covers both halves. The attr need not give it: the deepest chain does. */
    uint32_t depth = stack->kernel_depth + (uint32_t)(clf_cursor_left(&chain->user) / WORD);
    if (depth > event->max_depth)
        event->max_depth = depth;
    if (stack->kernel_depth == 0 && (is_foreign || mode == CLF_MISC_KERNEL))
        kernel_frames[stack->kernel_depth++] =
            is_foreign ? foreign_frame(recording, mode == CLF_MISC_HYPERVISOR)
                       : clf_perf_kernel_frame(recording, sample->ip, false);

    struct clf_user_sample user = {
        .machine = sample->is_32_bit ? NULL : recording->machine,
        .space = &thread->process->space,
        .chain = chain->user,
        .has_call_graph = (event->sample_type & CLF_SAMPLE_CALLCHAIN) || event->copy_size,
        .chain_is_at_limit = depth == event->max_depth,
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
    if (clf_cursor_left(&user.chain) > 0 || (event->copy_size && user.register_mask))
        clf_unwind(recording->samples.unwinder, &user, stack);
    else if (!user.has_call_graph || is_foreign)
        stack->verdict = CLF_STACK_UNJUDGED;
    else
        stack->verdict = user.chain_is_at_limit ? CLF_CUT_DEPTH_LIMIT : CLF_STACK_WHOLE;
    if (chain->is_deferred)
        stack->verdict = CLF_CUT_NO_USER_STACK;
    stack->phase = phase_of(thread, stack, recording->profile);
}

static size_t size_of(const struct clf_perf_deferred *deferred)
{
    return sizeof *deferred + clf_cursor_left(&deferred->record.body);
}

/* Returns false if too many samples wait already. */
static bool defer(struct clf_perf_recording *recording, struct clf_perf_thread *thread,
                  const struct clf_perf_record *record, uint32_t event, uint64_t cookie,
                  const struct clf_stack *stack)
{
    if (recording->samples.deferred_bytes > CLF_PERF_DEFERRED_BYTES_MAX)
        return false;
    struct clf_cursor body = record->body;
    size_t size = clf_cursor_left(&body);
    struct clf_perf_deferred *deferred = clf_resize(NULL, 1, sizeof *deferred + size);
    *deferred = (struct clf_perf_deferred){thread->deferred, cookie, event, *stack, *record};
    memcpy(deferred->body, body.at, size);
    deferred->record.body = clf_cursor_over(deferred->body, size, record->offset);
    thread->deferred = deferred;
    recording->samples.deferred_bytes += size_of(deferred);
    return true;
}

/* Counts all the thread's waiting samples. Those with this cookie get `user`, unless it is NULL;
 * for the others it is too late, since a thread is in the kernel for one cookie at a time. */
static void resume(struct clf_perf_recording *recording, struct clf_perf_thread *thread,
                   uint64_t cookie, const struct clf_cursor *user)
{
    for (struct clf_perf_deferred *deferred; (deferred = thread->deferred); free(deferred)) {
        thread->deferred = deferred->next;
        recording->samples.deferred_bytes -= size_of(deferred);
        struct clf_perf_event *event = &recording->events.all[deferred->event];
        struct clf_perf_sample sample;
        clf_perf_parse_sample(recording, event, &deferred->record, &sample); /* as it did before */
        unsigned mode = deferred->record.misc & CLF_MISC_MODE;
        struct halves chain = split(sample.chain, mode);
        chain.is_deferred = !user || deferred->cookie != cookie;
        chain.user = chain.is_deferred ? clf_cursor_over(NULL, 0, 0) : *user;
        walk(recording, thread, event, &sample, mode, &chain, &deferred->stack);
        clf_profile_batch_stack(recording->profile, &recording->samples.batch, &deferred->stack);
    }
}

void clf_perf_abandon_deferred(struct clf_perf_recording *recording, struct clf_perf_thread *thread)
{
    resume(recording, thread, 0, NULL);
}

bool clf_perf_read_deferred(struct clf_perf_recording *recording, struct clf_perf_record record,
                            uint32_t event)
{
    uint64_t cookie = clf_cursor_u64(&record.body), count = clf_cursor_u64(&record.body);
    struct clf_cursor chain =
        clf_cursor_part(&record.body, count < CHAIN_MAX ? count * WORD : UINT64_MAX);
    if (record.body.failed)
        return clf_perf_corrupt(recording, record.offset, "a callchain overruns its record");
    /* The fields that end every record begin with the thread, if the event asks for it. */
    uint64_t task = UINT64_MAX;
    if (event != CLF_PERF_NONE && (recording->events.all[event].sample_type & CLF_SAMPLE_TID))
        task = clf_cursor_u64(&record.body);
    chain = split(chain, CLF_MISC_USER).user;
    resume(recording, clf_perf_thread(recording, (int32_t)task, (int32_t)(task >> 32)), cookie,
           &chain);
    return true;
}

/* Takes the next of a sample's counters, and gives its event and how far it has moved. */
static uint64_t next_increase(struct clf_perf_recording *recording,
                              const struct clf_perf_event *leader, struct clf_perf_sample *sample,
                              uint32_t *event)
{
    struct clf_perf_samples *samples = &recording->samples;
    /* An inherited counter counts for each thread apart. */
    uint64_t key[2] = {0, leader->flags & CLF_ATTR_INHERIT ? (uint32_t)sample->tid : 0};
    uint64_t value = clf_perf_next_counter(leader, &sample->counters, &key[0]);
    if ((*event = clf_perf_event_of_id(&recording->events, key[0])) == CLF_PERF_NONE) {
        recording->ownerless_samples++;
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

static bool is_in_range(const struct clf_perf_recording *recording, uint64_t time)
{
    const struct clf_reading *reading = recording->reading;
    uint64_t first = recording->samples.first_time, since = time > first ? time - first : 0;
    return !reading->by_time || (since >= reading->from && since < reading->until);
}

static uint32_t thread_number(struct clf_profile *profile, struct clf_perf_thread *thread)
{
    if (thread->number == 0)
        thread->number = clf_profile_add_thread(
            profile,
            &(struct clf_thread){.name = thread->name, .pid = thread->pid, .tid = thread->tid});
    return thread->number;
}

bool clf_perf_read_sample(struct clf_perf_recording *recording,
                          const struct clf_perf_record *record, uint32_t leader)
{
    if (leader == CLF_PERF_NONE) {
        recording->ownerless_samples++;
        return true;
    }
    struct clf_perf_samples *samples = &recording->samples;
    struct clf_perf_event *event = &recording->events.all[leader];
    struct clf_perf_sample sample;
    if (!clf_perf_parse_sample(recording, event, record, &sample))
        return false;
    if (recording->reading->by_time && !(event->sample_type & CLF_SAMPLE_TIME))
        return clf_fail(recording->error, "bad_input",
                        "%s has samples without times, so a range of time cannot be chosen",
                        recording->name);
    if (!samples->unwinder) {
        samples->unwinder = clf_unwinder_create(recording->reading->finder, recording->profile);
        samples->kernel_frames = clf_resize(NULL, CHAIN_MAX, sizeof *samples->kernel_frames);
        samples->first_time = sample.time;
    }

    struct clf_perf_thread *thread = clf_perf_thread(recording, sample.pid, sample.tid);
    unsigned mode = record->misc & CLF_MISC_MODE;
    struct halves chain = split(sample.chain, mode);
    uint64_t cookie = 0;
    if (chain.is_deferred) {
        cookie = clf_cursor_u64(&chain.user);
        chain.user = clf_cursor_over(NULL, 0, 0);
    }
    /* A sample that reads counters stands for one sample of each counter that has moved. */
    bool has_counters = clf_cursor_left(&sample.counters) > 0 && (event->read_format & CLF_READ_ID);
    bool is_walked = false;
    struct clf_stack stack = {.samples = 1, .period = sample.period};
    do {
        uint32_t member = leader;
        if (has_counters && !(stack.period = next_increase(recording, event, &sample, &member)))
            continue;
        if (!is_in_range(recording, sample.time))
            continue;
        stack.event = clf_perf_event_number(recording, member);
        stack.thread = thread_number(recording->profile, thread);
        if (chain.is_deferred && defer(recording, thread, record, leader, cookie, &stack))
            continue;
        if (!is_walked)
            walk(recording, thread, event, &sample, mode, &chain, &stack);
        is_walked = true;
        clf_profile_batch_stack(recording->profile, &recording->samples.batch, &stack);
    } while (has_counters && clf_cursor_left(&sample.counters) > 0);
    return true;
}

void clf_perf_samples_finish(struct clf_perf_recording *recording)
{
    struct clf_perf_samples *samples = &recording->samples;
    for (uint32_t i = 0; i < recording->tasks.threads.keys.count; i++)
        clf_perf_abandon_deferred(recording, recording->tasks.threads.values[i]);
    clf_profile_end_batch(recording->profile, &samples->batch);
    if (samples->unwinder)
        clf_unwinder_destroy(samples->unwinder);
    free(samples->kernel_frames);
    free(samples->counter_values);
    clf_intern_deinit(&samples->counters);
}
