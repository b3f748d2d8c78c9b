/* How much memory comes back. Each scene runs once, in a process of its own, on one worker. */
#include "harness.h"

#include <clearfiber.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct usage {
    double resident, page_tables; /* in MiB */
};

struct outcome {
    struct usage at_peak, later;
    double longest_pause; /* in microseconds */
};

struct scene {
    long fibers, one_in; /* one in so many stays parked to the end */
    size_t depth;
    bool is_busy;
    struct outcome *outcome; /* shared with the scene's process; NULL until that has run */
};

enum {
    DEEP_AND_IDLE,
    DEEP_AND_BUSY,
    BURST,
    MILLION
};

static struct scene scenes[] = {
    [DEEP_AND_IDLE] = {.fibers = 2000, .one_in = 1, .depth = 200000},
    [DEEP_AND_BUSY] = {.fibers = 2000, .one_in = 1, .depth = 200000, .is_busy = true},
    [BURST] = {.fibers = 300000, .one_in = 1000, .is_busy = true},
    [MILLION] = {.fibers = 1000000, .one_in = 1, .is_busy = true},
};

static struct scene *scene;
static clf_waitgroup started;
static clf_future peak_is_over;

static struct usage read_usage(void)
{
    struct usage usage = {0};
    char line[256];
    FILE *status = fopen("/proc/self/status", "re");
    bench_require(status, "reading the process's status");
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "RssAnon:", 8) == 0)
            usage.resident = strtod(line + 8, NULL) / 1024;
        else if (strncmp(line, "VmPTE:", 6) == 0)
            usage.page_tables = strtod(line + 6, NULL) / 1024;
    }
    fclose(status);
    return usage;
}

__attribute__((noinline)) static void go_deep(size_t bytes)
{
    volatile char *frame = __builtin_alloca(bytes);
    for (size_t i = 0; i < bytes; i += 1024)
        frame[i] = 1;
}

static void *take_part(void *number)
{
    if (scene->depth > 0)
        go_deep(scene->depth);
    clf_waitgroup_done(&started);
    if ((intptr_t)number % scene->one_in == 0)
        clf_sleep(CLF_FOREVER);
    else
        clf_future_get(&peak_is_over, NULL, CLF_FOREVER);
    return NULL;
}

/* CPU time leaves out the time that other processes take. */
static double cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Returns the longest time for which the worker kept this fiber waiting. */
static double yield_until(clf_deadline until)
{
    double longest = 0;
    clf_yield(); /* the fibers that were just woken end */
    for (double before = cpu_microseconds(); clf_after(0).nanoseconds < until.nanoseconds;) {
        clf_yield();
        double after = cpu_microseconds();
        longest = after - before > longest ? after - before : longest;
        before = after;
    }
    return longest;
}

static void *play(void *unused)
{
    (void)unused;
    long fibers = bench_is_quick() ? 100 : scene->fibers;
    clf_waitgroup_add(&started, (size_t)fibers);
    for (intptr_t i = 0; i < fibers; i++)
        bench_require(clf_spawn(NULL, take_part, (void *)i, NULL) == 0, "spawning");
    clf_waitgroup_wait(&started, CLF_FOREVER);
    scene->outcome->at_peak = read_usage();
    clf_future_set(&peak_is_over, NULL);
    clf_deadline until = clf_after(bench_is_quick() ? CLF_MILLISECOND : 10 * CLF_SECOND);
    if (scene->is_busy)
        scene->outcome->longest_pause = yield_until(until);
    else
        clf_sleep(until);
    scene->outcome->later = read_usage();
    _exit(0);
}

static const struct outcome *outcome(void)
{
    scene = &scenes[bench_parameter()];
    if (scene->outcome)
        return scene->outcome;
    scene->outcome = mmap(NULL, sizeof *scene->outcome, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bench_require(scene->outcome != MAP_FAILED, "mapping a page");
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        _exit(clf_run(play, NULL, NULL, &(clf_options){.workers = 1}) != 0);
    int status;
    bench_require(child > 0 && waitpid(child, &status, 0) == child && status == 0,
                  "a scene succeeds");
    return scene->outcome;
}

#define FIGURE(name, field)             \
    static double name(long operations) \
    {                                   \
        (void)operations;               \
        return outcome()->field;        \
    }

FIGURE(resident_later, later.resident)
FIGURE(resident_at_peak, at_peak.resident)
FIGURE(page_tables_later, later.page_tables)
FIGURE(page_tables_at_peak, at_peak.page_tables)
FIGURE(longest_pause, longest_pause)

#define ONCE(title, which, ...)                                                         \
    {                                                                                   \
        .name = (title), .parameter = (which), .operations = 1, .turns = 1, __VA_ARGS__ \
    }
#define MEMORY(title, which, kind)                                                      \
    ONCE(title, which, .unit = "MiB", .ours = kind##_later, .peer_name = "at the peak", \
         .peer = kind##_at_peak)
#define PAUSE(title, which) ONCE(title, which, .unit = "us", .ours = longest_pause)

int main(int argc, char **argv)
{
    const struct bench_case cases[] = {
        MEMORY("2,000 once deep, idle worker", DEEP_AND_IDLE, resident),
        MEMORY("2,000 once deep, busy worker", DEEP_AND_BUSY, resident),
        PAUSE("2,000 once deep, longest pause", DEEP_AND_BUSY),
        MEMORY("300 left of 300,000", BURST, resident),
        MEMORY("300 left of 300,000, page tables", BURST, page_tables),
        PAUSE("300 left of 300,000, longest pause", BURST),
        PAUSE("a million parked, longest pause", MILLION),
    };
    return bench_main(argc, argv, "Memory, ten seconds after fibers have parked.", cases,
                      sizeof cases / sizeof *cases);
}
