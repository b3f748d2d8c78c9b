/* An intrusive doubly linked list. A zeroed list is empty, which public objects rely on. */
#ifndef CLF_BASE_LIST_H
#define CLF_BASE_LIST_H

#include <stddef.h>

struct clf_link {
    struct clf_link *next, *previous;
};

struct clf_list {
    struct clf_link *first, *last;
};

#define CLF_CONTAINER(pointer, type, field) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

/* For speed, these functions do their loads first, and choose where to store by branching. A store
 * to a computed address would delay the loads after it. */

static inline void clf__list_join(struct clf_list *list, struct clf_link *previous,
                                  struct clf_link *link, struct clf_link *next)
{
    link->previous = previous;
    link->next = next;
    if (previous)
        previous->next = link;
    else
        list->first = link;
    if (next)
        next->previous = link;
    else
        list->last = link;
}

/* Inserts at the front if `previous` is NULL. */
static inline void clf__list_insert_after(struct clf_list *list, struct clf_link *previous,
                                          struct clf_link *link)
{
    clf__list_join(list, previous, link, previous ? previous->next : list->first);
}

static inline void clf__list_append(struct clf_list *list, struct clf_link *link)
{
    clf__list_join(list, list->last, link, NULL);
}

static inline void clf__list_remove(struct clf_list *list, struct clf_link *link)
{
    struct clf_link *next = link->next, *previous = link->previous;
    if (previous)
        previous->next = next;
    else
        list->first = next;
    if (next)
        next->previous = previous;
    else
        list->last = previous;
}

#endif
