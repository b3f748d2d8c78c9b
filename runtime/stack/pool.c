#include "stack/pool.h"

#include "base/compiler.h"
#include "base/own_call.h"

#include <pthread.h>
#include <stdlib.h>

/* The caches' limits for each size class. A stack counts at its full size, though few use it
 * all. */
#define THREAD_CACHE_BYTES ((size_t)16 << 20)
#define SHARED_CACHE_BYTES ((size_t)256 << 20)
#define SPARE_RESERVATIONS 32
#define CACHE "stack cache"

static struct clf_stack_list no_cache[CLF_SIZE_CLASSES];
CLF_THREAD_LOCAL struct clf_stack_list *clf__stack_cache = no_cache;

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_stack_list shared_cache[CLF_SIZE_CLASSES];
/* The fewest stacks that each shared list has held since it last shrank: so many were never
 * used. */
static size_t unneeded[CLF_SIZE_CLASSES];
static struct clf_stack_list expired; /* of every size class */

static pthread_once_t pool_once = PTHREAD_ONCE_INIT;
static pthread_key_t cache_key;
static bool has_cache_key;

static void lock_pool(void)
{
    clf__own_lock(&pool_lock);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&pool_lock);
}

#if CLF_INVARIANTS_ARE_ON
/* See base/invariant.h. The count bounds the walk, so a cycle ends it too. */
CLF_USES_THREAD_LOCALS void clf__pool_validate(const struct clf_stack_list *cache,
                                               unsigned size_class,
                                               const struct clf_pooled_stack *incoming)
{
    static CLF_THREAD_LOCAL size_t debt;
    CLF_INVARIANT(size_class < CLF_SIZE_CLASSES, CACHE, "there is no such size class");
    CLF_INVARIANT(!cache->first == (cache->count == 0), CACHE,
                  "the count and the list disagree on whether it is empty");
    CLF_INVARIANT(cache->count <= cache->limit, CACHE, "it holds more stacks than its limit");
    CLF_INVARIANT(cache->reservations <= cache->limit, CACHE,
                  "it holds more reservations than its limit");
    if (incoming)
        clf__slab_validate_stack(incoming);
    if (!clf__walk_is_due(&debt))
        return;
    for (const struct clf_pooled_stack *stack = cache->first; stack; stack = stack->next) {
        CLF_INVARIANT(debt < cache->count, CACHE, "the list is longer than its count");
        CLF_INVARIANT(stack != incoming, CACHE, "a stack is released twice");
        CLF_INVARIANT(stack->size_class == size_class, CACHE, "a stack is in the wrong size class");
        clf__slab_validate_stack(stack);
        debt++;
    }
    CLF_INVARIANT(debt == cache->count, CACHE, "the list is shorter than its count");
}
#endif

static void return_to_os(struct clf_stack_list *list)
{
    while (list->first) {
        struct clf_pooled_stack stack = *clf__stack_list_pop(list);
        clf__slab_discard(&stack);
        lock_pool();
        clf__slab_give(&stack);
        unlock_pool();
    }
}

/* Moves all but `keep` of a list's stacks to the shared cache, or if that is full to the OS. */
static void spill(struct clf_stack_list *list, size_t keep)
{
    if (list->count <= keep)
        return;
    unsigned size_class = list->first->size_class;
    struct clf_stack_list *shared = &shared_cache[size_class];
    struct clf_stack_list surplus = {0};
    lock_pool();
    while (list->count > keep)
        clf__stack_list_push(shared->count < shared->limit ? shared : &surplus,
                             clf__stack_list_pop(list));
    CLF_VALIDATE(clf__pool_validate(shared, size_class, NULL));
    unlock_pool();
    return_to_os(&surplus);
}

/* Gives back all but `keep` of a cache's spare reservations, and `more` that the caller holds. */
static void return_reservations(struct clf_stack_list *cache, unsigned size_class, size_t keep,
                                size_t more)
{
    lock_pool();
    clf__slab_unreserve(size_class, cache->reservations - keep + more);
    cache->reservations = keep;
    unlock_pool();
}

static void drop_thread_cache(void *lists)
{
    clf__stack_cache = no_cache;
    for (unsigned size_class = 0; size_class < CLF_SIZE_CLASSES; size_class++) {
        return_reservations((struct clf_stack_list *)lists + size_class, size_class, 0, 0);
        spill((struct clf_stack_list *)lists + size_class, 0);
    }
    free(lists);
}

static void set_limits(struct clf_stack_list *lists, size_t bytes)
{
    for (unsigned size_class = 0; size_class < CLF_SIZE_CLASSES; size_class++)
        lists[size_class].limit = bytes / clf__size_class_bytes(size_class);
}

static void set_up_pool(void)
{
    set_limits(shared_cache, SHARED_CACHE_BYTES);
    has_cache_key = pthread_key_create(&cache_key, drop_thread_cache) == 0;
    pthread_atfork(lock_pool, unlock_pool, unlock_pool);
}

/* A thread that cannot have a cache works without one. */
static struct clf_stack_list *thread_cache(unsigned size_class)
{
    if (clf__stack_cache == no_cache) {
        clf__own_once(&pool_once, set_up_pool);
        struct clf_stack_list *lists =
            has_cache_key ? calloc(CLF_SIZE_CLASSES, sizeof *lists) : NULL;
        if (lists && pthread_setspecific(cache_key, lists) == 0) {
            set_limits(lists, THREAD_CACHE_BYTES);
            clf__stack_cache = lists;
        } else {
            free(lists);
        }
    }
    return &clf__stack_cache[size_class];
}

static int take_shared_or_new(unsigned size_class, bool reserved, struct clf_pooled_stack **stack)
{
    struct clf_stack_list *cache = thread_cache(size_class), *shared = &shared_cache[size_class];
    lock_pool();
    CLF_VALIDATE(clf__pool_validate(shared, size_class, NULL));
    if (shared->first) {
        *stack = clf__stack_list_pop(shared);
        while (shared->first && cache->count < cache->limit / 2)
            clf__stack_list_push(cache, clf__stack_list_pop(shared));
        if (unneeded[size_class] > shared->count)
            unneeded[size_class] = shared->count;
        clf__slab_unreserve(size_class, reserved);
        unlock_pool();
        return 0;
    }
    struct clf_pooled_stack record;
    int error = reserved ? 0 : clf__slab_reserve(size_class);
    if (!error && (error = clf__slab_take(size_class, &record, stack)))
        clf__slab_unreserve(size_class, !reserved);
    unlock_pool();
    if (!error)
        **stack = record;
    return error;
}

int clf__pool_take_uncached(unsigned size_class, struct clf_pooled_stack **stack)
{
    if (take_shared_or_new(size_class, false, stack) == 0)
        return 0;
    clf_stack_trim(); /* idle stacks of other sizes may be what fills the limit */
    return take_shared_or_new(size_class, false, stack);
}

int clf__pool_take_reserved_uncached(unsigned size_class, struct clf_pooled_stack **stack)
{
    return take_shared_or_new(size_class, true, stack);
}

static int reserve_one_and_spares(unsigned size_class)
{
    struct clf_stack_list *cache = thread_cache(size_class);
    size_t spares = cache->limit / 2 < SPARE_RESERVATIONS ? cache->limit / 2 : SPARE_RESERVATIONS;
    lock_pool();
    int error = clf__slab_reserve(size_class);
    while (!error && cache->reservations < spares && clf__slab_reserve(size_class) == 0)
        cache->reservations++;
    unlock_pool();
    return error;
}

int clf__pool_reserve_uncached(unsigned size_class)
{
    if (reserve_one_and_spares(size_class) == 0)
        return 0;
    clf_stack_trim(); /* idle stacks count against the limit, and cannot be reserved */
    return reserve_one_and_spares(size_class);
}

void clf__pool_unreserve_uncached(unsigned size_class)
{
    struct clf_stack_list *cache = thread_cache(size_class);
    return_reservations(cache, size_class, cache->reservations / 2, 1);
}

void clf__pool_give_uncached(struct clf_pooled_stack *stack)
{
    struct clf_stack_list *cache = thread_cache(stack->size_class), alone = {0};
    if (cache->limit == 0) {
        clf__stack_list_push(&alone, stack);
        spill(&alone, 0);
        return;
    }
    spill(cache, cache->limit / 2);
    clf__stack_list_push(cache, stack);
}

/* Expires all but the `keep` most recently used stacks of a list. The caller holds the lock. */
static void expire(struct clf_stack_list *list, size_t keep)
{
    struct clf_pooled_stack **cut = &list->first;
    for (size_t i = 0; i < keep && *cut; i++)
        cut = &(*cut)->next;
    struct clf_stack_list rest = {.first = *cut, .count = list->count - keep};
    if (!rest.first)
        return; /* which also leaves `no_cache` unwritten */
    *cut = NULL;
    list->count = keep;
    while (rest.first)
        clf__stack_list_push(&expired, clf__stack_list_pop(&rest));
}

static void expire_shared(bool all)
{
    clf__own_once(&pool_once, set_up_pool);
    lock_pool();
    for (unsigned size_class = 0; size_class < CLF_SIZE_CLASSES; size_class++) {
        struct clf_stack_list *shared = &shared_cache[size_class];
        CLF_VALIDATE(clf__pool_validate(shared, size_class, NULL));
        expire(shared, all ? 0 : shared->count - unneeded[size_class]);
        unneeded[size_class] = shared->count;
        clf__slab_trim(size_class);
    }
    clf__slab_plan_stripping();
    unlock_pool();
}

static void expire_own(bool all)
{
    clf__own_once(&pool_once, set_up_pool);
    lock_pool();
    for (unsigned size_class = 0; size_class < CLF_SIZE_CLASSES; size_class++) {
        struct clf_stack_list *cache = &clf__stack_cache[size_class];
        expire(cache, all ? 0 : (cache->count + 1) / 2);
        if (all && cache->reservations > 0) {
            clf__slab_unreserve(size_class, cache->reservations);
            cache->reservations = 0;
        }
    }
    unlock_pool();
}

void clf__pool_expire_half_of_own(void)
{
    expire_own(false);
}

void clf__pool_expire_unneeded(void)
{
    expire_shared(false);
}

void clf__pool_expire_all(void)
{
    expire_own(true);
    expire_shared(true);
}

bool clf__pool_release_some(void)
{
    struct clf_stack_list one = {0};
    lock_pool();
    if (expired.first)
        clf__stack_list_push(&one, clf__stack_list_pop(&expired));
    bool is_last = one.first && !expired.first;
    bool did_work = one.first || clf__slab_strip_some();
    unlock_pool();
    return_to_os(&one);
    if (is_last) {
        lock_pool();
        clf__slab_plan_stripping();
        unlock_pool();
    }
    return did_work;
}

void clf__pool_survey(unsigned size_class, struct clf_slab_survey *survey)
{
    clf__own_once(&pool_once, set_up_pool);
    lock_pool();
    clf__slab_survey(size_class, survey);
    unlock_pool();
}

CLF_USES_THREAD_LOCALS void clf_stack_trim(void)
{
    clf__pool_expire_all();
    while (clf__pool_release_some())
        continue;
}
