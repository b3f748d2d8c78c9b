/* Unwinds the copied segments of each fiber, and joins their frames into one stack for the census.
 * Each is walked by the unwinder and classifier that `report` uses. A fiber's stack is whole if it
 * reaches the root address that the library publishes in the process. */
#include "dump/segments.h"

#include "base/memory.h"
#include "unwind/state.h"

static uint64_t address_of(struct clf_stacks *stacks, uint32_t number)
{
    uint32_t next = stacks->frame_numbers.count,
             index = clf__address_map_add(&stacks->frame_numbers, number);
    if (index == CLF_NO_INDEX)
        clf_out_of_memory();
    if (index < next)
        return stacks->addresses[index];
    const struct clf_space *space = &stacks->dump->space;
    const struct clf_frame *frame = clf_profile_frame(&stacks->dump->profile, number);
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

static void unwind_segment(struct clf_stacks *stacks, const struct segment *segment,
                           struct clf_stack *stack)
{
    const struct clf_dump *dump = stacks->dump;
    struct clf_registers saved = {0};
    struct clf_context_numbers numbers = clf_context_numbers(dump->target.machine);
    clf_registers_set(&saved, numbers.pc, segment->pc);
    clf_registers_set(&saved, numbers.sp, segment->saved.sp);
    clf_registers_set(&saved, numbers.fp, segment->saved.fp);
    clf_registers_set(&saved, numbers.base, segment->saved.base);
    const struct clf_registers *registers = segment->registers ? segment->registers : &saved;
    uint64_t values[CLF_COUNT_OF(saved.values) + 1];
    size_t count = 0;
    for (uint64_t mask = registers->mask; mask; mask &= mask - 1)
        values[count++] = registers->values[__builtin_ctzll(mask)];
    values[count++] = dump->target.vector_granule;
    struct clf_user_sample sample = {
        .machine = dump->target.machine,
        .space = &dump->space,
        .register_mask = registers->mask | UINT64_C(1) << CLF_VECTOR_GRANULE,
        .registers = clf_cursor_over(values, count * sizeof *values, 0),
        .stack = clf_cursor_over(stacks->bytes + segment->offset, segment->size, 0),
        .stack_size_asked = (uint32_t)segment->size + 1,
    };
    clf_unwind(stacks->unwinder, &sample, stack);
}

struct trace {
    uint64_t frames[CLF_CENSUS_DEPTH_MAX];
    size_t depth;
    bool is_whole;
};

/* Returns whether the segment reached its end with no frame missing. */
static bool add_frames(struct clf_stacks *stacks, const struct segment *segment,
                       struct trace *trace)
{
    struct clf_stack stack;
    size_t depth_before = trace->depth;
    unwind_segment(stacks, segment, &stack);
    for (uint32_t i = 0; i < stack.depth && trace->depth < CLF_CENSUS_DEPTH_MAX; i++) {
        uint64_t address = address_of(stacks, stack.frames[i]);
        if (!segment->registers && i == 0 && !clf_space_find(&stacks->dump->space, address))
            return false;
        /* A saved pc follows its jump, as a return address follows its call. */
        trace->frames[trace->depth++] = address - (i == 0 && !segment->registers);
        if (address + 1 == stacks->dump->roots[0])
            return stack.verdict != CLF_STACK_GAPPED;
        if (segment->is_signal_stack && i > 0 &&
            address ==
                segment[1]
                    .registers->values[clf_context_numbers(stacks->dump->target.machine).pc]) {
            trace->depth--;
            return true;
        }
    }
    /* A walk that reaches a thread's root, or ours elsewhere, has not found the fiber's frames: a
     * worker's own stack can lie where the fiber's guard would be. Any other root is another
     * library's, on whose stack the fiber is. */
    if ((stack.root == CLF_ROOT_THREAD || stack.root == CLF_ROOT_FIBER) &&
        trace->depth < CLF_CENSUS_DEPTH_MAX)
        trace->depth = depth_before;
    return false;
}

void clf_stacks_unwind(struct clf_stacks *stacks)
{
    struct clf_census *census = &stacks->dump->census;
    struct trace trace;
    for (size_t i = 0; i < stacks->segment_count;) {
        uint32_t fiber = stacks->segments[i].fiber;
        bool goes_on = true;
        trace.depth = 0;
        for (; i < stacks->segment_count && stacks->segments[i].fiber == fiber; i++) {
            goes_on = goes_on && add_frames(stacks, &stacks->segments[i], &trace);
            trace.is_whole = goes_on && stacks->segments[i].is_fibers_own;
        }
        clf__census_set_stack(census, &census->tasks[fiber], trace.frames, trace.depth,
                              trace.is_whole);
    }
    clf_stacks_drop_segments(stacks);
}
