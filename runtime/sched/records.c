#include "sched/records.h"

#include "base/invariant.h"
#include "base/own_call.h"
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
static uint64_t last_serial, unmappings;
static struct clf_link *next_to_release; /* in clf__record_blocks; NULL when all are done */

static void lock_records(void)
{
    clf__own_lock(&records_lock);
}

static void unlock_records(void)
{
    pthread_mutex_unlock(&records_lock);
}

static struct clf_record_block *block_at(struct clf_link *link)
{
    return CLF_CONTAINER(link, struct clf_record_block, with_room);
}

/* Takes a link of clf__record_blocks. NULL gives NULL. */
static struct clf_record_block *block_among_all(struct clf_link *link)
{
    return link ? CLF_CONTAINER(link, struct clf_record_block, among_all) : NULL;
}

static void reset_in_child(void)
{
    for (struct clf_link *link = clf__record_blocks.first; link; link = link->next)
        if (block_among_all(link)->visitors > 0) /* or every block's page would be copied */
            block_among_all(link)->visitors = 0;
    unlock_records();
}

static void prepare_for_fork(void)
{
    pthread_atfork(lock_records, unlock_records, reset_in_child);
}

/* Other threads may be changing the bitmap, unless the caller holds the lock. */
static bool is_in_use(const struct clf_record_block *block, size_t index)
{
    return __atomic_load_n(&block->is_in_use[index / 64], __ATOMIC_RELAXED) >> index % 64 & 1;
}

static void mark_free(struct clf_record_block *block, size_t index)
{
    uint64_t *word = &block->is_in_use[index / 64];
    __atomic_store_n(word, *word & ~(UINT64_C(1) << index % 64), __ATOMIC_RELAXED);
}

static void list_empty_block(struct clf_record_block *block)
{
    block->serial = ++last_serial;
    clf__tools_set_leak_root(block, sizeof *block, true);
    clf__list_append(&with_room, &block->with_room);
    clf__list_append(&clf__record_blocks, &block->among_all);
    empty_blocks++;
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
    list_empty_block((void *)memory);
    return 0;
}

static void unmap_empty_block(struct clf_record_block *block)
{
    if (next_to_release == &block->among_all)
        next_to_release = block->among_all.next;
    clf__list_remove(&with_room, &block->with_room);
    clf__list_remove(&clf__record_blocks, &block->among_all);
    clf__tools_set_leak_root(block, sizeof *block, false);
    empty_blocks--;
    unmappings++;
    if (!clf__os_unmap((char *)block, sizeof *block))
        list_empty_block(block);
}

static void keep_empty_blocks(unsigned keep)
{
    struct clf_link *link = with_room.last;
    for (unsigned left = empty_blocks; left > keep; left--) {
        struct clf_record_block *block = block_at(link);
        CLF_ASSERT(block->in_use == 0);
        link = link->previous;
        if (block->visitors == 0)
            unmap_empty_block(block);
    }
}

/* Takes the lowest free records, which keeps those in use on few pages. */
static unsigned take_records(struct clf_record_block *block, struct clf_record_cache *cache,
                             unsigned wanted)
{
    unsigned room = CLF_RECORDS_PER_BLOCK - block->in_use, count = wanted < room ? wanted : room;
    unsigned index = 0;
    for (unsigned taken = 0, word = 0; taken < count; word++) {
        uint64_t bits = block->is_in_use[word];
        for (; ~bits && taken < count; bits |= bits + 1, taken++) {
            index = word * 64 + (unsigned)__builtin_ctzll(~bits);
            block->records[index].block = block;
            clf__records_push(cache, &block->records[index]);
        }
        __atomic_store_n(&block->is_in_use[word], bits, __ATOMIC_RELAXED);
    }
    if (block->touched <= index)
        block->touched = index + 1;
    empty_blocks -= block->in_use == 0;
    block->in_use += count;
    if (block->in_use == CLF_RECORDS_PER_BLOCK)
        clf__list_remove(&with_room, &block->with_room);
    return count;
}

static void give_record(clf_fiber *fiber)
{
    struct clf_record_block *block = fiber->block;
    if (block->in_use == CLF_RECORDS_PER_BLOCK)
        clf__list_insert_after(&with_room, NULL, &block->with_room);
    mark_free(block, (size_t)(fiber - block->records));
    block->has_new_free = true;
    if (--block->in_use == 0) {
        clf__list_remove(&with_room, &block->with_room);
        clf__list_append(&with_room, &block->with_room);
        empty_blocks++;
    }
}

int clf__records_fill(struct clf_record_cache *cache, unsigned count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, prepare_for_fork);
    lock_records();
    int error = with_room.first ? 0 : add_block();
    while (count > 0 && with_room.first)
        count -= take_records(block_at(with_room.first), cache, count);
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

void clf__records_plan_release(void)
{
    lock_records();
    next_to_release = clf__record_blocks.first;
    unlock_records();
}

static void discard_whole_pages(const void *start, const void *end)
{
    uintptr_t page = clf__os_page_size();
    uintptr_t low = ((uintptr_t)start + page - 1) & -page, high = (uintptr_t)end & -page;
    if (low < high)
        clf__os_discard((char *)low, high - low);
}

/* Frees the pages that hold only free records. A record that reads as zeros is as good as a new
 * one. */
static void release_if_unvisited(struct clf_record_block *block)
{
    if (!block->is_to_be_released || block->visitors > 0)
        return;
    for (unsigned first = 0, end; first < block->touched; first = end + 1) {
        for (end = first; end < CLF_RECORDS_PER_BLOCK && !is_in_use(block, end);)
            end++;
        discard_whole_pages(block->records + first, block->records + end);
        discard_whole_pages(block->rooms + first, block->rooms + end);
    }
    block->has_new_free = block->is_to_be_released = false;
}

bool clf__records_release_some(void)
{
    lock_records();
    struct clf_record_block *block = block_among_all(next_to_release);
    if (block) {
        next_to_release = next_to_release->next;
        block->is_to_be_released = block->has_new_free;
        release_if_unvisited(block);
    }
    unlock_records();
    return block != NULL;
}

/* The caller holds the lock. Returns NULL at the end. */
static struct clf_record_block *find_block(struct clf_record_cursor *cursor)
{
    struct clf_record_block *block = cursor->block;
    if (!block || cursor->unmappings != unmappings)
        block = block_among_all(clf__record_blocks.first);
    while (block && block->serial < cursor->serial)
        block = block_among_all(block->among_all.next);
    if (block && block->serial != cursor->serial)
        *cursor = (struct clf_record_cursor){.serial = block->serial};
    cursor->block = block;
    cursor->unmappings = unmappings;
    return block;
}

bool clf__records_visit_some(struct clf_record_cursor *cursor,
                             bool (*visit)(clf_fiber *fiber, void *context), void *context)
{
    lock_records();
    struct clf_record_block *block = find_block(cursor);
    if (!block) {
        unlock_records();
        return false;
    }
    unsigned touched = block->touched;
    block->visitors++;
    unlock_records();
    for (; cursor->index < touched; cursor->index++) {
        clf_fiber *fiber = &block->records[cursor->index];
        if (is_in_use(block, cursor->index) && fiber->id != 0 && fiber->forks == clf__forks &&
            !visit(fiber, context))
            break;
    }
    if (cursor->index >= touched) {
        cursor->serial++;
        cursor->index = 0;
    }
    lock_records();
    block->visitors--;
    release_if_unvisited(block);
    unlock_records();
    return true;
}

bool clf__records_can_be_visited(void)
{
    bool is_locked = clf__own_lock_within(&records_lock, 1);
    if (is_locked)
        unlock_records();
    return is_locked;
}

struct visitor {
    void (*visit)(clf_fiber *fiber, void *context);
    void *context;
};

static bool visit_and_go_on(clf_fiber *fiber, void *context)
{
    const struct visitor *visitor = context;
    visitor->visit(fiber, visitor->context);
    return true;
}

void clf__records_visit(void (*visit)(clf_fiber *fiber, void *context), void *context)
{
    struct clf_record_cursor cursor = {0};
    struct visitor visitor = {visit, context};
    while (clf__records_visit_some(&cursor, visit_and_go_on, &visitor))
        continue;
}
