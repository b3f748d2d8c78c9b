/* An intrusive doubly linked list. Zeroed, it is empty, which public objects rely on. */
#ifndef CLF_SCHED_LIST_H
#define CLF_SCHED_LIST_H

#include <stddef.h>

struct clf_link {
    struct clf_link *next, *previous;
};

struct clf_list {
    struct clf_link *first, *last;
};

#define CLF_CONTAINER(pointer, type, field) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

/* With `previous` NULL, at the front. */
static inline void clf__list_insert_after(struct clf_list *list, struct clf_link *previous,
                                          struct clf_link *link)
{
    struct clf_link **from_before = previous ? &previous->next : &list->first;
    link->previous = previous;
    link->next = *from_before;
    *(link->next ? &link->next->previous : &list->last) = link;
    *from_before = link;
}

static inline void clf__list_append(struct clf_list *list, struct clf_link *link)
{
    link->next = NULL;
    link->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void clf__list_remove(struct clf_list *list, struct clf_link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

#endif
