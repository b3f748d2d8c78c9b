/* A CPU profiler inside the process, for where perf is forbidden. Link with -lclearfiber-sampler;
 * the program need not use fibers. Any thread or fiber may make these calls. None is signal-safe.
 */
#ifndef CLEARFIBER_SAMPLER_H
#define CLEARFIBER_SAMPLER_H

#include <clearfiber/base.h>

#define CLF_SAMPLER_FREQUENCY_MAX 1000000
#define CLF_SAMPLER_DEPTH_MAX 32768

enum {
    /* Adds to the profile in the file, which other processes may be doing too. */
    CLF_SAMPLER_APPEND = 1 << 0,
    /* Also samples the children of fork(), into the same file. */
    CLF_SAMPLER_FORKS = 1 << 1,
};

/* A zeroed struct means the defaults. */
typedef struct clf_sampler_options {
    /* Samples for each second of a thread's CPU time. Above the kernel's tick rate there are no
     * more samples, but their weights stay true. Default: 100. */
    uint32_t frequency;
    /* Deeper stacks lose their outer frames, and are marked. Default: 1,024. */
    uint32_t depth;
    /* Its handler stays for good. Default: SIGPROF in a program with fibers, and otherwise SIGURG;
     * or the other, if the program handles that one. Those of faults, and SIGABRT, are refused. */
    int32_t signal;
    uint32_t flags;
} clf_sampler_options;

/* For other languages: `options_size` is the caller's idea of the struct. */
CLF_API int clf_sampler_start_sized(const char *path, const clf_sampler_options *options,
                                    size_t options_size);

/* Starts sampling every thread, present and future, into the pprof file `path`.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM or -EALREADY; -EBUSY if the program handles the signal;
 * -ENOTSUP under ThreadSanitizer; -ELIBACC if libunwind cannot be loaded; -ESPIPE if `path` is no
 * regular file; -EBADMSG if asked to append to something else; or the error of creating the file,
 * making a timer or reading /proc.
 */
static inline int clf_sampler_start(const char *path, const clf_sampler_options *options)
{
    return clf_sampler_start_sized(path, options, sizeof *options);
}

/* Stops, and completes the file, as exit also does. It blocks the calling thread meanwhile.
 * Returns 0, -ESRCH if this process is not being sampled, or the error of writing. */
CLF_API int clf_sampler_stop(void);

#endif
