/* The part of a coroutine that the switch routines read, on every architecture. */
#ifndef CLF_ARCH_BLOCK_H
#define CLF_ARCH_BLOCK_H

#define CLF_CONTEXT_SP 0
#define CLF_CONTEXT_PC 8
#define CLF_CONTEXT_FP 16
#define CLF_CONTEXT_BASE 24

#define CLF_BLOCK_TRANSFER 16
#define CLF_BLOCK_STATE 24
#define CLF_BLOCK_OTHER 32
#define CLF_BLOCK_FP_CONTROL 64
#define CLF_BLOCK_ENTRY 72
#define CLF_BLOCK_DETOURS 80
#define CLF_BLOCK_TRANSFER_TO 88

#define CLF_DETOUR_RESUME 0
#define CLF_DETOUR_SUSPEND 8
#define CLF_DETOUR_TRANSFER 16

#define CLF_THREAD_EXCEPTIONS 0
#define CLF_THREAD_READY 8

#define CLF_SUSPENDED 0
#define CLF_RUNNING 1
#define CLF_DONE 2
#define CLF_DESTROYED 3 /* catches stale handles until the memory is reused */

#ifndef __ASSEMBLER__

#include <clearfiber/coro.h>

#define CLF_HIDDEN __attribute__((visibility("hidden")))
#define CLF_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* A stack that is not running. All its other live registers are spilled on it. */
struct clf_context {
    void *sp;
    const void *pc;
    void *fp;
    void *base; /* the register that clang may reserve as a base pointer */
};

/* Addresses inside clf_switch. */
struct clf_routes {
    const void *resume, *suspend, *transfer;
};

/* A coroutine takes the cheapest kind that does all it needs. */
enum clf_route_kind {
    CLF_ROUTES_PLAIN,
    CLF_ROUTES_CXX,     /* declines while the thread is handling an exception */
    CLF_ROUTES_OWN_FP,  /* the same, and exchanges the FP control state */
    CLF_ROUTES_DECLINE, /* leaves every switch to C */
};
extern CLF_HIDDEN const struct clf_routes clf__routes[];

/* What the caller of a declined switch is told to call instead. */
struct clf_detours {
    clf_coro_fn *resume, *suspend, *transfer;
};

/* The bottom function of a stack. It receives the first switch's three registers. */
typedef void *clf_entry_fn(clf_coro *self, void *value, clf_coro_fn *detour);

struct clf_block {
    struct clf_routes routes;
    unsigned char state;
    /* The side that is not running: the coroutine's while it is suspended, and
     * its resumer's while it runs. A switch exchanges these with the registers. */
    struct clf_context other;
    uint64_t other_fp_control;
    clf_entry_fn *entry;
    const struct clf_detours *detours;
    clf_coro *transfer_to; /* the target of a declined transfer */
};

/* What the routes ask about the running thread. Until it is set up both fields
 * make them decline, so that C code meets every thread before a coroutine does. */
struct clf_thread_gate {
    const void *exceptions; /* two words, both zero unless an exception is being handled */
    bool ready;
};
extern CLF_HIDDEN CLF_THREAD_LOCAL struct clf_thread_gate clf__thread_gate;

/* The registers that pass through a switch. */
struct clf_message {
    clf_coro *coro;
    void *value;
    clf_coro_fn *detour;
};

#define CLF_CHECK_OFFSET(type, field, offset) \
    _Static_assert(offsetof(struct type, field) == (offset), #type "." #field " moved")
CLF_CHECK_OFFSET(clf_context, sp, CLF_CONTEXT_SP);
CLF_CHECK_OFFSET(clf_context, pc, CLF_CONTEXT_PC);
CLF_CHECK_OFFSET(clf_context, fp, CLF_CONTEXT_FP);
CLF_CHECK_OFFSET(clf_context, base, CLF_CONTEXT_BASE);
CLF_CHECK_OFFSET(clf_block, routes.resume, CLF__ROUTE_RESUME);
CLF_CHECK_OFFSET(clf_block, routes.suspend, CLF__ROUTE_SUSPEND);
CLF_CHECK_OFFSET(clf_block, routes.transfer, CLF__ROUTE_TRANSFER);
CLF_CHECK_OFFSET(clf_block, routes.transfer, CLF_BLOCK_TRANSFER);
CLF_CHECK_OFFSET(clf_block, state, CLF__STATE_OFFSET);
CLF_CHECK_OFFSET(clf_block, state, CLF_BLOCK_STATE);
CLF_CHECK_OFFSET(clf_block, other, CLF_BLOCK_OTHER);
CLF_CHECK_OFFSET(clf_block, other_fp_control, CLF_BLOCK_FP_CONTROL);
CLF_CHECK_OFFSET(clf_block, entry, CLF_BLOCK_ENTRY);
CLF_CHECK_OFFSET(clf_block, detours, CLF_BLOCK_DETOURS);
CLF_CHECK_OFFSET(clf_block, transfer_to, CLF_BLOCK_TRANSFER_TO);
CLF_CHECK_OFFSET(clf_detours, resume, CLF_DETOUR_RESUME);
CLF_CHECK_OFFSET(clf_detours, suspend, CLF_DETOUR_SUSPEND);
CLF_CHECK_OFFSET(clf_detours, transfer, CLF_DETOUR_TRANSFER);
CLF_CHECK_OFFSET(clf_thread_gate, exceptions, CLF_THREAD_EXCEPTIONS);
CLF_CHECK_OFFSET(clf_thread_gate, ready, CLF_THREAD_READY);
_Static_assert(CLF_DONE == CLF__STATE_DONE, "the inline clf_coro_done reads the state");

#endif
#endif
