#include "check/evidence.h"

#include "base/memory.h"
#include "base/prefix.h"
#include "symbols/replaced.h"
#include "unwind/base_votes.h"

#include <stdlib.h>
#include <string.h>

static bool names_a_file(const char *path)
{
    return path[0] == '/' && !clf__starts_with(path, "//anon") &&
           !clf__starts_with(path, "/dev/zero") && !clf__starts_with(path, "/anon_hugepage") &&
           !clf__starts_with(path, "/SYSV");
}

/* A frame-pointer walk reads no object, so any copy of the recorded build serves to judge it.
 * perf's DWARF unwinder is at a loss unless the object is where perf seeks it. */
static void find_object(struct clf_evidence *evidence, struct clf_origin *origin, bool is_vdso)
{
    struct clf_finder *finder = evidence->classifier.finder;
    const char *sysroot = clf_finder_search(finder)->sysroot;
    char *path = clf_format("%s%s", sysroot && !is_vdso ? sysroot : "", origin->path);
    origin->object = clf_object_open(path, origin->build_id, &origin->problem);
    free(path);
    if (origin->object) {
        evidence->opened =
            clf_grow(evidence->opened, evidence->opened_count, sizeof(struct clf_object *));
        evidence->opened[evidence->opened_count++] = origin->object;
        origin->problem = NULL;
        return;
    }
    const struct clf_profile *profile = evidence->profile;
    if (strstr(origin->path, CLF_DELETED))
        origin->problem = "it was deleted or replaced while it ran";
    if (profile->mode == CLF_MODE_FP || !profile->is_unwound_by_perf)
        origin->object = clf_finder_object(finder, origin->path, origin->build_id);
    if (origin->object)
        origin->problem = NULL;
}

/* perf names a frame of a replaced file from the new build, so that name is dropped. */
static const struct clf_frame *correct_frame(struct clf_evidence *evidence,
                                             const struct clf_frame *frame)
{
    const struct clf_profile *profile = evidence->profile;
    for (size_t i = 0; i < profile->gap_count; i++) {
        if (profile->gaps[i].object != frame->object)
            continue;
        char *path = clf_format("%s" CLF_DELETED, frame->object);
        struct clf_frame corrected = {
            .object = path, .offset = frame->offset, .is_caller = frame->is_caller};
        uint32_t number = clf_profile_add_frame(&evidence->own, &corrected);
        free(path);
        return clf_profile_frame(&evidence->own, number);
    }
    return frame;
}

static const struct clf_origin *find_origin(struct clf_evidence *evidence, const char *path)
{
    uint32_t known = evidence->origin_paths.count;
    uint32_t number = clf_intern(&evidence->origin_paths, &path, sizeof path);
    if (number < known)
        return evidence->origins[number];

    struct clf_origin *origin = clf_alloc(1, sizeof *origin);
    evidence->origins = clf_grow(evidence->origins, known, sizeof *evidence->origins);
    evidence->origins[number] = origin;
    origin->path = path;
    origin->build_id = clf_profile_build_id(evidence->profile, path);

    bool is_vdso = strcmp(path, CLF_VDSO) == 0;
    if (is_vdso || (names_a_file(path) && !clf_is_generated_code(path)))
        find_object(evidence, origin, is_vdso);
    if (is_vdso && origin->build_id && !clf_vdso_is_cached(origin->build_id))
        evidence->uncached_vdso = origin;
    clf_classify_origin(origin);
    return origin;
}

/* Adds the stack's vote on the first candidate for a root that it reaches, if any. */
static void add_base_vote(const struct clf_evidence *evidence, const struct clf_stack *stack,
                          uint8_t *votes)
{
    unsigned passed = 0, callee = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        unsigned traits = evidence->sites[stack->frames[i]].traits;
        if (i > 0 && (traits & CLF_ENTRY_STUB || clf_lacks_call(traits, callee))) {
            bool is_last = i + 1 == stack->depth;
            if (!is_last || stack->depth + stack->kernel_depth < evidence->profile->max_depth)
                votes[stack->frames[i]] |= (uint8_t)clf_base_vote(traits, callee, passed, is_last);
            return;
        }
        if (traits & CLF_ENDS_STACK)
            return;
        passed |= callee = traits;
    }
}

static void find_bases(struct clf_evidence *evidence)
{
    const struct clf_profile *profile = evidence->profile;
    uint8_t *votes = clf_alloc(profile->frames.count, sizeof *votes);
    for (const struct clf_stack *stack = profile->stacks;
         stack < profile->stacks + profile->stack_count; stack++) {
        if (profile->is_unwound_by_perf)
            add_base_vote(evidence, stack, votes);
        else if (stack->root == CLF_ROOT_BASE) /* our unwinder has counted the votes */
            evidence->sites[stack->frames[stack->depth - 1]].root = CLF_ROOT_BASE;
    }
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        struct clf_site *site = &evidence->sites[i];
        if (site->root == CLF_ROOT_NONE && clf_is_base(&evidence->classifier, site, votes[i]))
            site->root = CLF_ROOT_BASE;
    }
    free(votes);
}

/* perf names a caller by its return address with -g, and by the byte before in DWARF mode. The
 * first misses a function that ends in a call, and the second one whose address was planted. Either
 * way perf shows a neighbour that never ran, or no name. Returns the right name, or NULL. */
static const char *correct_name(const struct clf_evidence *evidence, const struct clf_site *site)
{
    bool is_planted = site->traits & CLF_PLANTED;
    if (!evidence->profile->is_unwound_by_perf || !site->frame->is_caller ||
        site->traits & (CLF_UNREADABLE | CLF_SIGNAL | CLF_GO) ||
        is_planted != (evidence->profile->mode == CLF_MODE_DWARF) ||
        (is_planted && site->root != CLF_ROOT_NONE && site->root != CLF_ROOT_NAMED) ||
        !clf_site_is_at_border(&evidence->classifier, site))
        return NULL;
    return clf_finder_name(evidence->classifier.finder, site->origin->path, site->origin->build_id,
                           site->address + is_planted);
}

static void classify(struct clf_evidence *evidence, struct clf_site *site)
{
    const struct clf_classifier *classifier = &evidence->classifier;
    const struct clf_origin *origin = site->origin =
        site->frame->object ? find_origin(evidence, site->frame->object) : NULL;
    clf_classify_frame(classifier, site, NULL);
    if (clf_site_is_code(site))
        clf_classify_function(classifier, site);
    const char *corrected = correct_name(evidence, site);
    site->name = corrected ? corrected : site->frame->symbol;
    site->lacks_symbol = !site->name;
    if (!site->name && origin && !(site->traits & CLF_UNREADABLE))
        site->name =
            clf_finder_name(classifier->finder, origin->path, origin->build_id, site->address);
}

void clf_evidence_init(struct clf_evidence *evidence, const struct clf_profile *profile,
                       const struct clf_search *search)
{
    *evidence = (struct clf_evidence){.profile = profile};
    evidence->sites = clf_alloc(profile->frames.count, sizeof *evidence->sites);
    evidence->classifier.finder = clf_finder_create(search, &evidence->own);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        evidence->sites[i].frame = correct_frame(evidence, clf_profile_frame(profile, i));
        classify(evidence, &evidence->sites[i]);
    }
    if (profile->mode == CLF_MODE_FP)
        find_bases(evidence);
}

void clf_evidence_deinit(struct clf_evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->origin_paths.count; i++)
        free(evidence->origins[i]);
    for (size_t i = 0; i < evidence->opened_count; i++)
        clf_object_close(evidence->opened[i]);
    free(evidence->opened);
    free(evidence->origins);
    free(evidence->sites);
    clf_intern_deinit(&evidence->origin_paths);
    clf_finder_destroy(evidence->classifier.finder);
    clf_profile_deinit(&evidence->own);
}
