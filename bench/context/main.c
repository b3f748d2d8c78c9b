/* libclearfiber-context beside what it replaces. Both have the same names, so each side is loaded
 * privately, and the same code calls it through pointers, as a program does through its GOT. */
#include "harness.h"

#include <dlfcn.h>
#include <fenv.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
    STACK_SIZE = 64 * 1024,
    CROWD = 1000,
};

struct transfer {
    void *from, *data;
};

static struct side {
    void *(*make)(void *top, size_t size, void (*function)(struct transfer));
    struct transfer (*jump)(void *to, void *data);
    struct transfer (*ontop)(void *to, void *data, struct transfer (*function)(struct transfer));
    __typeof__(makecontext) *makecontext;
    __typeof__(swapcontext) *swapcontext;
} ours, original, side;

static char *stacks;

static void *find(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    void *function = handle ? dlsym(handle, name) : NULL;
    bench_require(function, name);
    return function;
}

static struct side load(const char *fcontext, const char *ucontext)
{
    return (struct side){find(fcontext, "make_fcontext"), find(fcontext, "jump_fcontext"),
                         find(fcontext, "ontop_fcontext"), find(ucontext, "makecontext"),
                         find(ucontext, "swapcontext")};
}

/* Tops are staggered, so that the stacks do not all share a few cache sets. */
static void *make(void (*function)(struct transfer), size_t index)
{
    size_t size = STACK_SIZE - index * 5 % 47 * 64;
    return side.make(stacks + index * STACK_SIZE + size, size, function);
}

static void count_up(struct transfer transfer)
{
    for (;;)
        transfer = side.jump(transfer.from, (char *)transfer.data + 1);
}

static void divide_inexactly(void)
{
    volatile double number = 1;
    number = number / 3;
}

/* The parameter says whether MXCSR's sticky flags differ between the two contexts. */
static double ping_pong(long operations)
{
    divide_inexactly();
    if (bench_parameter())
        feclearexcept(FE_ALL_EXCEPT);
    struct transfer transfer = {make(count_up, 0), NULL};
    divide_inexactly();
    double start = bench_now_ns();
    for (long i = 0; i < operations / 2; i++)
        transfer = side.jump(transfer.from, transfer.data);
    double cost = bench_now_ns() - start;
    bench_require((long)transfer.data == operations / 2, "every switch passes its value");
    return cost;
}

static struct transfer add_one(struct transfer transfer)
{
    return (struct transfer){transfer.from, (char *)transfer.data + 1};
}

static double on_top(long operations)
{
    struct transfer transfer = side.jump(make(count_up, 0), NULL);
    double start = bench_now_ns();
    for (long i = 0; i < operations / 2; i++)
        transfer = side.ontop(transfer.from, transfer.data, add_one);
    double cost = bench_now_ns() - start;
    bench_require((long)transfer.data == operations + 1, "the function on top runs each time");
    return cost;
}

__attribute__((noinline)) static void *descend(void *from, long *count, int depth)
{
    from = depth > 1 ? descend(from, count, depth - 1) : side.jump(from, NULL).from;
    ++*count;
    return from;
}

static void descend_for_ever(struct transfer transfer)
{
    for (void *from = transfer.from;;)
        from = descend(from, transfer.data, 4);
}

static double hub(long operations)
{
    static void *contexts[CROWD];
    long count = 0, rounds = operations / 2 / CROWD;
    for (size_t i = 0; i < CROWD; i++)
        contexts[i] = side.jump(make(descend_for_ever, i), &count).from;
    double start = bench_now_ns();
    for (long round = 0; round < rounds; round++)
        for (size_t i = 0; i < CROWD; i++)
            contexts[i] = side.jump(contexts[i], NULL).from;
    double cost = bench_now_ns() - start;
    bench_require(count == rounds * CROWD * 4, "every context runs in every round");
    return cost;
}

static double make_and_enter(long operations)
{
    void *value = NULL;
    double start = bench_now_ns();
    for (long i = 0; i < operations; i++)
        value = side.jump(make(count_up, 0), value).data;
    double cost = bench_now_ns() - start;
    bench_require((long)value == operations, "every context runs");
    return cost;
}

static ucontext_t home, away;

static void prepare_away(void)
{
    bench_require(getcontext(&away) == 0, "getcontext");
    away.uc_stack = (stack_t){.ss_sp = stacks, .ss_size = STACK_SIZE};
    away.uc_link = &home;
}

static void count_turns(long *count, long turns)
{
    while (++*count < turns)
        side.swapcontext(&away, &home);
}

static double swap(long operations)
{
    long count = 0;
    prepare_away();
    side.makecontext(&away, (void (*)(void))count_turns, 2, &count, operations / 2);
    double start = bench_now_ns();
    for (long i = 0; i < operations / 2; i++)
        side.swapcontext(&home, &away);
    double cost = bench_now_ns() - start;
    bench_require(count == operations / 2, "every swap arrives");
    return cost;
}

static double make_and_return(long operations)
{
    long count = 0;
    prepare_away();
    double start = bench_now_ns();
    for (long i = 0; i < operations; i++) {
        side.makecontext(&away, (void (*)(void))count_turns, 2, &count, 0L);
        side.swapcontext(&home, &away);
    }
    double cost = bench_now_ns() - start;
    bench_require(count == operations, "every context runs");
    return cost;
}

#define SIDES(workload)                                \
    static double ours_##workload(long operations)     \
    {                                                  \
        side = ours;                                   \
        return workload(operations);                   \
    }                                                  \
    static double original_##workload(long operations) \
    {                                                  \
        side = original;                               \
        return workload(operations);                   \
    }
SIDES(ping_pong)
SIDES(on_top)
SIDES(hub)
SIDES(make_and_enter)
SIDES(swap)
SIDES(make_and_return)

#define CASE(title, peer_title, workload, count, flag)                                        \
    {                                                                                         \
        .name = (title), .peer_name = (peer_title), .ours = ours_##workload,                  \
        .peer = original_##workload, .operations = (count), .target = 1, .parameter = (flag), \
    }

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        CASE("jump_fcontext: ping-pong", "Boost", ping_pong, 200000, false),
        CASE("jump_fcontext: ping-pong, FP flags unequal", "Boost", ping_pong, 200000, true),
        CASE("jump_fcontext: 1,000 contexts, 4 calls deep", "Boost", hub, 100000, false),
        CASE("ontop_fcontext, and a jump back", "Boost", on_top, 200000, false),
        CASE("make_fcontext, a jump in and a jump out", "Boost", make_and_enter, 100000, false),
        CASE("swapcontext: ping-pong", "glibc", swap, 10000, false),
        CASE("makecontext, a swap in and a return", "glibc", make_and_return, 5000, false),
    };
    ours = load(OUR_LIBRARY, OUR_LIBRARY);
    original = load(BOOST_LIBRARY, "libc.so.6");
    stacks = aligned_alloc(4096, (size_t)CROWD * STACK_SIZE);
    bench_require(stacks, "allocating the stacks");
    return bench_main(argc, argv, "libclearfiber-context, shared, beside the shared originals.",
                      cases, sizeof cases / sizeof *cases);
}
