/* Switches the tools on and off while the fibers run. */
#include "soak/counts.h"
#include "soak/soak.h"
#include "soak/system.h"

#include <clearfiber/flight.h>
#include <clearfiber/sampler.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* In memory, so that a run that fails leaves no file. */
struct output {
    int fd;
    char path[32];
};

static struct output cpu_profile, wait_profile;
static bool shows_labels, profiles_waits, watches;
static pthread_t meddler;
static clf_semaphore meddler_must_stop;
static pthread_mutex_t tools_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *path_of(struct output *output)
{
    if (!output->path[0]) {
        REQUIRE((output->fd = memfd_create("profile", MFD_CLOEXEC)) >= 0);
        snprintf(output->path, sizeof output->path, "/proc/self/fd/%d", output->fd);
    }
    return output->path;
}

void sampling_start(void)
{
    while (!succeeded(
        clf_sampler_start(path_of(&cpu_profile), &(clf_sampler_options){.frequency = 1000})))
        continue;
}

void sampling_stop(void)
{
    succeeded(clf_sampler_stop());
    count(PROFILE_BYTES, (uint64_t)lseek(cpu_profile.fd, 0, SEEK_END));
}

static void switch_perf_labels(void)
{
    if (succeeded(clf_perf_labels_set(!shows_labels))) {
        shows_labels = !shows_labels;
        count(LABEL_SWITCHES, 1);
    }
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    unlink(path);
}

/* The library keeps its perf map open after the program's own use, but not after a lease. */
static void end_with_perf_map_open(void)
{
    while (!shows_labels)
        switch_perf_labels();
    while (shows_labels)
        switch_perf_labels();
}

static void switch_wait_profile(void)
{
    clf_wait_profile_options options = {
        .flags = count_of(WAIT_PROFILES) % 2 ? CLF_WAIT_PROFILE_RUNNING : 0};
    if (profiles_waits)
        count(WAIT_PROFILES, succeeded(clf_wait_profile_stop()));
    profiles_waits =
        !profiles_waits && succeeded(clf_wait_profile_start(path_of(&wait_profile), &options));
}

static void count_stall(const clf_stall *stall, void *arg)
{
    (void)arg;
    REQUIRE(stall->fiber_id > 0 && strlen(stall->text) > 0);
    count(STALLS, 1);
}

static void switch_watchdog(void)
{
    clf_watchdog_options options = {.threshold = CLF_MILLISECOND, .report = count_stall};
    if (watches)
        REQUIRE(clf_watchdog_stop() == 0);
    watches = !watches && succeeded(clf_watchdog_start(&options));
    count(WATCHDOGS, watches);
}

void dump_to_nowhere(void)
{
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    REQUIRE(fd >= 0);
    int result = clf_dump(fd);
    close(fd);
    count(DUMPS, result != -EPERM && succeeded(result)); /* a sandbox may forbid it */
}

static void (*const tools[])(void) = {switch_perf_labels, switch_wait_profile,    switch_watchdog,
                                      dump_to_nowhere,    switch_flight,          save_flight,
                                      format_metrics,     outsider_switch_a_lease};
#define TOOLS (sizeof tools / sizeof *tools)

void use_every_tool(void)
{
    for (size_t i = 0; i < 2 * TOOLS; i++)
        tools[i % TOOLS]();
    outsider_use_every_lease();
    end_with_perf_map_open();
}

static void *meddle(void *first_seed)
{
    static const unsigned odds[] = {0, 0, 256, 32, 32, 8, 3, 1};
    uint64_t seed = (uintptr_t)first_seed;
    do {
        unsigned chosen = odds[random_below(&seed, sizeof odds / sizeof *odds)];
        system_refuse(chosen, seed);
        pthread_mutex_lock(&tools_lock);
        if (random_below(&seed, 2) == 0)
            tools[random_below(&seed, TOOLS)]();
        outsider_tend();
        pthread_mutex_unlock(&tools_lock);
    } while (clf_semaphore_acquire(&meddler_must_stop, clf_after(random_below(&seed, 8000000))));
    outsider_leave();
    clf_flight_stop();
    end_with_perf_map_open();
    if (profiles_waits)
        switch_wait_profile();
    if (watches)
        switch_watchdog();
    return NULL;
}

void meddler_keep_rings_empty_during(void (*fn)(void *arg), void *arg)
{
    pthread_mutex_lock(&tools_lock);
    outsider_leave();
    clf_flight_stop();
    fn(arg);
    pthread_mutex_unlock(&tools_lock);
}

void meddler_start(uint64_t seed)
{
    meddler = system_start_thread(meddle, (void *)(uintptr_t)seed);
}

void meddler_stop(void)
{
    clf_semaphore_release(&meddler_must_stop);
    REQUIRE(pthread_join(meddler, NULL) == 0);
}
