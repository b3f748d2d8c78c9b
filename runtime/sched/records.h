/* The allocator of fiber records: blocks from mmap, and a cache of free records for each worker. A
 * record is often freed by another thread than the one that allocated it, and malloc does not keep
 * such memory in cache. */
#ifndef CLF_SCHED_RECORDS_H
#define CLF_SCHED_RECORDS_H

#include "sched/fiber.h"

enum {
    CLF_RECORD_BATCH = 128,
    CLF_RECORDS_PER_BLOCK = 1023,
};

struct clf_record_cache {
    struct clf_link *first;
    unsigned count;
};

struct clf_record_block {
    struct clf_link with_room, among_all;
    struct clf_record_cache freed;
    unsigned touched; /* records from this index on were never used, and so cost no memory */
    clf_fiber records[CLF_RECORDS_PER_BLOCK];
};

extern CLF_HIDDEN struct clf_list clf__record_blocks;

/* Calls `visit` on each record in use, with no lock held. The record stays mapped during the call,
 * but its fiber may end, and another fiber may reuse it. */
void clf__records_visit(void (*visit)(clf_fiber *fiber, void *context), void *context);

/* Adds up to `count` records to a cache. Returns 0 if it added any, -ENOMEM or -CLF_EMAPLIMIT. */
int clf__records_fill(struct clf_record_cache *cache, unsigned count);

/* Returns all but `keep` of a cache's records to their blocks. */
void clf__records_drain(struct clf_record_cache *cache, unsigned keep);

/* Unmaps the empty blocks that were kept for reuse. */
void clf__records_trim(void);

/* The cache must not be empty. */
static inline clf_fiber *clf__records_pop(struct clf_record_cache *cache)
{
    clf_fiber *fiber = clf__fiber_at(cache->first);
    cache->first = cache->first->next;
    cache->count--;
    return fiber;
}

static inline void clf__records_push(struct clf_record_cache *cache, clf_fiber *fiber)
{
    fiber->id = 0;
    fiber->task.link.next = cache->first;
    cache->first = &fiber->task.link;
    cache->count++;
}

#endif
