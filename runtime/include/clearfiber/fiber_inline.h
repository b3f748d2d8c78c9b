/* The inline form of clf_yield. Programs use the name in fiber.h.
 *
 * The library chooses the next fiber and returns, and the switch is then made here. So every call
 * is matched by its own return, which keeps the CPU's return predictor right. Defining
 * CLF_NO_INLINE_SWITCH gives the exported function. */
#ifndef CLEARFIBER_FIBER_INLINE_H
#define CLEARFIBER_FIBER_INLINE_H

#include <clearfiber/coro.h>
#include <clearfiber/fiber.h>

/* ABI, fixed for the life of the SONAME. The caller must transfer at once, unless `to` is NULL: the
 * yield is then already over. */
typedef struct clf__handover {
    clf_coro *from, *to;
} clf__handover;

#define CLF__YIELDED CLF__REINTERPRET(void *, 1) /* the value to pass */

CLF_API clf__handover clf__yield_begin(void);

#if CLF__CAN_JUMP && !defined(CLF_NO_INLINE_SWITCH) && !defined(CLF__DEFINES_YIELD)

/* Only for inlining: any other use is of the exported function. So it may call nothing static. */
extern __inline__ __attribute__((gnu_inline)) void clf_yield(void)
{
    clf__handover handover = clf__yield_begin();
    void *value = CLF__YIELDED;
    clf_coro_fn *detour;
    if (__builtin_expect(!handover.to, 0))
        return;
    CLF__UNLESS_JUMP_IS_SAFE((clf_coro_transfer)(handover.from, handover.to, value); return );
    CLF__JUMP_TRANSFER(handover.from, handover.to, value, detour);
    if (__builtin_expect(!!detour, 0))
        detour(handover.from, value);
}

#endif
#endif
