/* Shares out a stretch of a fiber's time among its causes. Queued time goes to whatever the worker
 * did meanwhile. Parked time goes to whatever the waker did meanwhile, and so on, until a wait is
 * reached that no fiber ended. The shares add up to the stretch. */
#ifndef CLF_TRACE_BLAME_H
#define CLF_TRACE_BLAME_H

#include "trace/roles.h"

enum clf_culprit_kind {
    CLF_CULPRIT_UNKNOWN, /* events are missing, or no one cause stands out */
    CLF_CULPRIT_HOG,     /* a long turn that computed */
    CLF_CULPRIT_BLOCKED, /* a turn that blocked in the kernel */
    CLF_CULPRIT_HELD,    /* a long turn that may have done either */
    CLF_CULPRIT_WORK,    /* running, in short turns */
    CLF_CULPRIT_QUEUE,   /* queued behind short turns */
    CLF_CULPRIT_UNEVEN,  /* the same, while another worker had little to do; set by findings.c */
    CLF_CULPRIT_WAIT,    /* a wait that no fiber ended */
    CLF_CULPRIT_MACHINE, /* the OS did not run the worker */
};

static inline bool clf_holds_worker(enum clf_culprit_kind kind)
{
    return kind == CLF_CULPRIT_HOG || kind == CLF_CULPRIT_BLOCKED || kind == CLF_CULPRIT_HELD;
}

/* Equal causes are equal bytes. A field that does not tell causes of its kind apart is 0. */
struct clf_culprit {
    uint8_t kind;
    uint8_t reason, awaited; /* WAIT */
    bool timed_out;          /* WAIT */
    uint32_t is_under_lock;  /* it kept a lock from being released */
    uint32_t label, entry;   /* of a fiber that ran */
    uint32_t site;           /* WAIT: equal for places with the same frame of the program's own */
    uint32_t worker;         /* QUEUE */
};

/* A fiber, and the span in which it was. */
struct clf_step {
    uint32_t fiber;
    const struct clf_span *span;
};

enum {
    CLF_STEPS_MAX = 32
};

struct clf_share {
    struct clf_culprit cause;
    int64_t time;
    int64_t descheduled; /* more time, which the OS added to a cause that needed a CPU */
    /* Its longest piece: the way from the delayed fiber to the cause, and the hold, if any. */
    int64_t longest;
    const struct clf_hold *hold;
    uint32_t step_count;
    struct clf_step steps[CLF_STEPS_MAX];
};

static inline const struct clf_step *clf_last_step(const struct clf_share *share)
{
    return &share->steps[share->step_count - 1];
}

struct clf_blame {
    const struct clf_roles *roles;
    int64_t hog_least; /* the CPU time that makes a turn a hog's */
    uint32_t *sites;   /* of each place */
    struct clf_release *releases;
    size_t release_count;
    uint64_t effort; /* grows with the work done */

    /* The last result. */
    struct clf_share *shares;
    size_t share_count;
    uint32_t handovers; /* how often a lock that it waited for was released */
};

void clf_blame_init(struct clf_blame *blame, const struct clf_roles *roles, int64_t hog_least);
void clf_blame_deinit(struct clf_blame *blame);

/* Replaces the shares with those of that fiber's time. */
void clf_blame_share_out(struct clf_blame *blame, uint32_t fiber, int64_t from, int64_t until);

#endif
