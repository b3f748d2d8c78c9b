#include "subject.h"

#include <clearfiber.h>

#include <unistd.h>

#define STACK_SIZE (16 << 10)
#define ROOM_LEFT 768 /* less than any signal frame */

static void *switcher(void *unused)
{
    FOR_CPU_TIME(400)
    {
        for (int i = 0; i < 10000; i++)
            clf_yield();
    }
    return unused;
}

/* Returns the lowest address of the running stack, above its guard. */
static uintptr_t stack_bottom(void)
{
    uintptr_t page = (uintptr_t)__builtin_frame_address(0) & ~(uintptr_t)4095;
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    while (write(ends[1], (const void *)(page - 1), 1) == 1)
        page -= 4096;
    return page;
}

static void *cramped(void *unused)
{
    volatile char filler[(uintptr_t)__builtin_frame_address(0) - stack_bottom() - ROOM_LEFT];
    filler[0] = 1;
    spin(100 * filler[0]);
    return unused;
}

static void *spawn_all(void *unused)
{
    clf_fiber *fiber;
    thread_microseconds(); /* lazy binding needs stack */
    REQUIRE(clf_spawn(&fiber, cramped, NULL,
                      &(clf_spawn_options){.label = "tight", .stack_size = STACK_SIZE}) == 0);
    REQUIRE(clf_join(fiber, NULL, CLF_FOREVER) == 0);
    REQUIRE(clf_spawn(NULL, switcher, NULL, &(clf_spawn_options){.label = "ping"}) == 0);
    REQUIRE(clf_spawn(NULL, switcher, NULL, &(clf_spawn_options){.label = "pong"}) == 0);
    return unused;
}

void fibers(void)
{
    REQUIRE(clf_run(spawn_all, NULL, NULL, &(clf_options){.workers = 1}) == 0);
}
