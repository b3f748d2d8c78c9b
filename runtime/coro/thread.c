#include "coro/thread.h"

#include "base/compiler.h"
#include "base/message.h"
#include "base/stay_loaded.h"
#include "coro/overflow.h"

typedef void *globals_getter(void);

/* Weak, so that it is NULL in a C program and never draws in a C++ runtime. */
extern globals_getter __cxa_get_globals __attribute__((weak, visibility("default")));

/* Filled from the start, without gaps, by constructors, which the loader runs one at a time. The
 * first is NULL if the linker found none. */
static globals_getter *_Atomic runtimes[CLF_CXX_RUNTIMES_MAX] = {__cxa_get_globals};

/* What a gate points to if its routes must always decline, or never. */
static const uintptr_t always_handling[2] = {1}, never_handling[2];

/* The library may be part of a plug-in. Threads' destructors, the handler of SIGSEGV and suspended
 * stacks all point into it for as long as the process lives. */
static __attribute__((constructor)) void keep_library_loaded(void)
{
    clf__stay_loaded((uintptr_t)keep_library_loaded);
}

/* NULL past the last runtime. */
static struct clf_exception_globals *globals_of(unsigned index)
{
    globals_getter *get = index < CLF_CXX_RUNTIMES_MAX ? runtimes[index] : NULL;
    return get ? get() : NULL;
}

bool clf__exceptions_exist(void)
{
    return runtimes[0] != NULL;
}

bool clf__exceptions_add_runtime(globals_getter *get_globals)
{
    unsigned count = 0;
    /* Not by the function's address, which may be that of a PLT entry. */
    for (const void *known; (known = globals_of(count)); count++)
        if (known == get_globals())
            return false;
    if (count == CLF_CXX_RUNTIMES_MAX) {
        static atomic_flag warned = ATOMIC_FLAG_INIT;
        if (!atomic_flag_test_and_set(&warned))
            clf__print("clearfiber: the process has over %d copies of the C++ runtime. Code that "
                       "uses a later one must not switch while it handles an exception.",
                       CLF_CXX_RUNTIMES_MAX);
        return false;
    }
    clf__stay_loaded((uintptr_t)get_globals);
    runtimes[count] = get_globals;
    clf__thread_gate = (struct clf_thread_gate){always_handling, INTPTR_MAX}; /* set it up again */
    return true;
}

void clf__exceptions_count_uncaught(void)
{
    struct clf_exception_globals *current;
    for (unsigned i = 0; (current = globals_of(i)); i++)
        current->uncaught++;
}

static void set_up_thread(void)
{
    /* A route tests only one runtime's state. */
    clf__thread_gate.exceptions = runtimes[1]   ? (const void *)always_handling
                                  : runtimes[0] ? (const void *)globals_of(0)
                                                : never_handling;
    clf__thread_gate.pc_floor = 0;
    clf__overflow_watch_thread();
}

/* These two go field by field: the routes read the padding too, and it must stay zero. */

__attribute__((noinline)) void clf__thread_leave_stack(struct clf_exceptions *taken)
{
    struct clf_exception_globals *current;
    *taken = (struct clf_exceptions){0};
    if (CLF_UNLIKELY(clf__thread_gate.pc_floor != 0))
        set_up_thread();
    for (unsigned i = 0; (current = globals_of(i)); i++) {
        taken->of_runtime[i] = *current;
        current->caught = NULL;
        current->uncaught = 0;
    }
}

__attribute__((noinline)) void clf__thread_enter_stack(const struct clf_exceptions *taken)
{
    for (unsigned i = 0; i < CLF_CXX_RUNTIMES_MAX; i++) {
        const struct clf_exception_globals *own = &taken->of_runtime[i];
        struct clf_exception_globals *current = own->caught || own->uncaught ? globals_of(i) : NULL;
        if (current) {
            current->caught = own->caught;
            current->uncaught = own->uncaught;
        }
    }
}
