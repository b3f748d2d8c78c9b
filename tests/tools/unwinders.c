/* Three calls deep in a coroutine, shows the stack to every unwinder. */
#include "innermost.h"

#include <clearfiber.h>

NAMED_FRAME static void middle(clf_coro *self)
{
    clf_coro_suspend(self, NULL);
    innermost();
    __asm__ volatile("");
}

NAMED_FRAME static void *outermost(clf_coro *self, void *arg)
{
    middle(self);
    return arg;
}

int main(void)
{
    clf_coro *coro;
    if (clf_coro_create(&coro, outermost, NULL) != 0)
        return 1;
    clf_coro_resume(coro, NULL);
    clf_coro_resume(coro, NULL);
    return 0;
}
