/* The out-of-line switches, for other languages and for callers that cannot jump.
 * They jump without asking whether that is safe, since the answer no leads here. */
#include <clearfiber/coro.h>

/* Even under LTO a caller must assume that these change every register a call may. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

OPAQUE void *(clf_coro_resume)(clf_coro *coro, void *value)
{
    clf_coro_fn *detour;
    CLF__JUMP_RESUME(coro, value, detour);
    return clf__coro_arrive(coro, value, detour);
}

OPAQUE void *(clf_coro_suspend)(clf_coro *self, void *value)
{
    clf_coro_fn *detour;
    CLF__JUMP_SUSPEND(self, value, detour);
    return clf__coro_arrive(self, value, detour);
}

OPAQUE void *(clf_coro_transfer)(clf_coro *self, clf_coro *to, void *value)
{
    clf_coro_fn *detour;
    CLF__JUMP_TRANSFER(self, to, value, detour);
    return clf__coro_arrive(self, value, detour);
}
