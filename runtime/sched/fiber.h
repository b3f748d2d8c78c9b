/* A fiber's record. It outlives the fiber's stack, for as long as there are handles. */
#ifndef CLF_SCHED_FIBER_H
#define CLF_SCHED_FIBER_H

#include "sched/task.h"
#include "sched/timers.h"

#include <clearfiber/fiber.h>

/* A hash table's, and one for the overflow label. */
#define CLF_LABEL_SLOTS (2 * CLF_LABELS_MAX + 1)

struct clf_label {
    unsigned slot;
    size_t length;
    char text[CLF_LABEL_LENGTH_MAX + 1];
};

struct clf_fiber {
    /* A switch touches this first cache line alone. */
    struct clf_task task;
    uint64_t ticket; /* its place in its worker's line */
    clf_coro *coro;  /* NULL before it starts and after it ends */

    clf_fn *fn;
    void *value; /* the argument, and then the result */
    uint8_t size_class, coro_flags;
    bool ended;
    bool deals_children, was_dealt; /* see spawn.c */
    uint32_t forks;                 /* clf__forks when it was spawned */
    struct clf_lock lock;           /* for `ended`, `references`, `joiners`, and clearing `coro` */
    uint32_t references;            /* its handles, and one until it ends */
    struct clf_list joiners;
    struct clf_group_state *group;
    struct clf_locals *locals;

    const struct clf_label *label;
    uint64_t id; /* 0 while the record is free */
    struct clf_record_block *block;
    struct clf_link in_group;
    struct clf_timer timer;

    /* For those who look on. */
    _Atomic int64_t parked_at; /* by the coarse clock */
    uint64_t spawner;          /* its id, or 0 for a plain thread */
    const void *spawned_at;    /* the return address of that call */
    int64_t deadline;          /* of its last wait that had one */
    uint64_t observer_data[3]; /* for observers to divide up; the scheduler never touches it */
} __attribute__((aligned(64)));

#define CLF_CALLER __builtin_return_address(0)

/* How many forks lie between the first process to start a runtime and this one. */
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

/* For messages and sanitizers. */
static inline const char *clf__fiber_name(const clf_fiber *fiber)
{
    return fiber->label ? fiber->label->text : "fiber";
}

/* Finds or makes the one copy of a label, or NULL for none. Returns 0 or -ENOMEM. */
int clf__label_intern(const char *text, const struct clf_label **label);

/* NULL for an empty slot. */
const struct clf_label *clf__label_in_slot(unsigned slot);

/* Runs the destructors of the calling fiber's local values. */
void clf__locals_destroy(clf_fiber *self);

/* Before the fiber is queued, and after it has left its stack. The caller wakes `claimed`. */
void clf__group_add(clf_group *object, clf_fiber *fiber);
void clf__group_remove(clf_fiber *fiber, struct clf_list *claimed);

/* The coroutine function of every fiber. */
clf_coro_fn clf_fiber_main;

/* For its worker, once a fiber has left its stack for good. */
void clf__fiber_finish(clf_fiber *fiber, struct clf_worker *here);

#endif
