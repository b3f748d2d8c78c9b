#include "subject.h"

#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((used)) struct proof_backtrace proof_backtrace;

void subject_fail(const char *file, int line, const char *condition)
{
    proof_run();
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    _Exit(1);
}

void (*subject_on_signal)(void *context);

static void dirty_and_unwind(int signal, siginfo_t *info, void *context)
{
    if (info && subject_on_signal)
        subject_on_signal(context);
    volatile uint64_t dirt[4096 / sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof dirt / sizeof dirt[0]; i++)
        dirt[i] = 0xdeadbeefdeadbeef + (uint64_t)signal;
    proof_backtrace.count = backtrace(proof_backtrace.frames, PROOF_BACKTRACE_MAX);
}

void subject_handle_signals(void)
{
    dirty_and_unwind(0, NULL,
                     NULL); /* backtrace loads libgcc on first use, which no handler may do */
    struct sigaction action = {.sa_sigaction = dirty_and_unwind, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
}
