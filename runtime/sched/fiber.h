/* A fiber's record: all that the scheduler knows of it. The record outlives the fiber's stack for
 * as long as the program holds a handle to it. */
#ifndef CLF_SCHED_FIBER_H
#define CLF_SCHED_FIBER_H

#include "coro/coro.h"
#include "sched/task.h"
#include "sched/timers.h"
#include "sched/waitq.h"

#include <clearfiber/fiber.h>

/* The slots of the labels' hash table, and one more for the label "[overflow]". */
#define CLF_LABEL_SLOTS (2 * CLF_LABELS_MAX + 1)

struct clf_label {
    unsigned slot;
    size_t length;
    char text[CLF_LABEL_LENGTH_MAX + 1];
};

/* A tree of fibers that have yet to start. See trees.h. */
struct clf_tree {
    struct clf_list fibers;
    uint32_t count;
    uint16_t ageing_in, ageing_interval; /* when it next runs its oldest fiber, in quanta */
};

struct clf_fiber {
    /* A switch touches only the first cache line, which ends with `coro`. */
    struct clf_task task;
    uint64_t ticket; /* its sequence number in the run queue; see runq.h */
    clf_coro *coro;  /* NULL before it starts and after it ends */

    /* A wait touches the second line too, which ends inside `timer`. */
    union {
        struct clf_waiter waiter; /* see clf__task_waiter */
        struct clf_tree tree;     /* before it starts, it may keep the tree that it heads */
    };
    _Atomic int64_t parked_at; /* for observers; see park_clock.h */
    struct clf_timer timer;

    clf_fn *fn;
    void *value; /* the argument, and then the result */
    uint8_t size_class, coro_flags;
    bool ended;
    bool balances_children, was_assigned; /* see clf__deal */
    uint8_t swept_in;                     /* see clf__sweep_migratable */
    uint16_t mutexes;     /* held or awaited, unless its priority is normal; see clf__fiber_rank */
    uint32_t forks;       /* the value of clf__forks when it was spawned */
    struct clf_lock lock; /* guards `ended`, `references`, `joiners`, and clearing `coro` */
    uint32_t references;  /* one for each handle, and one more until it ends */
    uint16_t intercepts;  /* with `pins` and `was_migratable`: see host.h */
    /* The number of the worker in whose queue it is, while it is new, or runnable and migratable.
     */
    uint16_t queued_on;
    uint64_t timed_since; /* 0 unless its time in the queue is being measured; see delays.h */
    struct clf_list joiners;
    struct clf_group_state *group;
    struct clf_locals *locals;

    const struct clf_label *label;
    uint64_t id; /* 0 while the record is free */
    struct clf_record_block *block;
    struct clf_link in_group;

    /* The scheduler writes these only for dumps and other observers. */
    uint64_t spawner;          /* the spawning fiber's id, or 0 for a plain thread */
    const void *spawned_at;    /* the return address of the call that spawned it */
    uint64_t observer_data[3]; /* for observers to divide up; the scheduler never touches it */
    bool was_migratable;
    bool rechecks; /* always false; readers of the layout expect it */
    uint16_t pins;

    /* See load.h. `load_at` is 0 until it is first charged. */
    int32_t load;
    int64_t load_at, settles_until;
} __attribute__((aligned(64)));

#define CLF_CALLER __builtin_return_address(0)

/* How many forks separate this process from the first ancestor that started a runtime. A fiber or
 * runtime with another count belongs to an ancestor, and its threads do not exist here. */
extern CLF_HIDDEN uint32_t clf__forks;

/* NULL gives NULL. */
static inline clf_fiber *clf__fiber_of(struct clf_task *task)
{
    return (clf_fiber *)(void *)task;
}

static inline clf_fiber *clf__fiber_at(struct clf_link *link)
{
    return (clf_fiber *)(void *)link;
}

_Static_assert(offsetof(clf_fiber, task.link) == 0, "the two casts above need this");

static inline clf_fiber *clf__fiber_self(void)
{
    return clf__fiber_of(clf__running_task());
}

/* The name by which messages and sanitizers call the fiber. */
static inline const char *clf__fiber_name(const clf_fiber *fiber)
{
    return fiber->label ? fiber->label->text : clf__unlabelled_fiber;
}

/* Gives the single shared copy of the label `text`, making it if necessary; or NULL if `text` is
 * NULL or empty. Returns 0 or -ENOMEM. */
int clf__label_intern(const char *text, const struct clf_label **label);

/* All the slots but the last, for readers outside the process. */
extern CLF_HIDDEN struct clf_label *_Atomic clf__label_table[CLF_LABEL_SLOTS - 1];

/* Returns NULL for an empty slot. */
const struct clf_label *clf__label_in_slot(unsigned slot);

/* Runs the destructors of the calling fiber's local values. */
void clf__locals_destroy(clf_fiber *self);

/* A fiber is added before it is first queued, and removed after it has left its stack for good.
 * Removing the last member claims the group's waiters into `claimed`, which the caller must
 * wake. */
void clf__group_add(clf_group *object, clf_fiber *fiber);
void clf__group_remove(clf_fiber *fiber, struct clf_list *claimed);

/* The coroutine function of every fiber. */
clf_coro_fn clf_fiber_main;

/* Frees the stack of a fiber that has ended, and wakes its joiners. Its worker calls this. */
void clf__fiber_finish(clf_fiber *fiber, struct clf_worker *here);

#endif
