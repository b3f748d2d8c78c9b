/* A thousand busy fibers on two workers, each five calls deep. */
#include "fiber_workload.h"

enum {
    FIBERS = 1000
};

static atomic_bool is_over;

static FRAME void busy_5(void)
{
    burn(4000);
}

static FRAME void busy_4(void)
{
    busy_5();
    clf_yield();
}

static FRAME void busy_3(void)
{
    busy_4();
}

static FRAME void busy_2(void)
{
    busy_3();
}

static FRAME void *busy_1(void *unused)
{
    while (!is_over)
        busy_2();
    return unused;
}

static FRAME void *fibers_root(void *unused)
{
    workload_await_second_worker();
    for (int i = 0; i < FIBERS; i++)
        clf_detach(workload_spawn(busy_1, NULL, NULL));
    /* Two budgets, since an emulated kernel takes about one to make and free the stacks. */
    for (int i = 0; i < 2; i++)
        for (budget_start(); budget_is_left();)
            clf_yield();
    is_over = true;
    return unused;
}

static void fibers_run(void)
{
    workload_run_on_two_workers(fibers_root);
}

static const struct chain chains[] = {
    {ON_FIBER "busy_1 busy_2 busy_3 busy_4 busy_5", 50},
    {ON_FIBER "busy_1 busy_2 busy_3 busy_4" SWITCHING, 0},
    {ON_FIBER "fibers_root" SWITCHING, 0},
    {ON_FIRST_WORKER SWITCHING, 0},
    {ON_WORKER_THREAD SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_fibers = {"fibers", fibers_run, chains, 0};
