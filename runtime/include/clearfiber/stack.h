/* Stacks: their sizes, the pool, and allocators that replace it. */
#ifndef CLEARFIBER_STACK_H
#define CLEARFIBER_STACK_H

#include <clearfiber/base.h>

#define CLF_STACK_SIZE_MIN ((size_t)16 << 10)
#define CLF_STACK_SIZE_DEFAULT ((size_t)256 << 10)
#define CLF_STACK_SIZE_MAX ((size_t)1 << 30)

/* The inaccessible gap below each pooled stack. */
#define CLF_STACK_GUARD_SIZE ((size_t)64 << 10)

/* Supplies stack memory in place of the pool. The library adds no guard. */
typedef struct clf_stack_allocator {
    /* Returns the lowest address of `size` writable bytes, or NULL. */
    void *(*allocate)(void *context, size_t size);
    /* Takes back what allocate returned. It never runs on that memory. */
    void (*release)(void *context, void *memory, size_t size);
    void *context;
} clf_stack_allocator;

/* Returns idle pooled stacks to the OS, except those cached by other threads.
 * Callable from any thread. */
CLF_API void clf_stack_trim(void);

/* The pool, which all runtimes and coroutines of the process share. */
typedef struct clf_stack_counters {
    uint64_t stacks;       /* in use, or cached for reuse */
    uint64_t mapped_bytes; /* address space, with guards and free slots */
    /* Memory that the stacks hold. Beyond 256 of one size, it is estimated from 256 of them.
     * -1 if a sandbox lets nobody ask the kernel. */
    int64_t resident_bytes;
} clf_stack_counters;

/* For other languages: `counters_size` is the struct's size in the caller's build. */
CLF_API int clf_stack_counters_read_sized(clf_stack_counters *counters, size_t counters_size);

/* Callable from any thread. It makes up to a few hundred system calls. Returns 0 or -EINVAL. */
static inline int clf_stack_counters_read(clf_stack_counters *counters)
{
    return clf_stack_counters_read_sized(counters, sizeof *counters);
}

/* For a SIGSEGV handler that replaces the library's, with SA_SIGINFO and SA_ONSTACK: pass its
 * second and third arguments. If a pooled stack overflowed, prints the report and returns true. */
CLF_API bool clf_stack_report_overflow(const void *signal_info, const void *signal_context);

#endif
