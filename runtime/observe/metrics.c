/* clf_metrics_format: the counters in Prometheus's text format, version 0.0.4.
 *
 * That format wants each family of series in one piece, and no series twice. So everything is read
 * first, and then written family by family. Numbers are formatted as integers, since the program's
 * locale may write a fraction with a comma. */
#include "base/safe_read.h"
#include "formats/printable.h"
#include "observe/counters.h"

#include <clearfiber/stack.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define PREFIX "clearfiber_"
#define NAMED_IF_HELD_NS (10 * CLF_MILLISECOND) /* any sooner, and labels would come and go */
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A worker or a pool: whatever has one series in each family of its kind. */
struct source {
    struct clf_link link;
    char *labels;
    size_t labels_size;
    const struct clf_label *holder; /* of the fiber that holds a worker, or NULL */
    union {
        clf_counters worker;
        clf_pool_counters pool;
    } counters;
};

struct reading {
    struct clf_list workers, pools;
    bool lacks_memory;
};

struct family {
    const char *name, *type, *help;
    size_t offset;       /* of its counter */
    uint64_t per_second; /* the counter's units in a second, or 0 if it is no time */
};

#define WORKER(field) offsetof(clf_counters, field)
#define POOL(field) offsetof(clf_pool_counters, field)

static const struct family worker_families[] = {
    {"fibers_spawned_total", "counter", "Fibers spawned.", WORKER(spawned), 0},
    {"fibers_ended_total", "counter", "Fibers that have ended.", WORKER(ended), 0},
    {"fibers_running", "gauge", "Fibers that are running.", WORKER(running), 0},
    {"fibers_runnable", "gauge", "Fibers that wait for the worker: the depth of its run queue.",
     WORKER(runnable), 0},
    {"fibers_parked", "gauge", "Fibers that wait for anything else.", WORKER(parked), 0},
    {"timers", "gauge", "Waits that have a deadline.", WORKER(timers), 0},
    {"worker_switches_total", "counter", "Turns given to fibers.", WORKER(switches), 0},
    {"worker_steals_total", "counter", "Times that the worker took fibers from another.",
     WORKER(steals), 0},
    {"worker_sleeps_total", "counter", "Times that the worker blocked for lack of work.",
     WORKER(sleeps), 0},
    {"worker_asleep", "gauge", "1 while the worker is blocked for lack of work.",
     WORKER(sleeping_workers), 0},
    {"worker_busy_seconds_total", "counter", "Time not spent asleep or looking for work.",
     WORKER(busy_ns), CLF_SECOND},
    {"worker_held_seconds", "gauge", "Time since a busy worker last polled for timers and I/O.",
     WORKER(held_ns), CLF_SECOND},
    {"queue_delay_samples_total", "counter", "Turns whose queueing delay was measured.",
     WORKER(delay_samples), 0},
};

static const struct family pool_families[] = {
    {"pool_calls_total", "counter", "Blocking calls started.", POOL(calls), 0},
    {"pool_calls_running", "gauge", "Blocking calls in progress.", POOL(running), 0},
    {"pool_calls_waiting", "gauge", "Blocking calls that wait for a thread.", POOL(waiting), 0},
    {"pool_threads", "gauge", "Threads that the pool has started.", POOL(threads), 0},
    {"pool_threads_limit", "gauge", "The most threads that it may start.", POOL(thread_limit), 0},
};

/* The format requires UTF-8, and has escapes only for these three characters. Any other byte that
 * is not printable becomes the text \xNN. */
static void put_label(FILE *stream, const char *name, const char *text)
{
    fprintf(stream, "%s=\"", name);
    for (size_t length; *text; text += length ? length : 1) {
        length = clf__printable_length((const unsigned char *)text);
        if (*text == '\n')
            fputs("\\n", stream);
        else if (*text == '"' || *text == '\\')
            fprintf(stream, "\\%c", *text);
        else if (length)
            fwrite(text, 1, length, stream);
        else
            fprintf(stream, "\\\\x%02x", (unsigned char)*text);
    }
    fputc('"', stream);
}

static bool close_stream(FILE *stream)
{
    bool is_whole = !ferror(stream);
    return fclose(stream) == 0 && is_whole;
}

/* `runtime` is NULL for a pool of the program's. Returns NULL without memory. */
static struct source *make_source(struct reading *reading, const clf_runtime *runtime,
                                  const char *kind, const char *name)
{
    struct source *source = calloc(1, sizeof *source);
    FILE *stream = source ? open_memstream(&source->labels, &source->labels_size) : NULL;
    if (stream) {
        if (runtime)
            fprintf(stream, "runtime=\"%" PRIu32 "\",", runtime->serial);
        if (runtime && *runtime->name) {
            put_label(stream, "runtime_name", runtime->name);
            fputc(',', stream);
        }
        put_label(stream, kind, name);
        if (close_stream(stream) && source->labels)
            return source;
        free(source->labels);
    }
    free(source);
    reading->lacks_memory = true;
    return NULL;
}

static struct source *source_at(struct clf_link *link)
{
    return CLF_CONTAINER(link, struct source, link);
}

static void free_source(struct source *source)
{
    free(source->labels);
    free(source);
}

/* The fiber may end and its record be unmapped at any moment, so the kernel reads it. What it read
 * counts only if that turn is still going on. Labels are never freed. */
static const struct clf_label *label_of_holder(const struct clf_worker *worker, uint64_t switches)
{
    struct clf_task *task =
        worker->running ? __atomic_load_n(worker->running, __ATOMIC_ACQUIRE) : NULL;
    const struct clf_label *label = NULL;
    if (task)
        clf__read_own_memory((uintptr_t)&clf__fiber_of(task)->label, &label, sizeof(uintptr_t));
    return worker->switches == switches ? label : NULL;
}

static void read_worker(struct reading *reading, struct clf_worker *worker)
{
    char index[16];
    snprintf(index, sizeof index, "%u", worker->index);
    struct source *source = make_source(reading, worker->runtime, "worker", index);
    if (!source)
        return;
    clf_counters *counters = &source->counters.worker;
    clf__count_worker(worker, counters);
    if (counters->held_ns >= NAMED_IF_HELD_NS)
        source->holder = label_of_holder(worker, counters->switches);
    clf__list_append(&reading->workers, &source->link);
}

static uint64_t *counter_of(struct source *source, const struct family *family)
{
    return (uint64_t *)(void *)((char *)&source->counters + family->offset);
}

/* Pools that share a name are added together. */
static void read_pool(struct reading *reading, const clf_runtime *runtime,
                      const struct clf_blocking_pool *pool)
{
    struct source *source = make_source(reading, runtime, "pool", pool->name);
    if (!source)
        return;
    clf_pool_counters_read(pool, &source->counters.pool);
    struct clf_link *link = reading->pools.first;
    while (link && strcmp(source_at(link)->labels, source->labels) != 0)
        link = link->next;
    if (!link) {
        clf__list_append(&reading->pools, &source->link);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(pool_families); i++)
        *counter_of(source_at(link), &pool_families[i]) += *counter_of(source, &pool_families[i]);
    free_source(source);
}

static void read_own_pool(const struct clf_blocking_pool *pool, void *reading)
{
    read_pool(reading, NULL, pool);
}

static void read_all(struct reading *reading)
{
    clf__runtimes_lock();
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++)
            read_worker(reading, &runtime->workers[i]);
        for (unsigned i = 0; i < CLF_POOL_KINDS; i++)
            read_pool(reading, runtime, &runtime->blocking.of[i]);
    }
    clf__runtimes_unlock();
    clf__own_pools_visit(read_own_pool, reading);
}

static void put_heading(FILE *stream, const char *name, const char *type, const char *help)
{
    fprintf(stream, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

/* `per_second` is a power of ten, or 0 for a plain number. */
static void put_value(FILE *stream, uint64_t value, uint64_t per_second)
{
    uint64_t unit = per_second ? per_second : 1, rest = value % unit;
    fprintf(stream, "%" PRIu64 "%s", value / unit, rest ? "." : "");
    for (; rest; rest %= unit) {
        unit /= 10;
        fputc('0' + (int)(rest / unit), stream);
    }
}

static void put_series(FILE *stream, const char *name, const struct source *source, uint64_t value,
                       uint64_t per_second)
{
    fprintf(stream, PREFIX "%s{%s} ", name, source->labels);
    put_value(stream, value, per_second);
    fputc('\n', stream);
}

static void put_families(FILE *stream, const struct family *families, size_t count,
                         const struct clf_list *sources)
{
    for (const struct family *family = families; sources->first && family < families + count;
         family++) {
        put_heading(stream, family->name, family->type, family->help);
        for (struct clf_link *link = sources->first; link; link = link->next)
            put_series(stream, family->name, source_at(link), *counter_of(source_at(link), family),
                       family->per_second);
    }
}

static void put_histogram(FILE *stream, const struct source *source)
{
    const clf_counters *counters = &source->counters.worker;
    uint64_t count = 0;
    for (unsigned i = 0; i < CLF_DELAY_BUCKETS; i++) {
        fprintf(stream, PREFIX "queue_delay_seconds_bucket{%s,le=\"", source->labels);
        if (i + 1 < CLF_DELAY_BUCKETS)
            put_value(stream, (uint64_t)clf_delay_bound(i), CLF_SECOND);
        else
            fputs("+Inf", stream);
        count += counters->delays[i];
        fprintf(stream, "\"} %" PRIu64 "\n", count);
    }
    put_series(stream, "queue_delay_seconds_sum", source, counters->delay_sum_us,
               CLF_SECOND / CLF_MICROSECOND);
    put_series(stream, "queue_delay_seconds_count", source, count, 0);
}

static void put_histograms(FILE *stream, const struct clf_list *workers)
{
    if (workers->first)
        put_heading(stream, "queue_delay_seconds", "histogram",
                    "Time from when a fiber became runnable until it ran, estimated by sampling.");
    for (struct clf_link *link = workers->first; link; link = link->next)
        put_histogram(stream, source_at(link));
}

static void put_holders(FILE *stream, const struct clf_list *workers)
{
    bool has_heading = false;
    for (struct clf_link *link = workers->first; link; link = link->next) {
        const struct source *source = source_at(link);
        if (!source->holder)
            continue;
        if (!has_heading)
            put_heading(stream, "worker_holder_info", "gauge",
                        "The label of the fiber that runs on a worker held for 10 ms or more.");
        has_heading = true;
        fprintf(stream, PREFIX "worker_holder_info{%s,", source->labels);
        put_label(stream, "label", source->holder->text);
        fputs("} 1\n", stream);
    }
}

static void put_gauge(FILE *stream, const char *name, const char *help, uint64_t value)
{
    put_heading(stream, name, "gauge", help);
    fprintf(stream, PREFIX "%s %" PRIu64 "\n", name, value);
}

static void put_stacks(FILE *stream)
{
    clf_stack_counters stacks;
    clf_stack_counters_read(&stacks);
    put_gauge(stream, "stacks", "Stacks in use, or cached for reuse.", stacks.stacks);
    put_gauge(stream, "stack_mapped_bytes", "Address space mapped for stacks.",
              stacks.mapped_bytes);
    if (stacks.resident_bytes >= 0)
        put_gauge(stream, "stack_resident_bytes", "Memory that stacks hold, estimated by sampling.",
                  (uint64_t)stacks.resident_bytes);
}

static void free_sources(const struct clf_list *sources)
{
    for (struct clf_link *link = sources->first, *next; link; link = next) {
        next = link->next;
        free_source(source_at(link));
    }
}

static bool write_text(const struct reading *reading, char **text, size_t *length)
{
    FILE *stream = open_memstream(text, length);
    if (!stream)
        return false;
    put_families(stream, worker_families, COUNT_OF(worker_families), &reading->workers);
    put_histograms(stream, &reading->workers);
    put_holders(stream, &reading->workers);
    put_families(stream, pool_families, COUNT_OF(pool_families), &reading->pools);
    put_stacks(stream);
    return close_stream(stream) && *text;
}

int clf_metrics_format(char **text, size_t *length)
{
    if (!text)
        return -EINVAL;
    *text = NULL;
    size_t size = 0;
    struct reading reading = {0};
    read_all(&reading);
    bool is_written = !reading.lacks_memory && write_text(&reading, text, &size);
    free_sources(&reading.workers);
    free_sources(&reading.pools);
    if (!is_written) {
        free(*text);
        *text = NULL;
    }
    if (length)
        *length = is_written ? size : 0;
    return is_written ? 0 : -ENOMEM;
}
