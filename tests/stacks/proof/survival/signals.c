/* Coroutines switch at full speed under a 10 kHz signal whose handler dirties the
 * stack and unwinds it with libgcc. Every trace must be wholly one stack's. */
#include "request.h"
#include "support/test.h"

#include <clearfiber.h>

#include <signal.h>
#include <time.h>
#include <unwind.h>

#define INTERVAL_NS 100000
#define SAMPLES 4000
#define SAMPLES_IN_SWITCH 100
#define FRAMES_MAX 48
#define CANARY_WORDS 32
#define SWITCHES_PER_LIFE 16

/* Hidden, but this test links the static library. */
void clf_switch(void), clf_coro_start(void), clf_fiber_root(void);
void *clf__coro_main(clf_coro *self, void *value, clf_coro_fn *on_top);

/* The functions on a stack, by their first addresses, leaf first. */
struct trace {
    uintptr_t functions[FRAMES_MAX];
    size_t count;
};

static timer_t timer;
static struct trace thread_trace, first_bad_trace;
static volatile sig_atomic_t samples, samples_in_switch, bad_samples;
static unsigned wrong_values;
static uint64_t coro_flags;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct trace *trace = argument;
    if (trace->count == FRAMES_MAX)
        return _URC_NORMAL_STOP;
    int is_exact;
    char *pc = (char *)_Unwind_GetIPInfo(context, &is_exact);
    /* libgcc marks a clean end with one more call, for address 0. */
    if (pc)
        trace->functions[trace->count++] = (uintptr_t)_Unwind_FindEnclosingFunction(pc + is_exact);
    return _URC_NO_REASON;
}

static void fill(volatile uintptr_t *canary)
{
    for (size_t i = 0; i < CANARY_WORDS; i++)
        canary[i] = ~(uintptr_t)&canary[i];
}

static void check(const volatile uintptr_t *canary)
{
    for (size_t i = 0; i < CANARY_WORDS; i++)
        wrong_values += canary[i] != ~(uintptr_t)&canary[i];
}

/* The value goes round, and each of the three stacks adds one. */
PROOF_FRAME static char *ping_loop(clf_coro *self, clf_coro *pong)
{
    char *value = clf_coro_suspend(self, NULL);
    for (int i = 0; i < SWITCHES_PER_LIFE; i++)
        value = clf_coro_transfer(self, pong, value + 1);
    return value;
}

PROOF_FRAME static void *ping(clf_coro *self, void *pong)
{
    volatile uintptr_t canary[CANARY_WORDS];
    fill(canary);
    char *value = ping_loop(self, pong);
    check(canary);
    return value;
}

PROOF_FRAME static char *pong_loop(clf_coro *self, char *value)
{
    for (int i = 0; i < SWITCHES_PER_LIFE; i++)
        value = clf_coro_suspend(self, value + 1);
    return value;
}

PROOF_FRAME static void *pong(clf_coro *self, void *value)
{
    volatile uintptr_t canary[CANARY_WORDS];
    fill(canary);
    value = pong_loop(self, value);
    check(canary);
    return value;
}

PROOF_FRAME static void one_life(void)
{
    static char track[3 * SWITCHES_PER_LIFE];
    clf_coro *first, *second;
    clf_coro_options options = {.flags = coro_flags};
    assert_int_equal(clf_coro_create(&first, ping, &options), 0);
    assert_int_equal(clf_coro_create(&second, pong, &options), 0);
    clf_coro_resume(first, second);
    char *value = track;
    for (int i = 0; i < SWITCHES_PER_LIFE; i++)
        value = clf_coro_resume(first, value + 1);
    value = clf_coro_resume(second, clf_coro_resume(first, value));
    wrong_values +=
        value != track + sizeof track || !clf_coro_done(first) || !clf_coro_done(second);
    clf_coro_destroy(first);
    clf_coro_destroy(second);
}

static bool take_outermost(struct trace *trace, uintptr_t function)
{
    if (!trace->count || trace->functions[trace->count - 1] != function)
        return false;
    trace->count--;
    return true;
}

#define TAKE(trace, function) take_outermost(trace, (uintptr_t)(function))

static bool has(const struct trace *trace, uintptr_t function)
{
    for (size_t i = 0; i < trace->count; i++)
        if (trace->functions[i] == function)
            return true;
    return false;
}

/* From the root inward, a trace follows one stack's chain. What is left, the
 * library's frames and the handler's, must hold nothing of any chain. */
static bool is_one_stack(struct trace trace)
{
    if (TAKE(&trace, clf_fiber_root)) {
        if (!TAKE(&trace, clf_coro_start))
            return false;
        TAKE(&trace, clf__coro_main);
        if (TAKE(&trace, ping))
            TAKE(&trace, ping_loop);
        else if (TAKE(&trace, pong))
            TAKE(&trace, pong_loop);
    } else {
        for (size_t i = thread_trace.count; i-- > 0;)
            if (!take_outermost(&trace, thread_trace.functions[i]))
                return false;
        TAKE(&trace, one_life);
    }
    const uintptr_t chained[] = {(uintptr_t)clf_fiber_root, (uintptr_t)clf_coro_start,
                                 (uintptr_t)ping,           (uintptr_t)ping_loop,
                                 (uintptr_t)pong,           (uintptr_t)pong_loop,
                                 (uintptr_t)one_life,       thread_trace.functions[0]};
    for (size_t i = 0; i < sizeof chained / sizeof chained[0]; i++)
        if (has(&trace, chained[i]))
            return false;
    return true;
}

static bool has_enough_samples(void)
{
    return bad_samples || (samples >= SAMPLES && samples_in_switch >= SAMPLES_IN_SWITCH);
}

/* One shot at a time: on a slow machine a periodic timer would leave no time to switch. */
static void arm_timer(void)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = INTERVAL_NS}, NULL);
}

static void on_tick(int signal)
{
    volatile uint64_t dirt[4096 / sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof dirt / sizeof dirt[0]; i++)
        dirt[i] = 0xdeadbeefdeadbeef + (uint64_t)signal;

    struct trace trace = {.count = 0};
    bool ended = _Unwind_Backtrace(add_frame, &trace) == _URC_END_OF_STACK;
    if (!(ended && is_one_stack(trace)) && !bad_samples++)
        first_bad_trace = trace;
    samples++;
    samples_in_switch += has(&trace, (uintptr_t)clf_switch);
    if (!has_enough_samples())
        arm_timer();
}

/* The last tick arms no other, so none arrives once this has returned. */
PROOF_FRAME static void switch_until_sampled(void)
{
    thread_trace.count = 0;
    _Unwind_Backtrace(add_frame, &thread_trace);
    arm_timer();
    while (!has_enough_samples())
        one_life();
}

static void sample_coroutines(uint64_t flags)
{
    struct sigaction action = {.sa_handler = on_tick};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    assert_int_equal(sigaction(SIGPROF, &action, NULL), 0);
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    coro_flags = flags;
    samples = samples_in_switch = bad_samples = 0;
    one_life(); /* binds every symbol first */
    switch_until_sampled();
    assert_int_equal(timer_delete(timer), 0);

    print_message("%d traces, %d of them inside the switch\n", samples, samples_in_switch);
    for (size_t i = 0; bad_samples && i < first_bad_trace.count; i++)
        print_message("bad trace: the function at clf_switch%+td\n",
                      (ptrdiff_t)(first_bad_trace.functions[i] - (uintptr_t)clf_switch));
    assert_int_equal(bad_samples, 0);
    assert_int_equal(wrong_values, 0);
}

TEST(plain_switches_survive_signals)
{
    sample_coroutines(0);
}

TEST(switches_with_own_fp_state_survive_signals)
{
    sample_coroutines(CLF_CORO_OWN_FP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_switches_survive_signals),
        cmocka_unit_test(switches_with_own_fp_state_survive_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
