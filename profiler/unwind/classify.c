/* Finds how a frame leads to its caller: from its CFI, and from its code where the CFI is missing
 * or stale. */
#include "unwind/site.h"

#include "unwind/abi.h"

#include <stdlib.h>

bool clf_site_locate(struct clf_site *site)
{
    const struct clf_origin *origin = site->origin;
    if (!origin)
        site->traits = CLF_NOT_CODE | CLF_ABSENT;
    else if (!origin->object)
        site->traits = clf_is_generated_code(origin->path) ? CLF_GENERATED : CLF_ABSENT;
    else if (!clf_object_locate(origin->object, site->frame->offset, &site->address,
                                &site->segment))
        site->traits = CLF_ABSENT;
    else
        return true;
    return false;
}

/* Describes the site's row of `cfi`, if it has one, and returns it for the caller to free. */
static Dwarf_Frame *read_row(struct clf_site *site, Dwarf_CFI *cfi, enum clf_trait section)
{
    Dwarf_Frame *row;
    if (!cfi || dwarf_cfi_addrframe(cfi, site->address, &row) != 0)
        return NULL;
    clf_cfi_describe(site->origin->object->machine, row, &site->cfi);
    site->traits |= site->cfi.present ? section : 0;
    return row;
}

/* clf_coro_start, which lies just before the root, starts with a frame record already in place. Its
 * CFI cannot say so, since it must not depend on the frame pointer. */
static bool has_prepared_record(const struct clf_site *site)
{
    struct clf_object *object = site->origin->object;
    struct clf_range function;
    return site->cfi.fp_use == CLF_FP_SCRATCH && clf_cfi_row(object, site->cfi.end).ends_stack &&
           clf_cfi_function(object, site->address, &function) &&
           clf_cfi_row(object, function.start).end == site->cfi.end;
}

static Dwarf_Frame *read_eh_frame(struct clf_site *site)
{
    Dwarf_Frame *row = read_row(site, site->origin->object->cfi, CLF_EH_FRAME);
    if (has_prepared_record(site))
        site->cfi.fp_use = CLF_FP_FRAME;
    return row;
}

static Dwarf_Frame *read_debug_frame(const struct clf_classifier *classifier, struct clf_site *site)
{
    const struct clf_origin *origin = site->origin;
    Dwarf_CFI *cfi = clf_finder_debug_frame(classifier->finder, origin->path, origin->build_id);
    Dwarf_Frame *row = read_row(site, cfi, CLF_DEBUG_FRAME);
    /* Some compilers that write only this section leave out a frame pointer that they do save. */
    if (site->cfi.fp_use == CLF_FP_INHERITED)
        site->cfi.fp_use = CLF_FP_UNKNOWN;
    return row;
}

static bool in_signal_trampoline(const struct clf_abi *abi, const struct clf_site *site,
                                 struct clf_rule *rule)
{
    size_t next = clf_site_next(site);
    if (!site->frame->is_caller)
        return (!site->cfi.present || site->cfi.signal_frame) &&
               abi->sigreturn_rule(site->segment, next, rule);
    /* perf's unwinder subtracts one from every return address except a signal trampoline's. */
    return abi->sigreturn_rule(site->segment, next, rule) ||
           (!site->cfi.present && abi->sigreturn_rule(site->segment, next - 1, rule));
}

/* Whether a leaf's frame is gone, so that only the return is left. */
static bool is_returning(const struct clf_abi *abi, const struct clf_site *site,
                         struct clf_rule *rule)
{
    const struct clf_cfi_row *cfi = &site->cfi;
    return !site->frame->is_caller && !cfi->ends_stack && !cfi->jumped_to && !cfi->signal_frame &&
           abi->return_rule(site->segment, clf_site_next(site), rule);
}

static unsigned traits_of_row(const struct clf_cfi_row *cfi)
{
    return (cfi->fp_use != CLF_FP_FRAME ? CLF_NO_RECORD : 0) |
           (cfi->fp_use == CLF_FP_SCRATCH ? CLF_FP_IS_DATA : 0) |
           (cfi->ends_stack ? CLF_ENDS_STACK : 0) | (cfi->signal_frame ? CLF_SIGNAL : 0) |
           (cfi->jumped_to ? CLF_JUMPED_TO : 0);
}

/* Only a leaf can be in a prologue or an epilogue. `rule` is NULL if it has none. */
static unsigned traits_of_leaf(const struct clf_abi *abi, const struct clf_site *site,
                               bool returning, const struct clf_rule *rule)
{
    bool declares_record = site->cfi.fp_use == CLF_FP_FRAME;
    bool in_prologue =
        declares_record && abi->awaits_frame_pointer(site->segment, clf_site_next(site));
    bool in_link =
        rule && abi->link && rule->pc.source == CLF_FROM_REGISTER && rule->pc.base == abi->link;
    return (returning || in_prologue ? CLF_NO_RECORD : 0) |
           (site->cfi.fp_below_sp || (returning && declares_record) ? CLF_EPILOGUE : 0) |
           (!site->cfi.ends_stack && (in_prologue || in_link) ? CLF_IN_LINK : 0);
}

static unsigned traits_of_caller(const struct clf_classifier *classifier,
                                 const struct clf_site *site)
{
    struct clf_object *object = site->origin->object;
    size_t next = clf_site_next(site);
    if (site->cfi.signal_frame)
        return 0; /* the kernel plants a signal handler's return address, as it should */
    if (object->machine->follows_call(site->segment, next)) {
        bool saves_fp = site->cfi.fp_use == CLF_FP_FRAME || site->cfi.fp_use == CLF_FP_SCRATCH;
        return saves_fp || site->cfi.ends_stack || site->traits & CLF_GO
                   ? 0
                   : clf_entry_stub_traits(classifier, site);
    }
    if (site->traits & CLF_GO && clf_is_forged_by_go(site))
        return 0;
    if (!site->cfi.ends_stack && clf_is_labelled_root(object, site->address))
        return CLF_PLANTED | CLF_ENDS_STACK | CLF_HAS_LABEL;
    return CLF_PLANTED;
}

bool clf_classify_frame(const struct clf_classifier *classifier, struct clf_site *site,
                        struct clf_rule *rule)
{
    if (!clf_site_locate(site))
        return false;
    const struct clf_object *object = site->origin->object;
    const struct clf_abi *abi = clf_abi_of(object->machine);
    bool is_leaf = !site->frame->is_caller;
    /* A leaf's rule tells whether its return address is in the link register. */
    bool needs_rule = rule || (is_leaf && abi->link);
    struct clf_rule unwanted;
    rule = rule ? rule : &unwanted;

    Dwarf_Frame *row = read_eh_frame(site);
    if (in_signal_trampoline(abi, site, rule)) {
        site->traits |= CLF_SIGNAL | CLF_NO_RECORD;
        free(row);
        return true;
    }
    bool in_plt = !row && is_leaf && clf_object_in_stubs(object, site->address) &&
                  abi->stub_rule(site->segment, clf_site_next(site), rule);
    if (!row && !in_plt)
        row = read_debug_frame(classifier, site);
    clf_classify_go(site);
    bool returning = !in_plt && is_returning(abi, site, rule);
    bool has_rule = in_plt || returning ||
                    (site->cfi.present && needs_rule && clf_rule_compile(abi, row, rule));
    if (site->traits & CLF_EH_FRAME && clf_is_landing(site, row))
        site->traits |= CLF_LANDING;
    free(row);

    site->traits |= traits_of_row(&site->cfi);
    site->traits |= is_leaf ? traits_of_leaf(abi, site, returning, has_rule ? rule : NULL)
                            : traits_of_caller(classifier, site);
    return has_rule;
}

static bool follows_undeclared_push(const struct clf_site *site)
{
    /* The lazy binder of glibc 2.36 for aarch64 leaves out what the PLT pushed for it. */
    if (site->cfi.pc_above_cfa)
        return true;
    /* glibc's multi-precision assembly, under printf and strtod, declares none of its pushes. */
    struct clf_object *object = site->origin->object;
    struct clf_code code;
    return !site->frame->is_caller && site->cfi.frameless &&
           !object->machine->is_return(site->segment, clf_site_next(site)) &&
           clf_site_function(site, site->address, &code) && site->address > code.address &&
           object->machine->is_push(code, 0) &&
           clf_cfi_row(object, code.address).end == site->cfi.end;
}

/* A prologue saves the frame pointer one instruction before it points it at the record. */
static bool makes_record_next(const struct clf_classifier *classifier, const struct clf_site *site)
{
    if (site->frame->is_caller || !(site->traits & CLF_FP_IS_DATA))
        return false;
    struct clf_site next = {.origin = site->origin, .address = site->cfi.end};
    free(site->traits & CLF_EH_FRAME ? read_row(&next, site->origin->object->cfi, CLF_EH_FRAME)
                                     : read_debug_frame(classifier, &next));
    return next.cfi.fp_use == CLF_FP_FRAME;
}

void clf_classify_function(const struct clf_classifier *classifier, struct clf_site *site)
{
    clf_classify_root(classifier, site);
    if (site->traits & CLF_UNREADABLE)
        return;
    if (!site->cfi.present && !(site->traits & (CLF_GO | CLF_PLANTED)) &&
        clf_has_overwritten_fp(classifier, site))
        site->traits |= CLF_OVERWRITES_FP;
    site->traits |= (follows_undeclared_push(site) ? CLF_UNDECLARED_PUSH : 0) |
                    (makes_record_next(classifier, site) ? CLF_PROLOGUE : 0);
}

enum clf_root clf_root_of(const struct clf_classifier *classifier, const struct clf_frame *frame)
{
    if (!frame->object)
        return CLF_ROOT_NONE;
    struct clf_origin origin = {.path = frame->object, .build_id = frame->build_id};
    origin.object = clf_finder_object(classifier->finder, origin.path, origin.build_id);
    struct clf_site site = {.frame = frame, .origin = &origin};
    clf_classify_frame(classifier, &site, NULL);
    clf_classify_function(classifier, &site);
    return site.root;
}
