#include "profile/profile.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

const char *clf_mode_name(enum clf_mode mode)
{
    return mode == CLF_MODE_FP ? "fp" : "dwarf";
}

static const struct {
    const char *code, *reason;
} roots[CLF_ROOT_KINDS] = {
    [CLF_ROOT_THREAD] = {"thread_start", "the C library or the loader starts a thread there"},
    [CLF_ROOT_FIBER] = {"clearfiber", "clearfiber starts every fiber there"},
    [CLF_ROOT_CFI] = {"cfi", "its CFI gives it no return address"},
    [CLF_ROOT_GO] = {"go_runtime", "Go's runtime starts a stack there"},
    [CLF_ROOT_ZEROED_FP] = {"zeroed_frame_pointer",
                            "it zeroes the frame pointer, and never returns"},
    [CLF_ROOT_BASE] = {"always_outermost", "nothing calls it, and no frame ever lies beyond it"},
    [CLF_ROOT_NAMED] = {"named", "--root names it"},
};

const char *clf_root_code(enum clf_root root)
{
    return roots[root].code;
}

const char *clf_root_reason(enum clf_root root)
{
    return roots[root].reason;
}

const char *clf_profile_string(struct clf_profile *profile, const char *text)
{
    return text ? clf_intern_string(&profile->strings, text) : NULL;
}

static const char *own_string(struct clf_profile *profile, struct clf_string_memo *memo,
                              const char *text)
{
    return memo ? clf_intern_again(&profile->strings, memo, text)
                : clf_profile_string(profile, text);
}

uint32_t clf_profile_add_frame_again(struct clf_profile *profile, struct clf_string_memo *memo,
                                     const struct clf_frame *frame)
{
    struct clf_frame key;
    memset(&key, 0, sizeof key); /* the padding is hashed too */
    key.object = own_string(profile, memo, frame->object);
    key.build_id = own_string(profile, memo, frame->build_id);
    key.symbol = own_string(profile, memo, frame->symbol);
    key.file = own_string(profile, memo, frame->file);
    key.defined_in = own_string(profile, memo, frame->defined_in);
    key.offset = frame->offset;
    key.function_offset = frame->function_offset;
    key.line = frame->line;
    key.is_caller = frame->is_caller;
    key.is_kernel = frame->is_kernel;
    key.is_inlined = frame->is_inlined;
    return clf_intern(&profile->frames, &key, sizeof key);
}

uint32_t clf_profile_add_frame(struct clf_profile *profile, const struct clf_frame *frame)
{
    return clf_profile_add_frame_again(profile, NULL, frame);
}

struct thread_key {
    struct clf_thread thread;
    const char *former_name;
};

/* The key's strings are the profile's own. */
static uint32_t add_thread_key(struct clf_profile *profile, const struct thread_key *key)
{
    return clf_intern(&profile->threads, key, sizeof *key) + 1;
}

static const struct thread_key *thread_key(const struct clf_profile *profile, uint32_t number)
{
    static const struct thread_key unknown = {.thread = {.pid = -1, .tid = -1}};
    return number ? profile->threads.entries[number - 1].key : &unknown;
}

uint32_t clf_profile_add_thread(struct clf_profile *profile, const struct clf_thread *thread)
{
    struct thread_key key = {.thread = {clf_profile_string(profile, thread->name),
                                        clf_profile_string(profile, thread->label), thread->pid,
                                        thread->tid}};
    return add_thread_key(profile, &key);
}

const struct clf_thread *clf_profile_thread(const struct clf_profile *profile, uint32_t number)
{
    return &thread_key(profile, number)->thread;
}

const char *clf_profile_former_name(const struct clf_profile *profile, uint32_t thread)
{
    return thread_key(profile, thread)->former_name;
}

uint32_t clf_profile_add_event(struct clf_profile *profile, const char *name, const char *unit)
{
    struct clf_event event = {.name = clf_profile_string(profile, name),
                              .unit = clf_profile_string(profile, unit)};
    for (uint32_t i = 0; i < profile->event_count; i++)
        if (profile->events[i].name == event.name && profile->events[i].unit == event.unit)
            return i;
    profile->events = clf_grow(profile->events, profile->event_count, sizeof event);
    profile->events[profile->event_count] = event;
    return (uint32_t)profile->event_count++;
}

/* How much of `amount` fits in a sum that must stay a signed 64-bit number. */
static uint64_t room_for(uint64_t sum, uint64_t amount)
{
    return amount < INT64_MAX - sum ? amount : INT64_MAX - sum;
}

void clf_profile_add_weight(struct clf_profile *profile, uint32_t stack, uint64_t samples,
                            uint64_t period)
{
    struct clf_stack *known = &profile->stacks[stack];
    if (known->event < profile->event_count) {
        struct clf_event *event = &profile->events[known->event];
        if (room_for(event->samples, samples) < samples || room_for(event->period, period) < period)
            clf_profile_warn(profile,
                             "the weights of %s add up to more than 2^63, and are cut there",
                             event->name);
        event->samples += samples = room_for(event->samples, samples);
        event->period += period = room_for(event->period, period);
    }
    known->samples += samples;
    known->period += period;
    double square = (double)(int64_t)period * (double)(int64_t)period;
    known->squares += samples > 1 ? square / (double)samples : square;
}

static uint32_t *put_words(uint32_t *to, const uint32_t *words, size_t count)
{
    return count ? mempcpy(to, words, count * sizeof *words) : to;
}

/* Writes the stack's key at index `at` of a buffer that it grows. Returns its length in words. */
static size_t put_key(uint32_t **buffer, size_t *size, size_t at, const struct clf_stack *stack)
{
    const uint32_t traits[] = {stack->kernel_depth, stack->event, stack->thread,
                               stack->verdict << 16 | stack->phase << 8 | stack->overrun};
    size_t kernel_frames = stack->kernel_frames ? stack->kernel_depth : 0;
    size_t words = stack->depth + kernel_frames + CLF_COUNT_OF(traits);
    if (at + words > *size) {
        *size = 2 * (at + words);
        *buffer = clf_resize(*buffer, *size, sizeof **buffer);
    }
    uint32_t *end = put_words(*buffer + at, stack->frames, stack->depth);
    end = put_words(end, stack->kernel_frames, kernel_frames);
    put_words(end, traits, CLF_COUNT_OF(traits));
    return words;
}

/* `number` is that of the stack's key. The stack's own frames are not read. */
static void count_stack(struct clf_profile *profile, uint32_t number, const struct clf_stack *stack)
{
    if (number == profile->stack_count) {
        profile->stacks = clf_grow(profile->stacks, profile->stack_count++, sizeof *stack);
        struct clf_stack *added = &profile->stacks[number];
        *added = *stack;
        added->frames = profile->stack_keys.entries[number].key;
        added->kernel_frames = stack->kernel_frames ? added->frames + stack->depth : NULL;
        added->samples = added->period = 0;
        added->squares = 0;
    } else if (stack->bytes_wanted > 0 &&
               profile->stacks[number].bytes_wanted < stack->bytes_wanted) {
        profile->stacks[number].bytes_wanted = stack->bytes_wanted;
    }
    uint64_t period_before = profile->stacks[number].period;
    clf_profile_add_weight(profile, number, stack->samples, stack->period);
    if (profile->logs_times && stack->time_mark) {
        profile->log = clf_grow(profile->log, profile->log_count, sizeof *profile->log);
        profile->log[profile->log_count++] = (struct clf_timed_sample){
            stack->time_mark - 1, profile->stacks[number].period - period_before, number};
    }
}

uint32_t clf_profile_add_stack(struct clf_profile *profile, const struct clf_stack *stack)
{
    size_t words = put_key(&profile->scratch, &profile->scratch_size, 0, stack);
    uint32_t number = clf_intern(&profile->stack_keys, profile->scratch, words * sizeof(uint32_t));
    count_stack(profile, number, stack);
    return number;
}

static void empty_batch(struct clf_profile *profile, struct clf_stack_batch *batch)
{
    uint32_t numbers[CLF_BATCH_SIZE];
    for (size_t i = 0, at = 0; i < batch->count; at += batch->keys[i++].size / sizeof(uint32_t))
        batch->keys[i].key = batch->words + at;
    clf_intern_all(&profile->stack_keys, batch->keys, batch->count, numbers);
    for (size_t i = 0; i < batch->count; i++)
        if (numbers[i] < profile->stack_count)
            __builtin_prefetch(&profile->stacks[numbers[i]].samples);
    for (size_t i = 0; i < batch->count; i++)
        count_stack(profile, numbers[i], &batch->stacks[i]);
    batch->count = batch->words_used = 0;
}

void clf_profile_batch_stack(struct clf_profile *profile, struct clf_stack_batch *batch,
                             const struct clf_stack *stack)
{
    size_t words = put_key(&batch->words, &batch->words_size, batch->words_used, stack);
    batch->words_used += words;
    batch->keys[batch->count].size = words * sizeof(uint32_t);
    batch->stacks[batch->count++] = *stack;
    if (batch->count == CLF_BATCH_SIZE)
        empty_batch(profile, batch);
}

void clf_profile_end_batch(struct clf_profile *profile, struct clf_stack_batch *batch)
{
    empty_batch(profile, batch);
    free(batch->words);
    *batch = (struct clf_stack_batch){0};
}

void clf_profile_add_gap(struct clf_profile *profile, const struct clf_symbol_gap *gap)
{
    profile->gaps = clf_grow(profile->gaps, profile->gap_count, sizeof *gap);
    profile->gaps[profile->gap_count++] = (struct clf_symbol_gap){
        clf_profile_string(profile, gap->object), clf_profile_string(profile, gap->problem),
        clf_profile_string(profile, gap->looked_in ? gap->looked_in : ""), gap->advice};
}

void clf_profile_set_expansion(struct clf_profile *profile, uint32_t frame, const uint32_t *named,
                               uint32_t count)
{
    while (profile->expansion_count <= frame) {
        profile->expansions =
            clf_grow(profile->expansions, profile->expansion_count, sizeof *profile->expansions);
        profile->expansions[profile->expansion_count++] = (struct clf_expansion){0};
    }
    profile->expansions[frame] = (struct clf_expansion){(uint32_t)profile->expanded_count, count};
    for (uint32_t i = 0; i < count; i++) {
        profile->expanded = clf_grow(profile->expanded, profile->expanded_count, sizeof *named);
        profile->expanded[profile->expanded_count++] = named[i];
    }
}

const uint32_t *clf_profile_expand(const struct clf_profile *profile, const uint32_t *frame,
                                   uint32_t *count)
{
    bool is_expanded = *frame < profile->expansion_count && profile->expansions[*frame].count > 0;
    *count = is_expanded ? profile->expansions[*frame].count : 1;
    return is_expanded ? profile->expanded + profile->expansions[*frame].first : frame;
}

static const char *symbol_of(const struct clf_profile *profile, const uint32_t *frame)
{
    uint32_t count;
    const uint32_t *named = clf_profile_expand(profile, frame, &count);
    const char *symbol = clf_profile_frame(profile, named[count - 1])->symbol;
    return symbol ? symbol : "";
}

static const char *label_of(const struct clf_profile *profile, const struct clf_stack *stack)
{
    /* The label is the outermost frame, or the next: folded stacks may start with a thread name. */
    for (uint32_t i = stack->depth; i-- > 1 && i + 2 >= stack->depth;) {
        const char *symbol = symbol_of(profile, &stack->frames[i]);
        if (strncmp(symbol, CLF_LABEL_PREFIX, strlen(CLF_LABEL_PREFIX)) != 0)
            continue;
        const char *root = symbol_of(profile, &stack->frames[i - 1]);
        if (!*root || strcmp(root, CLF_FIBER_ROOT) == 0)
            return symbol + strlen(CLF_LABEL_PREFIX);
    }
    return NULL;
}

void clf_profile_adopt_labels(struct clf_profile *profile)
{
    for (size_t i = 0; i < profile->stack_count; i++) {
        struct clf_stack *stack = &profile->stacks[i];
        const char *label = label_of(profile, stack);
        if (!label)
            continue;
        struct thread_key key = *thread_key(profile, stack->thread);
        if (!key.thread.label)
            key.thread.label = clf_profile_string(profile, label);
        stack->thread = add_thread_key(profile, &key);
    }
}

void clf_profile_settle_thread_names(struct clf_profile *profile, size_t first)
{
    /* For each of the threads that these stacks have: the number that replaces it. */
    uint32_t *settled = clf_alloc((size_t)profile->threads.count + 1, sizeof *settled);
    const char **last_names = clf_alloc(profile->threads.count, sizeof *last_names);
    struct clf_intern ids = {0};
    for (size_t i = profile->stack_count; i-- > first;) {
        uint32_t number = profile->stacks[i].thread;
        if (number && !settled[number]) {
            struct thread_key key = *thread_key(profile, number);
            const int32_t id[] = {key.thread.pid, key.thread.tid};
            const char **last = &last_names[clf_intern(&ids, id, sizeof id)];
            *last = *last ? *last : key.thread.name;
            if (key.thread.tid >= 0 && key.thread.name != *last) {
                key.former_name = key.thread.name;
                key.thread.name = *last;
            }
            settled[number] = add_thread_key(profile, &key);
        }
        profile->stacks[i].thread = settled[number];
    }
    clf_intern_deinit(&ids);
    free(last_names);
    free(settled);
}

void clf_profile_warn(struct clf_profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    clf_intern_string(&profile->warnings, text);
    free(text);
}

void clf_profile_mark_partial(struct clf_profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    if (!profile->partial)
        profile->partial = clf_profile_string(profile, text);
    free(text);
}

void clf_profile_add_build_id(struct clf_profile *profile, const char *object, const char *hex)
{
    profile->build_ids =
        clf_grow(profile->build_ids, profile->build_id_count, sizeof *profile->build_ids);
    struct clf_build_id *id = &profile->build_ids[profile->build_id_count++];
    id->object = clf_intern_string(&profile->strings, object);
    id->hex = clf_intern_string(&profile->strings, hex);
}

const struct clf_frame *clf_profile_frame(const struct clf_profile *profile, uint32_t number)
{
    return profile->frames.entries[number].key;
}

const char *clf_profile_build_id(const struct clf_profile *profile, const char *object)
{
    for (size_t i = 0; i < profile->build_id_count; i++)
        if (strcmp(profile->build_ids[i].object, object) == 0)
            return profile->build_ids[i].hex;
    return NULL;
}

void clf_profile_deinit(struct clf_profile *profile)
{
    free(profile->build_ids);
    free(profile->stacks);
    free(profile->events);
    free(profile->gaps);
    free(profile->jits.items);
    free(profile->kept_names);
    free(profile->expansions);
    free(profile->expanded);
    free(profile->scratch);
    free(profile->log);
    clf_sources_deinit(&profile->sources);
    clf_intern_deinit(&profile->threads);
    clf_intern_deinit(&profile->warnings);
    clf_intern_deinit(&profile->strings);
    clf_intern_deinit(&profile->frames);
    clf_intern_deinit(&profile->stack_keys);
    *profile = (struct clf_profile){0};
}
