/* aarch64: enough values to fill every register. VALUES(X) gives X(type, asm
 * constraint, name, a value made from `seed`), and TYPE_differs compares two. */
#ifndef CLF_PROOF_VALUES_H
#define CLF_PROOF_VALUES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>

#define WIDE_REGISTERS "SVE"
#define WIDE_REGISTERS_EXIST() (getauxval(AT_HWCAP) & HWCAP_SVE)

#define FOUR(ONE, X, n) ONE(X, n##0) ONE(X, n##1) ONE(X, n##2) ONE(X, n##3)
#define EIGHT(ONE, X, n) FOUR(ONE, X, n##1) FOUR(ONE, X, n##2)
#define SIXTEEN(ONE, X, n) EIGHT(ONE, X, n##1) EIGHT(ONE, X, n##2)
#define THIRTY_TWO(ONE, X) SIXTEEN(ONE, X, 1) SIXTEEN(ONE, X, 2)

#ifdef HOLD_WIDE

/* Written with asm, since clang's <arm_sve.h> needs SVE in the whole file. */
#ifdef __clang__
#define VALUES_TARGET __attribute__((target("sve")))
#else
#define VALUES_TARGET __attribute__((target("+sve")))
#endif
#define SVE_HELPER VALUES_TARGET static inline __attribute__((always_inline))

typedef __SVUint64_t scalable;
typedef __SVBool_t predicate;

#define SCALABLE(X, n) X(scalable, "+w", scalable##n, scalable_from(seed + (n)))
#define PREDICATE(X, n) X(predicate, "+Upa", predicate##n, predicate_from(seed + (n)))
#define VALUES(X) THIRTY_TWO(SCALABLE, X) SIXTEEN(PREDICATE, X, 1)

SVE_HELPER scalable scalable_from(uint64_t number)
{
    scalable made;
    __asm__("index %0.d, %1, #1" : "=w"(made) : "r"(number));
    return made;
}

/* The first 1 to 16 lanes, which every vector length has. */
SVE_HELPER predicate predicate_from(uint64_t number)
{
    predicate made;
    __asm__("whilelo %0.b, xzr, %1" : "=Upa"(made) : "r"(number % 16 + 1) : "cc");
    return made;
}

SVE_HELPER bool scalable_differs(scalable a, scalable b)
{
    uint64_t lanes;
    __asm__("ptrue p0.d\n\tcmpne p0.d, p0/z, %1.d, %2.d\n\tcntp %0, p0, p0.d"
            : "=r"(lanes)
            : "w"(a), "w"(b)
            : "p0", "cc");
    return lanes != 0;
}

SVE_HELPER bool predicate_differs(predicate a, predicate b)
{
    uint64_t lanes;
    __asm__("ptrue p0.b\n\teor p0.b, p0/z, %1.b, %2.b\n\tcntp %0, p0, p0.b"
            : "=r"(lanes)
            : "Upa"(a), "Upa"(b)
            : "p0");
    return lanes != 0;
}

#else

#define VALUES_TARGET

typedef uint64_t vector __attribute__((vector_size(16)));

#define INTEGER(X, n) X(uint64_t, "+r", integer##n, (seed + (n)))
#define VECTOR(X, n) X(vector, "+w", vector##n, (((vector){1, 2} << 56) + (seed + (n))))
#define VALUES(X) THIRTY_TWO(INTEGER, X) THIRTY_TWO(VECTOR, X)

#define uint64_t_differs(a, b) ((a) != (b))

static inline __attribute__((always_inline)) bool vector_differs(vector a, vector b)
{
    return ((a[0] ^ b[0]) | (a[1] ^ b[1])) != 0;
}

#endif
#endif
