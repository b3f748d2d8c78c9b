/* The names are those of DWARF 5, section 6.4, and the tables are in the form of .eh_frame. They
 * belong to loaded code, and are trusted as a C++ exception trusts them. */
#include "base/cfi.h"

#include "base/safe_read.h"
#include "context.h"

#include <string.h>

enum {
    DW_CFA_nop = 0x00,
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_offset_extended = 0x05,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_same_value = 0x08,
    DW_CFA_remember_state = 0x0a,
    DW_CFA_restore_state = 0x0b,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_register = 0x0d,
    DW_CFA_def_cfa_offset = 0x0e,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_expression = 0x10,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_AARCH64_negate_ra_state = 0x2d,
    DW_CFA_GNU_args_size = 0x2e,
    /* These three hold an operand in their low six bits. */
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,

    DW_OP_deref = 0x06,
    DW_OP_breg0 = 0x70,

    STATES_MAX = 4,
};

/* Exported by libgcc and by LLVM's libunwind, though not declared in the <unwind.h> of both. */
struct eh_bases {
    void *text, *data, *function;
};
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const uint8_t *_Unwind_Find_FDE(void *pc, struct eh_bases *bases);

/* An address, as an offset from a base. */
struct rule {
    enum base {
        SAME_VALUE, /* no address: the caller's register is unchanged */
        UNKNOWN,
        FROM_CFA,
        FROM_SP,
        FROM_FP,
    } base;
    bool is_indirect; /* the word at that place is the address */
    int64_t offset;
};

struct rules {
    struct rule cfa, fp, return_address;
};

struct machine {
    const uint8_t *next;
    uint64_t code_unit, return_column;
    int64_t data_unit;
    uintptr_t location;
    struct rules now, initial, remembered[STATES_MAX];
    unsigned remembered_count;
    struct rule ignored;
};

static uint64_t read_fixed(struct machine *machine, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, machine->next, size);
    machine->next += size;
    return value;
}

static uint64_t read_unsigned(struct machine *machine)
{
    uint64_t value = 0;
    unsigned shift = 0;
    do
        value |= (uint64_t)(*machine->next & 0x7f) << shift % 64;
    while (shift += 7, *machine->next++ & 0x80);
    return value;
}

static int64_t read_signed(struct machine *machine)
{
    const uint8_t *first = machine->next;
    uint64_t value = read_unsigned(machine);
    size_t bits = 7 * (size_t)(machine->next - first);
    return (int64_t)(bits < 64 && machine->next[-1] & 0x40 ? value | UINT64_MAX << bits : value);
}

/* The low bits of an encoding give the size: 2, 4 or 8 bytes, or 0 for a whole pointer. */
static void skip_pointer(struct machine *machine, uint8_t encoding)
{
    machine->next += encoding & 7 ? 1U << ((encoding & 7) - 1) : sizeof(void *);
}

static enum base base_of(uint64_t number)
{
    return number == CLF_DWARF_SP ? FROM_SP : number == CLF_DWARF_FP ? FROM_FP : UNKNOWN;
}

/* A register plus an offset, perhaps dereferenced: what gcc emits where it realigns the stack. */
static struct rule read_expression(struct machine *machine)
{
    uint64_t size = read_unsigned(machine);
    const uint8_t *end = machine->next + size;
    struct rule rule = {.base = base_of(read_fixed(machine, 1) - DW_OP_breg0)};
    if (rule.base != UNKNOWN)
        rule.offset = read_signed(machine);
    rule.is_indirect = machine->next < end && *machine->next == DW_OP_deref;
    if (machine->next + rule.is_indirect != end)
        rule.base = UNKNOWN;
    machine->next = end;
    return rule;
}

static struct rule *rule_for(struct machine *machine, struct rules *rules, uint64_t number)
{
    return number == CLF_DWARF_FP             ? &rules->fp
           : number == machine->return_column ? &rules->return_address
                                              : &machine->ignored;
}

/* For the instructions that give one register a new rule. */
static struct rule read_rule(struct machine *machine, unsigned code, uint64_t number)
{
    switch (code) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
        return (struct rule){FROM_CFA, false, (int64_t)read_unsigned(machine) * machine->data_unit};
    case DW_CFA_offset_extended_sf:
        return (struct rule){FROM_CFA, false, read_signed(machine) * machine->data_unit};
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        return *rule_for(machine, &machine->initial, number);
    case DW_CFA_expression:
        return read_expression(machine);
    default:
        return (struct rule){.base = code == DW_CFA_same_value ? SAME_VALUE : UNKNOWN};
    }
}

static bool run_instruction(struct machine *machine)
{
    unsigned byte = *machine->next++, code = byte & 0xc0 ? byte & 0xc0 : byte;
    struct rule *cfa = &machine->now.cfa;
    switch (code) {
    case DW_CFA_advance_loc:
        machine->location += (byte & 0x3f) * machine->code_unit;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            read_fixed(machine, 1U << (code - DW_CFA_advance_loc1)) * machine->code_unit;
        return true;
    case DW_CFA_offset:
    case DW_CFA_restore:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_expression: {
        uint64_t number = byte & 0xc0 ? byte & 0x3f : read_unsigned(machine);
        *rule_for(machine, &machine->now, number) = read_rule(machine, code, number);
        return true;
    }
    case DW_CFA_def_cfa:
        *cfa = (struct rule){.base = base_of(read_unsigned(machine))};
        cfa->offset = (int64_t)read_unsigned(machine);
        return true;
    case DW_CFA_def_cfa_register:
        cfa->base = base_of(read_unsigned(machine));
        return true;
    case DW_CFA_def_cfa_offset:
        cfa->offset = (int64_t)read_unsigned(machine);
        return true;
    case DW_CFA_def_cfa_expression:
        *cfa = read_expression(machine);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == STATES_MAX)
            return false;
        machine->remembered[machine->remembered_count++] = machine->now;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        machine->now = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(machine);
        return true;
    default:
        return code == DW_CFA_nop || code == DW_CFA_AARCH64_negate_ra_state;
    }
}

/* Runs the rest of a CIE or an FDE, as far as it applies to `pc`. */
static bool run_entry(struct machine *machine, const uint8_t *entry, uintptr_t pc)
{
    uint32_t length;
    memcpy(&length, entry, sizeof length);
    while (machine->next < entry + sizeof length + length && machine->location <= pc)
        if (!run_instruction(machine))
            return false;
    return true;
}

/* Leaves the machine at the CIE's instructions, and *encoding as that of its FDEs' addresses. */
static bool read_cie(struct machine *machine, const uint8_t *cie, uint8_t *encoding)
{
    const char *augmentation = (const char *)cie + 9;
    if (cie[8] != 1 || augmentation[0] != 'z')
        return false;
    machine->next = (const uint8_t *)augmentation + strlen(augmentation) + 1;
    machine->code_unit = read_unsigned(machine);
    machine->data_unit = read_signed(machine);
    machine->return_column = read_fixed(machine, 1);
    uint64_t size = read_unsigned(machine);
    const uint8_t *instructions = machine->next + size;
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            *encoding = *machine->next++;
        else if (*letter == 'P')
            skip_pointer(machine, *machine->next++);
        else if (*letter == 'L')
            machine->next++;
        else if (*letter != 'B') /* 'S' marks a signal's frame, which may be on another stack */
            return false;
    }
    machine->next = instructions;
    return true;
}

static bool find_rules(uintptr_t pc, struct rules *rules)
{
    struct eh_bases bases;
    const uint8_t *fde = _Unwind_Find_FDE((void *)pc, &bases);
    if (!fde)
        return false;
    struct machine machine = {.next = fde + 4, .location = (uintptr_t)bases.function};
    const uint8_t *cie = fde + 4 - read_fixed(&machine, 4);
    uint8_t encoding = 0;
    if (!read_cie(&machine, cie, &encoding) || !run_entry(&machine, cie, pc))
        return false;
    machine.initial = machine.now;
    machine.next = fde + 8;
    skip_pointer(&machine, encoding); /* the function's address */
    skip_pointer(&machine, encoding); /* its length */
    uint64_t augmentation_size = read_unsigned(&machine);
    machine.next += augmentation_size;
    bool is_understood = run_entry(&machine, fde, pc);
    *rules = machine.now;
    return is_understood;
}

struct step {
    struct clf_cfi_frame callee;
    uintptr_t cfa, readable_end;
};

__attribute__((no_sanitize_address)) static bool load(const struct step *step, uintptr_t address,
                                                      uintptr_t *word)
{
    if (address < step->callee.sp || address % sizeof *word != 0)
        return false;
    if (address >= step->readable_end)
        return clf__read_own_memory(address, word, sizeof *word) == sizeof *word;
    *word = *(const uintptr_t *)address;
    return true;
}

static bool evaluate(const struct step *step, struct rule rule, uintptr_t *address)
{
    if (rule.base == SAME_VALUE || rule.base == UNKNOWN)
        return false;
    *address = (uintptr_t)rule.offset + (rule.base == FROM_CFA  ? step->cfa
                                         : rule.base == FROM_SP ? step->callee.sp
                                                                : step->callee.fp);
    return !rule.is_indirect || load(step, *address, address);
}

static bool recover(const struct step *step, struct rule rule, uintptr_t *value)
{
    uintptr_t address;
    return evaluate(step, rule, &address) && address < step->cfa && load(step, address, value);
}

bool clf__cfi_step(struct clf_cfi_frame *frame, uintptr_t readable_end)
{
    struct step step = {.callee = *frame, .readable_end = readable_end};
    struct rules rules;
    if (!find_rules(frame->pc - 1, &rules) || !evaluate(&step, rules.cfa, &step.cfa) ||
        !recover(&step, rules.return_address, &frame->pc) ||
        (rules.fp.base != SAME_VALUE && !recover(&step, rules.fp, &frame->fp)))
        return false;
    frame->pc = clf__strip_signature(frame->pc);
    frame->sp = step.cfa;
    return true;
}
