/* Fibers: coroutines that a runtime's workers run.
 *
 * Every call here may be made from a fiber, from a coroutine that a fiber resumed, or from a
 * plain thread, unless it says otherwise. None is signal-safe. A call that takes a deadline
 * returns -ETIMEDOUT rather than wait past it. In a cancelled fiber it returns -ECANCELED,
 * whether or not it would have had to wait. */
#ifndef CLEARFIBER_FIBER_H
#define CLEARFIBER_FIBER_H

#include <clearfiber/runtime.h>
#include <clearfiber/stack.h>

typedef struct clf_fiber clf_fiber;

/* Fibers to wait for, or cancel, together. Zeroed, it is empty. */
typedef struct clf_group {
    uint64_t opaque[6];
} clf_group;

enum {
    /* May continue on another thread after any wait or yield. Its code must then keep no
     * thread-local's address, errno's included, across one. */
    CLF_SPAWN_MIGRATABLE = 1 << 0,
    /* Starts on the worker that the options name. */
    CLF_SPAWN_ON_WORKER = 1 << 1,
    /* As CLF_CORO_OWN_FP, CLF_CORO_NO_GUARD and CLF_CORO_MEASURE_STACK. */
    CLF_SPAWN_OWN_FP = 1 << 2,
    CLF_SPAWN_NO_GUARD = 1 << 3,
    CLF_SPAWN_MEASURE_STACK = 1 << 4,
};

/* A worker runs its high fibers first, and its low ones last. None starves. */
enum {
    CLF_PRIORITY_NORMAL,
    CLF_PRIORITY_HIGH,
    CLF_PRIORITY_LOW,
};

/* A zeroed struct means the defaults. */
typedef struct clf_spawn_options {
    /* Default: the runtime's. */
    size_t stack_size;
    /* Default: the calling fiber's; for a plain thread, the only one running. */
    clf_runtime *runtime;
    /* The fiber belongs to it until it ends. */
    clf_group *group;
    /* Copied. Default: the calling fiber's. */
    const char *label;
    uint32_t flags;
    /* With CLF_SPAWN_ON_WORKER. */
    uint32_t worker;
    /* Not inherited. */
    int priority;
    /* Must be 0. */
    uint32_t reserved;
} clf_spawn_options;

/* clf_spawn for other languages: `options_size` is the struct's size in the caller's build. */
CLF_API int clf_spawn_sized(clf_fiber **fiber, clf_fn *fn, void *arg,
                            const clf_spawn_options *options, size_t options_size);

/* Queues fn(arg) as a fiber, and goes on. With `fiber` NULL it is detached; otherwise *fiber is
 * a handle to join or detach, or NULL on failure. Its stack is reserved, so it is sure to run.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM, -CLF_EMAPLIMIT, -ESRCH if there is no runtime, or several
 * and none was named, or -ECHILD if it was started before a fork. */
CLF__WRAPPER int clf_spawn(clf_fiber **fiber, clf_fn *fn, void *arg,
                           const clf_spawn_options *options)
{
    int error = clf_spawn_sized(fiber, fn, arg, options, sizeof *options);
    __asm__ volatile(""); /* after a tail call, a dump would name the caller's caller */
    return error;
}

/* Waits for `fiber` to end, and on success releases the handle. `result` may be NULL. Returns 0;
 * -EINVAL for NULL; or, with the handle still valid, -ETIMEDOUT, -ECANCELED, -EDEADLK for the
 * caller itself, or -ECHILD if a fork left the fiber behind. */
CLF_API int clf_join(clf_fiber *fiber, void **result, clf_deadline deadline);

/* Adds a reference to a handle, for another owner to join or release. Returns `fiber`. */
CLF_API clf_fiber *clf_retain(clf_fiber *fiber);

/* Gives up one reference. The fiber runs on. NULL is ignored. */
CLF_API void clf_release(clf_fiber *fiber);

/* Another name for clf_release. */
CLF_API void clf_detach(clf_fiber *fiber);

/* The calling fiber, or NULL on a plain thread. To keep the handle, retain it. */
CLF_API clf_fiber *clf_self(void);

/* A number, above 0, that no other fiber of this process has had. */
CLF_API uint64_t clf_fiber_id(const clf_fiber *fiber);

/* What `fiber` is parked on just now, such as "mutex"; or NULL. The text is static. */
CLF_API const char *clf_wait_reason(const clf_fiber *fiber);

/* Lets this worker's other runnable fibers go first, if their priority is not lower. The exception
 * is a tree of fibers, each spawned before its parent first waited or yielded: the caller need not
 * wait for all of those, since after every 63 the others get a turn. A plain thread yields its
 * CPU. */
CLF_API void clf_yield(void);

/* For long loops: yields if the caller's slice of about 100 microseconds is used up, and returns
 * whether it did. A slice begins at a turn's first call. On a plain thread it returns false. */
CLF_API bool clf_yield_if_due(void);

/* Sets the calling fiber's priority, from its next yield or wait on. Returns 0, -EINVAL, or -EPERM
 * on a plain thread. */
CLF_API int clf_set_priority(int priority);

/* The calling fiber's priority; normal on a plain thread. */
CLF_API int clf_priority(void);

/* The calling fiber goes on on that worker, and stays there, even if it was migratable. Across the
 * call, neither it nor its callers may keep anything that belongs to a thread: the address of a
 * thread-local, which compilers do for errno; a thread's id; or a pthread lock.
 * Returns 0, -EINVAL if there is no such worker, -EBUSY while it intercepts, or -EPERM on a plain
 * thread. */
CLF_API int clf_move_to(unsigned worker);

/* For the top of a connection's loop: moves the calling fiber to another worker if that evens the
 * load, and returns whether it did. The caller may keep only what it may across clf_move_to. */
CLF_API bool clf_rebalance(void);

/* Returns 0 once `until` has passed, or -ECANCELED. A past instant yields. */
CLF_API int clf_sleep(clf_deadline until);

/* Makes the fiber's present wait, and every later one, return -ECANCELED. A fiber that has yet
 * to start still runs; one that has ended is left alone. Returns 0, or -EINVAL for NULL. */
CLF_API int clf_cancel(clf_fiber *fiber);

/* Whether the calling fiber has been cancelled, and is outside any shield. */
CLF_API bool clf_cancelled(void);

/* Between these, the calling fiber's waits ignore cancellation. They nest, and an end without a
 * beginning aborts. */
CLF_API void clf_shield_begin(void);
CLF_API void clf_shield_end(void);

/* Waits until the group has no fibers. Returns 0, -ETIMEDOUT, -ECANCELED, or -EDEADLK if the
 * caller is one of them. */
CLF_API int clf_group_wait(clf_group *group, clf_deadline deadline);

/* Cancels the group's fibers, and any that are spawned into it later. */
CLF_API void clf_group_cancel(clf_group *group);

/* As clf_group_wait, but on -ETIMEDOUT or -ECANCELED first cancels the group and waits for it
 * to empty. No fiber outlives this call, so the group and their data may lie on the stack. */
CLF_API int clf_group_join(clf_group *group, clf_deadline deadline);

/* Fiber-local storage. */
typedef uint64_t clf_key;
#define CLF_KEYS_MAX 1024

/* As a fiber ends, it calls `destructor` on its value, unless either is NULL. Destructors are
 * shielded from cancellation, and may wait.
 * Returns 0, -EINVAL, or -EAGAIN if there are CLF_KEYS_MAX keys. */
CLF_API int clf_key_create(clf_key *key, void (*destructor)(void *value));

/* Forgets every fiber's value, without destructors. Returns 0 or -EINVAL. */
CLF_API int clf_key_delete(clf_key key);

/* The calling fiber's value; NULL if it has none, or on a plain thread. */
CLF_API void *clf_local_get(clf_key key);

/* Returns 0, -EINVAL, -ENOMEM, or -EPERM on a plain thread. */
CLF_API int clf_local_set(clf_key key, void *value);

#define CLF_LABEL_LENGTH_MAX 127
#define CLF_LABELS_MAX 4096

/* Names what the calling fiber is doing. The text is copied, cut to CLF_LABEL_LENGTH_MAX bytes,
 * and inherited by fibers spawned later; NULL or "" is no label. Once the process has
 * CLF_LABELS_MAX labels, each new one becomes "[overflow]".
 * Returns 0, -ENOMEM, or -EPERM on a plain thread. */
CLF_API int clf_set_label(const char *label);

/* The calling fiber's label, or "". The text lasts as long as the process. */
CLF_API const char *clf_label(void);

/* As clf_coro_stack_high_water, of the calling fiber; 0 on a plain thread. */
CLF_API size_t clf_stack_high_water(void);

#include <clearfiber/fiber_inline.h>

#endif
