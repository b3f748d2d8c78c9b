#include "workloads.h"
#include "side.h"

#define PASTE(side, name) side##_##name
#define EXPAND_AND_PASTE(side, name) PASTE(side, name)
#define WORKLOAD(name) double EXPAND_AND_PASTE(SIDE, name)(long operations)

#define NOINLINE __attribute__((noinline))

BODY(count_up)
{
    handle self = BODY_HANDLE;
    for (char *value = BODY_VALUE;;)
        value = side_suspend(&self, value + 1);
}

WORKLOAD(ping_pong)
{
    handle coro = side_create(count_up, 0);
    void *value = NULL;
    double start = bench_now_ns();
    for (long i = 0; i < operations / 2; i++)
        value = side_resume(&coro, value);
    double cost = bench_now_ns() - start;
    bench_require((long)value == operations / 2, "every switch passes its value");
    side_destroy(coro);
    return cost;
}

#ifndef PING_PONG_ONLY

/* Five integers and two doubles on each side: the integers would all fit in the
 * registers that a call preserves, and the inline switch has them spilled. */
struct live_values {
    uintptr_t a, b, c, d, e;
    double x, y;
};

ALWAYS_INLINE void *stir(struct live_values *live, void *value)
{
    live->a += (uintptr_t)value;
    live->b ^= live->a;
    live->c += live->b;
    live->d ^= live->c;
    live->e += live->d;
    live->x += 1;
    live->y += live->x;
    __asm__("" : "+r"(live->e), "+g"(live->y)); /* or the compiler drops them */
    return (char *)value + 1;
}

ALWAYS_INLINE void keep(const struct live_values *live)
{
    __asm__ volatile("" : : "r"(live->e), "g"(live->y));
}

BODY(stir_forever)
{
    handle self = BODY_HANDLE;
    struct live_values live = {0};
    for (void *value = BODY_VALUE;; keep(&live))
        value = side_suspend(&self, stir(&live, value));
}

WORKLOAD(live_values)
{
    handle coro = side_create(stir_forever, 0);
    struct live_values live = {0};
    void *value = NULL;
    double start = bench_now_ns();
    for (long i = 0; i < operations / 2; i++, keep(&live))
        value = side_resume(&coro, stir(&live, value));
    double cost = bench_now_ns() - start;
    bench_require((long)value == operations, "every switch passes its value");
    side_destroy(coro);
    return cost;
}

/* Each turn goes four calls down, suspends, and returns through all four. */
#define LINK(name, inner)                                                                \
    NOINLINE static char *name(handle *self, char *value)                                \
    {                                                                                    \
        value = inner(self, value);                                                      \
        __asm__ volatile("# " #name); /* no tail call, and no merging of equal chains */ \
        return value;                                                                    \
    }
#define CHAIN(name)                         \
    LINK(name##_4, suspend_with_next)       \
    LINK(name##_3, name##_4)                \
    LINK(name##_2, name##_3)                \
    LINK(name##_1, name##_2)                \
    BODY(name)                              \
    {                                       \
        handle self = BODY_HANDLE;          \
        for (char *value = BODY_VALUE;;)    \
            value = name##_1(&self, value); \
    }
#define suspend_with_next(self, value) side_suspend(self, (value) + 1)

CHAIN(chain_a)
CHAIN(chain_b)
CHAIN(chain_c)
CHAIN(chain_d)

static double run_hub(long operations, unsigned chain_count)
{
    enum {
        SPOKES = 1000
    };
    static body_fn *const chains[] = {chain_a, chain_b, chain_c, chain_d};
    handle spokes[SPOKES];
    uint32_t seed = 1;
    for (size_t i = 0; i < SPOKES; i++) {
        seed = seed * 1664525 + 1013904223;
        spokes[i] = side_create(chains[(seed >> 16) % chain_count], i);
        side_resume(&spokes[i], NULL);
    }
    void *value = NULL;
    double start = bench_now_ns();
    for (long lap = 0; lap < operations / 2 / SPOKES; lap++)
        for (size_t i = 0; i < SPOKES; i++)
            value = side_resume(&spokes[i], value);
    double cost = bench_now_ns() - start;
    bench_require((long)value == operations / 2, "every switch passes its value");
    for (size_t i = 0; i < SPOKES; i++)
        side_destroy(spokes[i]);
    return cost;
}

WORKLOAD(hub)
{
    return run_hub(operations, 1);
}

WORKLOAD(mixed_hub)
{
    return run_hub(operations, 4);
}

#endif
