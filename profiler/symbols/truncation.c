#include "symbols/truncation.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local volatile sig_atomic_t is_guarded, has_met;
static uintptr_t page_size;

static void supply_zeros(int number, siginfo_t *info, void *context)
{
    (void)context;
    void *page = (void *)((uintptr_t)info->si_addr & -page_size);
    has_met = true;
    if (is_guarded && info->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == page)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void clf_survive_truncation(void)
{
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    is_guarded = true;
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = supply_zeros, .sa_flags = SA_SIGINFO},
              NULL);
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
}

bool clf_met_truncation(void)
{
    bool had_met = has_met;
    has_met = false;
    return had_met;
}
