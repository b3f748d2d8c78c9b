/* The *block*: the part of a coroutine that the switch routines read, on every architecture.
 *
 * A switch is an indirect jump to a *route*, one of several code paths inside clf_switch, whose
 * address is stored in the block. A route handles only the common case. In any other it *declines*:
 * it jumps straight back, and hands its caller a *detour*, a C function to call instead.
 *
 * A block has two *sides*: the coroutine's own saved registers, and those of its resumer. */
#ifndef CLF_ARCH_BLOCK_H
#define CLF_ARCH_BLOCK_H

#define CLF_SAVED_SP 0
#define CLF_SAVED_FP 8
#define CLF_SAVED_BASE 16

#define CLF_BLOCK_RESUME 0
#define CLF_BLOCK_SUSPEND 8
#define CLF_BLOCK_TRANSFER 16
#define CLF_BLOCK_PC 24
#define CLF_BLOCK_OWN 32
#define CLF_BLOCK_RESUMER 56
#define CLF_BLOCK_ENTRY 80
#define CLF_BLOCK_DETOURS 88
#define CLF_BLOCK_OWN_FP_CONTROL 96
#define CLF_BLOCK_RESUMER_FP_CONTROL 104
#define CLF_BLOCK_TRANSFER_TO 112
#define CLF_BLOCK_ALWAYS_LOADS_FP 120

#define CLF_DETOUR_RESUME 0
#define CLF_DETOUR_SUSPEND 8
#define CLF_DETOUR_TRANSFER 16

#define CLF_GATE_EXCEPTIONS 0
#define CLF_GATE_PC_FLOOR 8

#ifndef __ASSEMBLER__

#include <clearfiber/coro.h>

#define CLF_HIDDEN __attribute__((visibility("hidden")))
#define CLF_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The saved registers of a stack that is not running. All its other live ones are spilled on it. */
struct clf_saved {
    void *sp;
    void *fp;
    void *base; /* the register that clang may reserve as a base pointer */
};

/* Addresses inside clf_switch. */
struct clf_routes {
    const void *resume, *suspend, *transfer;
};

/* A coroutine gets the cheapest kind of routes that does all it needs. */
enum clf_route_kind {
    CLF_ROUTES_PLAIN,
    CLF_ROUTES_CXX, /* declines while the thread is handling an exception */
    /* Those two again, for a fiber. Its transfer is a *pass*, which checks no state and leaves the
     * target's `resumer` as it was. So it touches only the first cache line of each block. */
    CLF_ROUTES_FIBER,
    CLF_ROUTES_FIBER_CXX,
    CLF_ROUTES_OWN_FP,  /* as CLF_ROUTES_CXX, and exchanges the FP control state */
    CLF_ROUTES_DECLINE, /* leaves every switch to C */
    CLF_ROUTES_FORCED,  /* for that C code: never declines, and passes a detour to the target */
};
extern CLF_HIDDEN const struct clf_routes clf__routes[];

/* What the caller of a declined switch is told to call instead. */
struct clf_detours {
    clf_coro_fn *resume, *suspend, *transfer;
};

/* The first function to run on a stack. Its arguments are the first switch's clf_message. */
typedef void *clf_entry_fn(clf_coro *self, void *value, clf_coro_fn *detour);

struct clf_block {
    struct clf_routes routes;
    /* Where the side that is not running will continue. Its sign is also the coroutine's state,
     * since a store to a separate field would make a switch an eighth slower.
     *     positive   suspended: the coroutine's pc
     *     negative   running: the complement of its resumer's pc
     *     zero       done */
    intptr_t pc;
    struct clf_saved own, resumer;
    clf_entry_fn *entry;
    const struct clf_detours *detours;
    uint64_t own_fp_control, resumer_fp_control;
    clf_coro *transfer_to; /* the target of a declined transfer */
    bool always_loads_fp;  /* see clf__fp_load_beats_comparing */
};

enum clf_coro_state {
    CLF_RUNNING = -1,
    CLF_DONE = 0,
    CLF_SUSPENDED = 1
};

static inline enum clf_coro_state clf__block_state(const struct clf_block *block)
{
    return block->pc > 0 ? CLF_SUSPENDED : block->pc < 0 ? CLF_RUNNING : CLF_DONE;
}

/* The per-thread state that routes test. Both fields start with values that make a route decline,
 * so a thread's first switch goes through C, which sets the thread up. */
struct clf_thread_gate {
    const void *exceptions; /* two words, both zero unless an exception is being handled */
    intptr_t pc_floor;      /* a resume needs a pc above this: 0 once set up */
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
CLF_CHECK_OFFSET(clf_saved, sp, CLF_SAVED_SP);
CLF_CHECK_OFFSET(clf_saved, fp, CLF_SAVED_FP);
CLF_CHECK_OFFSET(clf_saved, base, CLF_SAVED_BASE);
CLF_CHECK_OFFSET(clf_block, routes.resume, CLF__ROUTE_RESUME);
CLF_CHECK_OFFSET(clf_block, routes.suspend, CLF__ROUTE_SUSPEND);
CLF_CHECK_OFFSET(clf_block, routes.transfer, CLF__ROUTE_TRANSFER);
CLF_CHECK_OFFSET(clf_block, routes.resume, CLF_BLOCK_RESUME);
CLF_CHECK_OFFSET(clf_block, routes.suspend, CLF_BLOCK_SUSPEND);
CLF_CHECK_OFFSET(clf_block, routes.transfer, CLF_BLOCK_TRANSFER);
CLF_CHECK_OFFSET(clf_block, pc, CLF__PC_OFFSET);
CLF_CHECK_OFFSET(clf_block, pc, CLF_BLOCK_PC);
CLF_CHECK_OFFSET(clf_block, own, CLF_BLOCK_OWN);
CLF_CHECK_OFFSET(clf_block, resumer, CLF_BLOCK_RESUMER);
CLF_CHECK_OFFSET(clf_block, entry, CLF_BLOCK_ENTRY);
CLF_CHECK_OFFSET(clf_block, detours, CLF_BLOCK_DETOURS);
CLF_CHECK_OFFSET(clf_block, own_fp_control, CLF_BLOCK_OWN_FP_CONTROL);
CLF_CHECK_OFFSET(clf_block, resumer_fp_control, CLF_BLOCK_RESUMER_FP_CONTROL);
CLF_CHECK_OFFSET(clf_block, transfer_to, CLF_BLOCK_TRANSFER_TO);
CLF_CHECK_OFFSET(clf_block, always_loads_fp, CLF_BLOCK_ALWAYS_LOADS_FP);
CLF_CHECK_OFFSET(clf_detours, resume, CLF_DETOUR_RESUME);
CLF_CHECK_OFFSET(clf_detours, suspend, CLF_DETOUR_SUSPEND);
CLF_CHECK_OFFSET(clf_detours, transfer, CLF_DETOUR_TRANSFER);
CLF_CHECK_OFFSET(clf_thread_gate, exceptions, CLF_GATE_EXCEPTIONS);
CLF_CHECK_OFFSET(clf_thread_gate, pc_floor, CLF_GATE_PC_FLOOR);

#endif
#endif
