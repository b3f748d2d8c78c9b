/* x86_64: the switch and the registers, as the library's C code uses them. */
#ifndef CLF_ARCH_CONTEXT_H
#define CLF_ARCH_CONTEXT_H

#include "root.h"

#include <cpuid.h>
#include <sys/ucontext.h>

/* Jumps to a forced route (see block.h), and returns the message of the switch that comes back.
 * `third` is the detour to pass on, or a transfer's target. */
static inline __attribute__((always_inline)) struct clf_message
clf__jump(const void *route, clf_coro *coro, void *value, uintptr_t third)
{
    register const void *route_register __asm__("r8") = route;
    __asm__ volatile("leaq 1f(%%rip), %%rax\n\t"
                     "jmpq *%%r8\n"
                     "1:"
                     : "+D"(coro), "+S"(value), "+d"(third), "+r"(route_register)
                     :
                     : "r9", CLF__CLOBBERS);
    return (struct clf_message){coro, value, (clf_coro_fn *)third};
}

/* Unlike __builtin_frame_address, this does not force a frame pointer on its caller. */
static inline const void *clf__stack_pointer(void)
{
    const void *sp;
    __asm__ volatile("movq %%rsp, %0" : "=r"(sp));
    return sp;
}

/* MXCSR in the low half, and the x87 control word above it. */
static inline uint64_t clf__fp_control_get(void)
{
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
    return sse | (uint64_t)x87 << 32;
}

/* Leaves the sticky flags as they are: see switch_fp_control in switch.S. */
static inline void clf__fp_control_set(uint64_t control)
{
    const uint64_t flags = 0x3f, present = clf__fp_control_get();
    if (!((control ^ present) & ~flags))
        return;
    uint32_t sse = (uint32_t)((control & ~flags) | (present & flags));
    uint16_t x87 = (uint16_t)(control >> 32);
    __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(sse), "m"(x87));
}

/* Whether this CPU loads its FP control state faster than it compares it. */
static inline bool clf__fp_load_beats_comparing(void)
{
    unsigned highest, vendor, ecx, edx;
    __cpuid(0, highest, vendor, ecx, edx);
    return vendor == signature_AMD_ebx;
}

/* Reads a pointer-sized, initial-exec thread-local afresh. A compiler would keep its address
 * across a switch, which may change threads. */
#define CLF_READ_THREAD_LOCAL(name, into)                                       \
    __asm__ volatile("movq " #name "@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0" \
                     : "=r"(into)                                               \
                     :                                                          \
                     : "memory")

#define CLF_WRITE_THREAD_LOCAL(name, value)                                         \
    do {                                                                            \
        uintptr_t offset_;                                                          \
        __asm__ volatile("movq " #name "@gottpoff(%%rip), %0\n\tmovq %1, %%fs:(%0)" \
                         : "=&r"(offset_)                                           \
                         : "r"(value)                                               \
                         : "memory");                                               \
    } while (0)

/* A system call, which gives a negative errno value on failure. */
static inline __attribute__((always_inline)) long clf__system_call(long number, long a, long b,
                                                                   long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* For the body of a spin loop. */
static inline void clf__cpu_relax(void)
{
    __asm__ volatile("pause");
}

/* The CPU's counter of time, which is cheaper to read than a clock. It may jump. */
static inline uint64_t clf__ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* About how many ticks that is. The counter runs at the CPU's nominal rate, taken as 2.5 GHz. */
static inline uint64_t clf__ticks_in(uint64_t nanoseconds)
{
    return nanoseconds * 5 / 2;
}

/* Removes any pointer-authentication code from a return address. x86_64 has none. */
static inline uintptr_t clf__strip_signature(uintptr_t address)
{
    return address;
}

static inline uintptr_t clf__interrupted_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t clf__interrupted_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

/* The registers' numbers in unwind tables. */
enum {
    CLF_DWARF_SP = 7,
    CLF_DWARF_FP = 6,
    CLF_DWARF_BASE = 3,
};

/* Valgrind's client request: rotations that add up to nothing, then a marker.
 * On a real CPU it gives 0. It is written out here so that no build depends on having
 * Valgrind's headers. */
static inline uintptr_t clf__valgrind_request(const uintptr_t words[6])
{
    uintptr_t result = 0;
    __asm__ volatile(".irp bits, 3, 13, 61, 51\n\trolq $\\bits, %%rdi\n\t.endr\n\t"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(result)
                     : "a"(words)
                     : "cc", "memory");
    return result;
}

#endif
