#include "observe/walk.h"

#include "base/safe_read.h"
#include "coro/coro.h"

#include <string.h>

enum {
    WINDOW_SIZE = 1024 /* enough for most parked stacks, yet small enough for a small stack */
};

/* A copy of some of the stack, which saves a system call for each frame. */
struct window {
    uintptr_t start;
    size_t size;
    char bytes[WINDOW_SIZE];
};

struct frame_record {
    uintptr_t caller_fp, return_address;
};

static bool fetch(struct window *window, uintptr_t address, void *into, size_t size)
{
    if (address - window->start > window->size || window->size - (address - window->start) < size) {
        window->start = address;
        window->size = clf__read_own_memory(address, window->bytes, WINDOW_SIZE);
        if (window->size < size)
            return false;
    }
    memcpy(into, window->bytes + (address - window->start), size);
    return true;
}

/* Returns the coroutine whose root the walk reached, or 0. */
static uintptr_t walk_stack(struct window *window, struct clf_saved from, uintptr_t *frames,
                            size_t capacity, size_t *count)
{
    struct frame_record record;
    for (uintptr_t floor = (uintptr_t)from.sp, fp = (uintptr_t)from.fp;
         *count < capacity && fp >= floor && fp % sizeof fp == 0 &&
         fetch(window, fp, &record, sizeof record);
         floor = fp + sizeof record, fp = record.caller_fp) {
        frames[(*count)++] = clf__strip_signature(record.return_address);
        if (clf__is_root_address(record.return_address))
            return fp + sizeof(struct clf_root_frame);
    }
    return 0;
}

/* Starts from the registers saved in `block`: the coroutine's own if it is suspended, and its
 * resumer's if it is running. */
static size_t walk_stacks(struct clf_block block, const clf_coro *outermost, uintptr_t *frames,
                          size_t capacity, bool *is_whole)
{
    struct window window = {0};
    size_t count = 0;
    while (count < capacity) {
        bool is_running = clf__block_state(&block) == CLF_RUNNING;
        frames[count++] = (uintptr_t)(is_running ? ~block.pc : block.pc);
        size_t sure = count;
        uintptr_t owner =
            walk_stack(&window, is_running ? block.resumer : block.own, frames, capacity, &count);
        /* The walk missed the root, so it met code without frame pointers at some unknown point.
         * None of this stack's callers can be trusted. */
        if (!owner)
            return count < capacity ? sure : count;
        if ((*is_whole = owner == (uintptr_t)outermost) ||
            !fetch(&window, owner, &block, sizeof block) || clf__block_state(&block) != CLF_RUNNING)
            break;
    }
    return count;
}

static bool read_block(const clf_coro *coro, enum clf_coro_state expected, struct clf_block *block)
{
    return clf__read_own_memory((uintptr_t)coro, block, sizeof *block) == sizeof *block &&
           clf__block_state(block) == expected;
}

size_t clf__walk_suspended(const clf_coro *coro, uintptr_t *frames, size_t capacity, bool *is_whole)
{
    struct clf_block block;
    *is_whole = false;
    if (!read_block(coro, CLF_SUSPENDED, &block))
        return 0;
    return walk_stacks(block, coro, frames, capacity, is_whole);
}

size_t clf__walk_resumers(const clf_coro *inner, const clf_coro *outermost, uintptr_t *frames,
                          size_t capacity, bool *is_whole)
{
    struct clf_block block;
    if ((*is_whole = inner == outermost) || !read_block(inner, CLF_RUNNING, &block))
        return 0;
    return walk_stacks(block, outermost, frames, capacity, is_whole);
}
