/* aarch64: all that the tracer knows about registers and instructions. */
#ifndef CLF_PROOF_MACHINE_H
#define CLF_PROOF_MACHINE_H

#include "instruction.h"

#include <libunwind.h>
#include <stdbool.h>
#include <string.h>
#include <sys/user.h>

typedef struct user_regs_struct machine_registers;

#define MACHINE_PC(r) ((r)->pc)
#define MACHINE_SP(r) ((r)->sp)
#define MACHINE_FP(r) ((r)->regs[29])
#define MACHINE_REQUEST(r) ((r)->regs[0])
#define MACHINE_ARGUMENT(r) ((r)->regs[1])

#define MACHINE_TRAP 0xd4200000 /* brk #0 */
#define MACHINE_TRAP_SIZE 4
#define MACHINE_TRAP_OVERSHOOT 0 /* how far past a trap the pc is when it is reported */

/* The registers that every switch hands back as they were, by libunwind's numbers. */
#define MACHINE_KEPT 2
static const int machine_kept[MACHINE_KEPT] = {UNW_AARCH64_X29, UNW_AARCH64_X19};

static inline bool machine_register(const machine_registers *r, int number, uint64_t *value)
{
    if (number < 0 || number > UNW_AARCH64_PC)
        return false;
    *value = number == UNW_AARCH64_PC ? r->pc : number == UNW_AARCH64_SP ? r->sp : r->regs[number];
    return true;
}

/* A return address as read from a stack, without any signature. */
static inline uint64_t machine_code_address(uint64_t word)
{
    register uint64_t x30 __asm__("x30") = word;
    __asm__("hint #7" : "+r"(x30)); /* xpaclri, which needs no key; a nop on older CPUs */
    return x30;
}

/* Nothing is INSTRUCTION_POP_FP: gcc's epilogues have exact CFI here, and get no exemption. */
static inline struct instruction machine_decode(const unsigned char code[INSTRUCTION_BYTES])
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    uint32_t direct = word & 0xfc000000, by_register = word & 0xfffffc1f;

    if (word == MACHINE_TRAP)
        return (struct instruction){INSTRUCTION_TRAP, 4};
    if (direct == 0x94000000 || by_register == 0xd63f0000) /* bl, blr */
        return (struct instruction){INSTRUCTION_CALL, 4};
    if (direct == 0x14000000 || by_register == 0xd61f0000) /* b, br */
        return (struct instruction){INSTRUCTION_JUMP, 4};
    if (by_register == 0xd65f0000 || (word & ~0x400U) == 0xd65f0bff) /* ret, retaa, retab */
        return (struct instruction){INSTRUCTION_RETURN, 4};
    return (struct instruction){INSTRUCTION_OTHER, 4};
}

static inline uint64_t machine_popped_slot(const machine_registers *r)
{
    (void)r;
    return 0;
}

/* These two read objdump's text, with single spaces. */
static inline bool machine_text_is_nop(const char *text)
{
    return strcmp(text, "nop") == 0;
}

static inline bool machine_text_never_falls_through(const char *text)
{
    return strncmp(text, "b ", 2) == 0 || strncmp(text, "br ", 3) == 0 ||
           strncmp(text, "ret", 3) == 0;
}

#endif
