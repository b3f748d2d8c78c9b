/* The negative control for debuggers.sh: a trap on a stack whose root does not end it. */
#include <control.h>
#include <stddef.h>

static void trap(struct control_context *self, void *arg)
{
    (void)self, (void)arg;
    __builtin_trap();
}

int main(void)
{
    control_resume(control_create(trap, NULL));
    return 0;
}
