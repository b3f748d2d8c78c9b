/* The flight recorder: each worker keeps its latest events, from which `clearfiber trace` explains
 * a delay. It covers every runtime of the process, and fibers that exist already. Any thread or
 * fiber may make these calls. None is signal-safe. In a child of fork it stays on, and starts
 * empty. */
#ifndef CLEARFIBER_FLIGHT_H
#define CLEARFIBER_FLIGHT_H

#include <clearfiber/base.h>

/* A zeroed struct means the defaults. */
typedef struct clf_flight_options {
    /* Bytes for each worker, from 4 KiB to 1 GiB, rounded up to a power of two. An event takes 32.
     * Default: 8 MiB. */
    size_t ring_size;
    /* Where the watchdog saves it on a stall; "" for nowhere. The text is copied.
     * Default: clearfiber-PID.flight in $TMPDIR or /tmp. */
    const char *stall_path;
} clf_flight_options;

/* For other languages: `options_size` is the struct's size in the caller's build. */
CLF_API int clf_flight_start_sized(const clf_flight_options *options, size_t options_size);

/* Turns the recorder on, as $CLEARFIBER_FLIGHT does when the first runtime starts.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM or -EALREADY. */
static inline int clf_flight_start(const clf_flight_options *options)
{
    return clf_flight_start_sized(options, sizeof *options);
}

/* Turns it off, and frees the events. Returns 0, or -ESRCH if the program had not turned it on. */
CLF_API int clf_flight_stop(void);

/* Saves the events of the last `nanoseconds`, or all that are kept if that is 0. Recording goes on.
 * A fiber parks meanwhile, even if it is cancelled. The file replaces `path` once it is whole, and
 * only its owner may read it. A worker that is 20 ms into a turn is sent SIGURG, for its stack.
 * Returns 0; -ESRCH if the recorder is off; -EBUSY if another save is under way; -EINVAL, also if
 * `path` exists and is not a plain file; -ENOMEM; -EAGAIN if no thread can be made; -EPERM if a
 * sandbox forbids process_vm_readv; or the error of writing. */
CLF_API int clf_flight_save(const char *path, int64_t nanoseconds);

#endif
