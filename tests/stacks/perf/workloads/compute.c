/* Compute-heavy: nearly all the time is spent a few calls into a coroutine. */
#include "workload.h"

enum {
    COROUTINES = 8
};

static FRAME void compute_leaf(void)
{
    burn(100000);
}

static FRAME void compute_inner(void)
{
    compute_leaf();
}

static FRAME void compute_outer(void)
{
    burn(50000);
    compute_inner();
}

static FRAME void *compute_body(clf_coro *self, void *go_on)
{
    for (; go_on; go_on = clf_coro_suspend(self, NULL))
        compute_outer();
    return NULL;
}

static FRAME void compute_run(void)
{
    clf_coro *coros[COROUTINES];
    for (int i = 0; i < COROUTINES; i++)
        coros[i] = workload_create(compute_body, NULL);
    while (budget_is_left()) {
        for (int i = 0; i < COROUTINES; i++)
            clf_coro_resume(coros[i], coros);
    }
    for (int i = 0; i < COROUTINES; i++) {
        clf_coro_resume(coros[i], NULL);
        clf_coro_destroy(coros[i]);
    }
}

static const struct chain chains[] = {
    {ON_CORO "compute_body compute_outer compute_inner compute_leaf", 30},
    {ON_CORO "compute_body compute_outer", 10},
    {ON_CORO "compute_body" SWITCHING, 0},
    {ON_MAIN "compute_run" SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_compute = {"compute", compute_run, chains, 0};
