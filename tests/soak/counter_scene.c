/* Reads the counters while the workers change them. */
#include "soak/scenes.h"

#include <stdlib.h>
#include <string.h>

static bool never_went_back(const clf_counters *before, const clf_counters *after)
{
    bool is_so = after->spawned >= before->spawned && after->ended >= before->ended &&
                 after->switches >= before->switches && after->steals >= before->steals &&
                 after->sleeps >= before->sleeps && after->busy_ns >= before->busy_ns &&
                 after->delay_sum_us >= before->delay_sum_us &&
                 after->delay_samples >= before->delay_samples &&
                 after->blocking_pool.calls >= before->blocking_pool.calls &&
                 after->file_pool.calls >= before->file_pool.calls;
    for (size_t i = 0; i < CLF_DELAY_BUCKETS; i++)
        is_so &= after->delays[i] >= before->delays[i];
    return is_so;
}

/* Returns how many workers the text has, or -1 if it was refused. */
static long count_workers_in_metrics(void)
{
    char *text;
    size_t length;
    if (!succeeded(clf_metrics_format(&text, &length))) {
        REQUIRE(!text);
        return -1;
    }
    /* The stacks come last. */
    bool is_text_whole = length > 0 && strlen(text) == length && text[length - 1] == '\n' &&
                         strstr(text, "_stack_mapped_bytes ");
    REQUIRE(is_text_whole);
    long workers = 0;
    for (const char *at = text; (at = strstr(at + 1, "_queue_delay_seconds_count{"));)
        workers++;
    free(text);
    count(METRICS, 1);
    return workers;
}

void format_metrics(void)
{
    REQUIRE(count_workers_in_metrics() <= WORKERS_MAX);
}

/* A worker that does not exist stands for the whole runtime. */
static clf_counters counters_of(unsigned worker)
{
    clf_counters counters;
    int error = clf_worker_counters_read(NULL, worker, &counters);
    REQUIRE((error == -EINVAL ? clf_counters_read(NULL, &counters) : error) == 0);
    count(COUNTER_READS, 1);
    return counters;
}

void watch_the_counters(uint64_t *seed)
{
    unsigned workers = (unsigned)counters_of(WORKERS_MAX).workers;
    unsigned chosen = random_below(seed, workers + 1);
    clf_counters before = counters_of(chosen);
    for (unsigned i = 0; i < 4; i++) {
        if (random_below(seed, 2))
            pause_up_to(100, seed);
        clf_counters after = counters_of(chosen);
        REQUIRE(never_went_back(&before, &after));
        before = after;
    }
    if (random_below(seed, 4) == 0) {
        long in_metrics = count_workers_in_metrics();
        REQUIRE(in_metrics < 0 || in_metrics == workers);
    }
    if (random_below(seed, 32) == 0)
        save_flight();
}
