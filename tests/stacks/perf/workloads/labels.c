/* Fibers that outlive labels being switched on and off. Each work_ function runs under one label
 * alone, which test_labels.c lists. */
#include "budget.h"

#include <clearfiber.h>
#include <err.h>
#include <stdatomic.h>

#define WORK(name)                      \
    FRAME static void work_##name(void) \
    {                                   \
        burn(20000 + __LINE__);         \
    }

WORK(while_off)
WORK(old)
WORK(first)
WORK(second)
WORK(forged)
WORK(unlabelled)
WORK(nested_first)
WORK(nested_second)

enum {
    FIBERS = 4,
    TURNS = 24,
};

static clf_barrier switched;
static atomic_bool is_last_round;

static void label(const char *text)
{
    if (clf_set_label(text) != 0)
        errx(1, "cannot set a label");
}

static void *serve(clf_coro *self, void *value)
{
    for (;;) {
        work_nested_first();
        label("second");
        work_nested_second();
        value = clf_coro_suspend(self, value);
    }
    return value;
}

static void take_turn(clf_coro *nested)
{
    label("first");
    clf_yield();
    work_first();
    clf_coro_resume(nested, NULL);
    clf_yield();
    work_second();
    label("x\n0 ffffffffffff forged");
    work_forged();
    label(NULL);
    work_unlabelled();
}

/* The last to arrive does it, while the others are parked. */
static void switch_labels(bool on)
{
    if (clf_barrier_wait(&switched, CLF_FOREVER) == CLF_BARRIER_LAST) {
        if (clf_perf_labels_set(on) != 0)
            errx(1, "cannot switch labels");
        is_last_round = !budget_is_left();
    }
    clf_barrier_wait(&switched, CLF_FOREVER);
}

static void *live(void *arg)
{
    do {
        label("old");
        for (int i = 0; i < TURNS; i++)
            work_while_off();
        switch_labels(true);
        for (int i = 0; i < TURNS; i++)
            work_old();
        clf_coro *nested;
        if (clf_coro_create(&nested, serve, NULL) != 0)
            errx(1, "cannot make a coroutine");
        for (int i = 0; i < TURNS; i++)
            take_turn(nested);
        clf_coro_destroy(nested);
        label("old");
        switch_labels(false);
    } while (!is_last_round);
    return arg;
}

static void *spawn_all(void *arg)
{
    for (int i = 0; i < FIBERS; i++)
        if (clf_spawn(NULL, live, arg, &(clf_spawn_options){.flags = CLF_SPAWN_MIGRATABLE}) != 0)
            errx(1, "cannot spawn");
    return arg;
}

int main(void)
{
    budget_start();
    clf_barrier_init(&switched, FIBERS);
    return clf_run(spawn_all, NULL, NULL, &(clf_options){.workers = 2}) != 0;
}
