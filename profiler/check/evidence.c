#include "check/evidence.h"

#include "base/memory.h"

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

void clf_evidence_init(struct clf_evidence *evidence, const struct clf_profile *profile,
                       const char *const *roots, size_t root_count)
{
    *evidence = (struct clf_evidence){.profile = profile};
    evidence->sites = clf_alloc(profile->frames.count, sizeof *evidence->sites);

    /* The finder's warnings are advice for `report`, so they go to a profile that is discarded. */
    struct clf_profile discarded = {0};
    struct clf_search search = {0};
    struct clf_classifier classifier = {clf_finder_create(&search, &discarded), roots, root_count};
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        struct clf_site *site = &evidence->sites[i];
        site->frame = clf_profile_frame(profile, i);
        site->origin = site->frame->object ? find_origin(evidence, site->frame->object) : NULL;
        clf_classify_frame(&classifier, site, NULL);
        if (clf_site_is_code(site))
            clf_classify_function(&classifier, site);
    }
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
