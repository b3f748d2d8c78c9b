/* Copies fibers' stacks while the process is paused.
 *
 * A fiber has one stack for itself, and one for each coroutine nested in it. Nothing points to the
 * innermost, so its top is found by searching upward from the stack pointer for a root frame. The
 * coroutine above that frame holds its resumer's context, which leads to the next stack. */
#include "dump/segments.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    PAGE = 4096,
    RECORD_SIZE = 16,        /* a frame pointer and a return address */
    OVERFLOW_MAX = 64 << 10, /* how far into the guard a stack pointer may be */
    COPY_MAX = 16 << 20,     /* of one stack */
    SHORT_COPY = 16 << 10,   /* of a stack whose top is not found */
    SEARCH_BUDGET = 1 << 30, /* bytes searched in vain, after which searches are short */
    PENDING_MAX = 256 << 20, /* bytes of copies; past that they are unwound during the pause */
    NESTING_MAX = 64,
};

struct coro {
    uint64_t address, stack;
    int64_t pc; /* see block.h */
    struct saved own, resumer;
};

struct clf_stacks *clf_stacks_create(struct clf_dump *dump)
{
    struct clf_stacks *stacks = clf_alloc(1, sizeof *stacks);
    stacks->dump = dump;
    stacks->unwinder = clf_unwinder_create(dump->finder, &dump->profile);
    return stacks;
}

void clf_stacks_drop_segments(struct clf_stacks *stacks)
{
    while (stacks->segment_count > 0)
        free(stacks->segments[--stacks->segment_count].registers);
    stacks->size = 0;
}

void clf_stacks_destroy(struct clf_stacks *stacks)
{
    clf_stacks_drop_segments(stacks);
    clf_unwinder_destroy(stacks->unwinder);
    clf__address_map_deinit(&stacks->frame_numbers);
    free(stacks->addresses);
    free(stacks->segments);
    free(stacks->bytes);
    free(stacks);
}

static size_t fetch(struct clf_stacks *stacks, uint64_t address, void *into, size_t size)
{
    uint64_t at = address - stacks->window_start;
    if (at > stacks->window_size || size > stacks->window_size - at)
        return clf_target_read(&stacks->dump->target, address, into, size);
    memcpy(into, stacks->window + at, size);
    return size;
}

/* Reads a coroutine and the top of its stack at once. It stays within the page, since reading one
 * that the process never touched would map it. */
static void load_window(struct clf_stacks *stacks, uint64_t coro)
{
    size_t below = coro % PAGE < USUAL_STACK ? coro % PAGE : USUAL_STACK;
    size_t above = PAGE - coro % PAGE < CORO_SIZE_MAX ? PAGE - coro % PAGE : CORO_SIZE_MAX;
    stacks->window_start = coro - below;
    stacks->window_size =
        clf_target_read(&stacks->dump->target, coro - below, stacks->window, below + above);
}

static bool read_coro(struct clf_stacks *stacks, uint64_t address, struct coro *coro)
{
    const struct clf_census *census = &stacks->dump->census;
    coro->address = address;
#define READ(field)                                                                                \
    (fetch(stacks, address + CLF_ENTRY(census, coro_##field), &coro->field, sizeof coro->field) == \
     sizeof coro->field)
    return READ(pc) && READ(stack) && READ(own) && READ(resumer);
#undef READ
}

static char *room_for(struct clf_stacks *stacks, size_t size)
{
    if (stacks->size + size > stacks->capacity) {
        stacks->capacity = 2 * (stacks->size + size);
        stacks->bytes = clf_resize(stacks->bytes, stacks->capacity, 1);
    }
    return stacks->bytes + stacks->size;
}

/* Whether the frame record at `address`, copied to `record`, is the root of the stack that holds
 * `sp`. The memory on the way up may hold stale root frames of earlier coroutines. */
static bool is_top(struct clf_stacks *stacks, char *record, uint64_t address, uint64_t sp,
                   const struct coro *own, struct coro *owner)
{
    const struct clf_dump *dump = stacks->dump;
    uint64_t returns_to, above = address + CLF_ENTRY(&dump->census, root_frame_size);
    memcpy(&returns_to, record + 8, sizeof returns_to);
    bool is_root = returns_to == dump->roots[0] || returns_to == dump->roots[1];
    if (above == own->address && sp + OVERFLOW_MAX >= own->stack)
        *owner = *own;
    else if (!is_root || !read_coro(stacks, above, owner) || owner->pc >= 0 ||
             sp + OVERFLOW_MAX < owner->stack)
        return false;
    if (is_root) /* so that the walk ends there, and does not go on to a label */
        memcpy(record + 8, &dump->roots[0], sizeof returns_to);
    return true;
}

/* Copies from the segment's stack pointer to its root frame, and gives the stack's coroutine. */
static bool copy_segment(struct clf_stacks *stacks, struct segment *segment, const struct coro *own,
                         struct coro *owner)
{
    uint64_t sp = segment->saved.sp, at = sp;
    size_t limit = stacks->searched_in_vain < SEARCH_BUDGET ? COPY_MAX : SHORT_COPY;
    uint64_t own_end =
        own->address - CLF_ENTRY(&stacks->dump->census, root_frame_size) + RECORD_SIZE;
    uint64_t record = (sp + RECORD_SIZE - 1) / RECORD_SIZE * RECORD_SIZE;
    segment->offset = stacks->size;
    while (at - sp < limit) {
        size_t size = own_end - at - 1 < PAGE - at % PAGE ? own_end - at : PAGE - at % PAGE;
        char *into = room_for(stacks, size);
        size_t got = fetch(stacks, at, into, size);
        /* After an overflow the stack pointer is in the guard, where nothing was stored. */
        if (got < size && (at - sp >= OVERFLOW_MAX || at % PAGE + size != PAGE || segment->size))
            break;
        segment->size += got;
        memset(into + got, 0, size - got);
        stacks->size += size;
        for (at += size; record - sp + RECORD_SIZE <= at - sp; record += RECORD_SIZE) {
            if (is_top(stacks, stacks->bytes + segment->offset + (record - sp), record, sp, own,
                       owner)) {
                segment->size = record + RECORD_SIZE - sp;
                stacks->size = segment->offset + segment->size;
                return true;
            }
        }
    }
    stacks->searched_in_vain += at - sp;
    segment->size = at - sp;
    return false;
}

/* Only for the segment that was copied last. */
static void shorten(struct clf_stacks *stacks, struct segment *segment, size_t size)
{
    segment->size = size < segment->size ? size : segment->size;
    stacks->size = segment->offset + segment->size;
}

/* `registers` may be NULL. */
static void add_segment(struct clf_stacks *stacks, struct segment segment,
                        const struct clf_registers *registers)
{
    if (registers)
        segment.registers = memcpy(clf_alloc(1, sizeof *registers), registers, sizeof *registers);
    stacks->segments = clf_grow(stacks->segments, stacks->segment_count, sizeof segment);
    stacks->segments[stacks->segment_count++] = segment;
}

/* Adds the stack that a thread is on, or that its signal handler interrupted. Returns false, having
 * added nothing, if that is not a coroutine's: the worker is then switching to or from the fiber.
 */
static bool copy_running(struct clf_stacks *stacks, uint32_t fiber,
                         const struct clf_registers *registers, const struct coro *own,
                         struct coro *owner)
{
    const struct clf_machine *machine = stacks->dump->target.machine;
    unsigned sp = clf_context_numbers(machine).sp;
    struct segment segment = {.fiber = fiber, .saved.sp = registers->values[sp]};
    struct clf_registers interrupted;
    if (!copy_segment(stacks, &segment, own, owner)) {
        struct segment handler = segment;
        uint64_t top = clf_find_interrupted_context(
            machine,
            clf_cursor_over(stacks->bytes + segment.offset, segment.size, segment.saved.sp),
            &interrupted);
        shorten(stacks, &handler, top ? top - handler.saved.sp : 0);
        if (!top)
            return false;
        segment = (struct segment){.fiber = fiber, .saved.sp = interrupted.values[sp]};
        if (!copy_segment(stacks, &segment, own, owner)) {
            shorten(stacks, &handler, 0);
            return false;
        }
        handler.is_signal_stack = true;
        add_segment(stacks, handler, registers);
        registers = &interrupted;
    }
    segment.is_fibers_own = owner->address == own->address;
    add_segment(stacks, segment, registers);
    return true;
}

/* Adds a stack that is not running. Returns whether its coroutine was found. */
static bool copy_saved(struct clf_stacks *stacks, struct segment segment, const struct coro *own,
                       struct coro *owner)
{
    bool has_top = copy_segment(stacks, &segment, own, owner);
    if (!has_top)
        shorten(stacks, &segment, SHORT_COPY);
    segment.is_fibers_own = has_top && owner->address == own->address;
    add_segment(stacks, segment, NULL);
    return has_top;
}

void clf_stacks_copy(struct clf_stacks *stacks, uint32_t fiber,
                     const struct clf_target_thread *thread)
{
    const struct clf_census_task *task = &stacks->dump->census.tasks[fiber];
    struct coro own, owner;
    if (!task->coro)
        return;
    if (stacks->size > PENDING_MAX)
        clf_stacks_unwind(stacks);
    load_window(stacks, task->coro);
    if (!read_coro(stacks, task->coro, &own) || !own.stack) {
        stacks->absent++;
        return;
    }
    /* In the midst of a switch only the thread can tell whether the context has been saved. */
    bool is_running = task->state == CLF_FIBER_RUNNING;
    if (is_running && !(thread && thread->registers.mask))
        return;
    bool has_top = is_running && copy_running(stacks, fiber, &thread->registers, &own, &owner);
    /* A resume replaces the saved pc just before it changes stacks, and holds it in a register. */
    struct clf_context_numbers numbers = clf_context_numbers(stacks->dump->target.machine);
    if (is_running && !has_top && thread->registers.values[numbers.from_pc] == ~(uint64_t)own.pc)
        own.pc = (int64_t)thread->registers.values[numbers.to_pc];
    if (!has_top && own.pc > 0)
        has_top = copy_saved(
            stacks, (struct segment){.fiber = fiber, .pc = (uint64_t)own.pc, .saved = own.own},
            &own, &owner);
    for (unsigned level = 0; has_top && owner.address != own.address && level < NESTING_MAX;
         level++)
        has_top = copy_saved(
            stacks,
            (struct segment){.fiber = fiber, .pc = ~(uint64_t)owner.pc, .saved = owner.resumer},
            &own, &owner);
}

size_t clf_stacks_absent(const struct clf_stacks *stacks)
{
    return stacks->absent;
}
