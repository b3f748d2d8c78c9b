#include "check/generated.h"

static bool is_generated(const struct clf_origin *origin)
{
    return origin && clf_jit_pid(origin->path);
}

/* The generated frame at which a frame-pointer walk leaves the code, or NULL. Native code nearer
 * the leaf is then innocent, unless it kept data in the frame pointer. */
static const struct clf_site *generated_end(const struct clf_evidence *evidence,
                                            const struct clf_stack *stack)
{
    const struct clf_site *last = NULL;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct clf_site *site = &evidence->sites[stack->frames[i]];
        if (!clf_site_is_code(site))
            break;
        if (site->traits & CLF_FP_IS_DATA && !(site->traits & CLF_PROLOGUE) &&
            !is_generated(site->origin))
            return NULL;
        last = site;
    }
    return last && is_generated(last->origin) ? last : NULL;
}

void clf_blame_generated_code(const struct clf_evidence *evidence, const struct clf_stack *stack,
                              struct clf_diagnosis *diagnosis)
{
    switch (diagnosis->finding) {
    case CLF_NO_FRAME_POINTERS:
    case CLF_UNSEEN_CALLER:
    case CLF_UNINDEXED_CFI:
    case CLF_PUSH_WITHOUT_CFI:
    case CLF_STUB_WITHOUT_CFI:
    case CLF_COMPILER_EPILOGUE:
    case CLF_LOST_AFTER_EXEC:
    case CLF_UNEXPLAINED:
        break;
    default:
        return;
    }
    bool by_fp = evidence->profile->mode == CLF_MODE_FP;
    const struct clf_site *end = by_fp ? generated_end(evidence, stack) : NULL;
    if (end) {
        diagnosis->site = end;
        diagnosis->origin = end->origin;
    }
    if (is_generated(diagnosis->origin))
        diagnosis->finding = by_fp ? CLF_NO_FRAME_POINTERS : CLF_NO_CFI;
}

bool clf_runs_generated_code(const struct clf_evidence *evidence, const struct clf_stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct clf_site *site = &evidence->sites[stack->frames[i]];
        if (is_generated(site->origin) &&
            !(i > 0 && clf_site_is_label(site, &evidence->sites[stack->frames[i - 1]])))
            return true;
    }
    return false;
}
