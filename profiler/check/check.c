#include "check/check.h"

#include "base/memory.h"
#include "check/generated.h"
#include "symbols/runtime.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A `-g` recording in which a smaller share of the stacks can be judged gets no verdict. Start-up
 * alone gives a few complete stacks, which say nothing of the rest. */
#define FEWEST_ROOTS_PERCENT 2.0

/* Where a smaller share is complete, a flame graph misleads more than it informs. */
#define USEFUL_PERCENT 50.0

struct group {
    struct clf_diagnosis diagnosis;
    enum clf_runtime runtime;
    const struct clf_stack *example; /* the commonest; `diagnosis` has its site */
    uint64_t samples, stacked_unknown, bytes_wanted;
};

struct totals {
    const struct clf_evidence *evidence;
    const struct clf_jits *jits;
    const struct clf_policy *policy;
    struct clf_mode_result *result;
    struct group *groups;
    struct clf_intern group_keys;
    uint64_t generated; /* samples that pass through generated code */
    /* Samples for which the verdict has a rule other than the tolerance. */
    uint64_t unterminated, stacked_unknown, unreadable;
    const struct clf_origin *unreadable_origin;
};

/* Moves an allocated string into the result. */
static const char *keep(struct clf_mode_result *result, char *text)
{
    const char *kept = clf_intern_string(&result->strings, text);
    free(text);
    return kept;
}

/* Nameless code is shown as its object and its function's start, so that one function stays in one
 * group. */
static const char *site_name(struct clf_mode_result *result, const struct clf_site *site)
{
    if (!site || !clf_site_is_code(site))
        return clf_intern_string(&result->strings, "[unknown]");
    if (site->name)
        return clf_intern_string(&result->strings, site->name);
    bool is_readable = !(site->traits & CLF_UNREADABLE);
    struct clf_range function = {is_readable ? site->address : site->frame->offset, 0};
    if (is_readable)
        clf_cfi_function(site->origin->object, site->address, &function);
    return keep(result, clf_format("%s+0x%" PRIx64, basename(site->origin->path), function.start));
}

static struct clf_tally *add_tally(struct clf_tally **list, size_t *count, const char *name,
                                   uint64_t samples)
{
    size_t i = 0;
    while (i < *count && (*list)[i].name != name)
        i++;
    if (i == *count) {
        *list = clf_grow(*list, (*count)++, sizeof **list);
        (*list)[i] = (struct clf_tally){.name = name};
    }
    (*list)[i].samples += samples;
    return &(*list)[i];
}

static enum clf_runtime runtime_at_fault(const struct totals *totals,
                                         const struct clf_diagnosis *diagnosis)
{
    const struct clf_origin *origin = diagnosis->origin;
    if (!origin)
        return CLF_RUNTIME_NATIVE;
    const struct clf_frame unseen = {.object = origin->path};
    return clf_frame_runtime(diagnosis->site->origin == origin ? diagnosis->site->frame : &unseen,
                             origin->object, totals->jits);
}

/* A JIT compiler treats all of its code alike, so the losses in that make one group a process.
 * Likewise all of a Go program lacks CFI. */
static struct group *find_group(struct totals *totals, const struct clf_diagnosis *diagnosis)
{
    enum clf_runtime runtime = runtime_at_fault(totals, diagnosis);
    bool is_jit = clf_runtime_is_jit(runtime);
    bool is_general = is_jit || (runtime == CLF_RUNTIME_GO && diagnosis->finding == CLF_NO_CFI);
    const uintptr_t key[] = {
        diagnosis->finding,
        runtime,
        is_jit ? (uintptr_t)clf_jit_pid(diagnosis->origin->path) : (uintptr_t)diagnosis->origin,
        is_general ? 0 : (uintptr_t)site_name(totals->result, diagnosis->site),
    };
    uint32_t known = totals->group_keys.count;
    uint32_t number = clf_intern(&totals->group_keys, key, sizeof key);
    if (number == known) {
        totals->groups = clf_grow(totals->groups, known, sizeof *totals->groups);
        totals->groups[number] = (struct group){.diagnosis = *diagnosis, .runtime = runtime};
    }
    return &totals->groups[number];
}

static void add_stack(struct totals *totals, const struct clf_stack *stack,
                      const struct clf_diagnosis *diagnosis)
{
    struct clf_mode_result *result = totals->result;
    uint64_t samples = stack->samples;
    bool unknown = false;
    bool stacked = false;
    bool previous_unknown = false;
    const struct clf_origin *nameless = NULL;
    bool generated = false;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct clf_site *site = &totals->evidence->sites[stack->frames[i]];
        stacked |= !clf_site_is_code(site) && previous_unknown;
        previous_unknown = !clf_site_is_code(site);
        unknown |= !clf_site_is_code(site);
        if (!clf_site_is_code(site) || !site->lacks_symbol)
            continue;
        nameless = nameless ? nameless : site->origin;
        generated |= (site->traits & CLF_GENERATED) != 0;
    }

    result->samples += samples;
    totals->generated += clf_runs_generated_code(totals->evidence, stack) ? samples : 0;
    result->kernel += stack->kernel_depth ? samples : 0;
    result->unknown += unknown ? samples : 0;
    result->stacked_unknown += stacked ? samples : 0;
    if (nameless) {
        result->missing_symbols += samples;
        result->nameless_generated += generated ? samples : 0;
        struct clf_tally *tally =
            add_tally(&result->nameless_objects, &result->nameless_object_count,
                      clf_intern_string(&result->strings, nameless->path), samples);
        if (!tally->remedy)
            tally->remedy = keep(result, clf_names_remedy(nameless, totals->jits));
    }
    if (diagnosis->finding == CLF_COMPLETE) {
        result->complete += samples;
        add_tally(&result->roots, &result->root_count, site_name(result, diagnosis->site), samples)
            ->root = diagnosis->site->root;
        return;
    }

    bool has_every_frame = clf_is_unterminated(diagnosis->finding) ||
                           diagnosis->finding == CLF_ROOT_WITHOUT_CFI ||
                           diagnosis->finding == CLF_GO_ROOT_WITHOUT_CFI;
    result->truncated += has_every_frame ? 0 : samples;
    struct group *group = find_group(totals, diagnosis);
    group->samples += samples;
    group->stacked_unknown += stacked ? samples : 0;
    if (!group->example || group->example->samples < samples) {
        group->example = stack;
        group->diagnosis.site = diagnosis->site;
        group->diagnosis.origin = diagnosis->origin;
    }
    if (group->bytes_wanted < stack->bytes_wanted)
        group->bytes_wanted = stack->bytes_wanted;
}

/* Whether the loss lies with the system's libraries or linker, not with the program. */
static bool is_system_loss(const struct clf_diagnosis *diagnosis)
{
    switch (diagnosis->finding) {
    case CLF_NO_FRAME_POINTERS:
    case CLF_UNSEEN_CALLER:
    case CLF_COMPILER_EPILOGUE:
        return diagnosis->origin->system;
    case CLF_STUB_WITHOUT_CFI:
    case CLF_VDSO_UNAVAILABLE:
    case CLF_BEYOND_GO_ROOT:
    case CLF_GO_ROOT_WITHOUT_CFI:
    case CLF_GO_ASSEMBLY:
    case CLF_LOST_IN_THROW:
        return true;
    default:
        return clf_is_c_library_cfi(diagnosis);
    }
}

static struct clf_breakage close_group(struct totals *totals, const struct group *group)
{
    struct clf_mode_result *result = totals->result;
    const struct clf_diagnosis *diagnosis = &group->diagnosis;
    struct clf_circumstances circumstances = {
        .runtime = group->runtime,
        .bytes_wanted = group->bytes_wanted,
        .runs_generated_code =
            clf_percent(totals->generated, result->samples) > totals->policy->tolerance,
    };
    struct clf_breakage breakage = {
        .cause = clf_cause_of(diagnosis->finding),
        .samples = group->samples,
        .system = is_system_loss(diagnosis),
        .last_good_frame = site_name(result, diagnosis->site),
        .object =
            clf_intern_string(&result->strings, diagnosis->origin ? diagnosis->origin->path : ""),
        .example = clf_alloc(group->example->depth, sizeof *breakage.example),
        .example_depth = group->example->depth,
        .runtime = group->runtime,
        .remedy = keep(result, clf_remedy(diagnosis, totals->evidence->profile, circumstances)),
    };
    for (size_t i = 0; i < breakage.example_depth; i++)
        breakage.example[i] =
            site_name(result, &totals->evidence->sites[group->example->frames[i]]);

    breakage.counts =
        totals->policy->strict || !(breakage.system || diagnosis->finding == CLF_COMPILER_EPILOGUE);
    if (!breakage.counts)
        return breakage;
    result->counted += group->samples;
    if (diagnosis->finding == CLF_OBJECT_UNREADABLE) {
        totals->unreadable += group->samples;
        totals->unreadable_origin = diagnosis->origin;
    } else if (clf_is_unterminated(diagnosis->finding)) {
        totals->unterminated += group->samples;
    } else if (!breakage.system) {
        totals->stacked_unknown += group->stacked_unknown;
    }
    return breakage;
}

static enum clf_verdict decide(const struct totals *totals)
{
    const struct clf_policy *policy = totals->policy;
    struct clf_mode_result *result = totals->result;
    struct clf_error *why = &result->why;
    double established = clf_percent(result->counted - totals->unreadable, result->samples);
    double lost = clf_percent(result->lost, result->lost + result->samples);

    if (result->samples < policy->min_samples) {
        clf_fail(why, "too_few_samples",
                 "%" PRIu64 " samples are too few to judge (%" PRIu64 " needed); keep the program "
                 "busy for longer, or raise --frequency",
                 result->samples, policy->min_samples);
        return CLF_UNJUDGED;
    }
    if (totals->unterminated) {
        clf_fail(why, "unterminated_fiber_stack",
                 "unterminated fiber stacks in %" PRIu64 " of %" PRIu64 " samples",
                 totals->unterminated, result->samples);
    } else if (totals->stacked_unknown) {
        clf_fail(why, "stacked_unknown",
                 "stacked [unknown] frames that no system library explains in %" PRIu64
                 " of %" PRIu64 " samples",
                 totals->stacked_unknown, result->samples);
    } else if (established > policy->tolerance) {
        clf_fail(why, "over_tolerance",
                 "%.2f%% of the stacks are broken, and the tolerance is %g%%", established,
                 policy->tolerance);
    } else if (lost > policy->max_lost) {
        clf_fail(why, "lost_samples", "%.2f%% of the samples were lost, and the limit is %g%%",
                 lost, policy->max_lost);
    } else if (totals->unreadable_origin &&
               clf_percent(result->counted, result->samples) > policy->tolerance) {
        clf_fail(why, "missing_object", "stacks end in %s, which cannot be examined: %s",
                 totals->unreadable_origin->path, totals->unreadable_origin->problem);
        return CLF_UNJUDGED;
    } else if (clf_percent(result->complete, result->samples) < policy->min_complete) {
        clf_fail(why, "under_min_complete",
                 "%" PRIu64 " of %" PRIu64 " stacks are complete with `%s`, and --min-complete "
                 "asks for %g%%",
                 result->complete, result->samples, clf_mode_command(result), policy->min_complete);
    } else if (result->mode == CLF_MODE_FP && clf_percent(result->complete + result->counted,
                                                          result->samples) < FEWEST_ROOTS_PERCENT) {
        result->blind = true;
        clf_fail(why, "too_few_samples",
                 "system libraries without frame pointers cut %" PRIu64 " of %" PRIu64
                 " stacks short, which leaves too few to judge; record with `--call-graph dwarf`",
                 result->samples - result->complete - result->counted, result->samples);
        return CLF_UNJUDGED;
    }
    return why->code ? CLF_BROKEN : CLF_SOUND;
}

/* Go, HotSpot and V8 write no .eh_frame, and no option makes them. */
static bool is_inherent(const struct clf_breakage *loss)
{
    bool generates_code = loss->runtime == CLF_RUNTIME_JAVA_JIT ||
                          loss->runtime == CLF_RUNTIME_NODE_JIT ||
                          loss->runtime == CLF_RUNTIME_NODE;
    return loss->runtime == CLF_RUNTIME_GO ||
           (generates_code && strcmp(loss->cause.code, clf_cause_of(CLF_NO_CFI).code) == 0);
}

static bool is_foiled_by_runtime(const struct clf_mode_result *result,
                                 const struct clf_policy *policy)
{
    if (result->mode != CLF_MODE_DWARF || result->verdict != CLF_BROKEN || policy->strict ||
        strcmp(result->why.code, "unterminated_fiber_stack") == 0 ||
        clf_percent(result->lost, result->lost + result->samples) > policy->max_lost ||
        clf_percent(result->complete, result->samples) < policy->min_complete)
        return false;
    uint64_t inherent = 0;
    for (const struct clf_breakage *loss = result->broken;
         loss < result->broken + result->broken_count; loss++)
        inherent += loss->counts && is_inherent(loss) ? loss->samples : 0;
    return inherent > 0 &&
           clf_percent(result->counted - inherent, result->samples) <= policy->tolerance;
}

static int compare_tallies(const void *a, const void *b)
{
    const struct clf_tally *left = a;
    const struct clf_tally *right = b;
    if (left->samples != right->samples)
        return left->samples > right->samples ? -1 : 1;
    return strcmp(left->name, right->name);
}

static int compare_breakages(const void *a, const void *b)
{
    const struct clf_breakage *left = a;
    const struct clf_breakage *right = b;
    return compare_tallies(
        &(struct clf_tally){.name = left->last_good_frame, .samples = left->samples},
        &(struct clf_tally){.name = right->last_good_frame, .samples = right->samples});
}

static void sort_tallies(struct clf_tally *list, size_t count)
{
    if (count)
        qsort(list, count, sizeof *list, compare_tallies);
}

bool clf_check(const struct clf_profile *profile, const struct clf_recovery *recovery,
               const struct clf_policy *policy, struct clf_mode_result *result,
               struct clf_error *error)
{
    *result = (struct clf_mode_result){
        .mode = profile->mode, .lost = profile->lost, .recovery = *recovery};
    result->recovery.jits = (struct clf_jits){0};
    struct clf_evidence evidence;
    clf_evidence_init(&evidence, profile, policy->search);
    struct clf_diagnosis *diagnoses = clf_diagnose(&evidence);
    struct totals totals = {
        .evidence = &evidence, .jits = &recovery->jits, .policy = policy, .result = result};

    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct clf_stack *stack = &profile->stacks[i];
        clf_blame_generated_code(&evidence, stack, &diagnoses[i]);
        if (clf_stack_is_judged(stack))
            add_stack(&totals, stack, &diagnoses[i]);
        else if (stack->phase == CLF_PHASE_EXEC)
            result->exec += stack->samples;
        else if (stack->phase == CLF_PHASE_EXIT)
            result->exiting += stack->samples;
        else
            result->kernel_only += stack->samples;
    }

    result->broken_count = totals.groups ? totals.group_keys.count : 0;
    result->broken = clf_alloc(result->broken_count, sizeof *result->broken);
    for (size_t i = 0; i < result->broken_count; i++)
        result->broken[i] = close_group(&totals, &totals.groups[i]);
    qsort(result->broken, result->broken_count, sizeof *result->broken, compare_breakages);
    sort_tallies(result->roots, result->root_count);
    sort_tallies(result->nameless_objects, result->nameless_object_count);
    result->verdict = decide(&totals);
    result->foiled_by_runtime = is_foiled_by_runtime(result, policy);
    result->useless =
        (result->verdict == CLF_SOUND || result->blind || result->foiled_by_runtime) &&
        clf_percent(result->complete, result->samples) < USEFUL_PERCENT;

    bool is_intact = clf_finder_is_intact(evidence.classifier.finder, error);
    free(totals.groups);
    clf_intern_deinit(&totals.group_keys);
    free(diagnoses);
    clf_evidence_deinit(&evidence);
    return is_intact;
}

enum clf_verdict clf_result_verdict(const struct clf_result *result, const struct clf_error **why)
{
    *why = &result->error;
    if (result->error.code)
        return CLF_UNJUDGED;
    /* Stacks shown to be broken stay so, whatever could not be judged in another mode. */
    enum clf_verdict verdict = CLF_SOUND;
    for (size_t i = 0; i < result->mode_count && verdict != CLF_BROKEN; i++) {
        /* The DWARF recording is not stopped by libraries without frame pointers, so it decides
         * alone. */
        if (result->modes[i].blind && result->mode_count > 1)
            continue;
        /* Nobody can mend that, so `-g` decides alone. It is recorded first. */
        if (result->modes[i].foiled_by_runtime && i > 0 && !result->modes[0].blind)
            continue;
        if (result->modes[i].verdict != CLF_SOUND) {
            verdict = result->modes[i].verdict;
            *why = &result->modes[i].why;
        }
    }
    return verdict;
}

void clf_mode_result_deinit(struct clf_mode_result *mode)
{
    for (size_t i = 0; i < mode->broken_count; i++)
        free(mode->broken[i].example);
    free(mode->broken);
    free(mode->roots);
    free(mode->nameless_objects);
    clf_intern_deinit(&mode->strings);
}

void clf_result_deinit(struct clf_result *result)
{
    for (size_t i = 0; i < result->mode_count; i++)
        clf_mode_result_deinit(&result->modes[i]);
}

const char *clf_verdict_name(enum clf_verdict verdict)
{
    static const char *const names[] = {"sound", "broken", "unjudged"};
    return names[verdict];
}

const char *clf_mode_command(const struct clf_mode_result *result)
{
    if (result->recovery.is_recorders)
        return "clearfiber record";
    return result->mode == CLF_MODE_FP ? "perf record -g" : "perf record --call-graph dwarf";
}

double clf_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
