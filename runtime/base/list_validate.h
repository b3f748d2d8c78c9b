/* Checks of a list's links, for the validators of structures built from lists. Each aborts with a
 * message that names `structure`. See invariant.h. */
#ifndef CLF_BASE_LIST_VALIDATE_H
#define CLF_BASE_LIST_VALIDATE_H

#include "base/invariant.h"
#include "base/list.h"

/* Takes constant time. */
static inline void clf__list_validate_ends(const struct clf_list *list, const char *structure)
{
    CLF_INVARIANT(!list->first == !list->last, structure, "a list has only one of its two ends");
    CLF_INVARIANT(!list->first || (!list->first->previous && !list->last->next), structure,
                  "a list goes on past one of its ends");
}

/* Takes constant time, since it looks only at the link's neighbours. */
static inline void clf__list_validate_member(const struct clf_list *list,
                                             const struct clf_link *link, const char *structure)
{
    CLF_INVARIANT((link->previous ? link->previous->next : list->first) == link &&
                      (link->next ? link->next->previous : list->last) == link,
                  structure, "an entry to be removed is not on its list");
}

/* The link after `link`, or the first if that is NULL. A walk made of these steps cannot loop: a
 * link that is reached twice has the wrong predecessor the second time. */
static inline struct clf_link *clf__list_validated_next(const struct clf_list *list,
                                                        const struct clf_link *link,
                                                        const char *structure)
{
    struct clf_link *next = link ? link->next : list->first;
    CLF_INVARIANT((next ? next->previous : list->last) == link, structure,
                  "a list's forward and backward links disagree");
    return next;
}

#endif
