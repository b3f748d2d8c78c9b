/* The context that the kernel saves at the top of an alternate signal stack. */
#include "dump/target.h"

#include "base/memory.h"

#include <elf.h>

enum {
    SIGNAL_STACK_MAX = 64 << 20
};

static void read_context(const struct clf_machine *machine, struct clf_cursor *rest,
                         struct clf_registers *registers)
{
    enum {
        AARCH64_MASK_AND_FAULT = 144
    };
    /* perf's number for each word of x86_64's struct sigcontext. */
    static const unsigned numbers[] = {16, 17, 18, 19, 20, 21, 22, 23, 5, 4, 6, 1, 3, 0, 2, 7, 8};
    if (machine->elf_machine == EM_X86_64) {
        for (size_t i = 0; i < CLF_COUNT_OF(numbers); i++)
            clf_registers_set(registers, numbers[i], clf_cursor_u64(rest));
        return;
    }
    clf_cursor_bytes(rest, AARCH64_MASK_AND_FAULT);
    for (unsigned i = 0; i < CLF_COUNT_OF(registers->values); i++)
        clf_registers_set(registers, i, clf_cursor_u64(rest));
}

uint64_t clf_find_interrupted_context(const struct clf_machine *machine, struct clf_cursor stack,
                                      struct clf_registers *registers)
{
    uint64_t sp = clf_cursor_offset(&stack), top = 0;
    clf_cursor_bytes(&stack, -sp % 8);
    /* A saved ucontext_t is recognised by describing the very stack that it lies on. The highest
     * one is the kernel's; any below it is a copy that a handler made. */
    for (; !stack.failed && (!top || clf_cursor_offset(&stack) < top); clf_cursor_u64(&stack)) {
        struct clf_cursor rest = stack;
        clf_cursor_u64(&rest); /* uc_flags */
        uint64_t link = clf_cursor_u64(&rest), base = clf_cursor_u64(&rest);
        clf_cursor_u64(&rest); /* ss_flags */
        uint64_t size = clf_cursor_u64(&rest);
        if (link || base > sp || clf_cursor_offset(&rest) - base >= size || size > SIGNAL_STACK_MAX)
            continue;
        struct clf_registers saved = {0};
        read_context(machine, &rest, &saved);
        uint64_t its_sp = saved.values[clf_context_numbers(machine).sp];
        if (!rest.failed && its_sp && its_sp - base >= size) {
            *registers = saved;
            top = base + size;
        }
    }
    return top;
}
