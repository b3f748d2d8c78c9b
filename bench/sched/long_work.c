/* Long work that must let others in: a loop, and a tree of fibers. */
#include "workloads.h"

#include <clearfiber.h>

struct trial {
    long operations;
    double cost;
};

static double run(clf_fn *fn, long operations)
{
    struct trial trial = {.operations = operations};
    bench_require(clf_run(fn, &trial, NULL, &(clf_options){.workers = 1}) == 0, "running");
    return trial.cost;
}

/* The case's parameter is the number of dependent multiplications in a step. */
static inline __attribute__((always_inline)) void *loop(struct trial *trial, bool asks)
{
    uint64_t state = 1;
    long length = bench_parameter();
    double start = bench_now_ns();
    for (long step = trial->operations; step > 0; step--) {
        for (long i = 0; i < length; i++) {
            state *= 0x9e3779b97f4a7c15;
            __asm__ volatile("" : "+r"(state));
        }
        if (asks)
            clf_yield_if_due();
    }
    trial->cost = bench_now_ns() - start;
    return NULL;
}

static void *loop_and_ask(void *trial)
{
    return loop(trial, true);
}

static void *only_loop(void *trial)
{
    return loop(trial, false);
}

double loop_with_yield_if_due(long operations)
{
    return run(loop_and_ask, operations);
}

double loop_without_yield_if_due(long operations)
{
    return run(only_loop, operations);
}

static long leaves_left;

static void *grow(void *leaves)
{
    clf_fiber *children[10];
    if ((uintptr_t)leaves == 1) {
        leaves_left--;
        return NULL;
    }
    for (size_t i = 0; i < 10; i++)
        bench_require(clf_spawn(&children[i], grow, (void *)((uintptr_t)leaves / 10), NULL) == 0,
                      "spawning");
    for (size_t i = 0; i < 10; i++)
        clf_join(children[i], NULL, CLF_FOREVER);
    return NULL;
}

static void *answer(void *unused)
{
    return unused;
}

/* A request is due on a timer, and is done when a fiber that it spawns has been joined. */
static void *request_while_growing(void *argument)
{
    struct trial *trial = argument;
    leaves_left = bench_parameter();
    bench_require(clf_spawn(NULL, grow, (void *)(uintptr_t)leaves_left, NULL) == 0, "spawning");
    while (leaves_left > 0) {
        clf_fiber *fiber;
        clf_deadline due = clf_after(500 * CLF_MICROSECOND);
        clf_sleep(due);
        bench_require(clf_spawn(&fiber, answer, NULL, NULL) == 0, "spawning");
        clf_join(fiber, NULL, CLF_FOREVER);
        double microseconds = (double)(clf_after(0).nanoseconds - due.nanoseconds) / 1e3;
        trial->cost = microseconds > trial->cost ? microseconds : trial->cost;
    }
    return NULL;
}

double slowest_request_beside_tree(long operations)
{
    return run(request_while_growing, operations);
}
