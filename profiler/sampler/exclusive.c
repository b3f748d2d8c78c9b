#include "exclusive.h"

#include "formats/tally/set.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define GUARD_SIZE (64 << 10)
#define STACK_SIZE (256 << 10)

enum {
    FREE,
    HELD,
    AWAITED
};

static atomic_int lock;
static char *stack;
static ucontext_t caller, server;
static struct {
    clf_job *job;
    void *argument;
    int result;
} pending;

static void serve(void)
{
    for (;;) {
        /* Disable the signal stack during the job. libunwind unblocks glibc's internal signals. If
         * one arrived, the kernel would see that we are not on the signal stack, and would write
         * its frame over that of the handler which called us. */
        stack_t signal_stack;
        bool is_set_aside = sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &signal_stack) == 0 &&
                            !(signal_stack.ss_flags & SS_DISABLE);
        pending.result = pending.job(pending.argument);
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &caller.uc_sigmask, NULL, sizeof(uint64_t));
        if (is_set_aside)
            sigaltstack(&signal_stack, NULL);
        swapcontext(&server, &caller);
    }
}

int clf__exclusive_init(void)
{
    if (!stack && !(stack = clf__map_zeroes(GUARD_SIZE + STACK_SIZE)))
        return -ENOMEM;
    mprotect(stack, GUARD_SIZE, PROT_NONE);
    getcontext(&server);
    server.uc_stack = (stack_t){.ss_sp = stack + GUARD_SIZE, .ss_size = STACK_SIZE};
    memset(&server.uc_sigmask, 0xff, sizeof(uint64_t));
    makecontext(&server, serve, 0);
    atomic_store(&lock, FREE);
    return 0;
}

bool clf__is_in_job(void)
{
    return stack &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < GUARD_SIZE + STACK_SIZE;
}

int clf__exclusively(clf_job *job, void *argument)
{
    int callers_errno = errno, cancel_type, state = FREE;
    /* A thread that is interrupted in a system call may be open to cancellation at any point. */
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
    uint64_t all = UINT64_MAX, callers_mask;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &callers_mask, sizeof all);
    if (!atomic_compare_exchange_strong(&lock, &state, HELD))
        while (atomic_exchange(&lock, AWAITED) != FREE)
            syscall(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, AWAITED, NULL);

    pending.job = job;
    pending.argument = argument;
    swapcontext(&caller, &server);
    int result = pending.result;

    if (atomic_exchange(&lock, FREE) == AWAITED)
        syscall(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, 1);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &callers_mask, NULL, sizeof all);
    pthread_setcanceltype(cancel_type, NULL);
    errno = callers_errno;
    return result;
}
