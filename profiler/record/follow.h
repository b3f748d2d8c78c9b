/* Keeps an observer on in some processes and their descendants, from a thread of its own. It finds
 * new children, and begins again after an exec or with a new runtime. */
#ifndef CLF_RECORD_FOLLOW_H
#define CLF_RECORD_FOLLOW_H

#include "control/control.h"
#include "record/procfs.h"

struct clf_follow_options {
    enum clf_control_observer observer;
    uint32_t argument;
    /* How long to wait for the processes' answers, at the start and at the end. */
    double patience;
    /* What a warning says before its cause, such as "labels may be missing". */
    const char *consequence;
    /* Whether it is a failure if, at the start, none has it on or may yet answer. */
    bool is_required;
    /* Gets the file of each lease that has ended, one call at a time. It may be NULL. */
    void (*collect)(pid_t pid, int result);
};

struct clf_follower;

/* Returns once each process has answered, or patience has run out; or NULL. It warns of a process
 * in which it cannot turn the observer on, unless that runs no fibers. */
struct clf_follower *clf_follow(const struct clf_pids *pids,
                                const struct clf_follow_options *options, struct clf_error *error);

/* A descriptor that is readable once all the processes have ended. */
int clf_follower_ended(const struct clf_follower *follower);

/* Has the thread turn the observer off, after which that descriptor is readable too. */
void clf_follower_stop(struct clf_follower *follower);

/* Stops it, and waits. `why_not` gets the reason if the observer was off in some process at the
 * end. Either may be NULL. */
void clf_follower_destroy(struct clf_follower *follower, struct clf_error *why_not);

#endif
