/* Takes coroutines through every route of the switch. Each step is slow under
 * emulation, so each route is taken once, and calls into libc run unstepped. */
#include "subject.h"

#include "block.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define STACK_SIZE ((size_t)64 << 10)
#define NUMBER(n) ((void *)(uintptr_t)(n))
#define NEXT(value) NUMBER((uintptr_t)(value) + 1)

static clf_coro *create(clf_coro_fn *fn, uint64_t flags, void *stack)
{
    clf_coro *coro;
    clf_coro_options options = {.stack_size = STACK_SIZE, .stack = stack, .flags = flags};
    REQUIRE(clf_coro_create(&coro, fn, &options) == 0);
    return coro;
}

static void finish(clf_coro *coro)
{
    REQUIRE(clf_coro_resume(coro, NUMBER(90)) == NUMBER(91));
    REQUIRE(clf_coro_done(coro));
    clf_coro_destroy(coro);
}

PROOF_FRAME static void *suspend_deeper(clf_coro *self, void *value)
{
    struct canary canary;
    canary_set(&canary);
    value = clf_coro_suspend(self, value);
    REQUIRE(canary_lives(&canary));
    proof_expect("suspend_deeper echo *" ROOT);
    return value;
}

/* Suspends once, and answers each value with the next. */
PROOF_FRAME static void *echo(clf_coro *self, void *value)
{
    return NEXT(suspend_deeper(self, NEXT(value)));
}

PROOF_FRAME static void *return_at_once(clf_coro *self, void *value)
{
    (void)self;
    proof_expect("return_at_once" ROOT);
    return NEXT(value);
}

PROOF_FRAME static void plain_life(uint64_t flags)
{
    struct canary canary;
    canary_set(&canary);
    clf_coro *coro = create(echo, flags, NULL);
    REQUIRE(clf_coro_resume(coro, NUMBER(1)) == NUMBER(2));
    proof_expect("plain_life main * _start");
    finish(coro);
    REQUIRE(canary_lives(&canary));
}

/* Each coroutine gets the stack of the one before. */
PROOF_FRAME static void reused_stacks(void)
{
    clf_coro_destroy(create(echo, 0, NULL));
    clf_coro *abandoned = create(echo, 0, NULL);
    REQUIRE(clf_coro_resume(abandoned, NUMBER(1)) == NUMBER(2));
    clf_coro_destroy(abandoned);
    finish(create(return_at_once, 0, NULL));
}

PROOF_FRAME static void *round_upward(clf_coro *self, void *value)
{
    proof_expect("round_upward clf__coro_main" ROOT);
    fesetround(FE_UPWARD);
    value = clf_coro_suspend(self, value);
    REQUIRE(fegetround() == FE_UPWARD);
    return NEXT(value);
}

/* The library chooses between two ways of switching the mode by the CPU's maker. */
PROOF_FRAME static void differing_fp_modes(bool always_loads)
{
    clf_coro *coro = create(round_upward, CLF_CORO_OWN_FP, NULL);
    ((struct clf_block *)(void *)coro)->always_loads_fp = always_loads;
    clf_coro_resume(coro, NULL);
    REQUIRE(fegetround() == FE_TONEAREST);
    finish(coro);
    REQUIRE(fegetround() == FE_TONEAREST);
}

PROOF_FRAME static void *hand_over(clf_coro *self, void *to)
{
    struct canary canary;
    canary_set(&canary);
    void *value = clf_coro_transfer(self, to, NUMBER(1));
    REQUIRE(canary_lives(&canary));
    proof_expect("hand_over *" ROOT);
    return NEXT(value);
}

/* Into a new coroutine, and then into a suspended one, which finishes. */
PROOF_FRAME static void transfers(uint64_t from_flags, uint64_t to_flags)
{
    clf_coro *to = create(echo, to_flags, NULL);
    for (int i = 0; i < 2; i++) {
        clf_coro *from = create(hand_over, from_flags, NULL);
        REQUIRE(clf_coro_resume(from, to) == NUMBER(2));
        finish(from);
    }
    REQUIRE(clf_coro_done(to));
    clf_coro_destroy(to);
}

PROOF_FRAME static void *before_first_entry(clf_coro *self, void *value)
{
    (void)self;
    proof_expect("before_first_entry clf__coro_main" ROOT);
    return NEXT(value);
}

PROOF_FRAME static void *above_suspend(clf_coro *self, void *value)
{
    (void)self;
    proof_expect("above_suspend * suspend_deeper echo clf__coro_main" ROOT);
    return NEXT(value);
}

PROOF_FRAME static void on_top(void)
{
    clf_coro *coro = create(echo, 0, NULL);
    REQUIRE(clf_coro_resume_with(coro, before_first_entry, NUMBER(1)) == NUMBER(3));
    REQUIRE(clf_coro_resume_with(coro, above_suspend, NUMBER(4)) == NUMBER(6));
    clf_coro_destroy(coro);
}

PROOF_FRAME static void *call_out_of_line(clf_coro *self, void *to)
{
    void *value = (clf_coro_suspend)(self, NULL);
    value = (clf_coro_transfer)(self, to, value);
    proof_expect("call_out_of_line" ROOT);
    return NEXT(value);
}

PROOF_FRAME static void *above_out_of_line(clf_coro *self, void *value)
{
    (void)self;
    proof_expect("above_out_of_line clf_coro_suspend call_out_of_line" ROOT);
    return value;
}

/* For a coroutine whose switches go through C (a detour): its suspend returns to such a switch,
 * and its transfer leaves the fast path. */
PROOF_FRAME static void out_of_line(bool detour)
{
    clf_coro *coro = create(call_out_of_line, 0, NULL);
    clf_coro *to = create(echo, detour ? CLF_CORO_OWN_FP : 0, NULL);
    REQUIRE((clf_coro_resume)(coro, to) == NULL);
    if (detour)
        REQUIRE(clf_coro_resume_with(coro, above_out_of_line, NUMBER(1)) == NUMBER(2));
    else
        REQUIRE((clf_coro_resume)(coro, NUMBER(1)) == NUMBER(2));
    REQUIRE(!(clf_coro_done)(to));
    clf_coro_destroy(to);
    finish(coro);
}

/* Over-aligned and of variable size, so the compiler needs a base pointer or the like. */
PROOF_FRAME static void *realigned(clf_coro *self, void *size)
{
    _Alignas(64) struct canary fixed;
    struct canary *variable = __builtin_alloca(sizeof *variable + (uintptr_t)size);
    canary_set(&fixed);
    canary_set(variable);
    void *value = clf_coro_suspend(self, NULL);
    REQUIRE(canary_lives(&fixed) && canary_lives(variable));
    return NEXT(value);
}

/* Calls nothing that it can see, so its locals may lie in the red zone. */
PROOF_FRAME static void *nearly_a_leaf(clf_coro *self, void *value)
{
    volatile uintptr_t local = (uintptr_t)value;
    value = clf_coro_suspend(self, NULL);
    return NUMBER((uintptr_t)value + local);
}

PROOF_FRAME static void unusual_frames(void)
{
    clf_coro_fn *const functions[] = {realigned, nearly_a_leaf};
    for (size_t i = 0; i < 2; i++) {
        clf_coro *coro = create(functions[i], 0, NULL);
        REQUIRE(clf_coro_resume(coro, NUMBER(1)) == NULL);
        finish(coro);
    }
}

PROOF_FRAME static void *parent(clf_coro *self, void *child)
{
    REQUIRE(clf_coro_resume(child, NUMBER(1)) == NUMBER(2));
    proof_expect("parent" ROOT);
    void *value = clf_coro_suspend(self, NULL);
    finish(child);
    return NEXT(value);
}

PROOF_FRAME static void nested(void *parent_stack, void *child_stack)
{
    clf_coro *coro = create(parent, 0, parent_stack);
    REQUIRE(clf_coro_resume(coro, create(echo, 0, child_stack)) == NULL);
    finish(coro);
}

PROOF_FRAME static void stacks_above_and_below(void)
{
    static char stacks[2][STACK_SIZE];
    nested(stacks[0], stacks[1]);
    nested(stacks[1], stacks[0]);
}

static atomic_bool crowd_may_leave;

/* Keeps switching, unobserved, while another thread is stepped. */
static void *crowd(void *unused)
{
    do {
        clf_coro *coro = create(echo, 0, NULL);
        clf_coro_resume(coro, NULL);
        clf_coro_destroy(coro);
        usleep(1000); /* the tracer may have no other CPU */
    } while (!atomic_load(&crowd_may_leave));
    return unused;
}

PROOF_FRAME static void *second_thread(void *coro)
{
    proof_step();
    REQUIRE((clf_coro_resume)(coro, NUMBER(1)) == NUMBER(2));
    clf_coro_destroy(coro);
    proof_expect("second_thread ? ?");
    return NULL;
}

/* A thread's first resume takes the slow path, and here resumes a coroutine that another thread
 * suspended. This thread's stack is static, so it lies below the pool's stacks; the main thread's
 * lies above them. */
PROOF_FRAME static void change_of_thread(void)
{
    static _Alignas(4096) char stack[256 << 10];
    pthread_attr_t attributes;
    pthread_t stepped, unobserved;
    clf_coro *coro = create(echo, 0, NULL);
    REQUIRE(clf_coro_resume(coro, NUMBER(1)) == NUMBER(2));
    proof_run();
    REQUIRE(pthread_create(&unobserved, NULL, crowd, NULL) == 0);
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstack(&attributes, stack, sizeof stack) == 0);
    proof_follow_next_thread();
    REQUIRE(pthread_create(&stepped, &attributes, second_thread, coro) == 0);
    REQUIRE(pthread_join(stepped, NULL) == 0);
    atomic_store(&crowd_may_leave, true);
    REQUIRE(pthread_join(unobserved, NULL) == 0);
    pthread_attr_destroy(&attributes);
    proof_step();
}

int main(void)
{
    proof_run();
    subject_handle_signals();
    proof_step();
    plain_life(0); /* with an empty pool, on a thread that is not set up */
    plain_life(0);
    plain_life(CLF_CORO_OWN_FP);
    reused_stacks();
    differing_fp_modes(false);
    differing_fp_modes(true);
    transfers(0, 0);
    transfers(0, CLF_CORO_OWN_FP);
    transfers(CLF_CORO_OWN_FP, 0);
    on_top();
    out_of_line(false);
    out_of_line(true);
    unusual_frames();
    stacks_above_and_below();
    change_of_thread();
    if (play_cxx_scenes)
        play_cxx_scenes();
    proof_run();
    return 0;
}
