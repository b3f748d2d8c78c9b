/* Unwinding a suspended coroutine: a forced unwind, started on its stack by
 * clf_coro_resume_with. */
#include "base/message.h"
#include "coro/coro.h"
#include "coro/thread.h"

#include <string.h>
#include <unwind.h>

/* libunwind's unwind.h has no name for this type. */
typedef __typeof__(((struct _Unwind_Exception *)NULL)->exception_class) exception_class;

static clf_coro_fn unwind_this_stack;

static _Unwind_Reason_Code stop_at_root(int version, _Unwind_Action actions, exception_class class,
                                        struct _Unwind_Exception *exception,
                                        struct _Unwind_Context *context, void *target)
{
    (void)version, (void)class, (void)exception;
    if (clf__is_root_address(_Unwind_GetIP(context))) {
        /* A coroutine nested in the target may have suspended it. Then this stack
         * is the nested one's, and the unwinding goes on in its resumer. */
        struct clf_root_frame *frame =
            (void *)(_Unwind_GetCFA(context) - offsetof(struct clf_root_frame, root));
        clf_coro *owner = (void *)(frame + 1);
        if (owner == target)
            clf__coro_exit(owner, NULL, NULL);
        clf__coro_exit(owner, target, unwind_this_stack);
    }
    if (actions & _UA_END_OF_STACK)
        clf__fatal("clf_coro_unwind: the code at %p has no unwind tables",
                   (void *)_Unwind_GetIP(context));
    return _URC_NO_REASON;
}

static void on_swallowed(_Unwind_Reason_Code reason, struct _Unwind_Exception *exception)
{
    (void)reason, (void)exception;
    clf__fatal("clf_coro_unwind: a catch (...) block did not rethrow");
}

static void *unwind_this_stack(clf_coro *self, void *target)
{
    (void)self;
    /* The exception object lives above every frame, since a destructor overwrites the stack below
     * its own frame. */
    struct _Unwind_Exception *exception = (void *)((struct clf_root_frame *)target - 1)->spare;
    *exception = (struct _Unwind_Exception){.exception_cleanup = on_swallowed};
    memcpy(&exception->exception_class, "CLFBUNWD", sizeof exception->exception_class);
    /* So that scope guards see a failure. The count is this stack's own, so needs no undoing. */
    clf__exceptions_count_uncaught();
    clf__tools_before_unwind();
    _Unwind_ForcedUnwind(exception, stop_at_root, target);
    clf__fatal("clf_coro_unwind: the unwinder failed");
}

void clf_coro_unwind(clf_coro *coro)
{
    enum clf_coro_state state = clf__block_state(&coro->block);
    if (state == CLF_RUNNING || coro->destroyed)
        clf__coro_misused("clf_coro_unwind", coro);
    if (state == CLF_SUSPENDED)
        clf_coro_resume_with(coro, unwind_this_stack, coro);
}
