/* Deep: computes and switches 100 calls down, which is close to perf's default
 * limits of 127 frames and 8 KiB. Two functions alternate, so that a dropped or
 * doubled frame shows. */
#include "workload.h"

enum {
    PAIRS = 50
};

static FRAME void deep_leaf(void)
{
    burn(200000);
}

static FRAME void deep_bottom(clf_coro *self)
{
    static budget_account computing;
    KEEP_SHARE(&computing, 25, deep_leaf());
    for (int i = 0; i < 20000; i++)
        clf_coro_suspend(self, NULL);
    clf_coro_suspend(self, self);
}

static void deep_even(clf_coro *self, int pairs);

static FRAME void deep_odd(clf_coro *self, int pairs)
{
    if (pairs > 1)
        deep_even(self, pairs - 1);
    else
        deep_bottom(self);
}

static FRAME void deep_even(clf_coro *self, int pairs)
{
    deep_odd(self, pairs);
}

static FRAME void *deep_body(clf_coro *self, void *go_on)
{
    for (; go_on; go_on = clf_coro_suspend(self, NULL))
        deep_even(self, PAIRS);
    return NULL;
}

static FRAME void deep_run(void)
{
    clf_coro *coro = workload_create(deep_body, NULL);
    while (budget_is_left()) {
        while (!clf_coro_resume(coro, coro))
            continue;
    }
    clf_coro_destroy(coro);
}

#define TIMES_5(text) text text text text text
#define DESCENT TIMES_5(TIMES_5("deep_even deep_odd deep_even deep_odd "))

static const struct chain chains[] = {
    {ON_CORO "deep_body " DESCENT "deep_bottom deep_leaf", 5},
    {ON_CORO "deep_body " DESCENT "deep_bottom" SWITCHING, 0},
    {ON_CORO "deep_body" SWITCHING, 0},
    {ON_MAIN "deep_run" SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_deep = {"deep", deep_run, chains, 1};
