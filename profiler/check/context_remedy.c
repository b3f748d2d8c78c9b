#include "check/context_remedy.h"

#include "base/memory.h"
#include "record/fix_stacks.h"
#include "symbols/contexts.h"

#include <stdlib.h>
#include <string.h>

#define PRELOAD "Give `clearfiber check` or `clearfiber record` the option --fix-stacks"

enum culprit {
    NEITHER,
    SHARED_BOOST,
    STATIC_BOOST,
    SHARED_GLIBC,
    STATIC_GLIBC,
};

static bool is_named(const struct clf_site *site, const char *const *names)
{
    const char *name = site->name ? site->name + strspn(site->name, "_") : "";
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static bool is_boosts(const struct clf_diagnosis *diagnosis)
{
    static const char *const names[] = {"make_fcontext", "jump_fcontext", "ontop_fcontext", NULL};
    const struct clf_site *site = diagnosis->site;
    if (clf_is_unterminated(diagnosis->finding) &&
        clf_is_fcontext_start(site->segment, site->address))
        return true;
    if (site->traits & (CLF_EH_FRAME | CLF_STUB))
        return false;
    /* The switches have no CFI, and where they are hidden and stripped, no names. */
    return site->name ? is_named(site, names) && clf_object_holds_fcontext(site->origin->object)
                      : clf_is_near_fcontext_start(site->segment, site->address);
}

static bool is_glibcs(const struct clf_diagnosis *diagnosis)
{
    static const char *const names[] = {"start_context", "startcontext", "swapcontext",
                                        "setcontext", NULL};
    const struct clf_site *site = diagnosis->site;
    if (!site->origin->c_library && !site->origin->static_program)
        return false;
    return is_named(site, names) || clf_is_ucontext_start(site->segment, site->address);
}

static enum culprit find_culprit(const struct clf_diagnosis *diagnosis)
{
    const struct clf_site *site = diagnosis->site;
    if (!site || site->origin != diagnosis->origin || site->traits & CLF_UNREADABLE)
        return NEITHER;
    /* Whatever library it is in, a stack may be too deep, or need its caller's frame pointer. */
    if (!clf_is_unterminated(diagnosis->finding) && diagnosis->finding != CLF_NO_CFI &&
        diagnosis->finding != CLF_OVERWRITTEN_FP && diagnosis->finding != CLF_UNEXPLAINED)
        return NEITHER;
    const struct clf_object *object = site->origin->object;
    if (is_boosts(diagnosis)) {
        bool is_program = site->origin->static_program || clf_object_has_segment(object, PT_INTERP);
        return !is_program && clf_object_exports_fcontext(object) ? SHARED_BOOST : STATIC_BOOST;
    }
    /* Boost's return address can be a stack's last word, which perf 6.1 does not read. */
    if (diagnosis->finding == CLF_NO_RETURN_ADDRESS && clf_object_imports_fcontext(object))
        return SHARED_BOOST;
    if (is_glibcs(diagnosis))
        return site->origin->static_program ? STATIC_GLIBC : SHARED_GLIBC;
    return NEITHER;
}

char *clf_context_remedy(const struct clf_diagnosis *diagnosis)
{
    enum culprit culprit = find_culprit(diagnosis);
    if (culprit == NEITHER)
        return NULL;
    const struct clf_origin *origin = diagnosis->origin;
    bool is_boost = culprit == SHARED_BOOST || culprit == STATIC_BOOST;
    const char *name = is_boost ? "Boost.Context" : "glibc's ucontext";
    const char *order = is_boost ? " ahead of Boost's libraries" : "";
    char *options = clf_context_link_options(origin->static_program), *remedy;
    if (culprit == SHARED_BOOST || culprit == SHARED_GLIBC)
        remedy = clf_format("This is %s, whose stacks libclearfiber-context mends. " PRELOAD
                            ", which preloads it into the command. Nothing can be preloaded into a "
                            "setuid program or a process already running: link those with `%s`%s.",
                            name, options, order);
    else
        remedy = clf_format("This is %s, whose stacks libclearfiber-context mends. It is linked "
                            "statically into %s, so --fix-stacks cannot replace it: link that with "
                            "`%s`%s.",
                            name, origin->path, options, order);
    free(options);
    return remedy;
}

bool clf_advises_preloading(const struct clf_result *result)
{
    for (size_t m = 0; m < result->mode_count; m++) {
        const struct clf_mode_result *mode = &result->modes[m];
        for (size_t i = 0; i < mode->broken_count; i++)
            if (mode->broken[i].counts && strstr(mode->broken[i].remedy, PRELOAD))
                return true;
    }
    return false;
}
