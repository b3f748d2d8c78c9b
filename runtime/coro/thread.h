/* What a thread needs before it runs coroutines, and its C++ exception state.
 *
 * The C++ runtime keeps, per thread, the exceptions being handled. Each stack
 * needs its own, so a stack that leaves takes its state along and puts it back
 * on return. Between the two the thread's state is empty, as a new stack expects.
 *
 * An object that links the C++ runtime statically may hide it from us, and a process may then have
 * several. So the public headers also tell us of the one that each C++ source file uses. */
#ifndef CLF_CORO_THREAD_H
#define CLF_CORO_THREAD_H

#include "block.h"

enum {
    CLF_CXX_RUNTIMES_MAX = 4
};

/* __cxa_eh_globals, of the Itanium C++ ABI. */
struct clf_exception_globals {
    void *caught;
    unsigned uncaught;
};

struct clf_exceptions {
    struct clf_exception_globals of_runtime[CLF_CXX_RUNTIMES_MAX];
};

/* Whether the process has a C++ runtime. */
bool clf__exceptions_exist(void);

/* Returns whether it is a new one. See clf__use_cxx_runtime. */
bool clf__exceptions_add_runtime(void *(*get_globals)(void));

/* Counts one more exception as thrown and not yet caught, on the running stack. */
void clf__exceptions_count_uncaught(void);

/* Sets the thread up if need be, and takes its exception state. */
void clf__thread_leave_stack(struct clf_exceptions *taken);

/* Puts the state back. The stack may have moved to another thread, so this is never inlined. */
void clf__thread_enter_stack(const struct clf_exceptions *taken);

#endif
