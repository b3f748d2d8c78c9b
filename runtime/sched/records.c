#include "sched/records.h"

#include "base/invariant.h"
#include "coro/tools.h"
#include "stack/os.h"

#include <pthread.h>

enum {
    EMPTY_BLOCKS_KEPT = 16
};

struct clf_list clf__record_blocks;

static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_list with_room; /* blocks with free records; the empty ones come last */
static unsigned empty_blocks;
static unsigned scans; /* calls of clf__records_visit in progress; they prevent unmapping */

static void lock_records(void)
{
    pthread_mutex_lock(&records_lock);
}

static void unlock_records(void)
{
    pthread_mutex_unlock(&records_lock);
}

static void reset_in_child(void)
{
    scans = 0;
    unlock_records();
}

static void prepare_for_fork(void)
{
    pthread_atfork(lock_records, unlock_records, reset_in_child);
}

static unsigned records_in_use(const struct clf_record_block *block)
{
    return block->touched - block->freed.count;
}

static struct clf_record_block *block_at(struct clf_link *link)
{
    return CLF_CONTAINER(link, struct clf_record_block, with_room);
}

static int add_block(void)
{
    char *memory;
    int error = clf__os_reserve(sizeof(struct clf_record_block), &memory);
    if (error)
        return error;
    if ((error = clf__os_open(memory, sizeof(struct clf_record_block)))) {
        clf__os_unmap(memory, sizeof(struct clf_record_block));
        return error;
    }
    struct clf_record_block *block = (void *)memory;
    clf__tools_set_leak_root(block, sizeof *block, true);
    clf__list_append(&with_room, &block->with_room);
    clf__list_append(&clf__record_blocks, &block->among_all);
    empty_blocks++;
    return 0;
}

static void keep_empty_blocks(unsigned keep)
{
    while (empty_blocks > keep && scans == 0) {
        struct clf_record_block *block = block_at(with_room.last);
        CLF_ASSERT(records_in_use(block) == 0);
        clf__list_remove(&with_room, &block->with_room);
        clf__list_remove(&clf__record_blocks, &block->among_all);
        clf__tools_set_leak_root(block, sizeof *block, false);
        if (!clf__os_unmap((char *)block, sizeof *block)) {
            clf__tools_set_leak_root(block, sizeof *block, true);
            clf__list_append(&with_room, &block->with_room);
            clf__list_append(&clf__record_blocks, &block->among_all);
            return;
        }
        empty_blocks--;
    }
}

static clf_fiber *take_record(struct clf_record_block *block)
{
    empty_blocks -= records_in_use(block) == 0;
    clf_fiber *fiber =
        block->freed.first ? clf__records_pop(&block->freed) : &block->records[block->touched++];
    fiber->block = block;
    if (records_in_use(block) == CLF_RECORDS_PER_BLOCK)
        clf__list_remove(&with_room, &block->with_room);
    return fiber;
}

static void give_record(clf_fiber *fiber)
{
    struct clf_record_block *block = fiber->block;
    if (records_in_use(block) == CLF_RECORDS_PER_BLOCK)
        clf__list_insert_after(&with_room, NULL, &block->with_room);
    clf__records_push(&block->freed, fiber);
    if (records_in_use(block) == 0) {
        clf__list_remove(&with_room, &block->with_room);
        clf__list_append(&with_room, &block->with_room);
        empty_blocks++;
    }
}

int clf__records_fill(struct clf_record_cache *cache, unsigned count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_fork);
    lock_records();
    int error = with_room.first ? 0 : add_block();
    for (; count > 0 && with_room.first; count--)
        clf__records_push(cache, take_record(block_at(with_room.first)));
    unlock_records();
    return error;
}

void clf__records_drain(struct clf_record_cache *cache, unsigned keep)
{
    lock_records();
    while (cache->count > keep)
        give_record(clf__records_pop(cache));
    keep_empty_blocks(EMPTY_BLOCKS_KEPT);
    unlock_records();
}

void clf__records_trim(void)
{
    lock_records();
    keep_empty_blocks(0);
    unlock_records();
}

void clf__records_visit(void (*visit)(clf_fiber *fiber, void *context), void *context)
{
    lock_records();
    scans++;
    for (struct clf_link *link = clf__record_blocks.first; link; link = link->next) {
        struct clf_record_block *block = CLF_CONTAINER(link, struct clf_record_block, among_all);
        unsigned touched = block->touched;
        unlock_records();
        for (clf_fiber *fiber = block->records; fiber < block->records + touched; fiber++)
            if (fiber->id != 0 && fiber->forks == clf__forks)
                visit(fiber, context);
        lock_records();
    }
    scans--;
    unlock_records();
}
