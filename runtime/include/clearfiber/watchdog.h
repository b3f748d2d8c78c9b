/* A thread that reports fibers which hold their worker for too long.
 * It watches every runtime of the process, and costs the workers nothing until one stalls. Any
 * thread or fiber may make these calls. Neither is signal-safe. A child of fork has no watchdog. */
#ifndef CLEARFIBER_WATCHDOG_H
#define CLEARFIBER_WATCHDOG_H

#include <clearfiber/base.h>

/* One report. It, and all that it points to, last until the callback returns. Fields may be added
 * at the end. */
typedef struct clf_stall {
    uint64_t fiber_id;
    const char *label; /* "" if it has none */
    uint32_t worker;   /* its index in its runtime */
    int32_t thread_id;
    int64_t nanoseconds; /* the fiber has held the worker for at least this long */
    /* Return addresses, innermost first. Subtract one to look any of them up. */
    const uintptr_t *frames;
    size_t depth;
    bool is_whole; /* the frames reach the fiber's root */
    /* All of that, with function names, as the lines that would go to standard error. */
    const char *text;
    const char *flight_path; /* where the flight recorder was saved for this stall, or NULL */
} clf_stall;

/* Runs on the watchdog's thread, which watches nothing meanwhile. */
typedef void clf_stall_fn(const clf_stall *stall, void *arg);

/* A zeroed struct means the defaults. */
typedef struct clf_watchdog_options {
    /* Nanoseconds that a fiber may go without waiting or yielding: at least a millisecond.
     * Default: 100 milliseconds. */
    int64_t threshold;
    /* Called once for each stall. Default: write its text to standard error. */
    clf_stall_fn *report;
    void *arg;
} clf_watchdog_options;

/* For other languages: `options_size` is the struct's size in the caller's build. */
CLF_API int clf_watchdog_start_sized(const clf_watchdog_options *options, size_t options_size);

/* Workers must not block SIGURG, or their reports lack the stack.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM, -EALREADY, or -EAGAIN if no thread can be made. */
static inline int clf_watchdog_start(const clf_watchdog_options *options)
{
    return clf_watchdog_start_sized(options, sizeof *options);
}

/* Blocks the calling thread until any report under way is done; none follows.
 * Returns 0, -ESRCH if none was started, or -EDEADLK from the callback. */
CLF_API int clf_watchdog_stop(void);

#endif
