/* Ways to read the code around a located site, for the classifier's own files. */
#ifndef CLF_UNWIND_SITE_H
#define CLF_UNWIND_SITE_H

#include "unwind/classify.h"

/* The index in `segment` of the instruction that runs next. A caller's address is one less. */
static inline size_t clf_site_next(const struct clf_site *site)
{
    return site->address - site->segment.address + site->frame->is_caller;
}

/* The raw symbol around an address in the site's object, or NULL. */
static inline const char *clf_site_symbol(const struct clf_classifier *classifier,
                                          const struct clf_site *site, uint64_t address)
{
    return clf_finder_symbol(classifier->finder, site->origin->path, site->origin->build_id,
                             address);
}

/* Gives the bytes of the function around `address`, which must share the site's segment. */
static inline bool clf_site_function(const struct clf_site *site, uint64_t address,
                                     struct clf_code *code)
{
    struct clf_range range;
    struct clf_code segment = site->segment;
    if (!clf_cfi_function(site->origin->object, address, &range) || range.start < segment.address ||
        range.end - segment.address > segment.size)
        return false;
    *code = (struct clf_code){segment.bytes + (range.start - segment.address),
                              range.end - range.start, range.start};
    return true;
}

/* Sets the site's `root` and the traits that depend on its function's name. */
void clf_classify_root(const struct clf_classifier *classifier, struct clf_site *site);

/* Returns CLF_ENTRY_STUB if the site is in one, with CLF_FP_IS_ZERO if that holds too; or 0. */
unsigned clf_entry_stub_traits(const struct clf_classifier *classifier,
                               const struct clf_site *site);

/* Whether the frame pointer is zero at the site, on every path from its function's start. */
bool clf_has_zeroed_fp(const struct clf_site *site, struct clf_range function);

/* Whether the code has saved the frame pointer and then put data in it. */
bool clf_has_overwritten_fp(const struct clf_classifier *classifier, const struct clf_site *site);

/* Whether the name, which may be NULL, is that of a call of the C library that does not return. */
bool clf_never_returns(const char *symbol);

/* Whether code to which a planted address returns is never called, and is no middle of a function
 * that returns. The site is a leaf at that address. */
bool clf_is_planted_base(const struct clf_classifier *classifier, const struct clf_site *site);

/* Whether the site, whose CFI is `row`, is in the last steps of a throw. */
bool clf_is_landing(const struct clf_site *site, Dwarf_Frame *row);

/* If the site is Go's, adds its traits and corrects its `cfi`. */
void clf_classify_go(struct clf_site *site);

/* Whether a return address in Go code that follows no call is one that its runtime writes. */
bool clf_is_forged_by_go(const struct clf_site *site);

/* Whether the address is in the half of clf_fiber_root whose CFI leads on to a label. */
bool clf_is_labelled_root(struct clf_object *object, uint64_t address);

/* Whether a site without a name is in the functions that gcc's start-up files add. */
bool clf_is_nameless_start_file(const struct clf_site *site);

#endif
