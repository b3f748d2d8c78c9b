/* Spawning: making a fiber, and choosing the run queue that it joins. */
#include "base/clock.h"
#include "base/compiler.h"
#include "base/invariant.h"
#include "base/options.h"
#include "sched/wait.h"

#define CORO_FLAGS (CLF_SPAWN_OWN_FP | CLF_SPAWN_NO_GUARD | CLF_SPAWN_MEASURE_STACK)
#define KNOWN_FLAGS ((uint32_t)(CLF_SPAWN_MIGRATABLE | CLF_SPAWN_ON_WORKER | CORO_FLAGS))
#define CORO_FLAGS_SHIFT 2
_Static_assert(CLF_SPAWN_OWN_FP == CLF_CORO_OWN_FP << CORO_FLAGS_SHIFT &&
                   CLF_SPAWN_MEASURE_STACK == CLF_CORO_MEASURE_STACK << CORO_FLAGS_SHIFT,
               "a shift turns one kind of flag into the other");

enum {
    IDS_PER_BATCH = 1024
};

struct request {
    clf_fiber **handle;
    clf_fn *fn;
    void *arg;
    const clf_spawn_options *options;
    const struct clf_label *label;
    uint64_t spawner;
    const void *caller;
    clf_fiber *reserved; /* the record to use, or NULL for any */
};

static const clf_spawn_options defaults;

static uint64_t draw_ids(uint64_t count)
{
    static _Atomic uint64_t last_id;
    /* Relaxed: ids need only be unique. */
    return atomic_fetch_add_explicit(&last_id, count, memory_order_relaxed) + 1;
}

static uint64_t draw_id(struct clf_worker *worker)
{
    if (CLF_UNLIKELY(worker->next_id == worker->ids_end)) {
        worker->next_id = draw_ids(IDS_PER_BATCH);
        worker->ids_end = worker->next_id + IDS_PER_BATCH;
    }
    return worker->next_id++;
}

static unsigned size_class_for(const clf_spawn_options *options, const clf_runtime *runtime)
{
    return clf__size_class(options->stack_size ? options->stack_size : runtime->stack_size,
                           !(options->flags & CLF_SPAWN_NO_GUARD));
}

/* Takes a record and reserves a stack, so that nothing can fail once the fiber is queued. */
static inline __attribute__((always_inline)) int
make_fiber(const struct request *request, const clf_runtime *runtime, unsigned size_class,
           struct clf_record_cache *records, unsigned records_wanted, clf_fiber **made)
{
    const clf_spawn_options *options = request->options;
    if ((options->flags & CLF_SPAWN_ON_WORKER) && options->worker >= runtime->worker_count)
        return -EINVAL;
    int error = clf__pool_reserve(size_class);
    if (CLF_UNLIKELY(error))
        return error;
    clf_fiber *fiber = request->reserved;
    if (!fiber && CLF_UNLIKELY(!records->first) &&
        (error = clf__records_fill(records, records_wanted))) {
        clf__pool_unreserve(size_class);
        return error;
    }
    /* Field by field: ThreadSanitizer would see a memset, and take it for a race. */
    *made = fiber = fiber ? fiber : clf__records_pop(records);
    CLF_POKE(fiber->task.state, 0);
    CLF_POKE(fiber->task.handoff, 0);
    fiber->task.kind = options->flags & CLF_SPAWN_MIGRATABLE ? CLF_MIGRATABLE : CLF_PINNED;
    fiber->task.priority = (uint8_t)options->priority;
    fiber->task.shields = fiber->mutexes = 0;
    fiber->intercepts = fiber->pins = 0;
    fiber->load = 0;
    fiber->load_at = fiber->settles_until = 0;
    fiber->fn = request->fn;
    fiber->value = request->arg;
    fiber->size_class = (uint8_t)size_class;
    fiber->coro_flags = (uint8_t)((options->flags & CORO_FLAGS) >> CORO_FLAGS_SHIFT);
    fiber->task.depth = 1;
    fiber->ended = fiber->balances_children = fiber->was_assigned = false;
    fiber->forks = clf__forks;
    fiber->references = request->handle ? 2 : 1;
    fiber->label = request->label;
    fiber->spawner = request->spawner;
    fiber->spawned_at = request->caller;
    CLF_ASSERT(!fiber->coro && !fiber->group && !fiber->locals && !fiber->joiners.first);
    if (CLF_UNLIKELY(options->group))
        clf__group_add(options->group, fiber);
    if (request->handle)
        *request->handle = fiber;
    clf__race_release(fiber);
    return 0;
}

/* Makes the fiber known to observers: first to subscribers, and then, by giving the record an id,
 * to those that scan the records. */
static inline void announce(struct clf_worker *here, clf_fiber *fiber, uint64_t id)
{
    clf__emit_with(CLF_EVENT_SPAWN, here, fiber, (union clf_event_detail){.id = id});
    fiber->id = id;
}

/* Chooses the child's depth, and where in the run queue it goes. trees.h explains nesting. */
static inline enum clf_offer nest(struct clf_worker *here, clf_fiber *child)
{
    if (here->nesting == 0 || here->nesting == CLF_DEPTH_MAX ||
        child->task.priority != CLF_PRIORITY_NORMAL)
        return CLF_OFFER_FIFO;
    child->task.depth = (uint8_t)(here->nesting + 1);
    if (here->has_spawned) {
        clf__pace_keep_time(&here->pace);
        return CLF_OFFER_NEXT_CHILD;
    }
    here->has_spawned = true;
    return here->nesting == 1 ? CLF_OFFER_NEW_TREE : CLF_OFFER_FIRST_CHILD;
}

static inline void queue_child(struct clf_worker *here, clf_fiber *child)
{
    enum clf_offer how = nest(here, child);
    /* With nobody to steal it, it need not go on a list that has a lock. */
    if (how == CLF_OFFER_FIFO && here->runtime->worker_count == 1)
        clf__runq_push_any(&here->queue, child);
    else
        clf__worker_offer(here, child, how);
}

static inline __attribute__((always_inline)) int spawn_from_worker(const struct request *request,
                                                                   const clf_fiber *self)
{
    struct clf_worker *here = self->task.worker;
    clf_fiber *fiber;
    const clf_spawn_options *options = request->options;
    unsigned size_class = options->stack_size || options->flags
                              ? size_class_for(options, here->runtime)
                              : here->size_class;
    int error =
        make_fiber(request, here->runtime, size_class, &here->records, CLF_RECORD_BATCH, &fiber);
    if (CLF_UNLIKELY(error))
        return error;
    fiber->queued_on = here->queue.number;
    announce(here, fiber, draw_id(here));
    if (clf__meter_count_down(&here->meter, 0))
        clf__delays_time_chosen(here, fiber);
    /* Relaxed: queueing the fiber publishes this count before the fiber's end can be counted. */
    clf__count_one(&here->spawned);
    if (CLF_UNLIKELY(self->balances_children) &&
        !(request->options->flags & (CLF_SPAWN_ON_WORKER | CLF_SPAWN_MIGRATABLE)))
        clf__deal(here, fiber);
    else if (CLF_LIKELY(!(request->options->flags & CLF_SPAWN_ON_WORKER)))
        queue_child(here, fiber);
    else if (request->options->worker == here->index)
        clf__runq_push_any(&here->queue, fiber);
    else
        clf__worker_hand_over(here, &here->runtime->workers[request->options->worker], fiber);
    return 0;
}

static int spawn_from_outside(const struct request *request, uint8_t depth)
{
    clf_runtime *runtime = request->options->runtime;
    int error = clf__runtime_enter(&runtime);
    if (error)
        return error;
    clf_fiber *fiber;
    error = make_fiber(request, runtime, size_class_for(request->options, runtime),
                       &(struct clf_record_cache){0}, 1, &fiber);
    if (!error) {
        uint64_t earlier = atomic_fetch_add(&runtime->spawned_from_outside, 1);
        bool is_placed = request->options->flags & CLF_SPAWN_ON_WORKER;
        uint64_t index = is_placed ? request->options->worker : earlier % runtime->worker_count;
        struct clf_worker *worker = &runtime->workers[index];
        fiber->queued_on = worker->queue.number;
        announce(NULL, fiber, draw_ids(1));
        fiber->task.depth = depth;
        worker->remote_meter.spawned_from_outside++;
        clf__delays_consider_remote(worker, fiber, earlier + 1);
        if (is_placed)
            clf__worker_send(worker, fiber);
        else
            clf__worker_offer(worker, fiber, CLF_OFFER_REMOTE);
    }
    clf__runtimes_unlock();
    return error;
}

int clf__spawn_root(clf_fiber **fiber, clf_fn *fn, void *arg, clf_runtime *runtime,
                    const void *caller)
{
    clf_spawn_options options = {.runtime = runtime, .flags = CLF_SPAWN_ON_WORKER};
    return spawn_from_outside(&(struct request){fiber, fn, arg, &options, .caller = caller}, 0);
}

static __attribute__((noinline)) int spawn_in_general(clf_fiber **fiber, clf_fn *fn, void *arg,
                                                      const clf_spawn_options *options,
                                                      size_t options_size, const void *caller,
                                                      clf_fiber *reserved)
{
    clf_spawn_options chosen;
    int error = clf__options_read(&chosen, sizeof chosen, options, options_size);
    if (error)
        return error;
    if (chosen.reserved)
        return -E2BIG;
    if (!fn || (chosen.flags & ~KNOWN_FLAGS) || !clf__stack_size_is_valid(chosen.stack_size) ||
        (chosen.worker && !(chosen.flags & CLF_SPAWN_ON_WORKER)) || chosen.priority < 0 ||
        chosen.priority >= CLF_PRIORITIES)
        return -EINVAL;

    clf_fiber *self = clf__fiber_self();
    struct request request = {fiber, fn, arg, &chosen, .caller = caller, .reserved = reserved};
    if (CLF_LIKELY(self)) {
        request.label = self->label;
        request.spawner = self->id;
    }
    if (chosen.label && (error = clf__label_intern(chosen.label, &request.label)))
        return error;
    if (CLF_LIKELY(self && (!chosen.runtime || chosen.runtime == self->task.worker->runtime)))
        return spawn_from_worker(&request, self);
    return spawn_from_outside(&request, 1);
}

CLF_USES_THREAD_LOCALS int clf_spawn_sized(clf_fiber **fiber, clf_fn *fn, void *arg,
                                           const clf_spawn_options *options, size_t options_size)
{
    const clf_fiber *self = clf__fiber_self();
    if (fiber)
        *fiber = NULL;
    if (options || CLF_UNLIKELY(!self || !fn))
        return spawn_in_general(fiber, fn, arg, options, options_size, CLF_CALLER, NULL);
    struct request request = {fiber, fn, arg, &defaults, self->label, self->id, CLF_CALLER, NULL};
    return spawn_from_worker(&request, self);
}

CLF_USES_THREAD_LOCALS int clf__spawn_reserved(clf_fiber *fiber, clf_fn *fn, void *room,
                                               bool is_joinable, const clf_spawn_options *options,
                                               size_t options_size)
{
    const clf_fiber *self = clf__fiber_self();
    clf_fiber *same, **handle = is_joinable ? &same : NULL;
    if (options || CLF_UNLIKELY(!self || !fiber))
        return spawn_in_general(handle, fn, room, options, options_size, CLF_CALLER, fiber);
    struct request request = {handle,      fn,       room,       &defaults,
                              self->label, self->id, CLF_CALLER, fiber};
    return spawn_from_worker(&request, self);
}
