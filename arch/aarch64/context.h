/* aarch64: the switch and the registers, as the library's C code uses them. */
#ifndef CLF_ARCH_CONTEXT_H
#define CLF_ARCH_CONTEXT_H

#include "root.h"

#include <sys/ucontext.h>

/* Jumps to a forced route (see block.h), and returns the message of the switch that comes back.
 * `third` is the detour to pass on, or a transfer's target. */
static inline __attribute__((always_inline)) struct clf_message
clf__jump(const void *route, clf_coro *coro, void *value, uintptr_t third)
{
    register clf_coro *x0 __asm__("x0") = coro;
    register void *x1 __asm__("x1") = value;
    register uintptr_t x2 __asm__("x2") = third;
    register const void *x16 __asm__("x16") = route;
    __asm__ volatile(CLF__JUMP_TEXT : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x16) : : CLF__CLOBBERS);
    return (struct clf_message){x0, x1, (clf_coro_fn *)x2};
}

/* Unlike __builtin_frame_address, this does not force a frame pointer on its caller. */
static inline const void *clf__stack_pointer(void)
{
    const void *sp;
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    return sp;
}

static inline uint64_t clf__fp_control_get(void)
{
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static inline void clf__fp_control_set(uint64_t control)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

/* Whether this CPU loads its FP control state faster than it compares it. */
static inline bool clf__fp_load_beats_comparing(void)
{
    return false;
}

/* Reads a pointer-sized, initial-exec thread-local afresh. A compiler would keep its address
 * across a switch, which may change threads. */
#define CLF_READ_THREAD_LOCAL(name, into)                                                          \
    __asm__ volatile("adrp %0, :gottprel:" #name "\n\tldr %0, [%0, #:gottprel_lo12:" #name "]\n\t" \
                     "mrs x16, tpidr_el0\n\tldr %0, [x16, %0]"                                     \
                     : "=r"(into)                                                                  \
                     :                                                                             \
                     : "x16", "memory")

#define CLF_WRITE_THREAD_LOCAL(name, value)                                                   \
    __asm__ volatile("adrp x17, :gottprel:" #name "\n\tldr x17, [x17, #:gottprel_lo12:" #name \
                     "]\n\t"                                                                  \
                     "mrs x16, tpidr_el0\n\tstr %0, [x16, x17]"                               \
                     :                                                                        \
                     : "r"(value)                                                             \
                     : "x16", "x17", "memory")

/* A system call, which gives a negative errno value on failure. */
static inline __attribute__((always_inline)) long clf__system_call(long number, long a, long b,
                                                                   long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* For the body of a spin loop. `yield` takes no time on most cores; this takes some. */
static inline void clf__cpu_relax(void)
{
    __asm__ volatile("isb");
}

/* The CPU's counter of time, which is cheaper to read than a clock. It may jump. */
static inline uint64_t clf__ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* About how many ticks that is. */
static inline uint64_t clf__ticks_in(uint64_t nanoseconds)
{
    uint64_t hertz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
    return nanoseconds * hertz / 1000000000;
}

/* Removes any pointer-authentication code from a return address. */
static inline uintptr_t clf__strip_signature(uintptr_t address)
{
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint #7" : "+r"(x30)); /* xpaclri, and a nop on older CPUs */
    return x30;
}

static inline uintptr_t clf__interrupted_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline uintptr_t clf__interrupted_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

/* The registers' numbers in unwind tables. */
enum {
    CLF_DWARF_SP = 31,
    CLF_DWARF_FP = 29,
    CLF_DWARF_BASE = 19,
};

/* Valgrind's client request: rotations that add up to nothing, then a marker.
 * On a real CPU it gives 0. It is written out here so that no build depends on having
 * Valgrind's headers. */
static inline uintptr_t clf__valgrind_request(const uintptr_t words[6])
{
    register uintptr_t result __asm__("x3") = 0;
    register const uintptr_t *request __asm__("x4") = words;
    __asm__ volatile(".irp bits, 3, 13, 51, 61\n\tror x12, x12, #\\bits\n\t.endr\n\t"
                     "orr x10, x10, x10"
                     : "+r"(result)
                     : "r"(request)
                     : "memory");
    return result;
}

#endif
