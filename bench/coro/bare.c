/* The limit of a switch: it saves the stack pointer, the frame pointer and the pc, and jumps. It
 * checks nothing, and has no CFI, so no profiler could follow it. */
#include "workloads.h"

#include <clearfiber.h>

struct context {
    void *sp, *fp, *pc;
};

static inline __attribute__((always_inline)) char *jump(struct context *from, struct context *to,
                                                        char *value)
{
#if defined(__x86_64__)
    __asm__ volatile("leaq 1f(%%rip), %%rax\n\t"
                     "movq %%rsp, (%%rdi)\n\tmovq %%rbp, 8(%%rdi)\n\tmovq %%rax, 16(%%rdi)\n\t"
                     "movq (%%rdx), %%rsp\n\tmovq 8(%%rdx), %%rbp\n\tjmpq *16(%%rdx)\n1:"
                     : "+S"(value), "+D"(from), "+d"(to)
                     :
                     : "rbx", "r8", "r9", CLF__CLOBBERS);
#else
    register struct context *x0 __asm__("x0") = from, *x2 __asm__("x2") = to;
    register char *x1 __asm__("x1") = value;
    __asm__ volatile(
        "adr x3, 1f\n\tmov x4, sp\n\tstp x4, x29, [x0]\n\tstr x3, [x0, 16]\n\t"
        "ldp x4, x29, [x2]\n\tldr x16, [x2, 16]\n\tmov sp, x4\n\tbr x16\n1:" CLF__LANDING_PAD
        : "+r"(x0), "+r"(x1), "+r"(x2)
        :
        : "x16", "x19", CLF__CLOBBERS);
    value = x1;
#endif
    return value;
}

static struct context main_context, other_context;

__attribute__((noreturn)) static void count_up(void)
{
    for (char *value = NULL;;)
        value = jump(&other_context, &main_context, value) + 1;
}

double bare_ping_pong(long operations)
{
    static _Alignas(16) void *stack[1024];
#if defined(__x86_64__)
    other_context.sp = &stack[1001]; /* as after a call */
#else
    other_context.sp = &stack[1000];
#endif
    other_context.pc = (void *)(uintptr_t)count_up;
    char *value = jump(&main_context, &other_context, NULL);
    double start = bench_now_ns();
    for (long i = 0; i < operations / 2; i++)
        value = jump(&main_context, &other_context, value);
    double cost = bench_now_ns() - start;
    bench_require((long)value == operations / 2, "every switch passes its value");
    return cost;
}
