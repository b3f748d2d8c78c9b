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

/* Workers go on while these are read, so they may disagree a little. */
typedef struct clf_counters {
    /* Since the runtime started. */
    uint64_t spawned, ended;
    uint64_t switches; /* turns that a worker gave to a fiber */
    uint64_t steals;   /* times that a worker took fibers from another */
    uint64_t sleeps;   /* times that a worker blocked for lack of work */
    /* Now. */
    uint64_t workers, sleeping_workers;
    uint64_t running, runnable, parked; /* fibers; one whose deadline has passed is runnable */
    uint64_t timers;
} clf_counters;

/* For other languages: `counters_size` is the struct's size in the caller's build. */
CLF_API int clf_counters_read_sized(clf_runtime *runtime, clf_counters *counters,
                                    size_t counters_size);

/* `runtime` NULL means the calling fiber's; for a plain thread, the only one running. The time
 * taken grows with the number of fibers. Returns 0, -EINVAL, -ESRCH or -ECHILD. */
static inline int clf_counters_read(clf_runtime *runtime, clf_counters *counters)
{
    return clf_counters_read_sized(runtime, counters, sizeof *counters);
}

#endif
