/* Switch-heavy: every kind of switch, with no work between them. Each kind has
 * functions of its own, so a stack that mixes two sides matches no chain. */
#include "workload.h"

enum {
    SWITCHES = 40000
};

static FRAME void *inline_body(clf_coro *self, void *value)
{
    while (clf_coro_suspend(self, value))
        continue;
    return NULL;
}

static FRAME void inline_resumer(clf_coro *coro)
{
    for (int i = 0; i < 3 * SWITCHES; i++)
        clf_coro_resume(coro, coro);
}

static FRAME void *exported_body(clf_coro *self, void *value)
{
    while ((clf_coro_suspend)(self, value))
        continue;
    return NULL;
}

static FRAME void exported_resumer(clf_coro *coro)
{
    for (int i = 0; i < SWITCHES; i++)
        (clf_coro_resume)(coro, coro);
}

static FRAME void *own_fp_body(clf_coro *self, void *value)
{
    while (clf_coro_suspend(self, value))
        continue;
    return NULL;
}

static FRAME void own_fp_resumer(clf_coro *coro)
{
    for (int i = 0; i < SWITCHES; i++)
        clf_coro_resume(coro, coro);
}

static FRAME void *transfer_source(clf_coro *self, void *target)
{
    while (target)
        target = clf_coro_transfer(self, target, target);
    return NULL;
}

static FRAME void *transfer_target(clf_coro *self, void *value)
{
    while (clf_coro_suspend(self, value))
        continue;
    return NULL;
}

static FRAME void transfer_resumer(clf_coro *source, clf_coro *target)
{
    for (int i = 0; i < SWITCHES; i++)
        clf_coro_resume(source, target);
}

static FRAME void *on_top(clf_coro *self, void *value)
{
    (void)self;
    burn(80);
    return value;
}

static FRAME void *on_top_body(clf_coro *self, void *value)
{
    while (clf_coro_suspend(self, value))
        continue;
    return NULL;
}

static FRAME void on_top_resumer(clf_coro *coro)
{
    for (int i = 0; i < SWITCHES / 4; i++)
        clf_coro_resume_with(coro, on_top, coro);
}

static FRAME void switch_run(void)
{
    clf_coro *inlined = workload_create(inline_body, NULL);
    clf_coro *exported = workload_create(exported_body, NULL);
    clf_coro *own_fp = workload_create(own_fp_body, &(clf_coro_options){.flags = CLF_CORO_OWN_FP});
    clf_coro *source = workload_create(transfer_source, NULL);
    clf_coro *target = workload_create(transfer_target, NULL);
    clf_coro *covered = workload_create(on_top_body, NULL);
    clf_coro_resume(covered, NULL); /* so that on_top always runs above its body */
    budget_account on_top_time = 0;
    while (budget_is_left()) {
        inline_resumer(inlined);
        exported_resumer(exported);
        own_fp_resumer(own_fp);
        transfer_resumer(source, target);
        KEEP_SHARE(&on_top_time, 20, on_top_resumer(covered));
    }
    clf_coro_destroy(inlined);
    clf_coro_destroy(exported);
    clf_coro_destroy(own_fp);
    clf_coro_destroy(source);
    clf_coro_destroy(target);
    clf_coro_destroy(covered);
}

/* Which side of a switch gets its samples depends on the CPU, so no share is asked of either. */
static const struct chain chains[] = {
    {ON_CORO "on_top_body * on_top", 1},
    {ON_CORO "on_top_body" SWITCHING, 0},
    {ON_CORO "inline_body" SWITCHING, 0},
    {ON_CORO "exported_body" SWITCHING, 0},
    {ON_CORO "own_fp_body" SWITCHING, 0},
    {ON_CORO "transfer_source" SWITCHING, 0},
    {ON_CORO "transfer_target" SWITCHING, 0},
    {ON_MAIN "switch_run inline_resumer" SWITCHING, 0},
    {ON_MAIN "switch_run exported_resumer" SWITCHING, 0},
    {ON_MAIN "switch_run own_fp_resumer" SWITCHING, 0},
    {ON_MAIN "switch_run transfer_resumer" SWITCHING, 0},
    {ON_MAIN "switch_run on_top_resumer" SWITCHING, 0},
    {ON_MAIN "switch_run" SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_switch = {"switch", switch_run, chains, 4};
