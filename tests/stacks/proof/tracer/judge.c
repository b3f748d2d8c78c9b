#include "judge.h"

#include "coverage.h"

#include <stdio.h>

/* A move of the stack pointer by more bytes than this is a change of stack. No switch pushes so
 * much, and no two stacks are so close. */
#define STACK_CHANGE 512

static void report(enum fault fault, const struct shadow *stack, const struct walk *walk)
{
    if (fault != FAULT_NONE && fault_report(fault, image_describe(walk->pc))) {
        shadow_print(stack);
        walk_print(walk);
    }
}

static bool is_foreign(const struct shadow_frame *frame)
{
    const struct object *object = image_object(frame->return_address);
    return !frame->planted && !(object && object->is_ours);
}

/* libc keeps no frame pointers, so nothing is asked beyond its first frame. */
static enum fault compare_fp_from(size_t level, const struct shadow *stack, const struct walk *walk)
{
    if (level && is_foreign(shadow_caller(stack, 0)))
        return FAULT_NONE;
    uint64_t beyond = 0;
    for (size_t i = 0; level < stack->depth; level++, i++) {
        const struct shadow_frame *frame = shadow_caller(stack, level);
        if (i == walk->count || !shadow_frame_is(frame, walk->callers[i].return_address))
            return FAULT_FP_WRONG;
        if (is_foreign(frame))
            return FAULT_NONE;
        beyond = walk->callers[i].fp;
    }
    if (!beyond)
        return FAULT_NONE;
    return image_is_code(beyond) ? FAULT_CODE_IN_FP : FAULT_DATA_IN_FP;
}

/* The walk may omit the leaf's direct caller, unless that is the root. */
static enum fault compare_fp(const struct shadow *stack, const struct walk *walk)
{
    enum fault fault = compare_fp_from(0, stack, walk);
    return fault == FAULT_FP_WRONG && stack->depth > 1 ? compare_fp_from(1, stack, walk) : fault;
}

static enum fault compare_cfi(const struct shadow *stack, const struct walk *walk, bool in_switch)
{
    for (size_t level = 0; level < stack->depth; level++) {
        if (level == walk->count)
            return walk->fault == FAULT_NONE ? FAULT_CFI_WRONG : walk->fault;
        const struct shadow_frame *frame = shadow_caller(stack, level);
        if (!shadow_frame_is(frame, walk->callers[level].return_address))
            return FAULT_CFI_WRONG;
        if (!frame->planted && frame->sp != walk->callers[level].sp)
            return FAULT_CFI_WRONG;
    }
    if (walk->count > stack->depth)
        return FAULT_PAST_ROOT;
    if (walk->fault != FAULT_NONE || !in_switch)
        return walk->fault;
    /* Any caller's CFI may be based on a callee-saved register, as hand-written code's is. */
    const struct shadow_frame *caller = shadow_caller(stack, 0);
    bool kept = caller->planted || memcmp(caller->kept, walk->kept, sizeof walk->kept) == 0;
    return kept ? FAULT_NONE : FAULT_KEPT_LOST;
}

static void judge_cfi(const struct judge *judge, const struct sample *sample, bool in_switch)
{
    struct walk walk;
    walk_by_cfi(sample, 0, &walk);
    if (walk.fault == FAULT_OUTSIDE_COPY && judge->popped_slot) {
        counts.exempt++;
        walk_by_cfi(sample, judge->popped_slot, &walk);
    }
    report(compare_cfi(judge->stack, &walk, in_switch), judge->stack, &walk);
}

static void judge_fp(struct judge *judge, const struct sample *sample, bool in_switch)
{
    struct walk walk;
    walk_by_frame_pointers(sample, &walk);
    if (in_switch) {
        judge->waiting = resize(judge->waiting, judge->waiting_count + 1, sizeof walk);
        judge->waiting[judge->waiting_count++] = walk;
    } else {
        report(compare_fp(judge->stack, &walk), judge->stack, &walk);
    }
}

/* The frame pointer may change stacks before or after the stack pointer, but only once. */
static void judge_waiting_walks(struct judge *judge)
{
    const struct shadow *side = judge->origin;
    for (size_t i = 0; i < judge->waiting_count; i++) {
        const struct walk *walk = &judge->waiting[i];
        if (compare_fp(side, walk) == FAULT_FP_WRONG &&
            compare_fp(judge->stack, walk) != FAULT_FP_WRONG)
            side = judge->stack;
        report(compare_fp(side, walk), side, walk);
    }
    judge->waiting_count = 0;
}

void judge_walks(struct judge *judge, const machine_registers *registers)
{
    const struct symbol *leaf = image_symbol(MACHINE_PC(registers));
    if (!leaf)
        return; /* libc, or a linker's stub */
    counts.checked++;
    if (leaf->is_assembly) {
        counts.in_assembly++;
        coverage_mark(leaf->name, MACHINE_PC(registers) - leaf->start);
    }
    struct sample sample;
    sample_take(registers, &sample);
    judge_cfi(judge, &sample, leaf->is_switch);
    if (settings.frame_pointers)
        judge_fp(judge, &sample, leaf->is_switch);
}

/* A jump counts if it leaves the pc and the stack pointer as a return would. */
static bool returns(const struct shadow *stack, struct instruction ran,
                    const machine_registers *after)
{
    if (ran.kind != INSTRUCTION_JUMP || stack->depth == 0)
        return ran.kind == INSTRUCTION_RETURN;
    const struct shadow_frame *caller = shadow_caller(stack, 0);
    return MACHINE_PC(after) == caller->return_address && MACHINE_SP(after) == caller->sp;
}

void judge_advance(struct judge *judge, const machine_registers *before, struct instruction ran,
                   const machine_registers *after)
{
    const struct symbol *from = image_symbol(MACHINE_PC(before));
    const struct symbol *to = image_symbol(MACHINE_PC(after));
    bool was_in_switch = from && from->is_switch, is_in_switch = to && to->is_switch;
    bool enters = is_in_switch && !was_in_switch, leaves = was_in_switch && !is_in_switch;

    uint64_t old_sp = MACHINE_SP(before), new_sp = MACHINE_SP(after);
    if (was_in_switch && (old_sp > new_sp ? old_sp - new_sp : new_sp - old_sp) > STACK_CHANGE)
        judge->stack = shadow_switch(judge->stack, old_sp, new_sp);
    if (enters)
        judge->origin = judge->stack;
    if (leaves)
        judge_waiting_walks(judge);

    /* A jump to the switch counts as a call, and any way out of it as the return. */
    bool jumps_in = enters && !settings.switch_is_called;
    if (jumps_in && ran.kind != INSTRUCTION_JUMP)
        die("%s reaches the switch by no plain jump", image_describe(MACHINE_PC(before)));
    /* A switch that is called may end in a tail call, which leaves its caller waiting. */
    bool calls_on = settings.switch_is_called && ran.kind != INSTRUCTION_RETURN && to &&
                    to->start == MACHINE_PC(after);
    if (ran.kind == INSTRUCTION_CALL || jumps_in)
        shadow_call(judge->stack, before, MACHINE_PC(before) + ran.size);
    else if ((leaves && !calls_on) || returns(judge->stack, ran, after))
        shadow_return(judge->stack, MACHINE_PC(after));
    if (image_starts_saver(MACHINE_PC(after)))
        shadow_save(judge->stack);

    if (ran.kind == INSTRUCTION_POP_FP && from && !from->is_assembly)
        judge->popped_slot = machine_popped_slot(after);
    else if (ran.kind != INSTRUCTION_OTHER || from != to)
        judge->popped_slot = 0;
}

void judge_backtrace(const struct judge *judge, uint64_t pc, const struct proof_backtrace *seen)
{
    struct walk walk = {.pc = pc};
    int at = 0;
    while (at < seen->count && (uintptr_t)seen->frames[at] != pc)
        at++; /* the handler's own frames */
    while (++at < seen->count)
        walk.callers[walk.count++].return_address = (uintptr_t)seen->frames[at];

    bool right = walk.count == judge->stack->depth;
    for (size_t i = 0; right && i < walk.count; i++)
        right = shadow_frame_is(shadow_caller(judge->stack, i), walk.callers[i].return_address);
    counts.signals++;
    report(right ? FAULT_NONE : FAULT_SIGNAL_WRONG, judge->stack, &walk);
}

void judge_checkpoint(const struct judge *judge, uint64_t pc, const char *chain)
{
    counts.checkpoints++;
    if (!shadow_matches(judge->stack, pc, chain) &&
        fault_report(FAULT_CHECKPOINT, image_describe(pc))) {
        shadow_print(judge->stack);
        printf("    named:   %s\n", chain);
    }
}
