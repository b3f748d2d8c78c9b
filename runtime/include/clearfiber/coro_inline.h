/* The inline forms of the coroutine switches. Programs use the names in coro.h.
 *
 * A call that returns on another stack misleads the CPU's return predictor, so
 * the inline forms jump instead. Writing (clf_coro_resume)(...), taking the
 * address, or defining CLF_NO_INLINE_SWITCH gives the exported function. */
#ifndef CLEARFIBER_CORO_INLINE_H
#define CLEARFIBER_CORO_INLINE_H

#include <clearfiber/coro.h>

/* ABI, fixed for the life of the SONAME: a coroutine starts with the addresses of the code for its
 * three switches (its routes), and then a word that is 0 once it is done. */
enum {
    CLF__ROUTE_RESUME = 0,
    CLF__ROUTE_SUSPEND = 8,
    CLF__ROUTE_TRANSFER = 16,
    CLF__PC_OFFSET = 24,
};

#include <clearfiber/jump.h>

#if CLF__CAN_JUMP && !defined(CLF_NO_INLINE_SWITCH)

/* A jump may come back with a detour: a function to call before going on. That is
 * how a route leaves a rare case to C, and how clf_coro_resume_with runs its
 * function. Either may throw, and an exception cannot pass through inline
 * assembly, so the call is made here. */
static inline void *clf__coro_arrive(clf_coro *coro, void *value, clf_coro_fn *detour)
{
    return __builtin_expect(!!detour, 0) ? detour(coro, value) : value;
}

static inline void *clf__coro_resume(clf_coro *coro, void *value)
{
    clf_coro_fn *detour;
    CLF__UNLESS_JUMP_IS_SAFE(return clf_coro_resume(coro, value));
    CLF__JUMP_RESUME(coro, value, detour);
    return clf__coro_arrive(coro, value, detour);
}

static inline void *clf__coro_suspend(clf_coro *self, void *value)
{
    clf_coro_fn *detour;
    CLF__UNLESS_JUMP_IS_SAFE(return clf_coro_suspend(self, value));
    CLF__JUMP_SUSPEND(self, value, detour);
    return clf__coro_arrive(self, value, detour);
}

static inline void *clf__coro_transfer(clf_coro *self, clf_coro *to, void *value)
{
    clf_coro_fn *detour;
    CLF__UNLESS_JUMP_IS_SAFE(return clf_coro_transfer(self, to, value));
    CLF__JUMP_TRANSFER(self, to, value, detour);
    return clf__coro_arrive(self, value, detour);
}

static inline bool clf__coro_done(const clf_coro *coro)
{
    intptr_t pc;
    __builtin_memcpy(&pc, CLF__REINTERPRET(const char *, coro) + CLF__PC_OFFSET, sizeof pc);
    return pc == 0;
}

#define clf_coro_resume(...) clf__coro_resume(__VA_ARGS__)
#define clf_coro_suspend(...) clf__coro_suspend(__VA_ARGS__)
#define clf_coro_transfer(...) clf__coro_transfer(__VA_ARGS__)
#define clf_coro_done(...) clf__coro_done(__VA_ARGS__)

#endif
#endif
