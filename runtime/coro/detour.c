/* The general switch, in C. The assembly routes do the common cases and send the
 * rest here: misuse, a thread's first switch, an exception being handled,
 * transfers that involve FP state, entering a followed coroutine, and every switch
 * that a sanitizer or Valgrind watches. A stack that was left by this code may be
 * re-entered by an assembly route, and the reverse. */
#include "base/compiler.h"
#include "coro/coro.h"
#include "coro/thread.h"

#define FORCED (clf__routes[CLF_ROUTES_FORCED])

static void require_state(const char *call, const clf_coro *coro, enum clf_coro_state state)
{
    if (CLF_UNLIKELY(clf__block_state(&coro->block) != state))
        clf__coro_misused(call, coro);
}

static void before_entering(clf_coro *coro)
{
    if (coro->is_followed)
        clf__coro_follower(coro);
    if (coro->own_fp) {
        coro->block.resumer_fp_control = clf__fp_control_get();
        clf__fp_control_set(coro->block.own_fp_control);
    }
}

static void leave_fp_state(clf_coro *coro)
{
    if (coro->own_fp) {
        coro->block.own_fp_control = clf__fp_control_get();
        clf__fp_control_set(coro->block.resumer_fp_control);
    }
}

/* *left receives the stack being left, and *to is the one entered. Never inlined: saving every
 * register forces a frame pointer on a function, which its callers should not pay for. */
static __attribute__((noinline)) struct clf_message jump_watched(const void *route, clf_coro *coro,
                                                                 void *value, uintptr_t third,
                                                                 struct clf_tool_stack **left,
                                                                 struct clf_tool_stack *const *to)
{
    /* The switch keeps two registers in the block, where the leak check would not look for a
     * pointer to ASan's fake frame. This saves them all on the stack. */
    __builtin_unwind_init();
    *left = clf__tools_leave(*to);
    struct clf_message back = clf__jump(route, coro, value, third);
    clf__tools_arrive();
    return back;
}

static void *switch_stacks(const void *route, clf_coro *coro, void *value, uintptr_t third,
                           struct clf_tool_stack **left, struct clf_tool_stack *const *to)
{
    struct clf_exceptions exceptions;
    clf__thread_leave_stack(&exceptions);
    struct clf_message back = coro->watched ? jump_watched(route, coro, value, third, left, to)
                                            : clf__jump(route, coro, value, third);
    clf__thread_enter_stack(&exceptions);
    return back.detour ? back.detour(back.coro, back.value) : back.value;
}

static void *enter(clf_coro *coro, void *value, clf_coro_fn *on_top)
{
    before_entering(coro);
    return switch_stacks(FORCED.resume, coro, value, (uintptr_t)on_top, &coro->tools.resumer,
                         &coro->tools.own);
}

static void *leave(const void *route, clf_coro *self, void *value, clf_coro_fn *detour)
{
    leave_fp_state(self);
    return switch_stacks(route, self, value, (uintptr_t)detour, &self->tools.own,
                         &self->tools.resumer);
}

static void *resume_in_c(clf_coro *coro, void *value)
{
    require_state("clf_coro_resume", coro, CLF_SUSPENDED);
    return enter(coro, value, NULL);
}

static void *suspend_in_c(clf_coro *self, void *value)
{
    require_state("clf_coro_suspend", self, CLF_RUNNING);
    return leave(FORCED.suspend, self, value, NULL);
}

static void *transfer_in_c(clf_coro *self, void *value)
{
    clf_coro *to = self->block.transfer_to;
    require_state("clf_coro_transfer, from", self, CLF_RUNNING);
    require_state("clf_coro_transfer, to", to, CLF_SUSPENDED);
    leave_fp_state(self);
    before_entering(to);
    to->tools.resumer = self->tools.resumer;
    const void *route =
        self->fn == clf__coro_fiber_fn ? clf__routes[CLF_ROUTES_FIBER].transfer : FORCED.transfer;
    return switch_stacks(route, self, value, (uintptr_t)to, &self->tools.own, &to->tools.own);
}

const struct clf_detours clf__coro_detours = {resume_in_c, suspend_in_c, transfer_in_c};

void *clf_coro_resume_with(clf_coro *coro, clf_coro_fn *on_top, void *value)
{
    require_state("clf_coro_resume_with", coro, CLF_SUSPENDED);
    if (clf__block_is_new(&coro->block))
        coro->block.entry = clf__coro_main;
    return enter(coro, value, on_top);
}

void *clf__coro_main(clf_coro *self, void *value, clf_coro_fn *on_top)
{
    if (self->watched)
        clf__tools_arrive();
    if (on_top)
        value = on_top(self, value);
    value = self->fn(self, value);
    leave_fp_state(self);
    if (self->watched)
        clf__tools_leave(self->tools.resumer);
    return value;
}

void clf__coro_exit(clf_coro *self, void *value, clf_coro_fn *detour)
{
    leave(clf__root_addresses.exit, self, value, detour);
    __builtin_trap();
}
