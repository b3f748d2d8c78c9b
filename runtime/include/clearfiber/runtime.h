/* Runtimes: the worker threads that run fibers. */
#ifndef CLEARFIBER_RUNTIME_H
#define CLEARFIBER_RUNTIME_H

#include <clearfiber/deadline.h>

typedef struct clf_runtime clf_runtime;

typedef void *clf_fn(void *arg);

#define CLF_WORKERS_MAX 1024
#define CLF_RUNTIME_NAME_MAX 63 /* bytes */

enum {
    CLF_IO_EPOLL = 1,
    CLF_IO_URING = 2, /* falls back to epoll where it is absent or refused */
};

/* A zeroed struct means the defaults. */
typedef struct clf_options {
    /* Default: $CLEARFIBER_WORKERS, or else the lesser of CPU affinity and cgroup quota. */
    unsigned workers;
    /* The most threads that clf_blocking starts. Default: 64. */
    unsigned blocking_threads;
    /* For fibers that do not set their own. Default: CLF_STACK_SIZE_DEFAULT. */
    size_t stack_size;
    /* The I/O back end. Default: $CLEARFIBER_IO, or else io_uring. */
    uint32_t io;
    /* The entries of each worker's ring, up to 4096. It limits a batch, and not how many
     * operations may be in progress. Default: 256. */
    uint32_t io_queue_depth;
    /* The most threads for the library's own blocking calls: those on files and paths, name
     * lookups, and closes that linger. Each defaults to `blocking_threads`. */
    unsigned file_threads, resolver_threads, linger_threads;
    uint32_t reserved; /* must be 0 */
    /* What metrics call the runtime: any text, which is copied. Default: none. */
    const char *name;
} clf_options;

/* For other languages: `options_size` is the struct's size in the caller's build. */
CLF_API int clf_run_sized(clf_fn *fn, void *arg, void **result, const clf_options *options,
                          size_t options_size);
CLF_API int clf_runtime_start_sized(clf_runtime **runtime, const clf_options *options,
                                    size_t options_size);

/* Runs fn(arg) as a fiber on the calling thread, which becomes worker 0, and returns once it and
 * every other fiber of the runtime have ended. `result` and `options` may be NULL.
 * Returns 0; -EDEADLK from a fiber; or the errors of clf_runtime_start and clf_spawn. */
CLF__WRAPPER int clf_run(clf_fn *fn, void *arg, void **result, const clf_options *options)
{
    return clf_run_sized(fn, arg, result, options, sizeof *options);
}

/* Starts workers beside the program's own threads, which may then spawn and join.
 * Returns 0, -EINVAL for a bad option or environment variable, -E2BIG, -ENOMEM, or -EAGAIN if a
 * thread cannot be started. */
static inline int clf_runtime_start(clf_runtime **runtime, const clf_options *options)
{
    return clf_runtime_start_sized(runtime, options, sizeof *options);
}

/* Waits for every fiber to end, then stops the workers and frees the runtime. Returns 0;
 * -ETIMEDOUT or -ECANCELED, and it keeps running; -EDEADLK from one of its fibers; -EINVAL if
 * clf_run owns it; or -ECHILD if it was started before a fork. Meanwhile only its own fibers may
 * name it in a call, since it may be freed at any moment. */
CLF_API int clf_runtime_stop(clf_runtime *runtime, clf_deadline deadline);

/* The calling fiber's runtime, or NULL on a plain thread. */
CLF_API clf_runtime *clf_runtime_self(void);

/* Of `runtime`, or of the caller's if that is NULL; 0 if there is none. */
CLF_API unsigned clf_worker_count(const clf_runtime *runtime);

/* The worker that runs the calling fiber, from 0; or -1 on a plain thread. */
CLF_API int clf_worker_index(void);

/* Runs fn(arg) on a pool thread, while only the calling fiber waits. Once started, it finishes
 * and this returns 0 whatever the deadline: -ETIMEDOUT and -ECANCELED mean that it never ran, as
 * does -EAGAIN, if no thread could be started. A plain thread just calls it. `errno` belongs to
 * the pool thread, so `fn` must return what it needs. `result` may be NULL; no `fn` is -EINVAL. */
CLF_API int clf_blocking(clf_fn *fn, void *arg, void **result, clf_deadline deadline);

/* Threads and a queue for one kind of slow call, so that it delays no other kind. */
typedef struct clf_blocking_pool clf_blocking_pool;

/* Makes a pool of up to `threads`, which start as needed. It belongs to no runtime. Its threads get
 * the first 15 bytes of `name`, which may be NULL. Returns 0, -ENOMEM, or -EINVAL for no threads.
 */
CLF_API int clf_blocking_pool_create(clf_blocking_pool **pool, const char *name, unsigned threads);

/* Ends the pool's threads, and frees it; NULL is ignored. Returns 0, or -EBUSY if a call on it has
 * not returned. */
CLF_API int clf_blocking_pool_destroy(clf_blocking_pool *pool);

/* As clf_blocking, which a NULL `pool` means, but on that pool. A plain thread queues too, unless
 * it is one of the pool's own. */
CLF_API int clf_blocking_on(clf_blocking_pool *pool, clf_fn *fn, void *arg, void **result,
                            clf_deadline deadline);

#endif
