#include "base/futex.h"
#include "base/own_call.h"

#include "base/clock.h"
#include "context.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline)) bool clf__futex_wait(_Atomic uint32_t *word, uint32_t expected,
                                               int64_t until)
{
    struct timespec limit = {until / CLF_SECOND, until % CLF_SECOND};
    int callers_errno = errno;
    bool timed_out =
        syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                until == CLF_NEVER ? NULL : &limit, NULL, FUTEX_BITSET_MATCH_ANY) != 0 &&
        errno == ETIMEDOUT;
    errno = callers_errno;
    return !timed_out;
}

void clf__futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void clf__back_off(unsigned attempt)
{
    if (attempt < CLF_BACK_OFF_SPINS)
        clf__cpu_relax();
    else if (attempt < CLF_BACK_OFF_SPINS + 20)
        CLF_OWN_CALL(sched_yield());
    else /* Yielding would not let a thread of lower priority run. libc's sleep is a cancellation
          * point, and the caller may hold another lock. */
        clf__system_call(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 50000}, 0, 0, 0, 0, 0);
}

void clf__fence_every_thread(void)
{
    int callers_errno = errno;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) != 0 ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0) != 0)
        clf__back_off(UINT32_MAX); /* sleep for far longer than a CPU buffers a store */
    errno = callers_errno;
}
