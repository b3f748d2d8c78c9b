/* The stack pool. A released stack keeps its pages in the thread's cache, or when
 * that is full in a shared one; past both, its pages go back to the OS. */
#ifndef CLF_STACK_POOL_H
#define CLF_STACK_POOL_H

#include "block.h"
#include "stack/slab.h"
#include "stack/support.h"

struct clf_stack_list {
    struct clf_pooled_stack *first;
    size_t count, limit;
};

/* One list per size class. Before the thread's first use, a shared set of lists
 * that are empty and full at once, so the fast paths need no test for it. */
extern CLF_HIDDEN CLF_THREAD_LOCAL struct clf_stack_list *clf__stack_cache;

static inline void clf__stack_list_push(struct clf_stack_list *list, struct clf_pooled_stack *stack)
{
    stack->next = list->first;
    list->first = stack;
    list->count++;
}

static inline struct clf_pooled_stack *clf__stack_list_pop(struct clf_stack_list *list)
{
    struct clf_pooled_stack *stack = list->first;
    list->first = stack->next;
    list->count--;
    return stack;
}

int clf__pool_take_uncached(unsigned size_class, struct clf_pooled_stack **stack);
void clf__pool_give_uncached(struct clf_pooled_stack *stack);

/* Returns 0, -ENOMEM or -CLF_EMAPLIMIT. */
static inline int clf__pool_take(unsigned size_class, struct clf_pooled_stack **stack)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    if (CLF_UNLIKELY(!cache->first))
        return clf__pool_take_uncached(size_class, stack);
    *stack = clf__stack_list_pop(cache);
    return 0;
}

static inline void clf__pool_give(struct clf_pooled_stack *stack)
{
    struct clf_stack_list *cache = &clf__stack_cache[stack->size_class];
    if (CLF_LIKELY(cache->count < cache->limit))
        clf__stack_list_push(cache, stack);
    else
        clf__pool_give_uncached(stack);
}

#endif
