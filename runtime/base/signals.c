#include "base/signals.h"

#include <stddef.h>

void clf__keep_own_signals_open(sigset_t *mask)
{
    static const int kept[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGTRAP,
                               SIGSYS,  SIGABRT, SIGPROF, SIGURG};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        sigdelset(mask, kept[i]);
}
