/* x86_64: all that the tracer knows about registers and instructions. */
#ifndef CLF_PROOF_MACHINE_H
#define CLF_PROOF_MACHINE_H

#include "instruction.h"

#include <libunwind.h>
#include <stdbool.h>
#include <string.h>
#include <sys/user.h>

typedef struct user_regs_struct machine_registers;

#define MACHINE_PC(r) ((r)->rip)
#define MACHINE_SP(r) ((r)->rsp)
#define MACHINE_FP(r) ((r)->rbp)
#define MACHINE_REQUEST(r) ((r)->rdi)
#define MACHINE_ARGUMENT(r) ((r)->rsi)

#define MACHINE_TRAP 0xcc
#define MACHINE_TRAP_SIZE 1
#define MACHINE_TRAP_OVERSHOOT 1 /* how far past a trap the pc is when it is reported */

/* The registers that every switch hands back as they were, by libunwind's numbers. */
#define MACHINE_KEPT 2
static const int machine_kept[MACHINE_KEPT] = {UNW_X86_64_RBP, UNW_X86_64_RBX};

static inline bool machine_register(const machine_registers *r, int number, uint64_t *value)
{
    const uint64_t in_dwarf_order[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                       r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                       r->r12, r->r13, r->r14, r->r15, r->rip};
    if (number < 0 || number > UNW_X86_64_RIP)
        return false;
    *value = in_dwarf_order[number];
    return true;
}

/* A return address as read from a stack, without any signature. */
static inline uint64_t machine_code_address(uint64_t word)
{
    return word;
}

/* The bytes of a ModRM operand, with its SIB byte and displacement. */
static inline unsigned machine_operand_size(const unsigned char *operand)
{
    unsigned mode = operand[0] >> 6, base = operand[0] & 7, size = 1;
    if (mode != 3 && base == 4)
        base = operand[size++] & 7;
    if (mode == 1)
        return size + 1;
    return mode == 2 || (mode == 0 && base == 5) ? size + 4 : size;
}

static inline struct instruction machine_decode(const unsigned char code[INSTRUCTION_BYTES])
{
    unsigned at = 0;
    bool high_register = false;
    while (at < 8 && code[at] && strchr("\x2e\x3e\x64\x66\x67\xf2\xf3", code[at]))
        at++;
    if ((code[at] & 0xf0) == 0x40)
        high_register = code[at++] & 1;

    switch (code[at++]) {
    case MACHINE_TRAP:
        return (struct instruction){INSTRUCTION_TRAP, at};
    case 0xc3:
        return (struct instruction){INSTRUCTION_RETURN, at};
    case 0x5d: /* pop %rbp, or %r13 */
        return (struct instruction){high_register ? INSTRUCTION_OTHER : INSTRUCTION_POP_FP, at};
    case 0xc9: /* leave */
        return (struct instruction){INSTRUCTION_POP_FP, at};
    case 0xe8:
        return (struct instruction){INSTRUCTION_CALL, at + 4};
    case 0xe9:
        return (struct instruction){INSTRUCTION_JUMP, at + 4};
    case 0xeb:
        return (struct instruction){INSTRUCTION_JUMP, at + 1};
    case 0xff:
        if ((code[at] >> 3 & 7) == 2)
            return (struct instruction){INSTRUCTION_CALL, at + machine_operand_size(code + at)};
        if ((code[at] >> 3 & 7) == 4)
            return (struct instruction){INSTRUCTION_JUMP, at + machine_operand_size(code + at)};
        break;
    default:
        break;
    }
    return (struct instruction){INSTRUCTION_OTHER, 0};
}

/* Where the frame pointer came from, given the registers after INSTRUCTION_POP_FP. */
static inline uint64_t machine_popped_slot(const machine_registers *r)
{
    return r->rsp - 8;
}

/* These two read objdump's text, with single spaces. */
static inline bool machine_text_is_nop(const char *text)
{
    return strstr(text, "nop") || strcmp(text, "xchg %ax,%ax") == 0;
}

static inline bool machine_text_never_falls_through(const char *text)
{
    return strncmp(text, "jmp", 3) == 0 || strncmp(text, "ret", 3) == 0;
}

#endif
