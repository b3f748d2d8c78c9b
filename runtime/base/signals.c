#include "base/signals.h"

#include <stddef.h>

static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

bool clf__is_fault_signal(int signal)
{
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        if (signal == faults[i])
            return true;
    return false;
}

static void remove_faults(sigset_t *set)
{
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(set, faults[i]);
}

void clf__fill_with_asynchronous_signals(sigset_t *set)
{
    sigfillset(set);
    remove_faults(set);
}

void clf__keep_own_signals_open(sigset_t *mask)
{
    remove_faults(mask);
    sigdelset(mask, SIGABRT);
    sigdelset(mask, SIGPROF);
    sigdelset(mask, SIGURG);
}
