/* The stack pool. A released stack keeps its pages in the thread's cache, or when
 * that is full in a shared one; past both, its pages go back to the OS.
 *
 * A spawn must not fail later, yet a fiber should get its stack only when it first
 * runs, since a warm one is then usually free. So a spawn takes a promise, which
 * holds address space and mappings but no memory. Any thread may redeem it. */
#ifndef CLF_STACK_POOL_H
#define CLF_STACK_POOL_H

#include "base/compiler.h"
#include "block.h"
#include "stack/slab.h"

struct clf_stack_list {
    struct clf_pooled_stack *first;
    size_t count, limit;
    size_t promises; /* in a thread's cache: spare ones, at most `limit` */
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
int clf__pool_reserve_uncached(unsigned size_class);
void clf__pool_unreserve_uncached(unsigned size_class);
int clf__pool_take_reserved_uncached(unsigned size_class, struct clf_pooled_stack **stack);

/* Frees the shared stacks that nobody has needed since the last call. */
void clf__pool_decay(void);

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

/* Returns 0, -ENOMEM or -CLF_EMAPLIMIT. */
static inline int clf__pool_reserve(unsigned size_class)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    if (CLF_UNLIKELY(cache->promises == 0))
        return clf__pool_reserve_uncached(size_class);
    cache->promises--;
    return 0;
}

static inline void clf__pool_unreserve(unsigned size_class)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    if (CLF_LIKELY(cache->promises < cache->limit))
        cache->promises++;
    else
        clf__pool_unreserve_uncached(size_class);
}

/* Fails only as clf__slab_take does, and the promise then stands. */
static inline int clf__pool_take_reserved(unsigned size_class, struct clf_pooled_stack **stack)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    if (CLF_UNLIKELY(!cache->first))
        return clf__pool_take_reserved_uncached(size_class, stack);
    *stack = clf__stack_list_pop(cache);
    clf__pool_unreserve(size_class);
    return 0;
}

#endif
