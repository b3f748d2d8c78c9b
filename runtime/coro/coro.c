/* Making and freeing coroutines. */
#define CLF_NO_INLINE_SWITCH
#include "coro/coro.h"

#include "coro/overflow.h"
#include "coro/thread.h"

#include <pthread.h>
#include <stdatomic.h>

#define KNOWN_FLAGS ((uint64_t)(CLF_CORO_OWN_FP | CLF_CORO_NO_GUARD))

static bool options_are_valid(const clf_coro_options *options)
{
    const clf_stack_allocator *allocator = options->allocator;
    if (options->flags & ~KNOWN_FLAGS)
        return false;
    if (options->stack && (allocator || options->stack_size == 0))
        return false;
    if (allocator && (!allocator->allocate || !allocator->release))
        return false;
    return options->stack_size == 0 ||
           (options->stack_size >= CLF_STACK_SIZE_MIN && options->stack_size <= CLF_STACK_SIZE_MAX);
}

static int place_on_pooled_stack(size_t size, bool guarded, clf_coro **placed)
{
    struct clf_pooled_stack *stack;
    int error = clf__pool_take(clf__size_class(size, guarded), &stack);
    if (error)
        return error;
    clf_coro *coro = *placed = (clf_coro *)stack - 1;
    coro->pooled = stack;
    coro->stack = stack->low;
    return 0;
}

static int place_on_callers_stack(size_t size, const clf_coro_options *options, clf_coro **placed)
{
    clf_stack_allocator allocator = {0};
    char *memory = options->stack;
    if (!memory) {
        allocator = *options->allocator;
        memory = allocator.allocate(allocator.context, size);
        if (!memory)
            return -ENOMEM;
    }
    char *top = memory + size - (uintptr_t)(memory + size) % _Alignof(clf_coro);
    clf_coro *coro = *placed = (clf_coro *)(void *)top - 1;
    coro->pooled = NULL;
    coro->allocator = allocator;
    coro->stack = memory;
    return 0;
}

/* The routes that this process needs; NULL until its first coroutine. */
static const struct clf_routes *_Atomic process_routes;

static void set_up_process(void)
{
    clf__overflow_watch_process();
    process_routes = &clf__routes[clf__tools_present()      ? CLF_ROUTES_DECLINE
                                  : clf__exceptions_exist() ? CLF_ROUTES_CXX
                                                            : CLF_ROUTES_PLAIN];
}

static const struct clf_routes *usual_routes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (CLF_UNLIKELY(!atomic_load_explicit(&process_routes, memory_order_acquire)))
        pthread_once(&once, set_up_process);
    return atomic_load_explicit(&process_routes, memory_order_relaxed);
}

static void prepare_first_switch(clf_coro *coro)
{
    struct clf_block *block = &coro->block;
    const struct clf_routes *routes = usual_routes();
    coro->watched = routes == &clf__routes[CLF_ROUTES_DECLINE];
    block->detours = &clf__coro_detours;
    clf__block_init_stack(block, coro);
    if (CLF_UNLIKELY(coro->own_fp || coro->watched)) {
        block->routes = coro->watched ? *routes : clf__routes[CLF_ROUTES_OWN_FP];
        block->entry = clf__coro_main;
        block->own_fp_control = clf__fp_control_get();
        if (coro->watched)
            clf__tools_add_stack(&coro->tools, coro->stack, (char *)coro, coro->name);
    } else {
        block->routes = *routes;
        /* Assembly calls it, and an extra argument register is harmless. */
        block->entry = (clf_entry_fn *)(void (*)(void))coro->fn;
    }
}

int clf_coro_create_sized(clf_coro **coro, clf_coro_fn *fn, const clf_coro_options *options,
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

    clf_coro *created;
    size_t size = chosen.stack_size ? chosen.stack_size : CLF_STACK_SIZE_DEFAULT;
    error = chosen.stack || chosen.allocator
                ? place_on_callers_stack(size, &chosen, &created)
                : place_on_pooled_stack(size, !(chosen.flags & CLF_CORO_NO_GUARD), &created);
    if (error)
        return error;
    created->stack_size = size;
    created->destroyed = false;
    created->fn = fn;
    created->name = chosen.name;
    created->own_fp = chosen.flags & CLF_CORO_OWN_FP;
    prepare_first_switch(created);
    *coro = created;
    return 0;
}

bool clf_coro_done(const clf_coro *coro)
{
    return clf__block_state(&coro->block) == CLF_DONE;
}

void clf_coro_destroy(clf_coro *coro)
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
