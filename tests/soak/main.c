/* usage: soak SECONDS SEED
 * Prints its counts, or fails. A seed fixes each fiber's choices, but not their timing.
 * $HANG_SECONDS without the end of a wave, by default 60, count as a hang; see monitor.c. */
#include "soak/audit.h"
#include "soak/counts.h"
#include "soak/soak.h"
#include "soak/system.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct season {
    void (*run)(uint64_t *seed, clf_deadline until);
    uint64_t *seed;
    clf_deadline until;
};

static void *nothing(void *arg)
{
    return arg;
}

static void *warm_up(void *arg)
{
    sampling_start();
    use_all_that_lasts();
    while (clock() < CLOCKS_PER_SEC / 20) /* libunwind sets itself up in the first sample */
        continue;
    sampling_stop();
    return arg;
}

static void *live_through(void *arg)
{
    const struct season *season = arg;
    system_refuse(4, *season->seed);
    sampling_start();
    meddler_start(random_below(season->seed, -1U));
    season->run(season->seed, season->until);
    meddler_stop();
    sampling_stop();
    system_refuse(0, 0);
    count(SEASONS, 1);
    return NULL;
}

/* A runtime's end frees the records of fibers, unless a tool is reading them just then. */
static void *free_records(void *arg)
{
    REQUIRE(clf_run(nothing, NULL, NULL, &(clf_options){.workers = 1}) == 0);
    return arg;
}

/* Each part gets a new thread, because the library frees its per-thread state at thread exit. */
static void run_and_audit(clf_fn *fn, void *arg)
{
    REQUIRE(pthread_join(system_start_thread(fn, arg), NULL) == 0);
    REQUIRE(pthread_join(system_start_thread(free_records, NULL), NULL) == 0);
    clf_stack_trim();
    monitor_keep_files_closed_during(audit_holdings);
}

static void run_season(void *seed, clf_deadline until)
{
    run_and_audit(live_through, &(struct season){run_runtimes, seed, until});
}

static bool parse(const char *text, uint64_t *number)
{
    char *rest;
    *number = strtoull(text, &rest, 10);
    return *text >= '0' && *text <= '9' && !*rest;
}

int main(int argc, char **argv)
{
    uint64_t seconds, seed, hang_limit = 60;
    const char *hang_seconds = getenv("HANG_SECONDS");
    if (argc != 3 || !parse(argv[1], &seconds) || seconds > INT32_MAX || !parse(argv[2], &seed) ||
        (hang_seconds && (!parse(hang_seconds, &hang_limit) || hang_limit > INT32_MAX))) {
        fprintf(stderr, "usage: %s SECONDS SEED\n", argv[0]);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("soaking for %s s with seed %s\n", argv[1], argv[2]);
    /* malloc's default of eight arenas a CPU slowly fills with free memory, which looks like
     * growth. */
    mallopt(M_ARENA_MAX, 1);
    monitor_start((long)hang_limit);
    run_and_audit(warm_up, NULL);

    /* Memory that a runtime frees only as it stops is still a leak in a server, so the last third
     * of the time goes to a single runtime. */
    int64_t length = (int64_t)seconds * CLF_SECOND;
    clf_deadline end = clf_after(length);
    audit_growth("between runtimes", run_season, &seed, clf_after(length / 3 * 2));
    run_and_audit(live_through, &(struct season){run_lasting_runtime, &seed, end});

    counts_print();
    /* A run in which nothing was tried proves nothing. A short one may miss some by chance. */
    static const enum count vital[] = {CANCELS,         ITEMS_SENT,     BYTES_SENT,
                                       BYTES_WRITTEN,   PROFILE_BYTES,  FAILED_ALLOCATIONS,
                                       FAILED_MAPPINGS, FAILED_THREADS, REFUSALS,
                                       MOVES,           RELIEFS,        INTERCEPTED_STREAMS,
                                       PTHREAD_TURNS,   FLIGHTS,        FLIGHT_SAVES,
                                       STALL_SAVES,     COUNTER_READS,  METRICS,
                                       LABEL_LEASES,    WAIT_LEASES,    FLIGHT_LEASES};
    for (size_t i = 0; seconds >= 30 && i < COUNT_OF(vital); i++)
        REQUIRE(count_of(vital[i]) > 0);
    if (count_of(URING_CONNECTIONS) == 0)
        printf("skipped: no connection went over io_uring\n");
    printf("nothing hung, was lost or leaked, and memory was flat\n");
    return 0;
}
