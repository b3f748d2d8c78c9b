/* A user's ucontext program, which succeeds only if its context's frame pointers end in a root. */
#include <stdio.h>
#include <ucontext.h>

static char stack[64 * 1024];
static int is_mended;

static void look_up(void)
{
    void **own = (void **)__builtin_frame_address(0), **callers = (void **)own[0];
    is_mended = callers > own && (char *)callers < stack + sizeof stack && !callers[0];
}

int main(void)
{
    ucontext_t home, away;
    getcontext(&away);
    away.uc_stack.ss_sp = stack;
    away.uc_stack.ss_size = sizeof stack;
    away.uc_link = &home;
    makecontext(&away, look_up, 0);
    swapcontext(&home, &away);
    puts(is_mended ? "mended" : "not mended");
    return !is_mended;
}
