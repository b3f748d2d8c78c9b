/* What a subject may ask of the tracer. A subject cannot run without it. */
#ifndef CLF_PROOF_REQUEST_H
#define CLF_PROOF_REQUEST_H

#include "trap.h"

#include <stdint.h>

enum proof_request {
    PROOF_STEP,
    PROOF_RUN,
    PROOF_FOLLOW_NEXT_THREAD,
    PROOF_EXPECT,
};

/* Checks each instruction of this thread from here on. */
#define proof_step() PROOF_TRAP(PROOF_STEP, 0L)

/* Lets this thread run unobserved, until a proof_step() in the same call of the same
 * function. A stack that it switches to meanwhile may never be stepped. */
#define proof_run() PROOF_TRAP(PROOF_RUN, 0L)

/* Only the main thread and those announced like this may be stepped. The rest just run. */
#define proof_follow_next_thread() PROOF_TRAP(PROOF_FOLLOW_NEXT_THREAD, 0L)

/* Names the whole stack, leaf first, with spaces between. `*` is any run of frames. */
#define proof_expect(chain) PROOF_TRAP(PROOF_EXPECT, (const char *)(chain))

/* With --signals, the tracer sends SIGUSR1 at each instruction of the assembly,
 * and then reads the handler's backtrace from the subject's `proof_backtrace`. */
#define PROOF_BACKTRACE_MAX 64
struct proof_backtrace {
    int count;
    void *frames[PROOF_BACKTRACE_MAX];
};

/* Keeps a function whole, under its own name. */
#ifdef __clang__
#define PROOF_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define PROOF_FRAME __attribute__((noipa))
#endif

#endif
