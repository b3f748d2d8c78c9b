/* The observers that every program with a scheduler has, and the data that they keep in each
 * fiber's record. observers.c wires them in. */
#ifndef CLF_OBSERVE_OBSERVERS_H
#define CLF_OBSERVE_OBSERVERS_H

#include "observe/control/control.h"
#include "sched/events.h"

extern CLF_HIDDEN const struct clf_observer clf__perf_labels_observer, clf__wait_profile_observer;
extern CLF_HIDDEN const struct clf_controlled clf__perf_labels_controlled,
    clf__wait_profile_controlled;

/* Turns perf's labels on if CLEARFIBER_PERF_MAP asks for them. Only the first call does anything.
 * The map file is not made until there is a label. */
void clf__perf_labels_set_up(void);

/* What the observers store in a fiber's `observer_data`. A new fiber inherits the values of the
 * record's last user. */
struct clf_observed_fiber {
    /* The wait profile's, kept up to date only while one is being taken. */
    int64_t accounted_to; /* the fiber's time up to this instant has been counted */
    _Atomic int64_t woken_at;
    _Atomic uint8_t woken_from; /* the reason for the wait that ended then */
};

_Static_assert(sizeof(struct clf_observed_fiber) <= sizeof((clf_fiber *)0)->observer_data,
               "the record has room for the observers' data");

static inline struct clf_observed_fiber *clf__observed(clf_fiber *fiber)
{
    return (struct clf_observed_fiber *)(void *)fiber->observer_data;
}

#endif
