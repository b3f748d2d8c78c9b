/* Takes two fibers through each direct switch, and back to the worker's loop after one. With
 * SEES_INSIDE, a signal at every instruction also checks which fiber an observer would name, and
 * that it could read the other's saved registers. */
#include "subject.h"

#define FIBER " clf_fiber_main *" ROOT

static clf_semaphore permits[2];

#ifdef SEES_INSIDE
#include "sched/turn.h"

/* A place on each stack, and the fiber that it belongs to. */
static struct {
    uintptr_t address;
    const clf_fiber *fiber;
} stacks[4];
static size_t stack_count;
static unsigned long leaving_seen;

static void note_stack(void)
{
    stacks[stack_count].address = (uintptr_t)__builtin_frame_address(0);
    stacks[stack_count++].fiber = clf_self();
}

static void require_others_suspended(const clf_fiber *running)
{
    for (size_t i = 0; i < stack_count; i++) {
        const clf_coro *coro = stacks[i].fiber->coro;
        REQUIRE(stacks[i].fiber == running || !coro ||
                clf__block_state(&coro->block) == CLF_SUSPENDED);
    }
}

static void check_fiber(void *context)
{
    const uintptr_t reach = 16384, sp = clf__interrupted_sp(context);
    for (size_t i = 0; i < stack_count; i++) {
        if (sp - stacks[i].address + reach < 2 * reach) {
            REQUIRE(clf__fiber_at_sp(sp) == stacks[i].fiber);
            leaving_seen += clf__fiber_self() != stacks[i].fiber;
            require_others_suspended(stacks[i].fiber);
        }
    }
}
#else
#define note_stack() (void)0
#endif

PROOF_FRAME static void yield_inline(void)
{
    struct canary canary;
    canary_set(&canary);
    clf_yield();
    proof_expect("yield_inline *" ROOT);
    REQUIRE(canary_lives(&canary));
}

PROOF_FRAME static void yield_exported(void)
{
    void (*volatile exported)(void) = clf_yield;
    exported();
    proof_expect("yield_exported play" FIBER);
}

PROOF_FRAME static void *yield_nested(clf_coro *self, void *value)
{
    (void)self;
    note_stack();
    yield_inline();
    proof_expect("yield_nested *" ROOT);
    return value;
}

PROOF_FRAME static void wake_and_wait(size_t own, clf_deadline deadline)
{
    clf_semaphore_release(&permits[1 - own]);
    REQUIRE(clf_semaphore_acquire(&permits[own], deadline) == 0);
    proof_expect("wake_and_wait play" FIBER);
}

PROOF_FRAME static void *play(void *index)
{
    clf_coro *nested;
    REQUIRE(clf_coro_create(&nested, yield_nested, NULL) == 0);
    note_stack();
    clf_yield(); /* until both have started */
    yield_inline();
    yield_exported();
    clf_coro_resume(nested, NULL);
    for (int i = 0; i < 2; i++)
        wake_and_wait((size_t)index, i ? CLF_FOREVER : clf_after(60 * CLF_SECOND));
    clf_yield();
    proof_expect("play" FIBER);
    return nested;
}

static void *direct(void *unused)
{
    clf_fiber *players[2];
    void *nested[2];
    proof_run(); /* filling the worker's caches takes many steps, and switches nowhere */
    for (size_t i = 0; i < 2; i++)
        REQUIRE(clf_spawn(&players[i], play, (void *)i, NULL) == 0);
    subject_fill_the_pool();
    proof_step();
    for (size_t i = 0; i < 2; i++)
        REQUIRE(clf_join(players[i], &nested[i], CLF_FOREVER) == 0);
    proof_run();
    for (size_t i = 0; i < 2; i++)
        clf_coro_destroy(nested[i]);
    return unused;
}

int main(void)
{
    proof_run();
    subject_handle_signals();
#ifdef SEES_INSIDE
    subject_on_signal = check_fiber;
#endif
    subject_fill_the_pool();
    proof_step();
    REQUIRE(clf_run(direct, NULL, NULL, &(clf_options){.workers = 1}) == 0);
#ifdef SEES_INSIDE
    REQUIRE(leaving_seen > 0); /* so the running fiber alone would have been the wrong answer */
#endif
    return 0;
}
