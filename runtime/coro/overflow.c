#include "coro/overflow.h"

#include "base/message.h"
#include "coro/coro.h"
#include "stack/os.h"
#include "stack/trace.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Roomy, since the program's own handler runs on it too. */
#define SIGNAL_STACK_SIZE CLF_STACK_SIZE_DEFAULT
#define SIGNAL_MAPPING_SIZE (CLF_STACK_GUARD_SIZE + SIGNAL_STACK_SIZE)

static struct sigaction programs_action;
static size_t signal_frame_size;
static pthread_key_t signal_stack_key;
static bool has_signal_stack_key;

/* A stray pointer may hit a guard too, so the stack pointer decides whose stack it is. */
static const clf_coro *overflowed_coroutine(const siginfo_t *info, const ucontext_t *context)
{
    uintptr_t sp = clf__interrupted_sp(context);
    const struct clf_pooled_stack *stack = clf__slab_find_guarded(sp);
    if (!stack || info->si_code <= 0)
        return NULL;
    uintptr_t low = (uintptr_t)stack->low;
    bool in_guard = low - 1 - (uintptr_t)info->si_addr < CLF_STACK_GUARD_SIZE;
    /* The kernel gives no address when another signal's frame did not fit. */
    bool no_room_for_signal = info->si_code == SI_KERNEL && sp < low + signal_frame_size;
    return in_guard || no_room_for_signal ? (const clf_coro *)stack - 1 : NULL;
}

bool clf_stack_report_overflow(const void *signal_info, const void *signal_context)
{
    const clf_coro *coro = overflowed_coroutine(signal_info, signal_context);
    if (!coro)
        return false;
    size_t kib = clf__size_class_bytes(coro->pooled->size_class) >> 10;
    if (coro->name == clf__unlabelled_fiber)
        clf__print("clearfiber: stack overflow in an unlabelled fiber (%p), whose stack is %zu KiB",
                   (const void *)coro, kib);
    else
        clf__print("clearfiber: stack overflow in %s \"%.200s\" (%p), whose stack is %zu KiB",
                   coro->fn == clf__coro_fiber_fn ? "fiber" : "coroutine",
                   coro->name ? coro->name : "", (const void *)coro, kib);
    clf__trace_print_from(clf__interrupted_pc(signal_context));
    return true;
}

/* A real fault recurs when the handler returns, so the core shows the faulting instruction.
 * A signal that was sent does not, so it is raised again. */
static void die_by_default(const siginfo_t *info)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (info->si_code <= 0 || info->si_code == SI_KERNEL)
        raise(SIGSEGV);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    static atomic_flag one_shot_spent = ATOMIC_FLAG_INIT;
    struct sigaction action = programs_action;
    if (action.sa_handler == SIG_IGN && info->si_code <= 0)
        return;
    if (clf_stack_report_overflow(info, context) || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN ||
        (((unsigned)action.sa_flags & SA_RESETHAND) && atomic_flag_test_and_set(&one_shot_spent)))
        die_by_default(info);
    else if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(signal, info, context);
    else
        action.sa_handler(signal);
}

static void drop_signal_stack(void *mapping)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 &&
        current.ss_sp == (char *)mapping + CLF_STACK_GUARD_SIZE &&
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return; /* the thread is ending from a handler that runs on it */
    clf__os_unmap(mapping, SIGNAL_MAPPING_SIZE);
}

void clf__overflow_watch_process(void)
{
#ifdef _SC_MINSIGSTKSZ
    signal_frame_size = (size_t)sysconf(_SC_MINSIGSTKSZ);
#else
    size_t kernels_size = getauxval(AT_MINSIGSTKSZ); /* 0 on x86_64 before Linux 5.14 */
    signal_frame_size = kernels_size > MINSIGSTKSZ ? kernels_size : MINSIGSTKSZ;
#endif
    has_signal_stack_key = pthread_key_create(&signal_stack_key, drop_signal_stack) == 0;
    sigaction(SIGSEGV, NULL, &programs_action);
    /* Ours takes the mask and flags of the program's handler, which it may go on to call. */
    struct sigaction ours = {
        .sa_sigaction = on_fault,
        .sa_mask = programs_action.sa_mask,
        .sa_flags =
            SA_SIGINFO | SA_ONSTACK | (programs_action.sa_flags & (SA_NODEFER | SA_RESTART)),
    };
    sigaction(SIGSEGV, &ours, NULL);
}

void clf__overflow_watch_thread(void)
{
    stack_t current;
    char *mapping;
    if (!has_signal_stack_key || sigaltstack(NULL, &current) != 0 ||
        !(current.ss_flags & SS_DISABLE) || clf__os_reserve(SIGNAL_MAPPING_SIZE, &mapping) != 0)
        return;
    stack_t stack = {.ss_sp = mapping + CLF_STACK_GUARD_SIZE, .ss_size = SIGNAL_STACK_SIZE};
    if (clf__os_open(stack.ss_sp, stack.ss_size) == 0 &&
        pthread_setspecific(signal_stack_key, mapping) == 0)
        sigaltstack(&stack, NULL);
    else
        clf__os_unmap(mapping, SIGNAL_MAPPING_SIZE);
}
