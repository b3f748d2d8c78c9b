/* A library that bundles and exports an fcontext with the arguments of Boost 1.56 to 1.60. Its own
 * calls go through the loader, as any library's do unless it takes care. */
#include "old_fcontext.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

void *make_fcontext(void *top, size_t size, void (*function)(intptr_t));
intptr_t jump_fcontext(void **from, void *to, intptr_t value, bool keeps_fp);

static intptr_t passed;

static void enter(void (*function)(intptr_t))
{
    function(passed);
}

void *make_fcontext(void *top, size_t size, void (*function)(intptr_t))
{
    ucontext_t *context = (ucontext_t *)top - 1;
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = (char *)top - size, .ss_size = size - sizeof *context};
    context->uc_link = NULL;
    makecontext(context, (void (*)(void))enter, 1, function);
    return context;
}

intptr_t jump_fcontext(void **from, void *to, intptr_t value, bool keeps_fp)
{
    ucontext_t here;
    *from = &here;
    passed = keeps_fp ? value : -1;
    swapcontext(&here, to);
    *from = NULL;
    return passed;
}

/* Through these, so that no compiler binds the calls itself. */
static __typeof__(make_fcontext) *volatile make = make_fcontext;
static __typeof__(jump_fcontext) *volatile jump = jump_fcontext;

static void *home[32], *away[32];

static void double_each(intptr_t value)
{
    for (;;)
        value = jump(away, home[0], 2 * value, true);
}

int use_old_fcontext(void)
{
    static _Alignas(16) char stack[64 * 1024];
    away[0] = make(stack + sizeof stack, sizeof stack, double_each);
    intptr_t six = jump(home, away[0], 3, true);
    return (int)jump(home, away[0], six + 15, true);
}

static int at_start;

__attribute__((constructor)) static void start(void)
{
    at_start = use_old_fcontext();
}

int old_fcontext_at_start(void)
{
    return at_start;
}
