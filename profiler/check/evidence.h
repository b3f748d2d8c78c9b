/* The classifier's answers for every frame that perf printed. No stack is judged here. */
#ifndef CLF_CHECK_EVIDENCE_H
#define CLF_CHECK_EVIDENCE_H

#include "unwind/classify.h"

struct clf_evidence {
    const struct clf_profile *profile;
    struct clf_site *sites; /* one for each of the profile's frames */
    struct clf_origin **origins;
    struct clf_intern origin_paths; /* maps a path to its index in `origins` */
    /* The vDSO, if perf looks for it in its build-id cache and will not find it; or NULL. */
    const struct clf_origin *uncached_vdso;

    struct clf_classifier classifier;
    struct clf_profile own;     /* for the finder's warnings, and the frames that we correct */
    struct clf_object **opened; /* the objects that the finder does not own */
    size_t opened_count;
};

void clf_evidence_init(struct clf_evidence *evidence, const struct clf_profile *profile,
                       const struct clf_search *search);
void clf_evidence_deinit(struct clf_evidence *evidence);

/* Whether the frame is code, or may be; if not, it is a true [unknown]. perf's text does not say
 * which mappings were executable, so a frame in a missing file is given the benefit of the doubt.
 */
static inline bool clf_site_is_code(const struct clf_site *site)
{
    return !(site->traits & CLF_ABSENT) || (site->origin && site->origin->problem);
}

/* A thread's root is known by its name or its code alone, so a walk may go on from it. */
static inline bool clf_site_has_no_caller(const struct clf_site *site)
{
    return site->traits & CLF_HAS_NO_CALLER && site->root != CLF_ROOT_THREAD;
}

#endif
