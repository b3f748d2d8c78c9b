/* What the recorded objects say about each frame of a profile. No judgement is made here. */
#ifndef CLF_CHECK_EVIDENCE_H
#define CLF_CHECK_EVIDENCE_H

#include "symbols/site.h"

struct clf_evidence {
    const struct clf_profile *profile;
    struct clf_site *sites; /* one for each of the profile's frames */
    struct clf_module **modules;
    struct clf_intern module_paths; /* numbers `modules` */
};

void clf_evidence_init(struct clf_evidence *evidence, const struct clf_profile *profile,
                       const char *const *roots, size_t root_count);
void clf_evidence_deinit(struct clf_evidence *evidence);

#endif
