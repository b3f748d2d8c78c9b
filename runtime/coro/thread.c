#include "coro/thread.h"

#include "base/compiler.h"
#include "coro/overflow.h"

static void set_up_thread(void)
{
    static const uintptr_t no_exceptions[2];
    clf__thread_gate.exceptions = no_exceptions;
    if (clf__exceptions_exist())
        clf__thread_gate.exceptions = __cxa_get_globals();
    clf__thread_gate.pc_floor = 0;
    clf__overflow_watch_thread();
}

__attribute__((noinline)) struct clf_exceptions clf__thread_leave_stack(void)
{
    struct clf_exceptions taken = {0};
    if (CLF_UNLIKELY(clf__thread_gate.pc_floor != 0))
        set_up_thread();
    if (clf__exceptions_exist()) {
        struct clf_exceptions *current = __cxa_get_globals();
        taken = *current;
        current->caught = NULL;
        current->uncaught = 0;
    }
    return taken;
}

__attribute__((noinline)) void clf__thread_enter_stack(struct clf_exceptions exceptions)
{
    if (exceptions.caught || exceptions.uncaught) {
        /* Field by field: the routes read the padding too, and it must stay zero. */
        struct clf_exceptions *current = __cxa_get_globals();
        current->caught = exceptions.caught;
        current->uncaught = exceptions.uncaught;
    }
}
