/* x86_64: the caller's half of a switch. Programs use the names in coro.h.
 *
 * The registers are ABI, fixed for the life of the SONAME:
 *
 *            going in                      coming back
 *     %rdi   the coroutine                 the coroutine that switched here
 *     %rsi   the value                     the value
 *     %rdx   a transfer's target           a detour, or 0
 *     %rax   where to come back
 *
 * %rsp, %rbp and %rbx are kept: compilers reserve them for frame and base
 * pointers and do not honour a clobber. The compiler spills whatever else is
 * live. The route is read from the coroutine, so no jump passes through a PLT. */
#ifndef CLEARFIBER_JUMP_H
#define CLEARFIBER_JUMP_H

#if !defined(__x86_64__) || defined(__ILP32__)
#error "These are clearfiber's x86_64 headers, but the compiler targets something else."
#endif

#ifdef __clang__
#define CLF__CLANG __clang_major__
#else
#define CLF__CLANG 0
#endif

#if defined(__SSE2__) && !defined(_SOFT_FLOAT) && (__GNUC__ >= 9 || CLF__CLANG >= 11)
#define CLF__CAN_JUMP 1
#else
#define CLF__CAN_JUMP 0
#endif

/* A function may turn AVX-512 on by attribute, which no macro shows. clang takes
 * these clobbers anywhere; gcc refuses them unless the function has the registers. */
#if defined(__clang__) || defined(__AVX512F__)
#define CLF__CLOBBERS_AVX512                                                                      \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",     \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", \
        "k6", "k7",
#define CLF__UNLESS_JUMP_IS_SAFE(fallback) (void)0
#else
#define CLF__CLOBBERS_AVX512
/* So under gcc we ask the register allocator, which runs after all inlining. The
 * operands have two alternatives, which both need a reload. It picks the first if
 * the function has AVX-512's mask registers, and otherwise the second. Only the
 * first leaves operand 0 an immediate, which the assembler tests; in that case
 * `fallback` makes a real call. */
#define CLF__UNLESS_JUMP_IS_SAFE(fallback)                                 \
    do {                                                                   \
        __asm__ __inline__ goto(".ifc %0,{$|}1\n\tjmp %l2\n\t.endif"       \
                                :                                          \
                                : "i,!r"(1), "k,X"(CLF__CONVERT(short, 0)) \
                                :                                          \
                                : clf__has_avx512);                        \
        break;                                                             \
    clf__has_avx512:                                                       \
        __attribute__((cold));                                             \
        fallback;                                                          \
    } while (0)
#endif

#if defined(__APX_F__) || CLF__CLANG >= 19
#define CLF__CLOBBERS_APX                                                                      \
    "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28", \
        "r29", "r30", "r31",
#else
#define CLF__CLOBBERS_APX
#endif

/* Every register but the kept ones, the operands, and %r8 and %r9. */
#define CLF__CLOBBERS                                                                              \
    CLF__CLOBBERS_AVX512 CLF__CLOBBERS_APX "rax", "rcx", "r10", "r11", "r12", "r13", "r14", "r15", \
        "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",   \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "st", "st(1)", "st(2)", "st(3)", "st(4)",     \
        "st(5)", "st(6)", "st(7)", "mm0", "mm1", "mm2", "mm3", "mm4", "mm5", "mm6", "mm7", "cc",   \
        "memory"

/* In AT&T and Intel syntax, for -masm=intel. */
#define CLF__JUMP_TEXT                                                    \
    "{leaq .Lclf_back%=(%%rip), %%rax|lea rax, [rip + .Lclf_back%=]}\n\t" \
    "{jmpq *%c[route](%%rdi)|jmp qword ptr [rdi + %c[route]]}\n"          \
    ".Lclf_back%=:"

/* `coro` is an output too: after a transfer, a different coroutine comes back to the resumer. */
#define CLF__JUMP_RESUME(coro, value, detour)                               \
    __asm__ __volatile__ __inline__(CLF__JUMP_TEXT                          \
                                    : "+D"(coro), "+S"(value), "=d"(detour) \
                                    : [route] "i"(CLF__ROUTE_RESUME)        \
                                    : "r8", "r9", CLF__CLOBBERS)

/* `self` comes back in %rdi, so the next switch waits for no load. */
#define CLF__JUMP_SUSPEND(self, value, detour)                                   \
    __asm__ __volatile__ __inline__(CLF__JUMP_TEXT                               \
                                    : "+S"(value), "=d"(detour)                  \
                                    : "D"(self), [route] "i"(CLF__ROUTE_SUSPEND) \
                                    : "r8", "r9", CLF__CLOBBERS)

#define CLF__JUMP_TRANSFER(self, to, value, detour)                                        \
    __asm__ __volatile__ __inline__(CLF__JUMP_TEXT                                         \
                                    : "+S"(value), "=d"(detour)                            \
                                    : "D"(self), "1"(to), [route] "i"(CLF__ROUTE_TRANSFER) \
                                    : "r8", "r9", CLF__CLOBBERS)

#endif
