/* Every path through libclearfiber-context's assembly. */
#include "subject.h"
#include "support/fcontext.h"

#ifdef SEES_INSIDE
#include "compat.h"
#endif

#include <errno.h>
#include <fenv.h>
#include <ucontext.h>

#define CONTEXT_ROOT " clf_context_start clf_fiber_root"

enum {
    STACK_SIZE = 64 * 1024,
    STACKS = 10,
};

/* The tracer knows a stack by its address, so none is used twice. */
static char *new_stack(void)
{
    static char stacks[STACKS][STACK_SIZE];
    static size_t used;
    REQUIRE(used < STACKS);
    return stacks[used++];
}

PROOF_FRAME static void echo(struct transfer transfer)
{
    struct canary canary;
    canary_set(&canary);
    for (;;) {
        proof_expect("echo" CONTEXT_ROOT);
        REQUIRE(canary_lives(&canary));
        transfer = jump_fcontext(transfer.from, transfer.data);
    }
}

PROOF_FRAME static struct transfer on_top(struct transfer transfer)
{
    proof_expect("on_top *" CONTEXT_ROOT);
    return transfer;
}

/* Each switch is made with the same FP control state on both sides, and with another. */
PROOF_FRAME static void switch_fcontexts(void)
{
    void *context = make_fcontext(new_stack() + STACK_SIZE, STACK_SIZE, echo);
    for (int round = 0; round < 2; round++) {
        fesetround(round ? FE_UPWARD : FE_TONEAREST);
        context = jump_fcontext(context, NULL).from;
        context = ontop_fcontext(context, NULL, on_top).from;
        proof_expect("switch_fcontexts * main * _start");
    }
    fesetround(FE_TONEAREST);
}

PROOF_FRAME static void use_newer_names(void)
{
    void *context = newer_make_fcontext(new_stack() + STACK_SIZE, STACK_SIZE, echo);
    context = newer_jump_fcontext(context, NULL).from;
    REQUIRE(newer_ontop_fcontext(context, &context, on_top).data == &context);
}

static ucontext_t resumer, context;

PROOF_FRAME static void prepare(ucontext_t *new)
{
    REQUIRE(getcontext(new) == 0);
    new->uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_SIZE};
    new->uc_link = &resumer;
}

PROOF_FRAME static void yield_once(void)
{
    proof_expect("yield_once" CONTEXT_ROOT);
    REQUIRE(swapcontext(&context, &resumer) == 0);
    proof_expect("yield_once" CONTEXT_ROOT);
}

PROOF_FRAME static void take_many(int a, int b, int c, int d, int e, int f, int g, int h, int i,
                                  int j, int k)
{
    proof_expect("take_many clf_context_call" CONTEXT_ROOT);
    REQUIRE(a + b + c + d + e + f + g + h + i + j + k == 66);
}

PROOF_FRAME static void switch_ucontexts(void)
{
    prepare(&context);
    makecontext(&context, yield_once, 0);
    REQUIRE(swapcontext(&resumer, &context) == 0);
    REQUIRE(swapcontext(&resumer, &context) == 0); /* it comes back by its link */
    prepare(&context);
    makecontext(&context, (void (*)(void))take_many, 11, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    REQUIRE(swapcontext(&resumer, &context) == 0);
    proof_expect("switch_ucontexts main * _start");
}

/* The frame is large, so that the tracer takes leaving it for a change of stack. */
PROOF_FRAME static void go_back(void)
{
    char room[1024];
    __asm__ volatile("" : "=m"(room));
    REQUIRE(setcontext(&context) == 0);
}

PROOF_FRAME static void resume_getcontext(void)
{
    volatile int returns = 0;
    REQUIRE(getcontext(&context) == 0);
    proof_expect("resume_getcontext main * _start");
    if (++returns < 3)
        go_back();
}

PROOF_FRAME static void fail_to_switch(void)
{
    ucontext_t *volatile unmapped = (ucontext_t *)16;
    REQUIRE(setcontext(unmapped) == -1 && errno == EFAULT);
    REQUIRE(swapcontext(&resumer, unmapped) == -1 && errno == EFAULT);
}

#ifdef SEES_INSIDE
PROOF_FRAME static struct transfer other_switch(void *to, void *data)
{
    proof_expect("other_switch pass_on * main * _start");
    return (struct transfer){to, data};
}

PROOF_FRAME static void pass_on(void)
{
    static void *foreign[32];
    REQUIRE(jump_fcontext(foreign, NULL).from == foreign);
    REQUIRE(ontop_fcontext(foreign, NULL, on_top).from == foreign);
}

PROOF_FRAME static void take_rare_paths(void)
{
    REQUIRE(!clf__has_shadow_stack());
    clf__fcontext.other_jump = clf__fcontext.other_ontop = other_switch;
    clf__fcontext.made_any = false;
    pass_on();
    clf__fcontext.always_loads_fp =
        !clf__fcontext.always_loads_fp; /* as on the other vendor's CPU */
    switch_fcontexts();
    pass_on();
}
#endif

/* This runs before a static library's own constructors, so its makecontext takes the detour. */
__attribute__((constructor(101))) PROOF_FRAME static void start_early(void)
{
    proof_run();
    subject_handle_signals();
    /* The first call looks for Boost, and a dlsym that fails leaves by longjmp. */
    make_fcontext(new_stack() + STACK_SIZE, STACK_SIZE, echo);
    prepare(&context);
    proof_step();
    makecontext(&context, yield_once, 0);
    proof_expect("start_early * _start");
}

int main(void)
{
    switch_fcontexts();
    use_newer_names();
    switch_ucontexts();
    resume_getcontext();
    fail_to_switch();
#ifdef SEES_INSIDE
    take_rare_paths();
#endif
    proof_run();
    return 0;
}
