/* Coroutines: a stack plus a saved context, switched by hand.
 *
 * One thread at a time may use a coroutine, and any thread may resume it once
 * it has suspended. No call is signal-safe. Misuse that cannot be returned
 * aborts with a message. */
#ifndef CLEARFIBER_CORO_H
#define CLEARFIBER_CORO_H

#include <clearfiber/base.h>
#include <clearfiber/stack.h>

typedef struct clf_coro clf_coro;

/* `arg` is the value passed to the first resume. The last resume returns this function's result. */
typedef void *clf_coro_fn(clf_coro *self, void *arg);

enum {
    /* Keep a rounding mode and exception masks of its own, starting from the
     * creator's. Without this it shares those of the thread that runs it. */
    CLF_CORO_OWN_FP = 1 << 0,
    /* Take a pooled stack that has no guard below it. */
    CLF_CORO_NO_GUARD = 1 << 1,
    /* Clear the stack first, so that its high-water mark is this coroutine's alone. */
    CLF_CORO_MEASURE_STACK = 1 << 2,
};

/* A zeroed struct means the defaults. */
typedef struct clf_coro_options {
    /* CLF_STACK_SIZE_MIN to CLF_STACK_SIZE_MAX. A pooled stack has at least this
     * much room; in your own memory the library keeps under 512 bytes of it. */
    size_t stack_size;
    /* The lowest address of `stack_size` bytes to run on, yours again after destroy. */
    void *stack;
    /* Copied. It cannot be combined with `stack`. */
    const clf_stack_allocator *allocator;
    /* Shown in the library's messages. Not copied: it must outlive the coroutine. */
    const char *name;
    uint64_t flags;
} clf_coro_options;

/* clf_coro_create for other languages: `options_size` is the struct's size in the caller's
 * build. */
CLF_API int clf_coro_create_sized(clf_coro **coro, clf_coro_fn *fn, const clf_coro_options *options,
                                  size_t options_size);

/* Makes a suspended coroutine that will run `fn`. `options` may be NULL.
 * Returns 0, -EINVAL, -ENOMEM, -CLF_EMAPLIMIT, or -E2BIG if the options set a
 * field that this library is too old to know. On failure *coro is NULL. */
static inline int clf_coro_create(clf_coro **coro, clf_coro_fn *fn, const clf_coro_options *options)
{
    return clf_coro_create_sized(coro, fn, options, sizeof *options);
}

/* Runs `coro` until it suspends or returns, and gives the value that it passed. */
CLF_API void *clf_coro_resume(clf_coro *coro, void *value);

/* Returns `value` from the resume that ran `self`, and gives the next resume's value. */
CLF_API void *clf_coro_suspend(clf_coro *self, void *value);

/* Suspends `self` and runs `to` in its place: when `to` suspends or returns, it
 * does so to self's resumer. Gives the value with which `self` next runs. */
CLF_API void *clf_coro_transfer(clf_coro *self, clf_coro *to, void *value);

/* Resumes `coro`, first calling on_top(coro, value) on its stack, as if from
 * where it suspended. The coroutine receives on_top's result in place of `value`. */
CLF_API void *clf_coro_resume_with(clf_coro *coro, clf_coro_fn *on_top, void *value);

/* Ends a suspended coroutine by unwinding its stack, which runs C++ destructors and, in C built
 * with -fexceptions, cleanup handlers. A catch (...) on the way must rethrow. If a destructor
 * suspends, this returns early, and the next resume goes on unwinding. A finished coroutine is
 * left alone. */
CLF_API void clf_coro_unwind(clf_coro *coro);

/* Whether the coroutine's function has returned, or been unwound. */
CLF_API bool clf_coro_done(const clf_coro *coro);

/* The most bytes of its stack that `coro` has used, found by scanning it. Without
 * CLF_CORO_MEASURE_STACK, earlier users of the memory count too. */
CLF_API size_t clf_coro_stack_high_water(const clf_coro *coro);

/* Frees a coroutine that is not running; if suspended, without unwinding it. NULL is ignored. */
CLF_API void clf_coro_destroy(clf_coro *coro);

#include <clearfiber/coro_inline.h>

#endif
