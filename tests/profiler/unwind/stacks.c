#include "stacks.h"

#include "base/memory.h"
#include "check/diagnose.h"
#include "check/load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

void run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *script = clf_vformat(format, arguments);
    va_end(arguments);
    struct outcome outcome = shell(script);
    if (outcome.status != 0)
        fprintf(stderr, "%s\n%s", script, outcome.err);
    free(script);
    assert_int_equal(outcome.status, 0);
}

void require(const char *command)
{
    if (shell(command).status != 0)
        skip();
}

void read_recording(struct recording *recording, const char *path)
{
    struct clf_error error = {0};
    struct clf_profile *profile = &recording->profile;
    *recording = (struct recording){0};
    recording->finder = clf_finder_create(&recording->search, profile);
    assert_true(
        clf_read_input(path, (struct clf_reading){.profile = profile, .finder = recording->finder},
                       false, &error));
    for (size_t i = 0; i < profile->stack_count; i++) {
        recording->samples += profile->stacks[i].samples;
        recording->by_verdict[profile->stacks[i].verdict] += profile->stacks[i].samples;
    }
}

void record(struct recording *recording, const char *options, const char *command)
{
    /* The default buffer holds 15 of the largest samples, and loses the rest while perf waits for a
     * CPU. This one holds more than are needed below, but only root may lock it. */
    const char *buffer = geteuid() == 0 ? "-m 4M" : "";
    run("rm -f perf.data; perf record -q -e cpu-clock:u --user-callchains -F 2500 %s %s -- %s",
        buffer, options, command);
    read_recording(recording, "perf.data");
    assert_true(recording->samples >= 50);
}

void recording_deinit(struct recording *recording)
{
    clf_finder_destroy(recording->finder);
    clf_profile_deinit(&recording->profile);
}

static const char *function_of(struct recording *recording, uint32_t number)
{
    const struct clf_frame *frame = clf_profile_frame(&recording->profile, number);
    struct clf_object *object =
        frame->object ? clf_finder_object(recording->finder, frame->object, frame->build_id) : NULL;
    struct clf_code code;
    uint64_t address;
    if (!object || !clf_object_locate(object, frame->offset, &address, &code))
        return NULL;
    return clf_finder_symbol(recording->finder, frame->object, frame->build_id, address);
}

uint64_t samples_in(struct recording *recording, const char *functions,
                    enum clf_stack_verdict verdict)
{
    uint64_t samples = 0;
    for (size_t s = 0; s < recording->profile.stack_count; s++) {
        const struct clf_stack *stack = &recording->profile.stacks[s];
        const char *rest = functions;
        for (uint32_t i = 0; i < stack->depth && *rest; i++) {
            const char *name = function_of(recording, stack->frames[i]);
            size_t length = strcspn(rest, " ");
            if (*rest != '*' &&
                (!name || strlen(name) != length || memcmp(name, rest, length) != 0))
                break;
            rest += length + 1;
        }
        if (!*rest && (verdict == CLF_STACK_VERDICTS || verdict == stack->verdict))
            samples += stack->samples;
    }
    return samples;
}

static uint32_t number_of(struct clf_intern *texts, const struct clf_profile *profile,
                          const struct clf_stack *stack)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, stack->frames[i]);
        fprintf(stream, "%s+%" PRIx64 "\n", frame->object ? frame->object : "", frame->offset);
    }
    fclose(stream);
    uint32_t number = clf_intern(texts, text, size + 1);
    free(text);
    return number;
}

static const struct clf_search usual_search;

static void read_by_perf(struct clf_profile *perfs)
{
    struct clf_recovery recovery;
    struct clf_error error = {0};
    struct clf_watch watch = {0};
    assert_true(
        clf_load_recording("perf.data", false, &usual_search, perfs, &recovery, &watch, &error));
    clf_watch_deinit(&watch);
    assert_false(recovery.is_judged); /* or the stacks would be ours, for want of perf */
}

struct comparison compare_with_perf(const struct recording *recording)
{
    const struct clf_profile *ours = &recording->profile;
    struct clf_profile perfs = {0};
    struct clf_evidence evidence;
    read_by_perf(&perfs);
    clf_evidence_init(&evidence, &perfs, &usual_search);
    struct clf_diagnosis *diagnoses = clf_diagnose(&evidence);

    struct clf_intern texts = {0};
    uint64_t *unmatched = clf_alloc(ours->stack_count + perfs.stack_count, sizeof *unmatched);
    for (size_t i = 0; i < ours->stack_count; i++)
        if (!clf_stack_is_cut(&ours->stacks[i]))
            unmatched[number_of(&texts, ours, &ours->stacks[i])] += ours->stacks[i].samples;
    struct comparison comparison = {0};
    for (size_t i = 0; i < perfs.stack_count; i++) {
        if (diagnoses[i].finding != CLF_COMPLETE)
            continue;
        uint32_t number = number_of(&texts, &perfs, &perfs.stacks[i]);
        uint64_t samples = perfs.stacks[i].samples;
        uint64_t matched = samples < unmatched[number] ? samples : unmatched[number];
        if (matched < samples && comparison.different == 0)
            fprintf(stderr, "Only perf has:\n%s", (const char *)texts.entries[number].key);
        unmatched[number] -= matched;
        comparison.complete += samples;
        comparison.different += samples - matched;
    }
    printf("%" PRIu64 " samples; complete: %" PRIu64 " by us, %" PRIu64 " by perf; %" PRIu64
           " differ\n",
           recording->samples,
           recording->by_verdict[CLF_STACK_WHOLE] + recording->by_verdict[CLF_STACK_GAPPED],
           comparison.complete, comparison.different);
    free(unmatched);
    free(diagnoses);
    clf_intern_deinit(&texts);
    clf_evidence_deinit(&evidence);
    clf_profile_deinit(&perfs);
    return comparison;
}
