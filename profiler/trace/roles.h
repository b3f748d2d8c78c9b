/* What each fiber is for, and so which of its waits are idle: waits for work, as opposed to waits
 * in the course of it. docs/trace.md gives the rules. In doubt a wait is idle, since a delay that
 * is missed does less harm than one that is made up. */
#ifndef CLF_TRACE_ROLES_H
#define CLF_TRACE_ROLES_H

#include "trace/history.h"

enum clf_role {
    CLF_ROLE_SERVICE,    /* it lives on: an acceptor, a ticker, a member of a pool */
    CLF_ROLE_TASK,       /* it is spawned for one piece of work */
    CLF_ROLE_CONNECTION, /* it reads from a client */
};

/* What a reason for parking says about the wait. */
enum clf_wait_class {
    CLF_WAITS_FOR_EVENT,   /* from another fiber: a channel, a condition, a join */
    CLF_WAITS_FOR_TIME,    /* a sleep */
    CLF_WAITS_FOR_LOCK,    /* a mutex or a read-write lock */
    CLF_WAITS_FOR_PERMIT,  /* a semaphore, which may serve as a lock or as a queue */
    CLF_WAITS_FOR_INPUT,   /* a read or a poll */
    CLF_WAITS_FOR_OWN_CALL /* a write, a file operation, a blocking call: never idle */
};

struct clf_fiber_role {
    uint8_t role;
    bool relabels; /* it sets its label more than once */
};

struct clf_roles {
    const struct clf_history *history;
    struct clf_fiber_role *of; /* each life */
    uint8_t *classes;          /* of each reason */
    bool *is_cleared;          /* for each label: some fiber sets it, and later clears its label */
    bool has_clients;
    struct clf_intern sites; /* places at which fibers of one function wait */
    uint8_t *site_traits;
};

void clf_roles_init(struct clf_roles *roles, const struct clf_history *history);
void clf_roles_deinit(struct clf_roles *roles);

static inline enum clf_wait_class clf_wait_class_of(const struct clf_roles *roles,
                                                    const struct clf_span *parked)
{
    return roles->classes[parked->event->reason];
}

/* Whether a span waits for a client to connect or to send, or begins with a client's input. */
bool clf_awaits_client(const struct clf_roles *roles, const struct clf_span *span);

/* `own_label` is the one that the fiber has set for its present work, or 0. */
bool clf_is_idle(const struct clf_roles *roles, uint32_t fiber, const struct clf_span *parked,
                 uint32_t own_label);

#endif
