#include "profile/notes.h"

#include "base/memory.h"
#include "profile/phrase.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    STACK_COPY_MAX = 65528, /* perf's limit */
    GAPS_SHOWN = 5,
    EVENT_NAMES_MAX = 200, /* bytes */
};

__attribute__((format(printf, 2, 3))) static void add(struct clf_notes *notes, const char *format,
                                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    notes->lines = clf_grow(notes->lines, notes->count, sizeof *notes->lines);
    notes->captions = clf_grow(notes->captions, notes->count, sizeof *notes->captions);
    notes->is_detail = clf_grow(notes->is_detail, notes->count, sizeof *notes->is_detail);
    notes->is_detail[notes->count] = false;
    notes->lines[notes->count] = clf_vformat(format, arguments);
    notes->captions[notes->count] = clf_format("%s", notes->lines[notes->count]);
    notes->count++;
    va_end(arguments);
}

/* Replaces the last note's caption, and takes `caption`. */
static void set_caption(struct clf_notes *notes, char *caption)
{
    free(notes->captions[notes->count - 1]);
    notes->captions[notes->count - 1] = caption;
}

/* Drops the last note's caption if it concerns too small a percentage. */
static void weigh(struct clf_notes *notes, double percent)
{
    if (percent < CLF_NOTABLE_PERCENT)
        set_caption(notes, NULL);
}

const char *clf_note_for_people(const struct clf_notes *notes, size_t number,
                                const struct clf_view *view)
{
    return view->options->whole_notes ? notes->lines[number] : notes->captions[number];
}

double clf_view_percent(const struct clf_view *view, struct clf_weight weight)
{
    return view->total.period ? 100.0 * (double)weight.period / (double)view->total.period : 0;
}

static char *copy_remedy(const struct clf_view *view)
{
    uint64_t size = 2 * (uint64_t)view->profile->copy_size;
    while (size > 0 && size <= view->bytes_wanted && size < STACK_COPY_MAX)
        size *= 2;
    if (view->profile->is_unwound_by_recorder)
        return clf_format("they go on beyond the copy of the stack, where frame pointers could not "
                          "be followed; %s",
                          view->profile->copy_size < STACK_COPY_MAX
                              ? "record with --stack-size 65528"
                              : "build with frame pointers, and for over 127 frames raise the "
                                "sysctl kernel.perf_event_max_stack");
    if (view->profile->copy_size >= STACK_COPY_MAX)
        return clf_format("perf's copy of the stack was too small, at its largest; record with -g "
                          "and frame pointers");
    return clf_format(
        "perf's copy of the stack was too small; record with --call-graph dwarf,%" PRIu64,
        size > 0 && size < STACK_COPY_MAX ? size : STACK_COPY_MAX);
}

/* Gives the advice of each runtime in whose code a tenth or more of these stacks end. */
static char *runtimes_remedy(const struct clf_profile *profile, enum clf_stack_verdict verdict)
{
    const uint64_t *samples = profile->cut_in[verdict];
    uint64_t all = 0;
    for (enum clf_runtime runtime = 0; runtime < CLF_RUNTIMES; runtime++)
        all += samples[runtime];

    bool by_fp = verdict == CLF_CUT_NO_FRAME_POINTERS;
    char *text = clf_format("some code has no %s", by_fp ? "frame pointers" : "unwind tables");
    for (enum clf_runtime runtime = 0; runtime < CLF_RUNTIMES; runtime++) {
        const struct clf_advice *advice = clf_runtime_advice(runtime);
        const char *clause = by_fp ? advice->frame_pointers : advice->cfi;
        bool matters = all ? samples[runtime] > (all - 1) / 10 : runtime == CLF_RUNTIME_NATIVE;
        if (!matters || strstr(text, clause))
            continue;
        const char *other = by_fp ? advice->other_mode : NULL;
        char *longer = other ? clf_format("%s; %s, or %s", text, other, clause)
                             : clf_format("%s; %s", text, clause);
        free(text);
        text = longer;
    }
    return text;
}

static char *remedy(const struct clf_view *view, enum clf_stack_verdict verdict)
{
    static const char *const texts[CLF_STACK_VERDICTS] = {
        [CLF_CUT_DEPTH_LIMIT] =
            "they reach the kernel's depth limit; raise the sysctl kernel.perf_event_max_stack, or "
            "record with --call-graph dwarf,65528",
        [CLF_CUT_NO_OBJECT] =
            "a recorded object was not found; supply it with --sysroot or --debug-dir",
        [CLF_CUT_NO_VDSO] =
            "the recorded vDSO is missing; bring perf's build-id cache along with `perf archive`",
        [CLF_CUT_NO_USER_STACK] = "the kernel copied no user stack, as during an exec or exit; -e "
                                  "cpu-clock:u leaves those out",
        [CLF_CUT_OTHER_STACK] = "they go on in another stack, as a handler's do under sigaltstack, "
                                "and perf copies only one; record with -g",
        [CLF_CUT_BAD_ROOT] = "they end in no root, as other libraries' fiber stacks do; "
                             "`clearfiber check` names the cause",
        [CLF_CUT_IN_THROW] = "they are in the last steps of a throw, which overwrite the way to "
                             "their callers",
    };
    static const char *const in_process[CLF_STACK_VERDICTS] = {
        [CLF_CUT_DEPTH_LIMIT] = "they reach the depth limit; for the sampler, raise "
                                "CLEARFIBER_SAMPLER_DEPTH or its option `depth`",
        [CLF_CUT_NO_FRAME_POINTERS] =
            "some code has no frame pointers; compile it with -fno-omit-frame-pointer",
        [CLF_CUT_NO_CFI] = "some code has no unwind tables, as is usual in assembly and JIT code; "
                           "compile the rest with -fasynchronous-unwind-tables",
        [CLF_CUT_BAD_ROOT] = "they end in no root, as other libraries' fiber stacks do, or some "
                             "code's unwind tables are wrong",
    };
    if (view->profile->is_unwound_by_recorder && verdict == CLF_CUT_NO_USER_STACK)
        return clf_format("the kernel gave too little of the thread's state, as during an exec, or "
                          "for one that was asleep before the recording began");
    if (view->profile->is_unwound_by_recorder && verdict == CLF_CUT_NO_OBJECT)
        return clf_format("the recorder could not read an object, and said why");
    if (view->profile->is_unwound_by_recorder && verdict == CLF_CUT_OTHER_STACK)
        return clf_format("they go on in another stack, as a handler's do under sigaltstack, where "
                          "frame pointers could not be followed");
    if (view->profile->is_from_process && in_process[verdict])
        return clf_format("%s", in_process[verdict]);
    if (verdict == CLF_CUT_NO_FRAME_POINTERS || verdict == CLF_CUT_NO_CFI)
        return runtimes_remedy(view->profile, verdict);
    return verdict == CLF_CUT_STACK_COPY ? copy_remedy(view) : clf_format("%s", texts[verdict]);
}

static void note_cuts(struct clf_notes *notes, const struct clf_view *view)
{
    struct clf_weight cut = clf_view_cut(view);
    if (cut.samples == 0)
        return;
    bool shows_stacks = view->options->by != CLF_BY_THREAD && view->options->by != CLF_BY_LABEL;
    add(notes, "%.2f%% of the weight (%" PRIu64 " of %" PRIu64 " samples) has cut stacks, %s.",
        clf_view_percent(view, cut), cut.samples, view->total.samples,
        shows_stacks ? "under " CLF_TRUNCATED ", so callers' totals are lower bounds"
                     : "which does not change these totals");
    weigh(notes, shows_stacks ? clf_view_percent(view, cut) : 0);
    for (enum clf_stack_verdict verdict = CLF_STACK_WHOLE + 1; verdict < CLF_STACK_VERDICTS;
         verdict++) {
        if (view->by_verdict[verdict].samples == 0)
            continue;
        char *text = remedy(view, verdict);
        add(notes, "%.2f%% are cut because %s.", clf_view_percent(view, view->by_verdict[verdict]),
            text);
        weigh(notes, shows_stacks ? clf_view_percent(view, view->by_verdict[verdict]) : 0);
        notes->is_detail[notes->count - 1] = true;
        free(text);
    }
}

static void note_gap(struct clf_notes *notes, const struct clf_view *view, size_t number)
{
    const struct clf_symbol_gap *gap = &view->profile->gaps[number];
    char *places = clf_format("%s", gap->looked_in);
    for (char *end = places; (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    double percent = clf_view_percent(view, view->gaps[number]);
    char *cause =
        clf_format("%s%s%s", gap->problem, gap->advice ? "; " : "", gap->advice ? gap->advice : "");
    add(notes, "%.2f%% have frames without names in %s: %s%s%s.", percent, gap->object, cause,
        *places ? "; looked in " : "", places);
    set_caption(notes, clf_format("%.2f%% have a nameless frame in %s: %s.", percent,
                                  basename(gap->object), cause));
    weigh(notes, percent);
    free(cause);
    free(places);
}

static int compare_gaps(const void *left, const void *right, void *weights)
{
    uint64_t a = ((struct clf_weight *)weights)[*(const size_t *)left].period;
    uint64_t b = ((struct clf_weight *)weights)[*(const size_t *)right].period;
    return (a < b) - (a > b);
}

static void note_gaps(struct clf_notes *notes, const struct clf_view *view)
{
    size_t count = 0, *costliest = clf_alloc(view->profile->gap_count, sizeof *costliest);
    for (size_t i = 0; i < view->profile->gap_count; i++)
        if (view->gaps[i].samples > 0)
            costliest[count++] = i;
    qsort_r(costliest, count, sizeof *costliest, compare_gaps, view->gaps);
    for (size_t i = 0; i < count && i < GAPS_SHOWN; i++)
        note_gap(notes, view, costliest[i]);
    if (count > GAPS_SHOWN) {
        add(notes, "%zu more objects lack symbols; --format json lists them all.",
            count - GAPS_SHOWN);
        double percent = 0; /* many small gaps make a large one */
        for (size_t i = GAPS_SHOWN; i < count; i++)
            percent += clf_view_percent(view, view->gaps[costliest[i]]);
        size_t named = 0;
        while (named < GAPS_SHOWN &&
               clf_view_percent(view, view->gaps[costliest[named]]) >= CLF_NOTABLE_PERCENT)
            named++;
        set_caption(notes, clf_format("%zu %sobjects lack symbols; --format json lists them all.",
                                      count - named, named ? "more " : ""));
        weigh(notes, percent);
    }
    free(costliest);
}

/* Whether `event` is only pprof's count of the samples of `shown`, which every table has already.
 */
static bool only_counts(const struct clf_event *event, const struct clf_event *shown)
{
    return strcmp(event->name, "samples") == 0 && event->samples == shown->samples &&
           event->period == event->samples;
}

/* They share one caption. */
static void note_other_events(struct clf_notes *notes, const struct clf_view *view)
{
    const struct clf_profile *profile = view->profile;
    char *names = NULL;
    for (const struct clf_event *event = profile->events;
         event < profile->events + profile->event_count; event++) {
        if (event == view->event || only_counts(event, view->event))
            continue;
        add(notes, "Showing %s. --event chooses %s: %s.", view->event->name, event->name,
            clf_describe_total(event->unit, (struct clf_weight){event->samples, event->period})
                .text);
        set_caption(notes, NULL);
        if (event->samples == 0 || (names && strlen(names) > EVENT_NAMES_MAX))
            continue;
        char *longer = clf_format("%s%s%s", names ? names : "", names ? ", " : "", event->name);
        free(names);
        names = longer;
    }
    if (names)
        set_caption(notes, clf_format("Showing %s. --event chooses %s%s.", view->event->name, names,
                                      strlen(names) > EVENT_NAMES_MAX ? " and others" : ""));
    free(names);
}

static bool has_labels(const struct clf_profile *profile)
{
    for (uint32_t i = 1; i <= profile->threads.count; i++)
        if (clf_profile_thread(profile, i)->label)
            return true;
    return false;
}

static bool has_jit_compiler(const struct clf_profile *profile)
{
    for (size_t i = 0; i < profile->jits.count; i++)
        if (profile->jits.items[i].runtime != CLF_RUNTIME_JIT)
            return true;
    return false;
}

void clf_notes_init(struct clf_notes *notes, const struct clf_view *view)
{
    const struct clf_profile *profile = view->profile;
    *notes = (struct clf_notes){0};
    if (profile->partial)
        add(notes, "The result is partial: %s.", profile->partial);
    if (view->total.samples < view->event->samples)
        add(notes, "The filters keep %" PRIu64 " of %" PRIu64 " samples, and shares are of those.",
            view->total.samples, view->event->samples);
    if (view->options->by == CLF_BY_LABEL && !has_labels(profile))
        add(notes, "No sample has a label. A fiber sets one with clf_set_label, and stock perf "
                   "sees it only with CLEARFIBER_PERF_MAP=1 or clf_perf_labels_set.");
    note_cuts(notes, view);
    if (view->by_verdict[CLF_STACK_GAPPED].samples > 0) {
        add(notes,
            "%.2f%% reach their root but may skip a caller, above code that had made no frame "
            "record; %s.",
            clf_view_percent(view, view->by_verdict[CLF_STACK_GAPPED]),
            profile->mode != CLF_MODE_FP ? "that code lacks unwind tables, or was not found"
            : has_jit_compiler(profile)
                ? "generated code counts as such, though it mostly makes one"
                : "--call-graph dwarf shows it");
        weigh(notes, clf_view_percent(view, view->by_verdict[CLF_STACK_GAPPED]));
    }
    if (profile->lost) {
        add(notes, "%s lost %" PRIu64 " samples, which are in no total; record with %s.",
            profile->is_unwound_by_recorder ? "The recorder" : "The kernel", profile->lost,
            profile->is_unwound_by_recorder ? "a lower --frequency or --stack-size"
                                            : "a larger -m or a lower -F");
        weigh(notes, 100 * (double)profile->lost / ((double)view->event->samples + 1));
    }
    if (profile->throttled)
        add(notes, "The kernel throttled sampling %" PRIu64 " times; record with a lower -F.",
            profile->throttled);
    for (uint32_t i = 0; i < profile->warnings.count; i++)
        add(notes, "Warning: %s.", (const char *)profile->warnings.entries[i].key);
    note_gaps(notes, view);
    note_other_events(notes, view);
}

void clf_notes_deinit(struct clf_notes *notes)
{
    while (notes->count > 0) {
        free(notes->lines[--notes->count]);
        free(notes->captions[notes->count]);
    }
    free(notes->is_detail);
    free(notes->captions);
    free(notes->lines);
}
