#include "record/stop_signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int received;
static atomic_bool was_typed;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    atomic_store(&was_typed, number == SIGINT && info->si_code == SI_KERNEL);
    atomic_store(&received, number);
}

void clf_catch_signals(void)
{
    /* Without SA_RESTART, so that a blocked read gives up. */
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction inherited;
    if (sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
}

int clf_take_signal(void)
{
    return atomic_exchange(&received, 0);
}

bool clf_signal_was_typed(void)
{
    return atomic_load(&was_typed);
}
