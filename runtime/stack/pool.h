/* The stack pool. A released stack keeps its pages, and goes to the thread's cache, or if that is
 * full to a cache that all threads share. If both are full, its pages go back to the OS.
 *
 * A spawn that has succeeded must not fail later for lack of a stack. Yet a fiber should get its
 * stack only when it first runs, since a recently used one is then usually free. So a spawn makes a
 * *reservation*, which holds address space and mappings but no memory. Any thread may later
 * exchange it for a stack. */
#ifndef CLF_STACK_POOL_H
#define CLF_STACK_POOL_H

#include "base/compiler.h"
#include "base/invariant.h"
#include "block.h"
#include "stack/slab.h"

/* A cache's stacks of one size class, the most recently used first. */
struct clf_stack_list {
    struct clf_pooled_stack *first;
    size_t count, limit;
    size_t reservations; /* in a thread's cache: spare ones, at most `limit` */
};

/* This thread's cache: one list per size class. Until first use it points to placeholder lists
 * whose limit is 0. Those are both empty and full, so the fast paths need no test for them. */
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

/* The validator of one list of a cache. `incoming` is a stack that is about to be added, or
 * NULL. */
void clf__pool_validate(const struct clf_stack_list *cache, unsigned size_class,
                        const struct clf_pooled_stack *incoming);

/* The slow paths of the inline functions below. */
int clf__pool_take_uncached(unsigned size_class, struct clf_pooled_stack **stack);
void clf__pool_give_uncached(struct clf_pooled_stack *stack);
int clf__pool_reserve_uncached(unsigned size_class);
void clf__pool_unreserve_uncached(unsigned size_class);
int clf__pool_take_reserved_uncached(unsigned size_class, struct clf_pooled_stack **stack);

/* Cached stacks go back to the OS in two steps, so that no call takes long. Each of these three
 * *expires* some, which is quick: half of those in this thread's cache; those of the shared cache
 * that no thread has needed since the last call; or all of both. */
void clf__pool_expire_half_of_own(void);
void clf__pool_expire_unneeded(void);
void clf__pool_expire_all(void);

/* Frees one expired stack, or else some page tables. Returns false once there is neither. */
bool clf__pool_release_some(void);

/* As clf__slab_survey, under the pool's lock. */
void clf__pool_survey(unsigned size_class, struct clf_slab_survey *survey);

/* Takes a stack without a reservation. Returns 0, -ENOMEM or -CLF_EMAPLIMIT. */
static inline int clf__pool_take(unsigned size_class, struct clf_pooled_stack **stack)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    CLF_VALIDATE(clf__pool_validate(cache, size_class, NULL));
    if (CLF_UNLIKELY(!cache->first))
        return clf__pool_take_uncached(size_class, stack);
    *stack = clf__stack_list_pop(cache);
    return 0;
}

static inline void clf__pool_give(struct clf_pooled_stack *stack)
{
    struct clf_stack_list *cache = &clf__stack_cache[stack->size_class];
    CLF_VALIDATE(clf__pool_validate(cache, stack->size_class, stack));
    if (CLF_LIKELY(cache->count < cache->limit))
        clf__stack_list_push(cache, stack);
    else
        clf__pool_give_uncached(stack);
}

/* Returns 0, -ENOMEM or -CLF_EMAPLIMIT. */
static inline int clf__pool_reserve(unsigned size_class)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    CLF_VALIDATE(clf__pool_validate(cache, size_class, NULL));
    if (CLF_UNLIKELY(cache->reservations == 0))
        return clf__pool_reserve_uncached(size_class);
    cache->reservations--;
    return 0;
}

static inline void clf__pool_unreserve(unsigned size_class)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    CLF_VALIDATE(clf__pool_validate(cache, size_class, NULL));
    if (CLF_LIKELY(cache->reservations < cache->limit))
        cache->reservations++;
    else
        clf__pool_unreserve_uncached(size_class);
}

/* Exchanges a reservation for a stack of the thread's cache, if that needs no slow path. Returns
 * NULL otherwise. */
static inline struct clf_pooled_stack *clf__pool_take_cached_for_reservation(unsigned size_class)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    CLF_VALIDATE(clf__pool_validate(cache, size_class, NULL));
    if (CLF_UNLIKELY(!cache->first || cache->reservations >= cache->limit))
        return NULL;
    cache->reservations++;
    return clf__stack_list_pop(cache);
}

/* Exchanges a reservation for a stack. Fails only as clf__slab_take does, and the reservation then
 * remains. */
static inline int clf__pool_take_reserved(unsigned size_class, struct clf_pooled_stack **stack)
{
    struct clf_stack_list *cache = &clf__stack_cache[size_class];
    CLF_VALIDATE(clf__pool_validate(cache, size_class, NULL));
    if (CLF_UNLIKELY(!cache->first))
        return clf__pool_take_reserved_uncached(size_class, stack);
    *stack = clf__stack_list_pop(cache);
    clf__pool_unreserve(size_class);
    return 0;
}

#endif
