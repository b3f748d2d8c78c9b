#include "unwind/abi.h"

#include "base/memory.h"

#include <string.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

static unsigned register_of(unsigned perf_number)
{
    enum {
        PERF_R8 = 16
    };
    static const uint8_t first[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP};
    if (perf_number < CLF_COUNT_OF(first))
        return first[perf_number];
    return perf_number - PERF_R8 <= R15 - R8 ? perf_number - PERF_R8 + R8 : CLF_NO_REGISTER;
}

static bool matches(struct clf_code code, size_t at, const char *bytes, size_t size)
{
    return at <= code.size && code.size - at >= size && memcmp(code.bytes + at, bytes, size) == 0;
}

static bool sigreturn_rule(struct clf_code code, size_t at, struct clf_rule *rule)
{
    enum {
        SYSCALL_AT = 7,
        SIZE = 9,
        CONTEXT_REGISTERS = 40
    };
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const char trampoline[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
    static const uint8_t order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15,
                                    RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP};
    if (!matches(code, at, trampoline, SIZE) && !matches(code, at - SYSCALL_AT, trampoline, SIZE) &&
        !matches(code, at - SIZE, trampoline, SIZE))
        return false;
    *rule = (struct clf_rule){
        .cfa = {.source = CLF_FROM_REGISTER, .base = RSP, .offset = CONTEXT_REGISTERS},
        .pc = {.source = CLF_SAVED_AT_CFA, .offset = 8 * sizeof order},
    };
    for (unsigned i = 0; i < sizeof order; i++)
        clf_rule_add_saved(rule, order[i], 8 * (int32_t)i);
    return true;
}

static bool return_rule(struct clf_code code, size_t at, struct clf_rule *rule)
{
    if (!matches(code, at, "\xc3", 1))
        return false;
    clf_rule_at_entry(&clf_abi_x86_64, 0, rule);
    return true;
}

/* An entry is `jmp *slot; push $index; jmp header`, and the header `push map; jmp *resolver`. */
static bool stub_rule(struct clf_code code, size_t at, struct clf_rule *rule)
{
    size_t opcode = at + matches(code, at, "\xf2", 1); /* the bnd prefix */
    int32_t pushed;
    if (matches(code, opcode, "\xff\x25", 2))
        pushed = matches(code, at - 6, "\xff\x35", 2) ? 16 : 0;
    else if (matches(code, at, "\xf3\x0f\x1e\xfa", 4) || matches(code, at, "\x68", 1))
        pushed = 0;
    else if (matches(code, opcode, "\xe9", 1) || matches(code, at, "\xff\x35", 2))
        pushed = 8;
    else
        return false;
    clf_rule_at_entry(&clf_abi_x86_64, pushed, rule);
    return true;
}

/* Never: the CFI declares a frame record only once %rbp points at it, by basing the CFA on %rbp. */
static bool awaits_frame_pointer(struct clf_code code, size_t at)
{
    (void)code, (void)at;
    return false;
}

const struct clf_abi clf_abi_x86_64 = {
    .sp = RSP,
    .fp = RBP,
    .pc = RIP,
    .address_mask = UINT64_MAX,
    .register_of = register_of,
    .sigreturn_rule = sigreturn_rule,
    .return_rule = return_rule,
    .stub_rule = stub_rule,
    .awaits_frame_pointer = awaits_frame_pointer,
    .decode = clf_decode_x86_64,
    .enters = clf_enters_x86_64,
};
