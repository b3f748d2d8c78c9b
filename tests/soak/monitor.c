/* Finds a hang. It waits without the library, which may be what is stuck. */
#include "soak/soak.h"
#include "soak/system.h"

#include <stdio.h>
#include <unistd.h>

enum {
    TICKS_PER_SECOND = 10,
    DUMP_SECONDS = 20,
};

static atomic_long idle_ticks;

void monitor_note_progress(void)
{
    idle_ticks = 0;
}

static void *watch(void *seconds)
{
    while (++idle_ticks <= (intptr_t)seconds * TICKS_PER_SECOND)
        usleep(1000000 / TICKS_PER_SECOND);
    fprintf(stderr, "hung: no wave has ended for %ld s\n", (long)(intptr_t)seconds);
    alarm(DUMP_SECONDS); /* the dump may need a lock that is stuck too */
    system_spare_this_thread(true);
    int error = clf_dump(STDERR_FILENO);
    if (error)
        fprintf(stderr, "no dump: %s\n", clf_strerror(error));
    _exit(1);
}

void monitor_start(long seconds)
{
    system_start_thread(watch, (void *)(intptr_t)seconds);
}
