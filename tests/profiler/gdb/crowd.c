/* Usage: gdb_crowd COUNT
 * Parks that many fibers in each of several stacks that are easy to confuse, holds worker 1, and
 * says "ready". The pairs of functions have frames of one size, so only return addresses differ. */
#include "runtime/sched/fibers.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *go_left(void *arg)
{
    return await_cancel(arg);
}

static void *go_right(void *arg)
{
    return await_cancel(arg);
}

static void *choose(void *side)
{
    return side ? go_right(side) : go_left(side);
}

static void *generator(clf_coro *self, void *arg)
{
    (void)self;
    return await_cancel(arg);
}

/* The two kinds differ only on the outer of their two stacks. */
static void *nest(void *side)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, generator, NULL) == 0);
    return side ? clf_coro_resume(coro, side) : clf_coro_resume(coro, NULL);
}

static atomic_bool is_holding;

static void *hog(void *arg)
{
    for (is_holding = true; is_holding;)
        pause();
    return arg;
}

static clf_fiber *add(unsigned worker, clf_fn *fn, uintptr_t side, const char *label)
{
    clf_spawn_options options = {.label = label, .flags = CLF_SPAWN_ON_WORKER, .worker = worker};
    return spawn_with(fn, NUMBER(side), options);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    prctl(PR_SET_PTRACER, getppid()); /* for Yama: gdb is our sibling */
    start(2);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        add(0, choose, 0, "left");
        add(1, choose, 0, "left");
        add(1, choose, 1, "right");
        add(1, nest, 0, NULL);
        add(1, nest, 1, NULL);
        add(1, await_cancel, 0, NULL);
    }
    add(1, hog, 0, "hog");
    while (!is_holding)
        usleep(1000);
    add(1, identity, 0, "late");
    usleep(50000);
    /* Worker 0 notes the time, by which worker 1 is seen to be held. */
    once_parked(add(0, go_left, 0, NULL));
    join(add(0, identity, 0, NULL));
    REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
    pause();
}
