#include "observe/cfi/program.h"

#include "context.h"

/* DW_CFA_ instructions. The last three hold an operand in their low six bits. */
enum {
    NOP = 0x00,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    AARCH64_NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
    OPERAND_BITS = 0x3f,
};

/* DW_OP_ operations. */
enum {
    OP_DEREF = 0x06,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
};

enum {
    REMEMBERED_MAX = 4 /* compilers need one */
};

struct machine {
    struct clf_cfi_cursor *cursor;
    const struct clf_cfi_program *program;
    uintptr_t location;
    struct clf_cfi_rules rules, initial, remembered[REMEMBERED_MAX];
    unsigned remembered_count;
};

static enum clf_cfi_register register_of(uint64_t column)
{
    return column == CLF_DWARF_SP     ? CLF_CFI_SP
           : column == CLF_DWARF_FP   ? CLF_CFI_FP
           : column == CLF_DWARF_BASE ? CLF_CFI_BASE
                                      : CLF_CFI_OTHER;
}

static struct clf_cfi_rule rule_of(enum clf_cfi_kind kind, enum clf_cfi_register from,
                                   int64_t offset)
{
    return (struct clf_cfi_rule){.kind =
                                     (uint16_t)(offset == (int32_t)offset ? kind : CLF_CFI_UNKNOWN),
                                 .from = (uint16_t)from,
                                 .offset = (int32_t)offset};
}

/* Which rule a column has, or CLF_CFI_RULE_COUNT or more if it is not followed. */
static unsigned slot_of(const struct machine *machine, uint64_t column)
{
    return column == machine->program->pc_column ? CLF_CFI_PC : register_of(column);
}

static void set_rule(struct machine *machine, uint64_t column, struct clf_cfi_rule rule)
{
    unsigned slot = slot_of(machine, column);
    if (slot < CLF_CFI_RULE_COUNT)
        machine->rules.of[slot] = rule;
}

static void restore_rule(struct machine *machine, uint64_t column)
{
    unsigned slot = slot_of(machine, column);
    if (slot < CLF_CFI_RULE_COUNT)
        machine->rules.of[slot] = machine->initial.of[slot];
}

static int64_t read_factored(struct machine *machine, bool is_signed)
{
    uint64_t factor =
        is_signed ? (uint64_t)clf__cfi_signed(machine->cursor) : clf__cfi_unsigned(machine->cursor);
    return (int64_t)(factor * (uint64_t)machine->program->data_unit);
}

/* Understands what gcc writes for a frame that it realigns: a register plus an offset, and perhaps
 * a load from there. `is_address` means that the result is where the value is saved. */
static struct clf_cfi_rule read_expression(struct clf_cfi_cursor *cursor, bool is_address)
{
    uint64_t size = clf__cfi_unsigned(cursor);
    uintptr_t end = cursor->at + size;
    cursor->has_failed |= end < cursor->at;
    uint64_t operation = clf__cfi_fixed(cursor, 1);
    struct clf_cfi_rule rule = {.kind = CLF_CFI_UNKNOWN};
    if (operation >= OP_BREG0 && operation <= OP_BREG31) {
        int64_t offset = clf__cfi_signed(cursor);
        bool is_sum = cursor->at == end;
        if (is_sum ||
            (!is_address && cursor->at + 1 == end && clf__cfi_fixed(cursor, 1) == OP_DEREF))
            rule = rule_of(is_sum && !is_address ? CLF_CFI_SUM : CLF_CFI_SAVED,
                           register_of(operation - OP_BREG0), offset);
    }
    cursor->at = end;
    return rule;
}

/* For the instructions whose first operand is the column that they change. */
static struct clf_cfi_rule read_rule(struct machine *machine, unsigned code, uint64_t column)
{
    switch (code) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        return rule_of(CLF_CFI_SAVED, CLF_CFI_CFA, read_factored(machine, code != OFFSET_EXTENDED));
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        return rule_of(CLF_CFI_SUM, CLF_CFI_CFA, read_factored(machine, code != VAL_OFFSET));
    case UNDEFINED:
        return rule_of(CLF_CFI_UNDEFINED, CLF_CFI_OTHER, 0);
    case SAME_VALUE:
        return rule_of(CLF_CFI_SUM, register_of(column), 0);
    case REGISTER:
        return rule_of(CLF_CFI_SUM, register_of(clf__cfi_unsigned(machine->cursor)), 0);
    case EXPRESSION:
    case VAL_EXPRESSION:
        return read_expression(machine->cursor, code == EXPRESSION);
    default:
        machine->cursor->has_failed = true;
        return (struct clf_cfi_rule){.kind = CLF_CFI_UNKNOWN};
    }
}

static void define_cfa(struct machine *machine, unsigned code)
{
    struct clf_cfi_rule *cfa = &machine->rules.of[CLF_CFI_CFA];
    bool has_register = code != DEF_CFA_OFFSET && code != DEF_CFA_OFFSET_SF;
    enum clf_cfi_register from =
        has_register ? register_of(clf__cfi_unsigned(machine->cursor)) : cfa->from;
    int64_t offset = code == DEF_CFA_REGISTER ? cfa->offset
                     : code == DEF_CFA || code == DEF_CFA_OFFSET
                         ? (int64_t)clf__cfi_unsigned(machine->cursor)
                         : read_factored(machine, true);
    /* Only a sum can be changed by halves. */
    bool is_known = code == DEF_CFA || code == DEF_CFA_SF || cfa->kind == CLF_CFI_SUM;
    *cfa = rule_of(is_known ? CLF_CFI_SUM : CLF_CFI_UNKNOWN, from, offset);
}

static void execute(struct machine *machine)
{
    struct clf_cfi_cursor *cursor = machine->cursor;
    unsigned code = (unsigned)clf__cfi_fixed(cursor, 1), operand = code & OPERAND_BITS;
    switch (code >= ADVANCE_LOC ? code - operand : code) {
    case NOP:
    case AARCH64_NEGATE_RA_STATE: /* the walk strips every return address */
        break;
    case GNU_ARGS_SIZE:
        clf__cfi_unsigned(cursor);
        break;
    case ADVANCE_LOC:
        machine->location += operand * machine->program->code_unit;
        break;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        machine->location +=
            clf__cfi_fixed(cursor, 1U << (code - ADVANCE_LOC1)) * machine->program->code_unit;
        break;
    case OFFSET:
        set_rule(machine, operand, read_rule(machine, OFFSET_EXTENDED, operand));
        break;
    case RESTORE:
    case RESTORE_EXTENDED:
        restore_rule(machine, code == RESTORE_EXTENDED ? clf__cfi_unsigned(cursor) : operand);
        break;
    case REMEMBER_STATE:
        if (!(cursor->has_failed |= machine->remembered_count == REMEMBERED_MAX))
            machine->remembered[machine->remembered_count++] = machine->rules;
        break;
    case RESTORE_STATE:
        if (!(cursor->has_failed |= machine->remembered_count == 0))
            machine->rules = machine->remembered[--machine->remembered_count];
        break;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF:
        define_cfa(machine, code);
        break;
    case DEF_CFA_EXPRESSION:
        machine->rules.of[CLF_CFI_CFA] = read_expression(cursor, false);
        break;
    default: {
        uint64_t column = clf__cfi_unsigned(cursor);
        set_rule(machine, column, read_rule(machine, code, column));
    }
    }
}

static void run_until(struct machine *machine, struct clf_cfi_instructions instructions,
                      uintptr_t pc)
{
    struct clf_cfi_cursor *cursor = machine->cursor;
    for (cursor->at = instructions.start;
         cursor->at < instructions.end && machine->location <= pc && !cursor->has_failed;)
        execute(machine);
}

bool clf__cfi_run(struct clf_cfi_cursor *cursor, const struct clf_cfi_program *program,
                  uintptr_t pc, struct clf_cfi_rules *rules)
{
    struct machine machine = {.cursor = cursor, .program = program, .location = program->first_pc};
    /* A register that a function must preserve, and has not saved, is unchanged. */
    machine.rules.of[CLF_CFI_FP] = rule_of(CLF_CFI_SUM, CLF_CFI_FP, 0);
    machine.rules.of[CLF_CFI_BASE] = rule_of(CLF_CFI_SUM, CLF_CFI_BASE, 0);
    run_until(&machine, program->common, pc);
    machine.initial = machine.rules;
    run_until(&machine, program->own, pc);
    *rules = machine.rules;
    return !cursor->has_failed;
}
