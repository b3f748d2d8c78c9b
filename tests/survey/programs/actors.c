/* A SimGrid simulation whose actors compute and sleep for ever. Each actor is a fiber. */
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>

#include <stddef.h>

static void act(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    for (;;) {
        for (volatile int i = 0; i < 5000; i++) {
        }
        sg_actor_sleep_for(1);
    }
}

int main(int argc, char **argv)
{
    simgrid_init(&argc, argv);
    simgrid_load_platform(argv[1]);
    for (int i = 0; i < 8; i++)
        sg_actor_create("actor", sg_host_by_name("host"), act, 0, NULL);
    simgrid_run();
    return 0;
}
