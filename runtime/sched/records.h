/* The allocator of fiber records: blocks from mmap, and a cache of free records for each worker. A
 * record is often freed by another thread than the one that allocated it, and malloc does not keep
 * such memory in cache. */
#ifndef CLF_SCHED_RECORDS_H
#define CLF_SCHED_RECORDS_H

#include "sched/fiber.h"

#include <clearfiber/cxx/abi.h>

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
    uint64_t serial;        /* ascends along clf__record_blocks */
    unsigned touched;       /* records from this index on were never used, and so cost no memory */
    unsigned in_use;        /* which includes those in caches */
    unsigned visitors;      /* while there are any, none of its memory is freed */
    bool has_new_free;      /* records were freed since its pages were last released */
    bool is_to_be_released; /* which falls to the last visitor to leave */
    /* A bitmap and not a list, so that the pages of free records can go back to the kernel. */
    uint64_t is_in_use[(CLF_RECORDS_PER_BLOCK + 63) / 64];
    clf_fiber records[CLF_RECORDS_PER_BLOCK];
    /* Apart from the records, so that a program in C never touches their pages. */
    _Alignas(CLF__ROOM_ALIGNMENT) char rooms[CLF_RECORDS_PER_BLOCK][CLF__ROOM_SIZE];
};

/* A place in the sequence of all records. Zeroed, it is at the beginning. */
struct clf_record_cursor {
    struct clf_record_block *block; /* valid only while no block has been unmapped */
    uint64_t serial, unmappings;
    unsigned index;
};

extern CLF_HIDDEN struct clf_list clf__record_blocks;

/* Calls `visit` on each record in use, with no lock held. The record stays mapped during the call,
 * but its fiber may end, and another fiber may reuse it. */
void clf__records_visit(void (*visit)(clf_fiber *fiber, void *context), void *context);

/* The same, in steps: visits the records from the cursor to the end of their block, and advances
 * it. If `visit` returns false, the cursor stays at that record. Returns false if none was left. */
bool clf__records_visit_some(struct clf_record_cursor *cursor,
                             bool (*visit)(clf_fiber *fiber, void *context), void *context);

/* For a thread that may be in a signal handler: false if a visit would find the records locked for
 * a second, and so perhaps by the code that was interrupted. */
bool clf__records_can_be_visited(void);

/* Adds up to `count` records to a cache. Returns 0 if it added any, -ENOMEM or -CLF_EMAPLIMIT. */
int clf__records_fill(struct clf_record_cache *cache, unsigned count);

/* Returns all but `keep` of a cache's records to their blocks. */
void clf__records_drain(struct clf_record_cache *cache, unsigned keep);

/* Unmaps the empty blocks that were kept for reuse. */
void clf__records_trim(void);

/* Freeing the pages of free records. The first call begins a round of all blocks. The second deals
 * with the next block, and returns false if none was left. */
void clf__records_plan_release(void);
bool clf__records_release_some(void);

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
    /* The sweep must not take the record's next fiber for one of this worker's. */
    fiber->task.worker = NULL;
    atomic_thread_fence(memory_order_release);
    fiber->task.link.next = cache->first;
    cache->first = &fiber->task.link;
    cache->count++;
}

#endif
