/* A plugin that brings Boost.Context with it. */
#include "scenes.h"
#include "support/fcontext.h"

int use_modern_fcontext(void);

static _Alignas(16) char stack[64 * 1024];

static void add_one(struct transfer transfer)
{
    print_stack_kind(__builtin_frame_address(0), stack, sizeof stack);
    for (;; transfer = jump_fcontext(transfer.from, transfer.data))
        ++*(int *)transfer.data;
}

static struct transfer times_twenty(struct transfer transfer)
{
    *(int *)transfer.data *= 20;
    return transfer;
}

int use_modern_fcontext(void)
{
    int number = 1;
    void *context = make_fcontext(stack + sizeof stack, sizeof stack, add_one);
    context = jump_fcontext(context, &number).from;
    context = ontop_fcontext(context, &number, times_twenty).from;
    jump_fcontext(context, &number);
    return number;
}
