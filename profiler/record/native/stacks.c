#include "record/native/transcript.h"

#include "base/memory.h"
#include "base/say.h"
#include "symbols/truncation.h"
#include "unwind/recorded.h"

#include <stdlib.h>

#ifdef __aarch64__
#define OUR_MACHINE EM_AARCH64
#else
#define OUR_MACHINE EM_X86_64
#endif

enum {
    WORD = sizeof(uint64_t),
    /* Only a JIT compiler or a stream of new programs makes this many distinct frames. */
    FRAMES_MAX = 1 << 18,
    ATTEMPTS_MAX = 3,
};

static char *locate(void *context, const char *path, const char *build_id)
{
    struct clf_transcript *transcript = context;
    transcript->objects_open++;
    return clf_files_locate(&transcript->files, path, build_id);
}

void clf_drop_unwinder(struct clf_transcript *transcript)
{
    if (!transcript->unwinder)
        return;
    clf_unwinder_destroy(transcript->unwinder);
    clf_finder_destroy(transcript->finder);
    clf_profile_deinit(&transcript->frames);
    transcript->unwinder = NULL;
    transcript->objects_open = 0;
}

static void prepare_unwinder(struct clf_transcript *transcript)
{
    if (transcript->frames.frames.count > FRAMES_MAX ||
        transcript->objects_open > transcript->files.held_max)
        clf_drop_unwinder(transcript);
    if (transcript->unwinder)
        return;
    transcript->search = (struct clf_search){.locate = locate, .context = transcript};
    transcript->finder = clf_finder_create(&transcript->search, &transcript->frames);
    transcript->unwinder = clf_unwinder_create_to_store(transcript->finder, &transcript->frames);
    transcript->generated_code = clf_profile_string(&transcript->frames, CLF_GENERATED_CODE);
}

/* The unwinder reads an object only for a frame that is new to it. If an object has changed under
 * it, it starts afresh, and then finds that the build-id is another. */
static void unwind(struct clf_transcript *transcript, const struct clf_user_sample *user,
                   struct clf_stack *stack)
{
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        if (attempt > 0)
            clf_drop_unwinder(transcript);
        prepare_unwinder(transcript);
        uint32_t known = transcript->frames.frames.count;
        transcript->stored->outcome =
            clf_unwind_to_store(transcript->unwinder, user, stack, transcript->addresses);
        if (!clf_met_truncation() && (transcript->frames.frames.count == known ||
                                      !clf_files_have_changed(&transcript->files)))
            return;
    }
    stack->depth = stack->depth > 0;
    stack->verdict = CLF_CUT_NO_OBJECT;
    transcript->stored->outcome = clf_outcome_of_cut(stack->verdict);
}

/* Stores the kernel's half of the chain, and returns the user's half. */
static struct clf_cursor store_kernel_half(struct clf_stored_sample *stored,
                                           struct clf_cursor chain)
{
    while (clf_cursor_left(&chain) >= WORD) {
        uint64_t entry = clf_cursor_u64(&chain);
        if (entry == CLF_CONTEXT_USER)
            break;
        if (stored->length < CLF_STORED_CHAIN_MAX / 2)
            stored->chain[stored->length++] = entry;
    }
    return chain;
}

static void store_user_half(struct clf_transcript *transcript, struct clf_live_process *process,
                            const struct clf_stack *stack)
{
    struct clf_stored_sample *stored = transcript->stored;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct clf_frame *frame = clf_profile_frame(&transcript->frames, stack->frames[i]);
        if (stored->length + 2 > CLF_STORED_CHAIN_MAX) {
            stored->outcome = clf_outcome_of_cut(CLF_CUT_DEPTH_LIMIT);
            break;
        }
        if (!frame->is_caller)
            stored->chain[stored->length++] = CLF_CHAIN_INTERRUPTED;
        stored->chain[stored->length++] = transcript->addresses[i];
        if (frame->object != transcript->generated_code)
            continue;
        if (process->has_parents_code)
            clf_claim_generated_code(transcript, process);
        clf_code_names_hit(&process->names, frame->offset, transcript->writer);
    }
}

void clf_seek_workers(const struct clf_transcript *transcript, struct clf_live_process *process)
{
    if (transcript->is_attached && !process->has_sought_workers)
        process->long_turns = clf_long_turns_create(process->pid);
    process->has_sought_workers = true;
}

static void label_long_turn(struct clf_transcript *transcript, struct clf_live_process *process)
{
    struct clf_stored_sample *stored = transcript->stored;
    uint64_t time = stored->stamp.time;
    if (!clf_outcome_lacks_label(stored->outcome) || stored->length >= CLF_STORED_CHAIN_MAX)
        return;
    clf_seek_workers(transcript, process);
    uint64_t label =
        process->long_turns
            ? clf_long_turns_label(process->long_turns, stored->stamp.tid, time, transcript->writer,
                                   time < transcript->time ? time : transcript->time)
            : 0;
    if (!label)
        return;
    stored->chain[stored->length++] = label;
    stored->outcome = clf_outcome_with_label(stored->outcome);
}

static void complain_if_hidden(struct clf_transcript *transcript, struct clf_live_process *process)
{
    if (!process->is_hidden || transcript->has_met_hidden)
        return;
    transcript->has_met_hidden = true;
    clf_say("the stacks of process %d, and of others like it, cannot be unwound: reading another "
            "user's mappings needs CAP_SYS_PTRACE",
            process->pid);
}

struct clf_stored_sample *clf_store_stack(struct clf_transcript *transcript,
                                          const struct clf_perf_sample *sample,
                                          uint64_t register_mask, bool *is_cut)
{
    struct clf_stored_sample *stored = transcript->stored;
    *stored = (struct clf_stored_sample){.event = sample->event,
                                         .mode = sample->mode,
                                         .stamp = {sample->pid, sample->tid, sample->time, 0},
                                         .ip = sample->ip,
                                         .period = sample->period};
    struct clf_cursor chain = store_kernel_half(stored, sample->chain);
    transcript->has_hit_kernel |= sample->mode == CLF_MISC_KERNEL;
    *is_cut = false;
    /* A kernel thread has no user stack, and nor has a thread that has given up its memory. */
    if (clf_cursor_left(&sample->registers) == 0 ||
        (clf_cursor_left(&chain) == 0 && clf_cursor_left(&sample->stack) == 0))
        return stored;

    struct clf_live_process *process = clf_live_process(transcript, sample->pid);
    struct clf_user_sample user = {
        .machine = sample->is_32_bit ? NULL : clf_machine_find(OUR_MACHINE),
        .space = &process->space,
        .chain = chain,
        .has_call_graph = true,
        .is_in_kernel = stored->length > 0,
        .register_mask = register_mask,
        .registers = sample->registers,
        .stack = sample->stack,
        .stack_size_asked = transcript->events->all[sample->event].copy_size};
    struct clf_stack stack = {0};
    unwind(transcript, &user, &stack);
    /* The record of a mapping may have been among those that were lost. */
    if (clf_stack_is_cut(&stack) && process->losses_seen != transcript->losses) {
        clf_read_mappings(transcript, process);
        unwind(transcript, &user, &stack);
    }
    complain_if_hidden(transcript, process);
    store_user_half(transcript, process, &stack);
    label_long_turn(transcript, process);
    *is_cut = clf_stack_is_cut(&stack);
    return stored;
}
