/* Everything below a suspended stack's pointer and red zone is dead, provided that the pointer is
 * that stack's own. It need not be, in two ways:
 *
 *   - A nested coroutine may have suspended the outer one. The outer block then holds the nested
 *     stack's pointer, and the chain of resumers leads back to the outer stack's.
 *   - A coroutine or a ucontext may run on a *borrowed* stack: an array in a frame of another
 *     stack. Its pointer then lies inside the other stack, above frames that are still live.
 *
 * Wherever the owner of a stack pointer is in doubt, nothing is freed. */
#include "coro/shrink.h"

#include "base/safe_read.h"
#include "stack/os.h"

#include <pthread.h>
#include <ucontext.h>

enum {
    RED_ZONE = 128, /* x86_64's; aarch64 has none */
    STEP_BYTES = 1 << 20,
};

/* Weak, so that it is NULL in a static program that makes no ucontext. */
#pragma weak makecontext

/* Where the function of every ucontext returns to. It marks the top of such a stack, as the root's
 * address marks the top of a coroutine's. */
static uintptr_t ucontext_root;

static void find_ucontext_root(void)
{
    static ucontext_t context;
    static uintptr_t stack[64];
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    if (makecontext) {
        makecontext(&context, find_ucontext_root, 0);
        ucontext_root = clf__return_address_on_entry(&context);
        /* libclearfiber-context's is further up, and is the one word that it writes here. */
        for (size_t i = 0; i < sizeof stack / sizeof stack[0]; i++)
            ucontext_root = stack[i] ? stack[i] : ucontext_root;
    }
}

static bool lies_on(const clf_coro *coro, const char *stack, const void *sp)
{
    return (uintptr_t)sp - (uintptr_t)stack < (uintptr_t)coro - (uintptr_t)stack;
}

/* The coroutine whose root frame has its return address at `word`. */
static clf_coro *coro_above(uintptr_t word)
{
    uintptr_t frame = word - offsetof(struct clf_root_frame, start.return_address);
    return (clf_coro *)(frame + sizeof(struct clf_root_frame));
}

/* Whether the top of another stack lies between `sp` and the top of the coroutine's. A stale copy
 * of either mark only keeps pages that could have been freed. */
__attribute__((no_sanitize_address)) static bool is_borrowed(const clf_coro *coro, const void *sp)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ucontext_root);
    bool found = false;
    clf__tools_overlook_reads(true);
    for (const uintptr_t *word = sp; !found && coro_above((uintptr_t)word) < coro; word++) {
        if (clf__is_root_address(*word)) {
            const clf_coro *inner = coro_above((uintptr_t)word);
            found = (uintptr_t)inner % _Alignof(clf_coro) == 0 && inner + 1 < coro &&
                    clf__block_state(&inner->block) == CLF_RUNNING &&
                    lies_on(inner, inner->stack, sp);
        } else if (ucontext_root && clf__strip_signature(*word) == ucontext_root) {
            found = true;
        }
    }
    clf__tools_overlook_reads(false);
    return found;
}

/* For a stack that the program supplied, of which the library keeps no list: follows the frame
 * pointers to its root. Returns NULL if they lead anywhere else. */
static clf_coro *owner_by_frames(struct clf_saved saved)
{
    uintptr_t record[2], floor = (uintptr_t)saved.sp; /* the caller's fp, and the return address */
    for (uintptr_t fp = (uintptr_t)saved.fp;
         fp >= floor && clf__read_own_memory(fp, record, sizeof record) == sizeof record;
         floor = fp + sizeof record, fp = record[0]) {
        if (clf__is_root_address(record[1])) {
            clf_coro *owner = coro_above(fp + sizeof *record);
            return !owner->pooled && lies_on(owner, owner->stack, saved.sp) ? owner : NULL;
        }
    }
    return NULL;
}

/* The coroutine whose frames end at `saved`, or NULL if that is unknown. */
static clf_coro *owner_of(struct clf_saved saved, clf_coro *likely)
{
    clf_coro *host = likely;
    if (!lies_on(host, host->stack, saved.sp)) {
        const struct clf_pooled_stack *stack = clf__slab_find((uintptr_t)saved.sp);
        host = stack ? (clf_coro *)(uintptr_t)stack - 1 : NULL;
    }
    return host && !is_borrowed(host, saved.sp) ? host : owner_by_frames(saved);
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
    return (struct dead_pages){clf__residency_first(residency, (char *)low, high), high, has_more};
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
    /* The usual case is a shallow fiber. It costs one system call, and no search of its frames. */
    if (lies_on(coro, coro->stack, saved.sp)) {
        struct dead_pages dead = find_dead_pages(coro, saved.sp, step, residency);
        if (dead.low == dead.high)
            return dead.has_more;
    }
    bool has_more = false;
    for (clf_coro *owner; (owner = owner_of(saved, coro)); saved = owner->block.resumer) {
        if (owner != coro && clf__block_state(&owner->block) != CLF_RUNNING)
            break;
        struct dead_pages dead = find_dead_pages(owner, saved.sp, step, residency);
        free_dead_pages(owner, dead);
        has_more |= dead.has_more;
        if (owner == coro)
            break;
    }
    return has_more;
}
