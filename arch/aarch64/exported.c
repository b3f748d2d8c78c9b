/* aarch64: the out-of-line switches. They are C, so that they sign their return
 * addresses just as the build's -mbranch-protection asks. */
#include "block.h"

/* Prevents a tail call to the detour, so that a function run by clf_coro_resume_with
 * appears in a backtrace as called from the switch that suspended. */
#define KEEP_FRAME(result) __asm__ volatile("" : "+r"(result))

void *(clf_coro_resume)(clf_coro *coro, void *value)
{
    value = clf__coro_resume(coro, value);
    KEEP_FRAME(value);
    return value;
}

void *(clf_coro_suspend)(clf_coro *self, void *value)
{
    value = clf__coro_suspend(self, value);
    KEEP_FRAME(value);
    return value;
}

void *(clf_coro_transfer)(clf_coro *self, clf_coro *to, void *value)
{
    value = clf__coro_transfer(self, to, value);
    KEEP_FRAME(value);
    return value;
}
