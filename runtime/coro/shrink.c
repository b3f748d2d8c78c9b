/* Everything below a suspended stack's pointer and red zone is dead, provided that the pointer is
 * that stack's own. It need not be, in two ways:
 *
 *   - A nested coroutine may have suspended the outer one. The outer block then holds the nested
 *     stack's pointer, and the chain of resumers leads back to the outer stack's.
 *   - A coroutine, a ucontext or any library's context may run on a *borrowed* stack: an array in a
 *     frame of another stack. Its pointer then lies inside the other stack, above live frames.
 *
 * So a stack is shrunk only if its frames unwind from that pointer to its own root. Frame pointers
 * would not prove it: a ucontext inherits one, which leads to the root of the stack that it
 * borrows from. */
#include "coro/shrink.h"

#include "base/cfi.h"
#include "stack/os.h"

enum {
    RED_ZONE = 128, /* x86_64's; aarch64 has none */
    STEP_BYTES = 1 << 20,
};

static bool lies_on(const clf_coro *coro, const char *stack, const void *sp)
{
    return (uintptr_t)sp - (uintptr_t)stack < (uintptr_t)coro - (uintptr_t)stack;
}

/* The coroutine whose frames end at `saved` and `pc`, or NULL if that is unknown. */
static clf_coro *owner_of(struct clf_saved saved, intptr_t pc, const clf_coro *likely)
{
    struct clf_cfi_frame frame = {(uintptr_t)pc, (uintptr_t)saved.sp, (uintptr_t)saved.fp};
    uintptr_t readable_end = lies_on(likely, likely->stack, saved.sp)
                                 ? (uintptr_t)likely
                                 : (uintptr_t)clf__slab_find(frame.sp);
    while (!clf__is_root_address(frame.pc))
        if (!clf__cfi_step(&frame, readable_end))
            return NULL;
    clf_coro *owner = (clf_coro *)(frame.sp - offsetof(struct clf_root_frame, root) +
                                   sizeof(struct clf_root_frame));
    return lies_on(owner, owner->stack, saved.sp) ? owner : NULL;
}

/* What one step may free of one stack. */
struct dead_pages {
    char *low, *high; /* `low` is in memory, unless there are none */
    bool has_more;
};

static struct dead_pages find_dead_pages(const clf_coro *coro, const void *sp, unsigned step,
                                         struct clf_residency *residency)
{
    uintptr_t live = ((uintptr_t)sp - RED_ZONE) & -clf__os_page_size();
    uintptr_t low = (uintptr_t)coro->stack + (uintptr_t)step * STEP_BYTES;
    if (!coro->pooled || coro->pooled->is_locked || low >= live)
        return (struct dead_pages){0};
    bool has_more = live - low > STEP_BYTES;
    char *high = (char *)(has_more ? low + STEP_BYTES : live);
    clf__tools_overlook_reads(true);
    char *first = clf__residency_first(residency, (char *)low, high);
    clf__tools_overlook_reads(false);
    return (struct dead_pages){first, high, has_more};
}

static void free_dead_pages(clf_coro *coro, struct dead_pages dead)
{
    if (dead.low == dead.high)
        return;
    clf__coro_keep_high_water(coro, dead.low, dead.high);
    coro->pooled->is_locked = !clf__os_discard(dead.low, (size_t)(dead.high - dead.low));
}

bool clf__coro_shrink(clf_coro *coro, unsigned step, struct clf_residency *residency)
{
    struct clf_saved saved = coro->block.own;
    if (clf__block_state(&coro->block) != CLF_SUSPENDED)
        return false;
    /* The usual case is a shallow fiber. It costs one system call, and no walk of its frames. */
    if (lies_on(coro, coro->stack, saved.sp)) {
        struct dead_pages dead = find_dead_pages(coro, saved.sp, step, residency);
        if (dead.low == dead.high)
            return dead.has_more;
    }
    bool has_more = false;
    intptr_t pc = coro->block.pc;
    for (clf_coro *owner; (owner = owner_of(saved, pc, coro));) {
        if (owner != coro && clf__block_state(&owner->block) != CLF_RUNNING)
            break;
        struct dead_pages dead = find_dead_pages(owner, saved.sp, step, residency);
        free_dead_pages(owner, dead);
        has_more |= dead.has_more;
        if (owner == coro)
            break;
        saved = owner->block.resumer;
        pc = ~owner->block.pc;
    }
    return has_more;
}
