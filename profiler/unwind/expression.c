/* The DWARF expressions that CFI may hold: in PLTs, signal frames and realigned stacks. */
#include "unwind/state.h"

#include <dwarf.h>

enum {
    DEEPEST = 32,
    MOST_STEPS = 1024, /* an expression may loop */
};

struct machine {
    uint64_t values[DEEPEST];
    size_t depth;
    bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == DEEPEST)
        machine->failed = true;
    else
        machine->values[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->values[machine->depth - 1 - below_top];
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static uint64_t combine(uint8_t atom, uint64_t a, uint64_t b, bool *failed)
{
    int64_t left = (int64_t)a, right = (int64_t)b;
    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(left >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return left < right;
    case DW_OP_le:
        return left <= right;
    case DW_OP_gt:
        return left > right;
    case DW_OP_ge:
        return left >= right;
    case DW_OP_div:
        *failed |= b == 0;
        return right == 0 || right == -1 ? -a : (uint64_t)(left / right);
    case DW_OP_mod:
        *failed |= b == 0;
        return b ? a % b : 0;
    default:
        *failed = true;
        return 0;
    }
}

static void push_register(struct machine *machine, const struct clf_state *state, uint64_t number,
                          uint64_t offset)
{
    uint64_t value = state->vector_granule;
    if (number != CLF_VECTOR_GRANULE || value == 0)
        machine->failed |= !clf_state_get(state, number, &value);
    push(machine, value + offset);
}

static void operate(struct machine *machine, struct clf_state *state, const Dwarf_Op *op)
{
    uint64_t top, second, third;
    switch (op->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_bregx:
        push_register(machine, state, op->number, op->number2);
        break;
    case DW_OP_dup:
        push(machine, peek(machine, 0));
        break;
    case DW_OP_over:
        push(machine, peek(machine, 1));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, op->number));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_abs:
        top = pop(machine);
        push(machine, (int64_t)top < 0 ? -top : top);
        break;
    case DW_OP_swap:
        top = pop(machine), second = pop(machine);
        push(machine, top), push(machine, second);
        break;
    case DW_OP_rot:
        top = pop(machine), second = pop(machine), third = pop(machine);
        push(machine, top), push(machine, third), push(machine, second);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        if (!clf_state_read(state, pop(machine), &top))
            machine->failed = true;
        if (op->atom == DW_OP_deref_size && op->number < 8)
            top &= (UINT64_C(1) << 8 * op->number) - 1;
        push(machine, top);
        break;
    default:
        top = pop(machine), second = pop(machine);
        push(machine, combine(op->atom, second, top, &machine->failed));
    }
}

/* A branch counts bytes from its own end. One that lands on no operation ends the expression. */
static size_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
    uint64_t offset = branch->offset + 3 + (uint64_t)(int16_t)branch->number;
    size_t index = 0;
    while (index < count && ops[index].offset != offset)
        index++;
    return index;
}

bool clf_state_evaluate(struct clf_state *state, const Dwarf_Op *ops, size_t count,
                        const uint64_t *cfa, uint64_t *value)
{
    struct machine machine = {.depth = 0};
    for (size_t next = 0, steps = 0; next < count && !machine.failed; steps++) {
        const Dwarf_Op *op = &ops[next++];
        if (steps == MOST_STEPS)
            return false;
        if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
            push(&machine, op->atom - DW_OP_lit0);
        else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
            push(&machine, op->number);
        else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            push_register(&machine, state, op->atom - DW_OP_breg0, op->number);
        else if (op->atom == DW_OP_call_frame_cfa && cfa)
            push(&machine, *cfa);
        else if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
            operate(&machine, state, op);
        else if (op->atom == DW_OP_skip || pop(&machine) != 0)
            next = branch_target(ops, count, op);
    }
    *value = pop(&machine);
    return !machine.failed;
}
