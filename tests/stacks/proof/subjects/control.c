/* The life of one coroutine, on whichever negative control is linked. */
#include "control.h"
#include "request.h"

PROOF_FRAME static void count_twice(struct control_context *self, void *counter)
{
    ++*(int *)counter;
    control_suspend(self);
    proof_expect("count_twice * control_root *");
    ++*(int *)counter;
}

int main(void)
{
    int counter = 0;
    proof_run();
    struct control_context *context = control_create(count_twice, &counter);
    proof_step();
    control_resume(context);
    control_resume(context);
    proof_expect("main * _start");
    proof_run();
    control_destroy(context);
    return counter == 2 ? 0 : 1;
}
