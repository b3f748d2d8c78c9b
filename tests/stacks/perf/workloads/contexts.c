/* libclearfiber-context: each switch, with new contexts now and then. Each side has functions of
 * its own, so a stack that mixes two matches no chain. */
#include "support/fcontext.h"
#include "workload.h"

#include <ucontext.h>

#define ON_CONTEXT "clf_fiber_root clf_context_start "

static _Alignas(16) char stack[64 * 1024];

static FRAME void fcontext_leaf(void)
{
    burn(100000);
}

static FRAME void fcontext_body(struct transfer transfer)
{
    for (;; transfer = jump_fcontext(transfer.from, NULL))
        if (transfer.data)
            fcontext_leaf();
}

static FRAME struct transfer fcontext_on_top(struct transfer transfer)
{
    burn(20);
    return transfer;
}

static FRAME void *jumping_resumer(void *context)
{
    for (int i = 0; i < 30000; i++)
        context = jump_fcontext(context, NULL).from;
    return context;
}

static FRAME void covering_resumer(void *context)
{
    for (int i = 0; i < 10000; i++)
        context = ontop_fcontext(context, NULL, fcontext_on_top).from;
}

static FRAME void starting_resumer(void)
{
    for (int i = 0; i < 10000; i++)
        jump_fcontext(make_fcontext(stack + sizeof stack, sizeof stack, fcontext_body), NULL);
}

static FRAME void fcontext_run(void)
{
    budget_account leaf_time = 0;
    while (budget_is_left()) {
        starting_resumer();
        void *context = make_fcontext(stack + sizeof stack, sizeof stack, fcontext_body);
        context = jumping_resumer(context);
        KEEP_SHARE(&leaf_time, 20, context = jump_fcontext(context, stack).from);
        covering_resumer(context);
    }
}

static const struct chain fcontext_chains[] = {
    {ON_CONTEXT "fcontext_body fcontext_leaf", 10},
#ifdef __x86_64__
    {ON_CONTEXT "fcontext_body jump_fcontext fcontext_on_top", 1},
#else
    {ON_CONTEXT "fcontext_body fcontext_on_top", 1}, /* by a tail call */
#endif
    {ON_CONTEXT "fcontext_body jump_fcontext", 0},
    {ON_CONTEXT "jump_fcontext", 0},
    {ON_MAIN "fcontext_run jumping_resumer jump_fcontext", 0},
    {ON_MAIN "fcontext_run covering_resumer * jump_fcontext", 0},
    {ON_MAIN "fcontext_run starting_resumer * jump_fcontext", 0},
    {ON_MAIN "fcontext_run * jump_fcontext", 0},
    {0},
};

const struct workload workload_fcontext = {"fcontext", fcontext_run, fcontext_chains, 10};

static ucontext_t home, away;

static FRAME void ucontext_leaf(void)
{
    burn(30000);
}

static FRAME void ucontext_body(int turns)
{
    ucontext_leaf();
    while (turns-- > 0)
        swapcontext(&away, &home);
}

static FRAME void swapping_resumer(int turns)
{
    for (int i = 0; i <= turns; i++)
        swapcontext(&home, &away);
}

/* Every other context has arguments on the stack, and each ends by its link. */
static FRAME void ucontext_run(void)
{
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    away.uc_link = &home;
    while (budget_is_left()) {
        for (int i = 0; i < 20; i++) {
            makecontext(&away, (void (*)(void))ucontext_body, i % 2 ? 1 : 9, 30, 2, 3, 4, 5, 6, 7,
                        8, 9);
            swapping_resumer(30);
        }
    }
}

static const struct chain ucontext_chains[] = {
    {ON_CONTEXT "ucontext_body ucontext_leaf", 1},
    {ON_CONTEXT "clf_context_call ucontext_body ucontext_leaf", 1},
    {ON_CONTEXT "ucontext_body swapcontext", 0},
    {ON_CONTEXT "clf_context_call ucontext_body swapcontext", 0},
#ifdef __aarch64__
    /* perf adds the link register to the chain of a leaf whose frame has a varying size. */
    {ON_CONTEXT "clf_context_start clf_context_call", 0},
    {ON_CONTEXT "clf_context_call clf_context_call", 0},
#endif
    {ON_CONTEXT "* swapcontext", 0},
    {ON_MAIN "ucontext_run swapping_resumer swapcontext", 0},
    {ON_MAIN "ucontext_run * swapcontext", 0},
    {0},
};

const struct workload workload_ucontext = {"ucontext", ucontext_run, ucontext_chains, 2};
