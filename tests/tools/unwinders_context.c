/* As unwinders.c, on libclearfiber-context. CONTEXT is fcontext or ucontext. */
#include "innermost.h"
#include "support/fcontext.h"

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static _Alignas(16) char stack[256 * 1024];
static ucontext_t home, away;

NAMED_FRAME static void middle(void *fcontext)
{
    if (fcontext)
        jump_fcontext(fcontext, NULL);
    else
        swapcontext(&away, &home);
    innermost();
    __asm__ volatile("");
}

NAMED_FRAME static void outermost(struct transfer transfer)
{
    middle(transfer.from);
    __asm__ volatile("");
}

int main(void)
{
    const char *kind = getenv("CONTEXT");
    if (kind && strcmp(kind, "fcontext") == 0) {
        void *context = make_fcontext(stack + sizeof stack, sizeof stack, outermost);
        jump_fcontext(jump_fcontext(context, NULL).from, NULL);
    } else if (kind && strcmp(kind, "ucontext") == 0) {
        getcontext(&away);
        away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&away, (void (*)(void))outermost, 2, NULL, NULL);
        swapcontext(&home, &away);
        swapcontext(&home, &away);
    }
    return 1;
}
