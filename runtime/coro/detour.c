/* The general switch, in C. The assembly routes do the common cases and send the
 * rest here: misuse, a thread's first switch, an exception being handled, and
 * transfers that involve FP state. Either kind may arrive where the other left. */
#include "coro/coro.h"
#include "coro/thread.h"

static void require_state(const char *call, const clf_coro *coro, unsigned char state)
{
    if (CLF_UNLIKELY(coro->block.state != state))
        clf__coro_misused(call, coro);
}

static void change_state(clf_coro *coro, unsigned char state)
{
    coro->block.state = state;
    if (coro->own_fp) {
        uint64_t current = clf__fp_control_get();
        clf__fp_control_set(coro->block.other_fp_control);
        coro->block.other_fp_control = current;
    }
}

/* Parks the caller in `parked`, enters `target`, and returns what comes back. */
static void *switch_stacks(clf_coro *parked, const struct clf_context *target,
                           struct clf_message message)
{
    struct clf_exceptions exceptions = clf__thread_leave_stack();
    message = clf__context_switch(&parked->block.other, target, message);
    clf__thread_enter_stack(exceptions);
    return message.detour ? message.detour(message.coro, message.value) : message.value;
}

static void *exchange(clf_coro *coro, unsigned char state, void *value, clf_coro_fn *on_top)
{
    change_state(coro, state);
    return switch_stacks(coro, &coro->block.other, (struct clf_message){coro, value, on_top});
}

static void *resume_in_c(clf_coro *coro, void *value)
{
    require_state("clf_coro_resume", coro, CLF_SUSPENDED);
    return exchange(coro, CLF_RUNNING, value, NULL);
}

static void *suspend_in_c(clf_coro *self, void *value)
{
    require_state("clf_coro_suspend", self, CLF_RUNNING);
    return exchange(self, CLF_SUSPENDED, value, NULL);
}

static void *transfer_in_c(clf_coro *self, void *value)
{
    clf_coro *to = self->block.transfer_to;
    require_state("clf_coro_transfer, from", self, CLF_RUNNING);
    require_state("clf_coro_transfer, to", to, CLF_SUSPENDED);
    change_state(self, CLF_SUSPENDED);
    change_state(to, CLF_RUNNING);
    struct clf_context target = to->block.other;
    to->block.other = self->block.other;
    return switch_stacks(self, &target, (struct clf_message){to, value, NULL});
}

const struct clf_detours clf__coro_detours = {resume_in_c, suspend_in_c, transfer_in_c};

void *clf_coro_resume_with(clf_coro *coro, clf_coro_fn *on_top, void *value)
{
    require_state("clf_coro_resume_with", coro, CLF_SUSPENDED);
    if (clf__context_is_new(&coro->block.other))
        coro->block.entry = clf__coro_main;
    return exchange(coro, CLF_RUNNING, value, on_top);
}

void *clf__coro_main(clf_coro *self, void *value, clf_coro_fn *on_top)
{
    if (on_top)
        value = on_top(self, value);
    exchange(self, CLF_DONE, self->fn(self, value), NULL);
    clf__fatal("a finished coroutine ran on");
}
