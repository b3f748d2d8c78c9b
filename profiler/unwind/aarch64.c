#include "unwind/abi.h"

#include "base/cursor.h"
#include "unwind/state.h"

enum {
    FP = 29,
    LR = 30,
    SP = 31,
    PC = 32
};

/* How many instructions a prologue or an epilogue is followed for. */
enum {
    LOOKAHEAD = 24
};

static unsigned register_of(unsigned perf_number)
{
    return perf_number <= PC || perf_number == CLF_VECTOR_GRANULE ? perf_number : CLF_NO_REGISTER;
}

/* 0, which is no instruction, outside the code. */
static uint32_t instruction(struct clf_code code, size_t at)
{
    struct clf_cursor cursor = clf_cursor_over(code.bytes, code.size, 0);
    clf_cursor_bytes(&cursor, at);
    return clf_cursor_u32(&cursor);
}

static bool is_hint(uint32_t word)
{
    return (word & 0xfffff01f) == 0xd503201f; /* nop, bti, autiasp and the like */
}

static bool is_branch_or_system(uint32_t word)
{
    return (word & 0x1c000000) == 0x14000000 && !is_hint(word);
}

/* The vDSO has no CFI for it. The stack holds a siginfo_t and then a ucontext_t. */
static bool sigreturn_rule(struct clf_code code, size_t at, struct clf_rule *rule)
{
    enum {
        CONTEXT_REGISTERS = 128 + 176 + 8
    };
    const uint32_t mov_x8_rt_sigreturn = 0xd2801168, svc = 0xd4000001;
    size_t start = instruction(code, at) == svc ? at - 4 : at;
    if (instruction(code, start) != mov_x8_rt_sigreturn || instruction(code, start + 4) != svc)
        return false;
    *rule = (struct clf_rule){
        .cfa = {.source = CLF_FROM_REGISTER, .base = SP, .offset = CONTEXT_REGISTERS},
        .pc = {.source = CLF_SAVED_AT_CFA, .offset = 8 * PC},
    };
    for (unsigned i = 0; i < PC; i++)
        clf_rule_add_saved(rule, i, 8 * (int32_t)i);
    return true;
}

/* clang 14 writes no CFI for an epilogue, so this follows one from its last load to the `ret`. */
static bool return_rule(struct clf_code code, size_t at, struct clf_rule *rule)
{
    int32_t popped = 0;
    for (size_t i = 0; i < LOOKAHEAD; i++) {
        uint32_t word = instruction(code, at + 4 * i);
        if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) { /* ret, retaa, retab */
            clf_rule_at_entry(&clf_abi_aarch64, popped, rule);
            return true;
        }
        bool loads_pair = (word & 0xffe003e0) == 0xa8c003e0 || (word & 0xffe003e0) == 0x6cc003e0;
        if ((word & 0xff8003ff) == 0x910003ff) /* add sp, sp, #N{, lsl 12} */
            popped += (int32_t)((word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0));
        else if (loads_pair && (word & 31) < FP && (word >> 10 & 31) < FP) /* ldp a, b, [sp], #N */
            popped += (int32_t)(word >> 15 & 0x3f) * 8;
        else if (!is_hint(word))
            break;
    }
    return false;
}

/* An entry is `adrp; ldr; add; br x17`. The header first saves x16 and the link register. */
static bool stub_rule(struct clf_code code, size_t at, struct clf_rule *rule)
{
    const uint32_t br_x17 = 0xd61f0220, save_x16_lr = 0xa9bf7bf0;
    for (size_t ahead = 0; ahead <= 20; ahead += 4) {
        uint32_t word = instruction(code, at + ahead);
        if (word == br_x17) {
            bool has_saved = ahead < 16 && instruction(code, at + ahead - 16) == save_x16_lr;
            clf_rule_at_entry(&clf_abi_aarch64, has_saved ? 16 : 0, rule);
            return true;
        }
        if (is_branch_or_system(word))
            break;
    }
    return false;
}

static bool awaits_frame_pointer(struct clf_code code, size_t at)
{
    for (size_t i = 0; i < LOOKAHEAD; i++) {
        uint32_t word = instruction(code, at + 4 * i);
        if ((word & 0xffc003ff) == 0x910003fd) /* add x29, sp, #N */
            return true;
        if (is_branch_or_system(word))
            break;
    }
    return false;
}

const struct clf_abi clf_abi_aarch64 = {
    .sp = SP,
    .fp = FP,
    .link = LR,
    .pc = PC,
    .address_mask = (UINT64_C(1) << 48) - 1,
    .register_of = register_of,
    .sigreturn_rule = sigreturn_rule,
    .return_rule = return_rule,
    .stub_rule = stub_rule,
    .awaits_frame_pointer = awaits_frame_pointer,
    .decode = clf_decode_aarch64,
    .enters = clf_enters_aarch64,
};
