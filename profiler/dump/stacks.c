/* A fiber has one stack for itself, and one for each coroutine nested in it. Nothing points to the
 * innermost, so its top is found by looking upward from the stack pointer for a root frame. The
 * coroutine above that frame holds its resumer's context, which leads to the next stack. */
#include "dump/stacks.h"

#include "base/memory.h"
#include "unwind/unwinder.h"

#include <stdlib.h>

enum {
    PAGE = 4096,
    RECORD_SIZE = 16,        /* a frame pointer and a return address */
    CORO_SIZE_MAX = 512,     /* of the part of a coroutine that we read */
    USUAL_STACK = 1024,      /* most parked stacks come with their coroutine, in one read */
    OVERFLOW_MAX = 64 << 10, /* how far into the guard a stack pointer may be */
    COPY_MAX = 16 << 20,     /* of one stack */
    SHORT_COPY = 16 << 10,   /* of one whose top is not found */
    SEARCH_BUDGET = 1 << 30, /* bytes searched in vain, after which searches are short */
    PENDING_MAX = 256 << 20, /* bytes kept; past that, unwinding prolongs the pause */
    NESTING_MAX = 64,
};

struct coro {
    uint64_t address, stack;
    int64_t pc; /* see block.h */
    struct saved {
        uint64_t sp, fp, base;
    } own, resumer;
};

/* One stack of a fiber. They come innermost first. */
struct piece {
    uint32_t fiber;
    bool is_fibers_own;
    bool is_signal_stack; /* its last frame is the next piece's first */
    uint64_t pc;
    struct saved saved;
    struct clf_registers *registers; /* a thread's, in place of those two; owned; or NULL */
    size_t offset, size;             /* in `bytes` */
};

struct clf_stacks {
    struct clf_dump *dump;
    struct clf_unwinder *unwinder;
    struct piece *pieces;
    size_t piece_count;
    char *bytes;
    size_t size, capacity;
    uint64_t searched_in_vain;
    size_t absent;                 /* stacks of which nothing is left */
    struct clf_address_map places; /* the unwinder's frames... */
    uint64_t *addresses;           /* ...and where they are in the process */

    uint64_t window_start;
    size_t window_size;
    char window[USUAL_STACK + CORO_SIZE_MAX];
};

struct clf_stacks *clf_stacks_create(struct clf_dump *dump)
{
    struct clf_stacks *stacks = clf_alloc(1, sizeof *stacks);
    stacks->dump = dump;
    stacks->unwinder = clf_unwinder_create(dump->finder, &dump->profile);
    return stacks;
}

static void drop_pieces(struct clf_stacks *stacks)
{
    while (stacks->piece_count > 0)
        free(stacks->pieces[--stacks->piece_count].registers);
    stacks->size = 0;
}

void clf_stacks_destroy(struct clf_stacks *stacks)
{
    drop_pieces(stacks);
    clf_unwinder_destroy(stacks->unwinder);
    clf__address_map_deinit(&stacks->places);
    free(stacks->addresses);
    free(stacks->pieces);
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

/* It stays within the page, since reading one that the process never touched would map it. */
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
 * `sp`. The frames on the way may hold what is left of other coroutines. */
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

/* Copies from the piece's stack pointer to its root frame, and gives the stack's coroutine. */
static bool copy_piece(struct clf_stacks *stacks, struct piece *piece, const struct coro *own,
                       struct coro *owner)
{
    uint64_t sp = piece->saved.sp, at = sp;
    size_t limit = stacks->searched_in_vain < SEARCH_BUDGET ? COPY_MAX : SHORT_COPY;
    uint64_t own_end =
        own->address - CLF_ENTRY(&stacks->dump->census, root_frame_size) + RECORD_SIZE;
    uint64_t record = (sp + RECORD_SIZE - 1) / RECORD_SIZE * RECORD_SIZE;
    piece->offset = stacks->size;
    while (at - sp < limit) {
        size_t size = own_end - at - 1 < PAGE - at % PAGE ? own_end - at : PAGE - at % PAGE;
        char *into = room_for(stacks, size);
        size_t got = fetch(stacks, at, into, size);
        /* After an overflow the stack pointer is in the guard, where nothing was stored. */
        if (got < size && (at - sp >= OVERFLOW_MAX || at % PAGE + size != PAGE || piece->size))
            break;
        piece->size += got;
        memset(into + got, 0, size - got);
        stacks->size += size;
        for (at += size; record - sp + RECORD_SIZE <= at - sp; record += RECORD_SIZE) {
            if (is_top(stacks, stacks->bytes + piece->offset + (record - sp), record, sp, own,
                       owner)) {
                piece->size = record + RECORD_SIZE - sp;
                stacks->size = piece->offset + piece->size;
                return true;
            }
        }
    }
    stacks->searched_in_vain += at - sp;
    piece->size = at - sp;
    return false;
}

/* For the piece that was copied last. */
static void shorten(struct clf_stacks *stacks, struct piece *piece, size_t size)
{
    piece->size = size < piece->size ? size : piece->size;
    stacks->size = piece->offset + piece->size;
}

/* `registers` may be NULL. */
static void add_piece(struct clf_stacks *stacks, struct piece piece,
                      const struct clf_registers *registers)
{
    if (registers)
        piece.registers = memcpy(clf_alloc(1, sizeof *registers), registers, sizeof *registers);
    stacks->pieces = clf_grow(stacks->pieces, stacks->piece_count, sizeof piece);
    stacks->pieces[stacks->piece_count++] = piece;
}

/* Adds the stack that a thread is on, or that its signal handler came from. Returns false, having
 * added nothing, if that is none of ours: the worker is then on its way to or from the fiber. */
static bool copy_running(struct clf_stacks *stacks, uint32_t fiber,
                         const struct clf_registers *registers, const struct coro *own,
                         struct coro *owner)
{
    const struct clf_machine *machine = stacks->dump->target.machine;
    unsigned sp = clf_context_numbers(machine).sp;
    struct piece piece = {.fiber = fiber, .saved.sp = registers->values[sp]};
    struct clf_registers interrupted;
    if (!copy_piece(stacks, &piece, own, owner)) {
        struct piece handler = piece;
        uint64_t top = clf_find_interrupted_context(
            machine, clf_cursor_over(stacks->bytes + piece.offset, piece.size, piece.saved.sp),
            &interrupted);
        shorten(stacks, &handler, top ? top - handler.saved.sp : 0);
        if (!top)
            return false;
        piece = (struct piece){.fiber = fiber, .saved.sp = interrupted.values[sp]};
        if (!copy_piece(stacks, &piece, own, owner)) {
            shorten(stacks, &handler, 0);
            return false;
        }
        handler.is_signal_stack = true;
        add_piece(stacks, handler, registers);
        registers = &interrupted;
    }
    piece.is_fibers_own = owner->address == own->address;
    add_piece(stacks, piece, registers);
    return true;
}

/* Adds a stack that is not running. Returns whether its coroutine was found. */
static bool copy_saved(struct clf_stacks *stacks, struct piece piece, const struct coro *own,
                       struct coro *owner)
{
    bool has_top = copy_piece(stacks, &piece, own, owner);
    if (!has_top)
        shorten(stacks, &piece, SHORT_COPY);
    piece.is_fibers_own = has_top && owner->address == own->address;
    add_piece(stacks, piece, NULL);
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
    if (!has_top && own.pc > 0)
        has_top = copy_saved(
            stacks, (struct piece){.fiber = fiber, .pc = (uint64_t)own.pc, .saved = own.own}, &own,
            &owner);
    for (unsigned level = 0; has_top && owner.address != own.address && level < NESTING_MAX;
         level++)
        has_top = copy_saved(
            stacks,
            (struct piece){.fiber = fiber, .pc = ~(uint64_t)owner.pc, .saved = owner.resumer}, &own,
            &owner);
}

size_t clf_stacks_absent(const struct clf_stacks *stacks)
{
    return stacks->absent;
}

static uint64_t address_of(struct clf_stacks *stacks, uint32_t place)
{
    uint32_t next = stacks->places.count, index = clf__address_map_add(&stacks->places, place);
    if (index == CLF_NO_INDEX)
        clf_out_of_memory();
    if (index < next)
        return stacks->addresses[index];
    const struct clf_space *space = &stacks->dump->space;
    const struct clf_frame *frame = clf_profile_frame(&stacks->dump->profile, place);
    uint64_t address = frame->offset;
    for (size_t i = 0; frame->object && i < space->count; i++) {
        const struct clf_mapping *mapping = &space->mappings[i];
        if (mapping->path == frame->object && mapping->build_id == frame->build_id &&
            frame->offset - mapping->offset < mapping->end - mapping->start)
            address = mapping->start + (frame->offset - mapping->offset);
    }
    stacks->addresses = clf_grow(stacks->addresses, next, sizeof address);
    return stacks->addresses[next] = address;
}

static void unwind_piece(struct clf_stacks *stacks, const struct piece *piece,
                         struct clf_stack *stack)
{
    const struct clf_dump *dump = stacks->dump;
    struct clf_registers saved = {0};
    struct clf_context_numbers numbers = clf_context_numbers(dump->target.machine);
    clf_registers_set(&saved, numbers.pc, piece->pc);
    clf_registers_set(&saved, numbers.sp, piece->saved.sp);
    clf_registers_set(&saved, numbers.fp, piece->saved.fp);
    clf_registers_set(&saved, numbers.base, piece->saved.base);
    const struct clf_registers *registers = piece->registers ? piece->registers : &saved;
    uint64_t values[CLF_COUNT_OF(saved.values)];
    size_t count = 0;
    for (uint64_t mask = registers->mask; mask; mask &= mask - 1)
        values[count++] = registers->values[__builtin_ctzll(mask)];
    struct clf_user_sample sample = {
        .machine = dump->target.machine,
        .space = &dump->space,
        .register_mask = registers->mask,
        .registers = clf_cursor_over(values, count * sizeof *values, 0),
        .stack = clf_cursor_over(stacks->bytes + piece->offset, piece->size, 0),
        .stack_size_asked = (uint32_t)piece->size + 1,
    };
    clf_unwind(stacks->unwinder, &sample, stack);
}

struct trace {
    uint64_t frames[CLF_CENSUS_DEPTH_MAX];
    size_t depth;
    bool is_whole;
};

/* Returns whether the piece reached its end with no frame missing. */
static bool add_frames(struct clf_stacks *stacks, const struct piece *piece, struct trace *trace)
{
    struct clf_stack stack;
    size_t depth_before = trace->depth;
    unwind_piece(stacks, piece, &stack);
    for (uint32_t i = 0; i < stack.depth && trace->depth < CLF_CENSUS_DEPTH_MAX; i++) {
        uint64_t address = address_of(stacks, stack.frames[i]);
        if (!piece->registers && i == 0 && !clf_space_find(&stacks->dump->space, address))
            return false;
        /* A saved pc follows its jump, as a return address follows its call. */
        trace->frames[trace->depth++] = address - (i == 0 && !piece->registers);
        if (address + 1 == stacks->dump->roots[0])
            return stack.verdict != CLF_STACK_GAPPED;
        if (piece->is_signal_stack && i > 0 &&
            address ==
                piece[1].registers->values[clf_context_numbers(stacks->dump->target.machine).pc]) {
            trace->depth--;
            return true;
        }
    }
    /* It reached another root: a worker's own stack can lie where a guard would be. */
    if (!clf_stack_is_cut(&stack) && trace->depth < CLF_CENSUS_DEPTH_MAX)
        trace->depth = depth_before;
    return false;
}

void clf_stacks_unwind(struct clf_stacks *stacks)
{
    struct clf_census *census = &stacks->dump->census;
    struct trace trace;
    for (size_t i = 0; i < stacks->piece_count;) {
        uint32_t fiber = stacks->pieces[i].fiber;
        bool goes_on = true;
        trace.depth = 0;
        for (; i < stacks->piece_count && stacks->pieces[i].fiber == fiber; i++) {
            goes_on = goes_on && add_frames(stacks, &stacks->pieces[i], &trace);
            trace.is_whole = goes_on && stacks->pieces[i].is_fibers_own;
        }
        clf__census_set_stack(census, &census->tasks[fiber], trace.frames, trace.depth,
                              trace.is_whole);
    }
    drop_pieces(stacks);
}
