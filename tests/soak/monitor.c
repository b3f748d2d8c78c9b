/* Finds a hang. It waits without the library, which may be what is stuck.
 *
 * Time in which the process waits for a CPU does not count, so a loaded machine is no hang. */
#include "soak/soak.h"
#include "soak/system.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_US = 100000,
    DUMP_SECONDS = 60,
};

static atomic_long limit_seconds;
static _Atomic int64_t microseconds_without_progress;

/* Held while the monitor has files open, or must not open any. */
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;

void monitor_note_progress(void)
{
    microseconds_without_progress = 0;
}

void monitor_set_limit(long seconds)
{
    monitor_note_progress();
    limit_seconds = seconds;
}

void monitor_keep_files_closed_during(void (*fn)(void))
{
    pthread_mutex_lock(&files_lock);
    fn();
    pthread_mutex_unlock(&files_lock);
}

static bool is_runnable(long thread)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/self/task/%ld/stat", thread);
    FILE *file = fopen(text, "re");
    if (!file)
        return false; /* it has ended */
    const char *after_name = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    return after_name && strncmp(after_name, ") R", 3) == 0;
}

static bool is_another_thread_runnable(void)
{
    if (pthread_mutex_trylock(&files_lock) != 0)
        return true; /* the holder */
    DIR *threads = opendir("/proc/self/task");
    REQUIRE(threads);
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        found = thread > 0 && thread != gettid() && is_runnable(thread);
    }
    closedir(threads);
    pthread_mutex_unlock(&files_lock);
    return found;
}

/* Sleeps for a tick, and returns how many of its microseconds the process was free to use: all if
 * its threads are asleep, and otherwise those that it was given on a CPU. */
static int64_t tick(void)
{
    clock_t before = clock();
    usleep(TICK_US);
    int64_t used = (int64_t)(clock() - before) * 1000000 / CLOCKS_PER_SEC;
    return used < TICK_US && is_another_thread_runnable() ? used : TICK_US;
}

static void *watch(void *unused)
{
    (void)unused;
    system_spare_this_thread(true);
    while (microseconds_without_progress / 1000000 < limit_seconds)
        microseconds_without_progress += tick();
    fprintf(stderr, "hung: no wave has ended for %ld s\n", (long)limit_seconds);
    alarm(DUMP_SECONDS); /* the dump may need a lock that is stuck too */
    int error = clf_dump(STDERR_FILENO);
    if (error)
        fprintf(stderr, "no dump: %s\n", clf_strerror(error));
    _exit(1);
}

void monitor_start(long seconds)
{
    monitor_set_limit(seconds);
    system_start_thread(watch, NULL);
}
