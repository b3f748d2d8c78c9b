#include "symbols/machine.h"

#include "base/memory.h"

#include <elf.h>
#include <string.h>

/* The little-endian word at `at`, or 0 if it is not wholly inside the code. */
static uint32_t word(struct clf_code code, size_t at)
{
    if (at > code.size || code.size - at < 4)
        return 0;
    const uint8_t *b = code.bytes + at;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static bool matches(struct clf_code code, size_t at, const char *bytes)
{
    size_t size = strlen(bytes);
    return at <= code.size && code.size - at >= size && memcmp(code.bytes + at, bytes, size) == 0;
}

static uint64_t x86_call_target(struct clf_code code, size_t at)
{
    if (!matches(code, at - 5, "\xe8"))
        return 0;
    return code.address + at + (uint64_t)(int64_t)(int32_t)word(code, at - 4);
}

/* The length of `call *operand` (ff /2), given the two bytes after its opcode. */
static size_t x86_indirect_call_length(uint8_t modrm, uint8_t sib)
{
    unsigned mod = modrm >> 6;
    unsigned rm = modrm & 7;
    if (mod == 3)
        return 2;
    size_t length = rm == 4 ? 3 : 2;
    if (mod == 1)
        return length + 1;
    bool no_base = rm == 5 || (rm == 4 && (sib & 7) == 5);
    return mod == 2 || no_base ? length + 4 : length;
}

static bool x86_follows_call(struct clf_code code, size_t at)
{
    if (x86_call_target(code, at))
        return true;
    for (size_t length = 2; length <= 7 && length <= at; length++) {
        const uint8_t *op = code.bytes + at - length;
        if (op[0] == 0xff && (op[1] >> 3 & 7) == 2 &&
            x86_indirect_call_length(op[1], length > 2 ? op[2] : 0) == length)
            return true;
    }
    return false;
}

static bool x86_is_return(struct clf_code code, size_t at)
{
    return matches(code, at, "\xc3");
}

static bool x86_is_push(struct clf_code code, size_t at)
{
    at += matches(code, at, "\x41"); /* the prefix for %r8 to %r15 */
    return at < code.size && (code.bytes[at] & 0xf8) == 0x50;
}

static bool x86_exits_thread(struct clf_code code, size_t at)
{
    /* mov $SYS_exit, %reg, then a syscall once the retry loop has been aligned */
    if (at >= code.size || (code.bytes[at] & 0xf8) != 0xb8 || word(code, at + 1) != 60)
        return false;
    for (size_t gap = 5; gap < 32; gap++)
        if (matches(code, at + gap, "\x0f\x05"))
            return true;
    return false;
}

static uint32_t a64_instruction(struct clf_code code, size_t at)
{
    return (code.address + at) % 4 ? 0 : word(code, at);
}

static uint64_t a64_call_target(struct clf_code code, size_t at)
{
    uint32_t bl = a64_instruction(code, at - 4);
    if (bl >> 26 != 0x25)
        return 0;
    return code.address + at - 4 + (uint64_t)((int64_t)(int32_t)(bl << 6) / 16);
}

static bool a64_follows_call(struct clf_code code, size_t at)
{
    /* bl, or blr with or without pointer authentication */
    return a64_call_target(code, at) || (a64_instruction(code, at - 4) & 0xfefff000) == 0xd63f0000;
}

static bool a64_is_return(struct clf_code code, size_t at)
{
    return a64_instruction(code, at) == 0xd65f03c0;
}

static bool a64_is_push(struct clf_code code, size_t at)
{
    return (a64_instruction(code, at) & 0xffe003e0) == 0xa9a003e0; /* stp Xa, Xb, [sp, #-N]! */
}

static bool a64_exits_thread(struct clf_code code, size_t at)
{
    /* mov x8, #SYS_exit, then svc #0 */
    if (a64_instruction(code, at) != 0xd2800ba8)
        return false;
    for (size_t gap = 4; gap < 32; gap += 4)
        if (a64_instruction(code, at + gap) == 0xd4000001)
            return true;
    return false;
}

static const struct clf_machine machines[] = {
    {
        .elf_machine = EM_X86_64,
        .name = "x86_64",
        .sp = 7,
        .fp = 6,
        .entry_cfa_offset = 8,
        .fp_defines_cfa = true,
        .follows_call = x86_follows_call,
        .call_target = x86_call_target,
        .is_return = x86_is_return,
        .is_push = x86_is_push,
        .exits_thread = x86_exits_thread,
    },
    {
        .elf_machine = EM_AARCH64,
        .name = "aarch64",
        .sp = 31,
        .fp = 29,
        .entry_cfa_offset = 0,
        .fp_defines_cfa = false,
        .follows_call = a64_follows_call,
        .call_target = a64_call_target,
        .is_return = a64_is_return,
        .is_push = a64_is_push,
        .exits_thread = a64_exits_thread,
    },
};

const struct clf_machine *clf_machine_find(unsigned elf_machine)
{
    for (size_t i = 0; i < CLF_COUNT_OF(machines); i++)
        if (machines[i].elf_machine == elf_machine)
            return &machines[i];
    return NULL;
}

const struct clf_machine *clf_machine_named(const char *name)
{
    for (size_t i = 0; i < CLF_COUNT_OF(machines); i++)
        if (strcmp(machines[i].name, name) == 0)
            return &machines[i];
    return NULL;
}
