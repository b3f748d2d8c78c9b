/* Faults that the checks must catch, planted by the linker's --wrap. $FAULT names one. Those of
 * channels and locks are in tests/runtime/sched/stress/faults.c. */
#include "soak/soak.h"
#include "soak/system.h"
#include "support/wrap.h"

#include <clearfiber/flight.h>
#include <clearfiber/sampler.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static bool is_chosen(const char *fault)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

/* True once in the whole run. */
static bool strikes(const char *fault)
{
    static atomic_bool has_struck;
    return is_chosen(fault) && !atomic_exchange(&has_struck, true);
}

/* Only the planted hang sleeps for ever. The monitor keeps its usual limit until the hang is
 * reached, so a slow start cannot pass for it. */
WRAP(int, clf_sleep, clf_deadline until)
{
    if (until.nanoseconds == CLF_FOREVER.nanoseconds) {
        REQUIRE(strikes("hang"));
        fprintf(stderr, "reached the planted hang\n");
        monitor_set_limit(1);
    }
    return __real_clf_sleep(until);
}

WRAP(ssize_t, clf_write, int fd, const void *buffer, size_t size, clf_deadline deadline)
{
    if (strikes("lost_bytes"))
        return (ssize_t)size;
    ssize_t result = __real_clf_write(fd, buffer, size, deadline);
    return result > 0 && strikes("doubled_bytes") ? -ETIMEDOUT : result;
}

WRAP(ssize_t, clf_pwrite, int fd, const void *buffer, size_t size, int64_t offset,
     clf_deadline deadline)
{
    if (size > 1 && strikes("lost_file_bytes")) /* one byte of a hole may pass for the pattern */
        return (ssize_t)size;
    return __real_clf_pwrite(fd, buffer, size, offset, deadline);
}

static void *nothing(void *arg)
{
    return arg;
}

/* Memory that the counts of allocations and mappings do not see. */
static void grow(void)
{
    static volatile char hoard[64 << 20];
    static size_t used;
    for (size_t end = used + (2 << 20); used < end && used < sizeof hoard; used += 4096)
        hoard[used] = 1;
}

/* Called once before each audit for leaks. */
WRAP(int, clf_sampler_stop, void)
{
    static void *volatile block;
    system_spare_this_thread(true);
    if (is_chosen("allocations"))
        block = malloc(1);
    if (is_chosen("mapped"))
        block = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_chosen("descriptors"))
        REQUIRE(dup(STDERR_FILENO) >= 0);
    if (is_chosen("threads"))
        REQUIRE(pthread_create(&(pthread_t){0}, NULL, nothing, block) == 0);
    if (is_chosen("kernel"))
        REQUIRE(timer_create(CLOCK_MONOTONIC, NULL, &(timer_t){0}) == 0);
    if (is_chosen("growth"))
        grow();
    system_spare_this_thread(false);
    return __real_clf_sampler_stop();
}

static void *sleep_for_long(void *arg)
{
    clf_sleep(clf_after(3600 * CLF_SECOND));
    return arg;
}

/* At the end of each wave. */
WRAP(int, clf_counters_read_sized, clf_runtime *runtime, clf_counters *counters, size_t size)
{
    if (strikes("timer")) {
        while (was_refused(clf_spawn(NULL, sleep_for_long, NULL, NULL)))
            continue;
        while (__real_clf_counters_read_sized(runtime, counters, size) == 0 && !counters->timers)
            clf_yield();
    }
    return __real_clf_counters_read_sized(runtime, counters, size);
}

WRAP(int, clf_worker_counters_read_sized, clf_runtime *runtime, unsigned worker,
     clf_counters *counters, size_t size)
{
    int error = __real_clf_worker_counters_read_sized(runtime, worker, counters, size);
    if (!error && is_chosen("counter"))
        counters->busy_ns = (uint64_t)(INT64_MAX - clf_after(0).nanoseconds);
    return error;
}

WRAP(int, clf_metrics_format, char **text, size_t *length)
{
    int error = __real_clf_metrics_format(text, length);
    if (!error && strikes("metrics"))
        (*text)[ *length /= 2] = '\0';
    return error;
}

WRAP(int, clf_flight_save, const char *path, int64_t nanoseconds)
{
    int error = __real_clf_flight_save(path, nanoseconds);
    if (!error && strikes("cut_flight"))
        REQUIRE(truncate(path, 64) == 0);
    if (!error && strikes("stray_flight")) {
        char stray[128];
        snprintf(stray, sizeof stray, "%s.stray", path);
        REQUIRE(link(path, stray) == 0);
    }
    return error;
}
