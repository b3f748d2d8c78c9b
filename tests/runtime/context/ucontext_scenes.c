/* What a program can observe of the ucontext calls. */
#include "scenes.h"

#include <errno.h>
#include <fenv.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
    STACK_SIZE = 128 * 1024
};

static ucontext_t home, first, second;

static void prepare(ucontext_t *context, ucontext_t *link)
{
    memset(context, 0xa5, sizeof *context);
    if (getcontext(context) != 0)
        abort();
    context->uc_stack = (stack_t){.ss_sp = calloc(1, STACK_SIZE), .ss_size = STACK_SIZE};
    context->uc_link = link;
}

static void start(void (*function)(void), ucontext_t *link)
{
    prepare(&first, link);
    makecontext(&first, function, 0);
    printf("swapcontext gave %d\n", swapcontext(&home, &first));
}

static void look_at_stack(void)
{
    print_stack_kind(__builtin_frame_address(0), first.uc_stack.ss_sp, STACK_SIZE);
}

static void whose(void)
{
    start(look_at_stack, &home);
}

static void count_in_turn(void)
{
    for (int i = 0; i < 3; i++) {
        errno = 100 + i;
        printf("turn %d, after %d\n", i, swapcontext(&first, &home));
    }
}

static void ping_pong(void)
{
    start(count_in_turn, &home);
    for (int i = 0; i < 3; i++) {
        int result = swapcontext(&home, &first);
        printf("home after %d, with errno %d\n", result, errno);
    }
}

/* A variadic function also faults on a misaligned stack. */
static void print_arguments(long count, ...)
{
    _Alignas(16) char aligned = 0;
    char *volatile address = &aligned;
    printf("%ld more, misaligned by %d:", count, (int)((uintptr_t)address % 16));
    va_list arguments;
    va_start(arguments, count);
    while (count-- > 0) /* NOLINTNEXTLINE(clang-analyzer-valist.*): va_start is just above */
        printf(" %" PRIxPTR, va_arg(arguments, uintptr_t));
    va_end(arguments);
    printf(" %.1f\n", 1.5);
}

#define WORD(n) (0x1122334400000000UL + (n))
#define FIVE(n) WORD(n), WORD((n) + 1), WORD((n) + 2), WORD((n) + 3), WORD((n) + 4)

static void many_arguments(void)
{
    for (int more = 0; more <= 25; more++) {
        prepare(&first, &home);
        first.uc_stack.ss_size -= (size_t)more; /* the top need not be aligned */
        makecontext(&first, (void (*)(void))print_arguments, 1 + more, (long)more, FIVE(0), FIVE(5),
                    FIVE(10), FIVE(15), FIVE(20));
        swapcontext(&home, &first);
    }
}

static void say_number(int number)
{
    printf("context %d\n", number);
}

static void links(void)
{
    prepare(&first, &second);
    prepare(&second, &home);
    makecontext(&first, (void (*)(void))say_number, 1, -1);
    makecontext(&second, (void (*)(void))say_number, 1, 2);
    first.uc_link = NULL; /* too late to count */
    swapcontext(&home, &first);
    makecontext(&second, (void (*)(void))say_number, 1, 3); /* anew, without getcontext */
    swapcontext(&home, &second);
}

static void say_at_exit(void)
{
    puts("exit handlers run");
}

static void nothing(void)
{
}

static void return_without_link(void)
{
    atexit(say_at_exit);
    start(nothing, NULL);
}

static void print_mask(const char *where)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("%s blocks %d %d %d\n", where, sigismember(&mask, SIGUSR1), sigismember(&mask, SIGUSR2),
           sigismember(&mask, SIGRTMAX));
}

static void block(int signal)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, signal);
    sigprocmask(SIG_BLOCK, &mask, NULL);
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int signal)
{
    (void)signal;
    signals_seen++;
}

static void change_mask(void)
{
    print_mask("the context");
    block(SIGRTMAX);
    raise(SIGUSR1);
    printf("%d signals\n", signals_seen);
    swapcontext(&first, &home);
    print_mask("the context");
}

static void signal_mask(void)
{
    signal(SIGUSR1, count_signal);
    prepare(&first, &home);
    sigaddset(&first.uc_sigmask, SIGUSR1);
    makecontext(&first, change_mask, 0);
    block(SIGUSR2);
    swapcontext(&home, &first);
    printf("%d signals; saved: %d\n", signals_seen, sigismember(&first.uc_sigmask, SIGRTMAX));
    print_mask("home");
    swapcontext(&home, &first);
    print_mask("home, by the link");
}

static void swap_with_oneself(void)
{
    const ucontext_t *volatile same = &home;
    getcontext(&home);
    block(SIGUSR2);
    printf("swapcontext gave %d\n", swapcontext(&home, same));
    print_mask("home");
}

static void print_environment(const char *where)
{
    printf("flags %#x, traps %#x\n", (unsigned)fetestexcept(FE_INVALID | FE_DIVBYZERO),
           (unsigned)fegetexcept());
    print_rounding(where);
}

static void change_environment(void)
{
    print_environment("the context");
    fesetround(FE_DOWNWARD);
    feraiseexcept(FE_INVALID);
    swapcontext(&first, &home);
    print_environment("the context");
}

static void fp_environment(void)
{
    fesetround(FE_UPWARD);
    prepare(&first, &home);
    makecontext(&first, change_environment, 0);
    fesetround(FE_TOWARDZERO);
    feraiseexcept(FE_DIVBYZERO);
    feenableexcept(FE_OVERFLOW);
    for (int i = 0; i < 2; i++) {
        swapcontext(&home, &first);
        print_environment("home");
    }
}

static void getcontext_is_resumed(void)
{
    static volatile int returns;
    printf("getcontext gave %d\n", getcontext(&home));
    if (++returns == 1)
        setcontext(&home);
    if (returns == 2)
        swapcontext(&second, &home);
    if (returns == 3) {
        prepare(&first, &home);
        makecontext(&first, (void (*)(void))say_number, 1, 7);
        setcontext(&first);
    }
}

static void bad_target(void)
{
    ucontext_t *volatile unmapped = (ucontext_t *)16;
    int result = setcontext(unmapped);
    printf("setcontext gave %d, with errno %d\n", result, errno);
}

static void preempt(int signal)
{
    printf("leaving the handler of %d\n", signal);
    swapcontext(&first, &home);
    print_mask("the handler");
}

static void be_preempted(void)
{
    raise(SIGUSR1);
    print_mask("the context");
}

static void swap_in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = preempt}, NULL);
    start(be_preempted, &home);
    print_mask("home");
    swapcontext(&home, &first);
}

static void *resume_first(void *unused)
{
    swapcontext(&home, &first);
    return unused;
}

static void join_new_thread(void *(*function)(void *))
{
    pthread_t thread;
    void *result;
    if (pthread_create(&thread, NULL, function, NULL) != 0 || pthread_join(thread, &result) != 0)
        abort();
    printf("the thread gave %p\n", result);
}

static void migration(void)
{
    start(count_in_turn, &home);
    join_new_thread(resume_first);
    resume_first(NULL);
}

static void say_cleaning(const int *number)
{
    printf("cleanup %d runs\n", *number);
}

static void end_thread(void)
{
    __attribute__((cleanup(say_cleaning), unused)) int number = 1;
    pthread_exit((void *)0x42);
}

static void *start_end_thread(void *unused)
{
    start(end_thread, &home);
    return unused;
}

static void forced_unwinding(void)
{
    join_new_thread(start_end_thread);
}

int main(void)
{
    static const struct scene scenes[] = {
        {"whose", whose},
        {"ping-pong", ping_pong},
        {"many arguments", many_arguments},
        {"links", links},
        {"a return without a link", return_without_link},
        {"the signal mask", signal_mask},
        {"a swap with oneself", swap_with_oneself},
        {"the FP environment", fp_environment},
        {"getcontext is resumed", getcontext_is_resumed},
        {"a bad target", bad_target},
        {"a swap in a signal handler", swap_in_handler},
        {"migration", migration},
        {"forced unwinding", forced_unwinding},
        {0},
    };
    return play_scenes(scenes);
}
