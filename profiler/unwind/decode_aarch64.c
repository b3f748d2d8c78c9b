/* Finds what an aarch64 instruction does to control flow, the stack and the callee-saved
 * registers. */
#include "unwind/instruction.h"

#include <string.h>

enum {
    FP = 29,
    LR = 30,
    SP = 31, /* or, in most instructions, the zero register */
    CALLEE_SAVED = 0x3ff80000,
};

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

/* A signed count of instructions, in bytes. */
static uint64_t displacement(uint32_t word, unsigned low, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return ((field(word, low, width) ^ sign) - sign) * 4;
}

static void describe_branch(uint32_t word, uint64_t address, struct clf_instruction *instruction)
{
    if (field(word, 26, 5) == 0x05) { /* b, bl */
        instruction->flow = word >> 31 ? CLF_FLOW_CALL : CLF_FLOW_JUMP;
        instruction->target = address + displacement(word, 0, 26);
    } else if (word >> 24 == 0x54 || field(word, 26, 5) == 0x0d) { /* b.cond, cbz, tbz */
        instruction->flow = CLF_FLOW_BRANCH;
        instruction->target = address + displacement(word, 5, field(word, 25, 1) ? 14 : 19);
    } else if (word >> 25 == 0x6b) { /* br, blr, ret */
        unsigned kind = field(word, 21, 3);
        instruction->flow = kind == 0 ? CLF_FLOW_JUMP : kind == 1 ? CLF_FLOW_CALL : CLF_FLOW_RETURN;
        instruction->uses = kind == 1 ? 1U << field(word, 5, 5) : 0;
    } else if (word >> 21 == 0x6a0) { /* svc */
        instruction->flow = CLF_FLOW_CALL;
    } else if (word >> 21 == 0x6a1 || word >> 21 == 0x6a2) { /* brk, hlt */
        instruction->flow = CLF_FLOW_TRAP;
    } else if (word >> 21 == 0x6a9) { /* mrs */
        instruction->changes = 1U << field(word, 0, 5);
    } else if (word == 0xd503201f) {
        instruction->effects = CLF_IS_PADDING;
    }
}

static void describe_transfer(uint32_t word, struct clf_instruction *instruction)
{
    bool is_pair = field(word, 27, 3) == 5, is_single = field(word, 27, 3) == 7;
    bool is_vector = field(word, 26, 1);
    /* Literal, exclusive and atomic forms count as loads, since they may write a register. */
    bool stores = is_pair ? !field(word, 22, 1)
                          : is_single && !field(word, 22, 2) &&
                                (field(word, 24, 1) || !field(word, 21, 1) || field(word, 10, 2));
    bool writes_back =
        is_pair ? field(word, 23, 1)
                : is_single && !field(word, 24, 1) && !field(word, 21, 1) && field(word, 10, 1);
    uint32_t base = field(word, 5, 5);
    uint32_t data =
        is_vector ? 0 : 1U << field(word, 0, 5) | (is_pair ? 1U << field(word, 10, 5) : 0);
    instruction->changes = (stores ? 0 : data) | (writes_back ? 1U << base : 0);
    instruction->uses = !stores && (is_pair || is_single) ? 1U << base : 0;
    instruction->effects = (stores && data & (1U << FP | 1U << LR) ? CLF_SAVES_FP : 0) |
                           (writes_back && base == SP ? CLF_MOVES_SP : 0);
}

static void describe_arithmetic(uint32_t word, struct clf_instruction *instruction)
{
    uint32_t result = field(word, 0, 5), first = field(word, 5, 5), second = field(word, 16, 5);
    bool adds = (word & 0xbf800000) == 0x91000000 || (word & 0xbfe00000) == 0x8b200000; /* or sub */
    bool moves = (word & 0x7fe0ffe0) == 0x2a0003e0;
    bool zeroes = (moves && second == SP) || (word & 0x7f9fffe0) == 0x52800000 ||
                  ((word & 0x7fe0fc00) == 0x4a000000 && first == second); /* mov, movz, eor */
    instruction->changes = 1U << result;
    instruction->copies = moves ? 1U << second : 0;
    instruction->uses = result == 0 ? instruction->copies : 0;
    if (result == FP)
        instruction->effects = zeroes ? CLF_ZEROES_FP : adds && first == SP ? CLF_LINKS_FP : 0;
    else if (result == SP && adds)
        instruction->effects = first == SP || first == FP ? CLF_MOVES_SP : CLF_LOADS_SP;
    else if (moves && second == LR)
        instruction->effects = CLF_SAVES_FP;
}

struct clf_instruction clf_decode_aarch64(struct clf_code code, size_t at)
{
    uint32_t word;
    if (at > code.size || code.size - at < sizeof word || (code.address + at) % sizeof word)
        return (struct clf_instruction){0};
    memcpy(&word, code.bytes + at, sizeof word);
    struct clf_instruction instruction = {.size = sizeof word};
    if (word >> 16 == 0) { /* udf, with which linkers pad */
        instruction.flow = CLF_FLOW_TRAP;
        instruction.effects = CLF_IS_PADDING;
    } else if (field(word, 26, 3) == 5) {
        describe_branch(word, code.address + at, &instruction);
    } else if ((word & 0x0a000000) == 0x08000000) {
        describe_transfer(word, &instruction);
    } else { /* a vector register is taken for the general one of the same number */
        describe_arithmetic(word, &instruction);
    }
    instruction.effects |= (instruction.changes & 1U << FP ? CLF_CHANGES_FP : 0) |
                           (instruction.changes & 1U << LR ? CLF_CHANGES_LINK : 0);
    instruction.changes &= CALLEE_SAVED;
    instruction.copies &= CALLEE_SAVED;
    instruction.uses &= CALLEE_SAVED;
    return instruction;
}

bool clf_enters_aarch64(struct clf_code code, uint64_t low, uint64_t high)
{
    for (size_t at = -code.address % 4; at + 4 <= code.size; at += 4) {
        uint32_t word;
        struct clf_instruction branch = {0};
        memcpy(&word, code.bytes + at, sizeof word);
        if (field(word, 26, 3) == 5 && code.address + at - low > high - low)
            describe_branch(word, code.address + at, &branch);
        if (branch.target && branch.flow != CLF_FLOW_JUMP && branch.target - low <= high - low)
            return true;
    }
    return false;
}
