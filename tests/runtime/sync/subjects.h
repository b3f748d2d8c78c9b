/* Every way to wait on a synchronisation object, behind one interface. */
#ifndef CLF_TEST_SYNC_SUBJECTS_H
#define CLF_TEST_SYNC_SUBJECTS_H

#include <clearfiber.h>

struct object {
    clf_mutex mutex;
    clf_rwlock rwlock;
    clf_cond cond;
    clf_semaphore semaphore;
    clf_waitgroup waitgroup;
    clf_barrier barrier;
    clf_once once;
    clf_future future;
    clf_channel *channel;
    bool is_signalled;
};

struct subject {
    const char *reason;
    /* Makes waits on a zeroed object block while it calls `meanwhile`, which returns 0. Then it
     * lets one succeed, by its last call on the object. */
    void (*obstruct)(struct object *object, int (*meanwhile)(void *arg), void *arg);
    /* Leaves no lock held. */
    int (*wait)(struct object *object, clf_deadline deadline);
    /* Whether `obstruct` can only end a wait that is in progress. */
    bool needs_waiter;
};

/* The last has no reason. */
extern const struct subject subjects[];

#endif
