#include "check/evidence.h"

#include "base/memory.h"
#include "unwind/base_votes.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool names_a_file(const char *path)
{
    return path[0] == '/' && !starts_with(path, "//anon") && !starts_with(path, "/dev/zero") &&
           !starts_with(path, "/anon_hugepage") && !starts_with(path, "/SYSV");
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

    /* The object is sought only where perf seeks it, since perf's unwinder is what is judged. */
    bool is_vdso = strcmp(path, CLF_VDSO) == 0;
    if (is_vdso || (names_a_file(path) && !clf_is_generated_code(path)))
        origin->object = clf_object_open(path, origin->build_id, &origin->problem);
    if (origin->object)
        origin->problem = NULL;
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

static void find_bases(struct clf_evidence *evidence, const struct clf_classifier *classifier)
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
        if (site->root == CLF_ROOT_NONE && clf_is_base(classifier, site, votes[i]))
            site->root = CLF_ROOT_BASE;
    }
    free(votes);
}

void clf_evidence_init(struct clf_evidence *evidence, const struct clf_profile *profile,
                       const char *const *roots, size_t root_count)
{
    *evidence = (struct clf_evidence){.profile = profile};
    evidence->sites = clf_alloc(profile->frames.count, sizeof *evidence->sites);

    /* The finder's warnings are advice for `report`, so they go to a profile that is discarded. */
    struct clf_profile discarded = {0};
    struct clf_search search = {.roots = roots, .root_count = root_count};
    struct clf_classifier classifier = {clf_finder_create(&search, &discarded)};
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        struct clf_site *site = &evidence->sites[i];
        site->frame = clf_profile_frame(profile, i);
        site->origin = site->frame->object ? find_origin(evidence, site->frame->object) : NULL;
        clf_classify_frame(&classifier, site, NULL);
        if (clf_site_is_code(site))
            clf_classify_function(&classifier, site);
    }
    if (profile->mode == CLF_MODE_FP)
        find_bases(evidence, &classifier);
    clf_finder_destroy(classifier.finder);
    clf_profile_deinit(&discarded);
}

void clf_evidence_deinit(struct clf_evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->origin_paths.count; i++) {
        clf_object_close(evidence->origins[i]->object);
        free(evidence->origins[i]);
    }
    free(evidence->origins);
    free(evidence->sites);
    clf_intern_deinit(&evidence->origin_paths);
}
