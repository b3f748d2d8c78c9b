#include "control.h"

#include <stdlib.h>

#define LINKS 3
#define HEADROOM 256 /* perf's copy of the stack must not end at the root */

struct control_context {
    /* Read as frame records, a list like this gives a tower of unknown frames. */
    struct {
        void *next, *owner;
    } links[LINKS];
    void *sp; /* of the side that is not running */
    char *stack;
};

/* Lays out a stack on which the first switch calls fn(context, arg). Returns its sp. */
void *control_prepare(void *top, void (*fn)(struct control_context *, void *),
                      struct control_context *context, void *arg, void **sp);

/* Exchanges the stack pointer with *sp. */
void control_switch(void **sp);

struct control_context *control_create(void (*fn)(struct control_context *self, void *arg),
                                       void *arg)
{
    /* The context lies above the stack: an arm64 kernel follows frame pointers only upward. */
    char *stack = calloc(1, CONTROL_STACK_SIZE + sizeof(struct control_context));
    if (!stack)
        abort();
    struct control_context *context = (void *)(stack + CONTROL_STACK_SIZE);
    for (int i = 0; i < LINKS; i++) {
        context->links[i].next = i + 1 < LINKS ? &context->links[i + 1] : NULL;
        context->links[i].owner = context;
    }
    context->stack = stack;
    context->sp =
        control_prepare(stack + CONTROL_STACK_SIZE - HEADROOM, fn, context, arg, &context->sp);
    return context;
}

void control_resume(struct control_context *context)
{
    control_switch(&context->sp);
}

void control_suspend(struct control_context *self)
{
    control_switch(&self->sp);
}

void control_destroy(struct control_context *context)
{
    free(context->stack);
}
