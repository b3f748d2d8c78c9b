/* Making and freeing coroutines. */
#define CLF_NO_INLINE_SWITCH
#include "coro/coro.h"

#include "base/compiler.h"
#include "base/message.h"
#include "base/options.h"
#include "base/own_call.h"
#include "coro/overflow.h"
#include "coro/thread.h"

#include <pthread.h>
#include <stdatomic.h>

#define KNOWN_FLAGS ((uint64_t)(CLF_CORO_OWN_FP | CLF_CORO_NO_GUARD | CLF_CORO_MEASURE_STACK))

static bool options_are_valid(const clf_coro_options *options)
{
    const clf_stack_allocator *allocator = options->allocator;
    if (options->flags & ~KNOWN_FLAGS)
        return false;
    if (options->stack && (allocator || options->stack_size == 0))
        return false;
    if (allocator && (!allocator->allocate || !allocator->release))
        return false;
    return clf__stack_size_is_valid(options->stack_size);
}

_Atomic bool clf__own_fp_in_use, clf__coro_follows_new;
void (*_Atomic clf__coro_follower)(clf_coro *coro);
clf_coro_fn *clf__coro_fiber_fn;
const char clf__unlabelled_fiber[] = "fiber";

static clf_coro *place_on_callers_stack(size_t size, const clf_coro_options *options)
{
    clf_stack_allocator allocator = {0};
    char *memory = options->stack;
    if (!memory) {
        allocator = *options->allocator;
        memory = allocator.allocate(allocator.context, size);
        if (!memory)
            return NULL;
    }
    char *top = memory + size - (uintptr_t)(memory + size) % _Alignof(clf_coro);
    clf_coro *coro = (clf_coro *)(void *)top - 1;
    coro->pooled = NULL;
    coro->allocator = allocator;
    coro->stack = memory;
    coro->stack_size = size;
    return coro;
}

/* The routes that this process needs; NULL until its first coroutine. */
static const struct clf_routes *_Atomic process_routes;

static bool always_loads_fp; /* published by `process_routes` */

static void set_up_process(void)
{
    always_loads_fp = clf__fp_load_beats_comparing();
    clf__overflow_watch_process();
    process_routes = &clf__routes[clf__tools_present()      ? CLF_ROUTES_DECLINE
                                  : clf__exceptions_exist() ? CLF_ROUTES_CXX
                                                            : CLF_ROUTES_PLAIN];
}

void clf__use_cxx_runtime(void *(*get_globals)(void))
{
    const struct clf_routes *plain = &clf__routes[CLF_ROUTES_PLAIN];
    if (clf__exceptions_add_runtime(get_globals))
        atomic_compare_exchange_strong(&process_routes, &plain, &clf__routes[CLF_ROUTES_CXX]);
}

static const struct clf_routes *usual_routes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct clf_routes *routes = atomic_load_explicit(&process_routes, memory_order_acquire);
    if (CLF_LIKELY(routes))
        return routes;
    clf__own_once(&once, set_up_process);
    return atomic_load_explicit(&process_routes, memory_order_relaxed);
}

static __attribute__((noinline)) void prepare_unusual(clf_coro *coro, uint64_t flags, bool watched)
{
    if (flags & CLF_CORO_MEASURE_STACK) {
        clf__coro_clear_stack(coro);
        clf__block_init_stack(&coro->block, coro);
    }
    coro->own_fp = flags & CLF_CORO_OWN_FP;
    coro->watched = watched;
    if (!coro->own_fp && !watched)
        return;
    coro->block.routes = clf__routes[watched ? CLF_ROUTES_DECLINE : CLF_ROUTES_OWN_FP];
    coro->block.entry = clf__coro_main;
    coro->block.own_fp_control = clf__fp_control_get();
    coro->block.always_loads_fp = always_loads_fp;
    if (coro->own_fp && !clf__own_fp_in_use)
        clf__own_fp_in_use = true;
    if (watched)
        clf__tools_add_stack(&coro->tools, coro->stack, (char *)coro, coro->name);
}

static inline __attribute__((always_inline)) clf_coro *prepare(clf_coro *coro, clf_coro_fn *fn,
                                                               const char *name, uint64_t flags,
                                                               const struct clf_routes *routes)
{
    bool watched = routes == &clf__routes[CLF_ROUTES_DECLINE];
    clf__coro_init(coro, fn, name, routes);
    if (CLF_UNLIKELY((flags & (CLF_CORO_OWN_FP | CLF_CORO_MEASURE_STACK)) || watched))
        prepare_unusual(coro, flags, watched);
    return coro;
}

const struct clf_routes *clf__coro_fiber_routes(void)
{
    if (usual_routes() == &clf__routes[CLF_ROUTES_DECLINE])
        return NULL;
    return &clf__routes[clf__exceptions_exist() ? CLF_ROUTES_FIBER_CXX : CLF_ROUTES_FIBER];
}

clf_coro *clf__coro_place_fiber(struct clf_pooled_stack *stack, const char *name, uint64_t flags)
{
    const struct clf_routes *routes = clf__coro_fiber_routes();
    return prepare(clf__coro_on(stack), clf__coro_fiber_fn, name, flags,
                   routes ? routes : usual_routes());
}

/* Sends every switch into the coroutine through detour.c, which calls the hook. */
static void follow(clf_coro *coro)
{
    coro->is_followed = true;
    coro->block.routes.resume = clf__routes[CLF_ROUTES_DECLINE].resume;
    coro->block.routes.transfer = clf__routes[CLF_ROUTES_DECLINE].transfer;
}

CLF_USES_THREAD_LOCALS int clf_coro_create_sized(clf_coro **coro, clf_coro_fn *fn,
                                                 const clf_coro_options *options,
                                                 size_t options_size)
{
    if (!coro)
        return -EINVAL;
    *coro = NULL;
    clf_coro_options chosen;
    int error = clf__options_read(&chosen, sizeof chosen, options, options_size);
    if (error)
        return error;
    if (!fn || !options_are_valid(&chosen))
        return -EINVAL;

    size_t size = chosen.stack_size ? chosen.stack_size : CLF_STACK_SIZE_DEFAULT;
    if (chosen.stack || chosen.allocator) {
        clf_coro *placed = place_on_callers_stack(size, &chosen);
        *coro = placed ? prepare(placed, fn, chosen.name, chosen.flags, usual_routes()) : NULL;
        return placed ? 0 : -ENOMEM;
    }
    struct clf_pooled_stack *stack;
    error = clf__pool_take(clf__size_class(size, !(chosen.flags & CLF_CORO_NO_GUARD)), &stack);
    if (CLF_UNLIKELY(error))
        return error;
    *coro = prepare(clf__coro_on(stack), fn, chosen.name, chosen.flags, usual_routes());
    if (CLF_UNLIKELY(CLF_PEEK(clf__coro_follows_new)) && !(chosen.flags & CLF_CORO_NO_GUARD))
        follow(*coro);
    return 0;
}

bool clf_coro_done(const clf_coro *coro)
{
    return clf__block_state(&coro->block) == CLF_DONE;
}

CLF_USES_THREAD_LOCALS void clf_coro_destroy(clf_coro *coro)
{
    if (!coro)
        return;
    if (CLF_UNLIKELY(clf__block_state(&coro->block) == CLF_RUNNING || coro->destroyed))
        clf__coro_misused("clf_coro_destroy", coro);
    coro->block.pc = 0;
    coro->destroyed = true;
    if (CLF_UNLIKELY(coro->watched))
        clf__tools_remove_stack(&coro->tools);
    if (CLF_LIKELY(coro->pooled))
        clf__pool_give(coro->pooled);
    else if (coro->allocator.release)
        coro->allocator.release(coro->allocator.context, coro->stack, coro->stack_size);
}

void clf__coro_misused(const char *call, const clf_coro *coro)
{
    static const char *const states[] = {"is running", "has finished", "is suspended"};
    const char *state = states[clf__block_state(&coro->block) - CLF_RUNNING];
    if (coro->destroyed)
        state = "has been destroyed";
    else if (coro->name)
        clf__fatal("%s: coroutine \"%.200s\" (%p) %s", call, coro->name, (const void *)coro, state);
    clf__fatal("%s: coroutine %p %s", call, (const void *)coro, state);
}
