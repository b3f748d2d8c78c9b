/* Create and destroy: short lives, so that samples land in the pool, first entry
 * and exit. Stacks are reused by other functions, whose stale frames must not show. */
#include "workload.h"

enum {
    LIVES = 6000,
    BATCH = 100,
    BRIEF_STEPS = 10,
    LONG_STEPS = 20000, /* long enough to dwarf the rest of a life on any CPU */
};

static _Alignas(16) char own_stack[64 << 10];
static unsigned work_steps;

static FRAME void brief_work(void)
{
    burn(work_steps);
}

static FRAME void *finishing_body(clf_coro *self, void *value)
{
    (void)self;
    brief_work();
    return value;
}

static FRAME void abandoned_wait(clf_coro *self)
{
    clf_coro_suspend(self, NULL);
}

static FRAME void *abandoned_body(clf_coro *self, void *value)
{
    abandoned_wait(self);
    return value;
}

static FRAME void one_life(clf_coro_fn *body, const clf_coro_options *options)
{
    clf_coro *coro = workload_create(body, options);
    clf_coro_resume(coro, NULL);
    clf_coro_destroy(coro);
}

/* Many alive at once, to reach past the thread's cache of stacks. */
static FRAME void many_lives(void)
{
    clf_coro *coros[BATCH];
    for (int i = 0; i < BATCH; i++) {
        coros[i] = workload_create(abandoned_body, NULL);
        clf_coro_resume(coros[i], NULL);
    }
    for (int i = 0; i < BATCH; i++)
        clf_coro_destroy(coros[i]);
}

static FRAME void churn_run(void)
{
    const clf_coro_options own_fp = {.flags = CLF_CORO_OWN_FP};
    const clf_coro_options own_memory = {.stack = own_stack, .stack_size = sizeof own_stack};
    budget_account working = 0;
    while (budget_is_left()) {
        work_steps = BRIEF_STEPS;
        for (int i = 0; i < LIVES; i++) {
            one_life(finishing_body, NULL);
            one_life(abandoned_body, NULL);
            one_life(finishing_body, &own_fp);
            one_life(finishing_body, &own_memory);
        }
        many_lives();
        work_steps = LONG_STEPS;
        KEEP_SHARE(&working, 4, one_life(finishing_body, NULL));
    }
}

static const struct chain chains[] = {
    {ON_MAIN "churn_run one_life *", 10},
    {ON_CORO "finishing_body brief_work", 1},
    {ON_CORO "abandoned_body abandoned_wait" SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {ON_MAIN "churn_run one_life" SWITCHING, 0},
    {ON_MAIN "churn_run many_lives" SWITCHING, 0},
    {ON_MAIN "churn_run *", 0},
    {0},
};

const struct workload workload_churn = {"churn", churn_run, chains, 1};
