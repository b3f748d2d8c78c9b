/* Seeing what fibers do: labels in perf, wait profiles and counters.
 * Each applies to every runtime of the process, and to fibers that exist already. Any thread or
 * fiber may make these calls. None is signal-safe. */
#ifndef CLEARFIBER_OBSERVE_H
#define CLEARFIBER_OBSERVE_H

#include <clearfiber/runtime.h>

/* Whether perf shows each fiber's label as the frame `fiber:LABEL` beyond clf_fiber_root.
 * Default: $CLEARFIBER_PERF_MAP. The names go into /tmp/perf-PID.map, which is left for perf to
 * read. Returns 0; or, with nothing changed, the error of making that file or an executable
 * mapping: -ELOOP for a symbolic link, and -EPERM for anything else but a plain file of ours. */
CLF_API int clf_perf_labels_set(bool on);
CLF_API bool clf_perf_labels_get(void);

/* Whether the `clearfiber` command may turn observers on from outside, which takes the right to
 * ptrace the process. Default: true, unless $CLEARFIBER_CONTROL is 0. Forbidding it also turns off
 * what is on. No other call here is affected by what is done from outside. */
CLF_API void clf_control_set(bool is_allowed);
CLF_API bool clf_control_get(void);

enum {
    /* Also counts the time that fibers run, so that the total is their whole life. */
    CLF_WAIT_PROFILE_RUNNING = 1 << 0,
};

/* A zeroed struct means the defaults. */
typedef struct clf_wait_profile_options {
    /* About how many stacks a worker may take each second. Below that rate every wait is
     * recorded; above it they are sampled, long ones first. Default: 1,000. */
    uint32_t frequency;
    uint32_t flags;
} clf_wait_profile_options;

/* For other languages: `options_size` is the struct's size in the caller's build. */
CLF_API int clf_wait_profile_start_sized(const char *path, const clf_wait_profile_options *options,
                                         size_t options_size);

/* Starts counting the time that fibers are parked, or runnable but not running. Creates `path`,
 * which only its owner may read.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM, -EALREADY, or the error of creating the file. */
static inline int clf_wait_profile_start(const char *path, const clf_wait_profile_options *options)
{
    return clf_wait_profile_start_sized(path, options, sizeof *options);
}

/* Stops, and writes the profile as pprof, including the waits that are still going on. The same
 * happens at exit. It blocks the calling thread meanwhile.
 * Returns 0, -ESRCH if none was started, or the error of writing. */
CLF_API int clf_wait_profile_stop(void);

/* A pool of threads for blocking calls. */
typedef struct clf_pool_counters {
    uint64_t calls;            /* started so far */
    uint64_t running, waiting; /* calls that have a thread now, and those that wait for one */
    uint64_t threads, thread_limit;
} clf_pool_counters;

#define CLF_DELAY_BUCKETS 20

/* The longest delay that a bucket counts, in nanoseconds: from 2.5 microseconds to 2.5 seconds, and
 * INT64_MAX for the last. */
CLF_API int64_t clf_delay_bound(unsigned bucket);

/* Of a runtime, or of one worker. Workers go on while these are read, so they may disagree a
 * little. A count that is "since the runtime started" never goes back. */
typedef struct clf_counters {
    /* Since the runtime started. */
    uint64_t spawned, ended;
    uint64_t switches; /* turns that a worker gave to a fiber */
    uint64_t steals;   /* times that a worker took fibers from another */
    uint64_t sleeps;   /* times that a worker blocked for lack of work */
    /* Now. */
    uint64_t workers, sleeping_workers;
    uint64_t running, runnable, parked; /* fibers; one whose deadline has passed is runnable */
    uint64_t timers;                    /* waits that have a deadline */
    /* How long a busy worker has gone without polling for timers and I/O. For a runtime, the
     * longest. */
    uint64_t held_ns;

    /* Since the runtime started. */
    uint64_t busy_ns; /* time not spent asleep or looking for work, with the turn in progress */
    /* Queueing delay: how many turns began that long after their fiber became runnable. These and
     * their sum are estimates, from `delay_samples` turns that were chosen at random. */
    uint64_t delays[CLF_DELAY_BUCKETS];
    uint64_t delay_sum_us, delay_samples;

    /* The runtime's pools; zero for a worker. */
    clf_pool_counters blocking_pool, file_pool, resolver_pool, linger_pool;
} clf_counters;

/* For other languages: `counters_size` is the struct's size in the caller's build. */
CLF_API int clf_counters_read_sized(clf_runtime *runtime, clf_counters *counters,
                                    size_t counters_size);
CLF_API int clf_worker_counters_read_sized(clf_runtime *runtime, unsigned worker,
                                           clf_counters *counters, size_t counters_size);

/* `runtime` NULL means the calling fiber's; for a plain thread, the only one running. The time
 * taken does not grow with the number of fibers. Returns 0, -EINVAL, -ESRCH or -ECHILD. */
static inline int clf_counters_read(clf_runtime *runtime, clf_counters *counters)
{
    return clf_counters_read_sized(runtime, counters, sizeof *counters);
}

/* The same for one worker, and the fibers that are queued, running or parked on it. */
static inline int clf_worker_counters_read(clf_runtime *runtime, unsigned worker,
                                           clf_counters *counters)
{
    return clf_worker_counters_read_sized(runtime, worker, counters, sizeof *counters);
}

/* For a pool from clf_blocking_pool_create. Returns 0 or -EINVAL. */
CLF_API int clf_pool_counters_read(const clf_blocking_pool *pool, clf_pool_counters *counters);

/* The Content-Type with which to serve the text below. */
#define CLF_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Formats the counters of every runtime, worker and pool of the process, and of its stacks, as
 * Prometheus text. The caller must free *text, which is NULL after a failure. `length` may be NULL.
 * Returns 0, -EINVAL or -ENOMEM. */
CLF_API int clf_metrics_format(char **text, size_t *length);

#endif
