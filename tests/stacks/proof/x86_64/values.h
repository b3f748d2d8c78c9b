/* x86_64: enough values to fill every register. VALUES(X) gives X(type, asm
 * constraint, name, a value made from `seed`), and TYPE_differs compares two. */
#ifndef CLF_PROOF_VALUES_H
#define CLF_PROOF_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#define WIDE_REGISTERS "AVX-512"
#define WIDE_REGISTERS_EXIST() __builtin_cpu_supports("avx512f")

#define FOUR(ONE, X, n) ONE(X, n##0) ONE(X, n##1) ONE(X, n##2) ONE(X, n##3)
#define EIGHT(ONE, X, n) FOUR(ONE, X, n##1) FOUR(ONE, X, n##2)
#define SIXTEEN(ONE, X, n) EIGHT(ONE, X, n##1) EIGHT(ONE, X, n##2)

#define INTEGER(X, n) X(uint64_t, "+r", integer##n, (seed + (n)))
#define X87(X, n) X(extended, "+t", x87_##n, (extended)(int64_t)(seed + (n)))
#define VECTOR(X, n) X(vector, "+v", vector##n, (LANES + (seed + (n))))
#define MASK(X, n) X(uint16_t, "+k", mask##n, (uint16_t)(seed + (n)))

#ifdef HOLD_WIDE
#define VALUES_TARGET __attribute__((target("avx512f")))
typedef uint64_t vector __attribute__((vector_size(64)));
#define LANES ((vector){1, 2, 3, 4, 5, 6, 7, 8} << 56)
#define VALUES(X) SIXTEEN(VECTOR, X, 1) SIXTEEN(VECTOR, X, 2) EIGHT(MASK, X, 1)
#else
#define VALUES_TARGET
typedef uint64_t vector __attribute__((vector_size(16)));
#define LANES ((vector){1, 2} << 56)
#define VALUES(X) SIXTEEN(INTEGER, X, 1) SIXTEEN(VECTOR, X, 1) EIGHT(X87, X, 1)
#endif

typedef long double extended;

#define uint64_t_differs(a, b) ((a) != (b))
#define uint16_t_differs(a, b) ((a) != (b))
#define extended_differs(a, b) ((a) != (b))

VALUES_TARGET static inline __attribute__((always_inline)) bool vector_differs(vector a, vector b)
{
    uint64_t difference = 0;
    for (unsigned lane = 0; lane < sizeof a / sizeof a[0]; lane++)
        difference |= a[lane] ^ b[lane];
    return difference != 0;
}

#endif
