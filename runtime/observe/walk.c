#include "observe/walk.h"

#include "base/safe_read.h"
#include "coro/coro.h"
#include "observe/cfi/rules.h"

#include <string.h>

enum {
    WINDOW_SIZE = 1024,  /* enough for most parked stacks, yet small enough for a small stack */
    SAVED_AREA_MAX = 128 /* a frame's saved registers lie this close to each other */
};

struct walk {
    uintptr_t *frames;
    size_t capacity, count;
    struct clf_cfi_objects objects;
    /* A copy of some of the stack, which saves a system call for each frame. */
    uintptr_t window_start;
    size_t window_size;
    char window[WINDOW_SIZE];
};

struct frame_record {
    uintptr_t caller_fp, return_address;
};

/* Nothing below `floor` is live, or will be wanted. */
static bool fetch(struct walk *walk, uintptr_t floor, uintptr_t address, void *into, size_t size)
{
    if (address < floor || address % sizeof address != 0)
        return false;
    size_t offset = address - walk->window_start;
    if (offset > walk->window_size || walk->window_size - offset < size) {
        offset = address - floor < SAVED_AREA_MAX ? address - floor : SAVED_AREA_MAX;
        walk->window_start = address - offset;
        walk->window_size = clf__read_own_memory(walk->window_start, walk->window, WINDOW_SIZE);
        if (walk->window_size < offset + size)
            return false;
    }
    memcpy(into, walk->window + offset, size);
    return true;
}

/* For code without CFI, which may or may not keep frame pointers. Reaching the root is the only
 * sign that it does, so the frames are dropped otherwise. Returns as walk_stack does. */
static uintptr_t follow_frame_pointers(struct walk *walk, uintptr_t floor, uintptr_t fp,
                                       size_t sure_count)
{
    struct frame_record record;
    for (; walk->count < walk->capacity && fetch(walk, floor, fp, &record, sizeof record);
         floor = fp + sizeof record, fp = record.caller_fp) {
        walk->frames[walk->count++] = clf__strip_signature(record.return_address);
        if (clf__is_root_address(record.return_address))
            return fp + sizeof(struct clf_root_frame);
    }
    if (walk->count < walk->capacity)
        walk->count = sure_count;
    return 0;
}

/* `registers` is indexed by enum clf_cfi_register. There and in the result, 0 means unknown. */
static uintptr_t apply(struct walk *walk, struct clf_cfi_rule rule, const uintptr_t *registers)
{
    uintptr_t sum = registers[rule.from] + (uintptr_t)(intptr_t)rule.offset, saved;
    if (!registers[rule.from])
        return 0;
    if (rule.kind == CLF_CFI_SAVED && fetch(walk, registers[CLF_CFI_SP], sum, &saved, sizeof saved))
        return saved;
    return rule.kind == CLF_CFI_SUM ? sum : 0;
}

/* Turns a frame's registers into its caller's. Fails at the outermost frame. */
static bool step(struct walk *walk, const struct clf_cfi_rules *rules, uintptr_t *registers)
{
    uintptr_t cfa = registers[CLF_CFI_CFA] = apply(walk, rules->of[CLF_CFI_CFA], registers);
    uintptr_t pc = cfa > registers[CLF_CFI_SP] ? apply(walk, rules->of[CLF_CFI_PC], registers) : 0;
    if (!pc)
        return false;
    uintptr_t fp = apply(walk, rules->of[CLF_CFI_FP], registers);
    registers[CLF_CFI_BASE] = apply(walk, rules->of[CLF_CFI_BASE], registers);
    registers[CLF_CFI_FP] = fp;
    registers[CLF_CFI_PC] = clf__strip_signature(pc);
    registers[CLF_CFI_SP] = cfa;
    return true;
}

/* Returns the coroutine whose root the walk reached, or 0. */
static uintptr_t walk_stack(struct walk *walk, uintptr_t pc, struct clf_saved from)
{
    uintptr_t registers[CLF_CFI_OTHER + 1] = {[CLF_CFI_PC] = pc,
                                              [CLF_CFI_SP] = (uintptr_t)from.sp,
                                              [CLF_CFI_FP] = (uintptr_t)from.fp,
                                              [CLF_CFI_BASE] = (uintptr_t)from.base};
    for (bool is_saved_pc = true; walk->count < walk->capacity; is_saved_pc = false) {
        pc = walk->frames[walk->count++] = registers[CLF_CFI_PC];
        if (clf__is_root_address(pc)) /* its stack pointer is at its own frame record */
            return registers[CLF_CFI_SP] - offsetof(struct clf_root_frame, root) +
                   sizeof(struct clf_root_frame);
        struct clf_cfi_rules rules;
        bool is_in_object = clf__cfi_rules_at(&walk->objects, pc - 1, &rules);
        /* An address outside every object is generated code's, or else the result of wrong CFI. */
        if (!is_in_object || rules.of[CLF_CFI_PC].kind == CLF_CFI_UNKNOWN)
            return follow_frame_pointers(walk, registers[CLF_CFI_SP], registers[CLF_CFI_FP],
                                         walk->count - !(is_in_object || is_saved_pc));
        if (!step(walk, &rules, registers))
            break;
    }
    return 0;
}

/* Starts from the registers saved in `block`: the coroutine's own if it is suspended, and its
 * resumer's if it is running. */
static size_t walk_stacks(struct clf_block block, const clf_coro *outermost, uintptr_t *frames,
                          size_t capacity, bool *is_whole)
{
    struct walk walk = {.frames = frames, .capacity = capacity};
    for (;;) {
        uintptr_t owner = clf__block_state(&block) == CLF_RUNNING
                              ? walk_stack(&walk, (uintptr_t)~block.pc, block.resumer)
                              : walk_stack(&walk, (uintptr_t)block.pc, block.own);
        if (!owner || (*is_whole = owner == (uintptr_t)outermost) ||
            !fetch(&walk, owner, owner, &block, sizeof block) ||
            clf__block_state(&block) != CLF_RUNNING)
            return walk.count;
    }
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
