/* Nested: a coroutine resumes one that resumes another. Each one's cost must lie
 * under its own root, and never under its resumer. */
#include "workload.h"

static FRAME void inner_hot(void)
{
    burn(400000);
}

static FRAME void inner_step(void)
{
    inner_hot();
}

static FRAME void *inner_body(clf_coro *self, void *work)
{
    for (;; work = clf_coro_suspend(self, NULL)) {
        if (work)
            inner_step();
    }
    return NULL;
}

static FRAME void middle_hot(void)
{
    burn(200000);
}

static FRAME void middle_step(clf_coro *inner, void *work)
{
    if (work)
        middle_hot();
    clf_coro_resume(inner, work);
}

static FRAME void *middle_body(clf_coro *self, void *inner)
{
    for (;;)
        middle_step(inner, clf_coro_suspend(self, NULL));
    return NULL;
}

static FRAME void outer_step(clf_coro *middle)
{
    static budget_account computing;
    KEEP_SHARE(&computing, 40, clf_coro_resume(middle, middle));
    /* With no work, so that samples also land in the switches between the three. */
    for (int i = 0; i < 20000; i++)
        clf_coro_resume(middle, NULL);
}

static FRAME void *outer_body(clf_coro *self, void *middle)
{
    for (;; clf_coro_suspend(self, NULL))
        outer_step(middle);
    return NULL;
}

static FRAME void nested_run(void)
{
    clf_coro *inner = workload_create(inner_body, NULL);
    clf_coro *middle = workload_create(middle_body, NULL);
    clf_coro *outer = workload_create(outer_body, NULL);
    clf_coro_resume(middle, inner);
    while (budget_is_left())
        clf_coro_resume(outer, middle);
    clf_coro_destroy(outer);
    clf_coro_destroy(middle);
    clf_coro_destroy(inner);
}

static const struct chain chains[] = {
    {ON_CORO "inner_body inner_step inner_hot", 6},
    {ON_CORO "middle_body middle_step middle_hot", 3},
    {ON_CORO "inner_body" SWITCHING, 0},
    {ON_CORO "middle_body middle_step" SWITCHING, 0},
    {ON_CORO "middle_body" SWITCHING, 0},
    {ON_CORO "outer_body outer_step" SWITCHING, 0},
    {ON_CORO "outer_body" SWITCHING, 0},
    {ON_MAIN "nested_run" SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_nested = {"nested", nested_run, chains, 1};
