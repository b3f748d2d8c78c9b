/* Built once as it is, and once with HOLD_WIDE. */
#include "hold.h"

#include "values.h"

/* A planted fault for the check by disassembly: a switch that does not declare its clobbers. */
#ifdef HOLD_CARELESSLY
#include "careless.h"
#endif

/* Each value is forced into a register on both sides of the switch, and there
 * are more of each type than registers, so the compiler keeps all that it may. */
#define FILL(type, constraint, name, initial) \
    type name = (initial);                    \
    __asm__ volatile("" : constraint(name));
#define COUNT_CHANGE(type, constraint, name, initial) \
    __asm__ volatile("" : constraint(name));          \
    changed += type##_differs(name, initial);

/* The copy is opaque, so that no value can be worked out again in place of keeping it.
 * Without `flatten`, clang would not inline a switch into code for another target. */
#define HOLDER(name, the_switch)                                                              \
    VALUES_TARGET __attribute__((flatten)) static unsigned name(clf_coro *coro, clf_coro *to, \
                                                                uint64_t seed)                \
    {                                                                                         \
        volatile uint64_t copy = seed;                                                        \
        unsigned changed = 0;                                                                 \
        (void)to;                                                                             \
        overwrite_scratch_registers();                                                        \
        VALUES(FILL)                                                                          \
        (void)(the_switch);                                                                   \
        seed = copy;                                                                          \
        VALUES(COUNT_CHANGE)                                                                  \
        return changed;                                                                       \
    }

static void *overwrite_on_top(clf_coro *self, void *value)
{
    (void)self;
    overwrite_scratch_registers();
    return value;
}

HOLDER(hold_resume, clf_coro_resume(coro, NULL))
HOLDER(hold_resume_called, (clf_coro_resume)(coro, NULL))
HOLDER(hold_resume_with, clf_coro_resume_with(coro, overwrite_on_top, NULL))
HOLDER(hold_suspend, clf_coro_suspend(coro, NULL))
HOLDER(hold_suspend_called, (clf_coro_suspend)(coro, NULL))
HOLDER(hold_transfer, clf_coro_transfer(coro, to, NULL))
HOLDER(hold_transfer_called, (clf_coro_transfer)(coro, to, NULL))

#ifdef HOLD_WIDE
#define HOLDERS wide_holders
#else
#define HOLDERS narrow_holders
#endif

const struct holders HOLDERS = {
    {hold_resume, hold_resume_called, hold_resume_with},
    {hold_suspend, hold_suspend_called},
    {hold_transfer, hold_transfer_called},
};
