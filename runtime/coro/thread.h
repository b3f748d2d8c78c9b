/* What a thread needs before it runs coroutines, and its C++ exception state.
 *
 * The C++ runtime keeps, per thread, the exceptions being handled. Each stack
 * needs its own, so a stack that leaves takes its state along and puts it back
 * on return. Between the two the thread's state is empty, as a new stack expects. */
#ifndef CLF_CORO_THREAD_H
#define CLF_CORO_THREAD_H

#include "block.h"

/* __cxa_eh_globals, of the Itanium C++ ABI. */
struct clf_exceptions {
    void *caught;
    unsigned uncaught;
};

/* Weak, so that it is NULL in a C program and never draws in a C++ runtime. */
extern struct clf_exceptions *__cxa_get_globals(void) __attribute__((weak, visibility("default")));

static inline bool clf__exceptions_exist(void)
{
    return __cxa_get_globals != NULL;
}

/* Sets the thread up if need be, and takes its exception state. */
struct clf_exceptions clf__thread_leave_stack(void);

/* Puts the state back. The stack may have moved to another thread, so this is never inlined. */
void clf__thread_enter_stack(struct clf_exceptions exceptions);

#endif
