// control.h over the real Boost.Context, with nothing planted.
#include "control.h"

#include <boost/context/detail/fcontext.hpp>

#include <cstdlib>

namespace fcontext = boost::context::detail;

struct control_context {
    fcontext::fcontext_t other; // the side that is not running
    void (*fn)(control_context *, void *);
    void *arg;
    char *stack;
};

extern "C" void control_root(fcontext::transfer_t from)
{
    auto *self = static_cast<control_context *>(from.data);
    self->other = from.fctx;
    self->fn(self, self->arg);
    control_suspend(self);
    std::abort();
}

control_context *control_create(void (*fn)(control_context *self, void *arg), void *arg)
{
    char *stack = new char[CONTROL_STACK_SIZE];
    char *top = stack + CONTROL_STACK_SIZE;
    return new control_context{fcontext::make_fcontext(top, CONTROL_STACK_SIZE, control_root), fn,
                               arg, stack};
}

void control_resume(control_context *context)
{
    context->other = fcontext::jump_fcontext(context->other, context).fctx;
}

void control_suspend(control_context *self)
{
    self->other = fcontext::jump_fcontext(self->other, self).fctx;
}

void control_destroy(control_context *context)
{
    delete[] context->stack;
    delete context;
}
