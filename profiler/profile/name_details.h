/* Finds the details of a demangled C++ or Rust name: the parts that a reader can mostly do without,
 * such as template arguments and parameters. Details nest. */
#ifndef CLF_PROFILE_NAME_DETAILS_H
#define CLF_PROFILE_NAME_DETAILS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What stands for one or more hidden items of a list that is shown. */
#define CLF_HIDDEN_ITEMS "..."

enum clf_detail_kind {
    CLF_DETAIL_ARGUMENTS,  /* <int, long> */
    CLF_DETAIL_PARAMETERS, /* (int, long) const */
    CLF_DETAIL_ITEM,       /* of either list, with the comma before it */
    CLF_DETAIL_DEFAULT,    /* an item that the source seldom spells out, such as an allocator */
    CLF_DETAIL_MINOR,      /* an ABI tag, a hash, the namespace of an argument */
    CLF_DETAIL_RETURN_TYPE,
    CLF_DETAIL_TAG, /* what tells it from a namesake: see namesakes.h */
};

struct clf_detail {
    uint32_t begin, end; /* in the name */
    uint32_t next;       /* the first detail that does not lie within this one */
    enum clf_detail_kind kind;
    bool is_shown;
};

/* Gives them in the order of their beginnings, outer ones first and all hidden, for the caller to
 * free. A name of any other language has none. */
struct clf_detail *clf_find_details(const char *name, uint32_t *count);

#endif
