/* The program that perf records for a negative control: linked once with each. */
#include "budget.h"

#include <control.h>
#include <err.h>
#include <string.h>

static FRAME void control_leaf(void)
{
    burn(500000);
}

static FRAME void computing_body(struct control_context *self, void *arg)
{
    (void)arg;
    for (;; control_suspend(self))
        control_leaf();
}

static FRAME void switching_body(struct control_context *self, void *arg)
{
    (void)arg;
    for (;;)
        control_suspend(self);
}

int main(int argc, char **argv)
{
    bool switching = argc == 2 && strcmp(argv[1], "switch") == 0;
    if (!switching && (argc != 2 || strcmp(argv[1], "compute") != 0))
        errx(2, "usage: %s compute|switch", argv[0]);

    struct control_context *context =
        control_create(switching ? switching_body : computing_body, NULL);
    for (budget_start(); budget_is_left();) {
        for (int i = 0; i < (switching ? 50000 : 1); i++)
            control_resume(context);
    }
    control_destroy(context);
    return 0;
}
