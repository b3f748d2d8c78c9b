/* An overflow is explained and ends the process; any other fault is the program's own.
 * Only children make coroutines, so that each meets the library's handler afresh. */
#include "runtime/coro/frame.h"
#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STACK_SIZE = 64 << 10,
    HANDLED = 42
};

static volatile bool go_on = true;
static size_t frame_size;
static clf_coro_fn *body;

NAMED_FRAME static void recurse(void)
{
    volatile char *frame = __builtin_alloca(frame_size);
    frame[0] = 1;
    if (go_on)
        recurse();
    frame[0] = 0;
}

NAMED_FRAME static void *runaway(clf_coro *self, void *arg)
{
    (void)self;
    recurse();
    return arg;
}

static clf_coro *create(void)
{
    clf_coro *coro;
    clf_coro_options options = {.name = "par\nser", .stack_size = STACK_SIZE};
    REQUIRE(clf_coro_create(&coro, body, &options) == 0);
    return coro;
}

static void *resume(void *coro)
{
    return clf_coro_resume(coro, NULL);
}

static void run_here(void)
{
    resume(create());
}

static void run_on_second_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, resume, create()) == 0);
    pthread_join(thread, NULL);
}

static void run_after_many_others(void)
{
    for (int i = 0; i < 3000; i++) /* past those with a mapping for a guard */
        create();
    run_here();
}

static void assert_says(const struct child_result *result, const char *text)
{
    if (!strstr(result->errors, text))
        fail_msg("no \"%s\" in: %s", text, result->errors);
}

static void assert_overflow_is_reported(void (*run)(void), size_t frame)
{
    body = runaway;
    frame_size = frame;
    struct child_result result = child_run(run);
    assert_says(&result, "stack overflow in coroutine \"par?ser\"");
    assert_says(&result, "64 KiB");
    assert_says(&result, "#0     recurse");
    assert_says(&result, " runaway");
    assert_says(&result, " clf_fiber_root");
    assert_int_equal(result.signal, SIGSEGV);
}

TEST(overflow_is_reported_on_any_thread_with_any_guard)
{
    assert_overflow_is_reported(run_here, 16);
    assert_overflow_is_reported(run_on_second_thread, 16);
    assert_overflow_is_reported(run_after_many_others, 16);
}

TEST(a_frame_larger_than_a_page_does_not_skip_the_guard)
{
    assert_overflow_is_reported(run_on_second_thread, 40 << 10);
}

static void ignore_signal(int signal)
{
    (void)signal;
}

NAMED_FRAME static void *signal_at_every_depth(clf_coro *self, void *arg)
{
    volatile char frame[64] = {0};
    kill(getpid(), SIGUSR1);
    if (go_on)
        signal_at_every_depth(self, arg);
    return frame[0] ? self : arg;
}

static void run_under_signals(void)
{
    signal(SIGUSR1, ignore_signal);
    kill(getpid(), SIGUSR1); /* binds the symbols while there is room */
    run_here();
}

TEST(a_signal_frame_that_does_not_fit_is_an_overflow)
{
    body = signal_at_every_depth;
    struct child_result result = child_run(run_under_signals);
    assert_says(&result, "stack overflow");
    assert_int_equal(result.signal, SIGSEGV);
}

static char *forbidden;
static int own_flags;
static volatile sig_atomic_t faults;

static void *touch_forbidden(clf_coro *self, void *arg)
{
    (void)self;
    *(volatile char *)forbidden = 1;
    return arg;
}

/* As a garbage collector's barrier does, it mends the page and goes on. */
static void own_handler(int signal, siginfo_t *info, void *context)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    REQUIRE(signal == SIGSEGV && info->si_addr == forbidden && context);
    REQUIRE(sigismember(&blocked, SIGUSR2));
    REQUIRE(sigismember(&blocked, SIGSEGV) == !(own_flags & SA_NODEFER));
    faults++;
    mprotect(forbidden, 1, PROT_WRITE);
}

static void install_own_handler(void)
{
    struct sigaction action = {.sa_sigaction = own_handler, .sa_flags = SA_SIGINFO | own_flags};
    sigaddset(&action.sa_mask, SIGUSR2);
    sigaction(SIGSEGV, &action, NULL);
}

static void fault_twice(void)
{
    install_own_handler();
    for (int i = 1; i <= 2; i++) {
        forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        run_here();
        REQUIRE(faults == i);
    }
}

TEST(other_faults_reach_the_programs_handler_unchanged)
{
    body = touch_forbidden;
    own_flags = 0;
    child_must_succeed(fault_twice);
    own_flags = SA_NODEFER;
    child_must_succeed(fault_twice);
    own_flags = (int)SA_RESETHAND;
    assert_int_equal(child_run(fault_twice).signal, SIGSEGV);
}

static void overflow_with_own_handler(void)
{
    install_own_handler();
    run_here();
}

TEST(an_earlier_handler_does_not_hide_an_overflow)
{
    assert_overflow_is_reported(overflow_with_own_handler, 16);
}

static void poke_anothers_guard(void)
{
    forbidden = (char *)create() - STACK_SIZE - CLF_STACK_GUARD_SIZE / 2 - getpagesize();
    run_here();
}

static void send_the_signal(void)
{
    create();
    raise(SIGSEGV);
}

TEST(without_a_handler_other_faults_kill_silently)
{
    void (*const runs[])(void) = {poke_anothers_guard, send_the_signal};
    body = touch_forbidden;
    for (size_t i = 0; i < 2; i++) {
        struct child_result result = child_run(runs[i]);
        assert_int_equal(result.signal, SIGSEGV);
        assert_string_equal(result.errors, "");
    }
}

static void later_handler(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    _exit(clf_stack_report_overflow(info, context) ? HANDLED : 1);
}

static void overflow_with_later_handler(void)
{
    clf_coro *coro = create();
    struct sigaction action = {.sa_sigaction = later_handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    resume(coro);
}

TEST(a_later_handler_can_ask_for_the_report)
{
    body = runaway;
    frame_size = 16;
    struct child_result result = child_run(overflow_with_later_handler);
    assert_says(&result, "stack overflow");
    assert_int_equal(result.exit_status, HANDLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overflow_is_reported_on_any_thread_with_any_guard),
        cmocka_unit_test(a_frame_larger_than_a_page_does_not_skip_the_guard),
        cmocka_unit_test(a_signal_frame_that_does_not_fit_is_an_overflow),
        cmocka_unit_test(other_faults_reach_the_programs_handler_unchanged),
        cmocka_unit_test(an_earlier_handler_does_not_hide_an_overflow),
        cmocka_unit_test(without_a_handler_other_faults_kill_silently),
        cmocka_unit_test(a_later_handler_can_ask_for_the_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
