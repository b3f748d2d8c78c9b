/* A coroutine's record, which lies at the top of its own stack. */
#ifndef CLF_CORO_H
#define CLF_CORO_H

#include "context.h"
#include "coro/tools.h"
#include "stack/pool.h"

struct clf_coro {
    struct clf_block block;
    clf_coro_fn *fn;
    const char *name;
    bool own_fp;
    bool watched;     /* by a sanitizer or Valgrind, which `tools` is for */
    bool is_followed; /* clf__coro_follower is called whenever it is entered */
    bool destroyed;   /* catches stale handles until the memory is reused */
    /* The stack is the pool's if `pooled` is set, the allocator's if that has a
     * release function, and otherwise the caller's. */
    struct clf_pooled_stack *pooled;
    clf_stack_allocator allocator;
    char *stack;
    size_t stack_size; /* unless pooled */
    struct clf_tool_state tools;
} __attribute__((aligned(64)));

/* Whether any coroutine has ever had FP state of its own. */
extern CLF_HIDDEN _Atomic bool clf__own_fp_in_use;

/* A hook on entering a coroutine, by which labels in perf reach nested coroutines. While the flag
 * is set, each new coroutine on a guarded, pooled stack is *followed*: the hook is called just
 * before every switch into it. */
extern CLF_HIDDEN _Atomic bool clf__coro_follows_new;
extern CLF_HIDDEN void (*_Atomic clf__coro_follower)(clf_coro *coro);

/* The function that every fiber's coroutine runs, by which an overflow report tells a fiber from
 * a plain coroutine. The scheduler sets it before it starts any; NULL in a program without one. */
extern CLF_HIDDEN clf_coro_fn *clf__coro_fiber_fn;

/* The name of a fiber that has no label. Its address tells it from a label with the same text. */
extern CLF_HIDDEN const char clf__unlabelled_fiber[];

/* The routes of a fiber without flags; NULL if a tool watches the process. */
const struct clf_routes *clf__coro_fiber_routes(void);

/* Makes a fiber's coroutine, on a stack already taken from the pool. */
clf_coro *clf__coro_place_fiber(struct clf_pooled_stack *stack, const char *name, uint64_t flags);

/* Zeroes the stack of a coroutine that is being made. */
void clf__coro_clear_stack(clf_coro *coro);

/* Remembers the high-water mark within part of a pooled stack, whose pages are about to be
 * freed. */
void clf__coro_keep_high_water(clf_coro *coro, const void *low, const void *high);

/* The C half of the switch, for the cases that the assembly routes decline: see block.h. */
extern CLF_HIDDEN const struct clf_detours clf__coro_detours;

/* Sets what every coroutine needs, whatever its flags. */
static inline void clf__coro_init(clf_coro *coro, clf_coro_fn *fn, const char *name,
                                  const struct clf_routes *routes)
{
    coro->own_fp = coro->watched = coro->destroyed = coro->is_followed = false;
    coro->fn = fn;
    coro->name = name;
    coro->block.routes = *routes;
    coro->block.detours = &clf__coro_detours;
    /* The cast is safe: assembly makes the call, and `fn` ignores the third argument register. */
    coro->block.entry = (clf_entry_fn *)(void (*)(void))fn;
    clf__block_init_stack(&coro->block, coro);
}

static inline clf_coro *clf__coro_on(struct clf_pooled_stack *stack)
{
    clf_coro *coro = (clf_coro *)stack - 1;
    coro->pooled = stack;
    coro->stack = stack->low;
    return coro;
}

/* clf__coro_place_fiber for no flags, given routes from clf__coro_fiber_routes. */
static inline clf_coro *clf__coro_place_plain(struct clf_pooled_stack *stack, clf_coro_fn *fn,
                                              const char *name, const struct clf_routes *routes)
{
    clf_coro *coro = clf__coro_on(stack);
    clf__coro_init(coro, fn, name, routes);
    return coro;
}

/* clf_coro_destroy for a fiber's, which has ended and is known only to the scheduler. */
static inline void clf__coro_destroy_ended(clf_coro *coro)
{
    if (CLF_UNLIKELY(coro->watched))
        clf__tools_remove_stack(&coro->tools);
    clf__pool_give(coro->pooled);
}

/* The entry function of a coroutine that needs more than a plain call of `fn`. */
clf_entry_fn clf__coro_main;

/* Ends the running coroutine where it stands. Its resumer then calls `detour`, if any. */
__attribute__((noreturn)) void clf__coro_exit(clf_coro *self, void *value, clf_coro_fn *detour);

/* Aborts, saying that `call` was made on a coroutine in the wrong state. */
__attribute__((noreturn, cold)) void clf__coro_misused(const char *call, const clf_coro *coro);

#endif
