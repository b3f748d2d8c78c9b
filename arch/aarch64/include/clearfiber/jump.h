/* aarch64: the caller's half of a switch. Programs use the names in coro.h.
 *
 * The registers are ABI, fixed for the life of the SONAME:
 *
 *            going in                      coming back
 *     x0     the coroutine                 the coroutine that switched here
 *     x1     the value                     the value
 *     x2     a transfer's target           a detour, or 0
 *     x3     where to come back
 *     x16    the route
 *
 * sp, x29 and x19 are kept: compilers reserve them for frame and base pointers
 * and do not honour a clobber. The compiler spills whatever else is live. The
 * route is read from the coroutine, so no jump passes through a PLT.
 *
 * The return address is not in x30. `perf record -g` joins x30 to the chain from x29,
 * and no instruction changes both, so one sample would mix two stacks. */
#ifndef CLEARFIBER_JUMP_H
#define CLEARFIBER_JUMP_H

#if !defined(__aarch64__) || defined(__ILP32__)
#error "These are clearfiber's aarch64 headers, but the compiler targets something else."
#endif

#if defined(__ARM_FP) && (__GNUC__ >= 10 || (defined(__clang__) && __clang_major__ >= 11))
#define CLF__CAN_JUMP 1
#else
#define CLF__CAN_JUMP 0
#endif

/* Both compilers take the SVE clobbers in any function, so no caller needs a fallback. */
#define CLF__UNLESS_JUMP_IS_SAFE(fallback) (void)0

/* SVE's first-fault register, which clang has no name for. */
#ifdef __clang__
#define CLF__CLOBBERS_FFR
#else
#define CLF__CLOBBERS_FFR "ffr",
#endif

/* Every register but the kept ones, the operands and x16. v0 stands for z0 too. */
#define CLF__CLOBBERS                                                                              \
    "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x17",     \
        "x18", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30", "v0", "v1",   \
        "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",  \
        "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", \
        "v29", "v30", "v31", "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10",    \
        "p11", "p12", "p13", "p14", "p15", CLF__CLOBBERS_FFR "cc", "memory"

#ifdef __ARM_FEATURE_BTI_DEFAULT
#define CLF__LANDING_PAD "\n\thint #36" /* bti j */
#else
#define CLF__LANDING_PAD
#endif

/* Expects the route in x16. */
#define CLF__JUMP_TEXT "adr x3, .Lclf_back%=\n\tbr x16\n.Lclf_back%=:" CLF__LANDING_PAD

/* `third` is "=r" where x2 only brings a detour back, and "+r" where it also takes a target. */
#define CLF__JUMP(offset, coro, value, detour, third, set_third)                       \
    do {                                                                               \
        register clf_coro *clf__x0 __asm__("x0") = (coro);                             \
        register void *clf__x1 __asm__("x1") = (value);                                \
        register uintptr_t clf__x2 __asm__("x2") set_third;                            \
        __asm__ __volatile__ __inline__("ldr x16, [x0, %[route]]\n\t" CLF__JUMP_TEXT   \
                                        : "+r"(clf__x0), "+r"(clf__x1), third(clf__x2) \
                                        : [route] "i"(offset)                          \
                                        : "x16", CLF__CLOBBERS);                       \
        (coro) = clf__x0;                                                              \
        (value) = clf__x1;                                                             \
        (detour) = CLF__REINTERPRET(clf_coro_fn *, clf__x2);                           \
    } while (0)

#define CLF__JUMP_RESUME(coro, value, detour) \
    CLF__JUMP(CLF__ROUTE_RESUME, coro, value, detour, "=r", )

#define CLF__JUMP_SUSPEND(self, value, detour) \
    CLF__JUMP(CLF__ROUTE_SUSPEND, self, value, detour, "=r", )

#define CLF__JUMP_TRANSFER(self, to, value, detour) \
    CLF__JUMP(CLF__ROUTE_TRANSFER, self, value, detour, "+r", = CLF__REINTERPRET(uintptr_t, to))

#endif
