/* Turning observers on from outside the process. formats/control.h has the protocol. */
#ifndef CLF_OBSERVE_CONTROL_CONTROL_H
#define CLF_OBSERVE_CONTROL_CONTROL_H

#include "base/compiler.h"
#include "formats/control.h"
#include "sched/fiber.h"

/* An observer that a command can turn on. The program may use it too, before or meanwhile, and
 * neither may disturb the other.
 *
 * The calls come one at a time, mostly from a worker between two turns, so they must be brief. They
 * may subscribe. In the child of a fork there is no lease and no call of `off`: the observer's own
 * fork handler must forget that it was turned on from outside. All but the first two may be NULL.
 */
struct clf_controlled {
    /* Returns 0, or a negative errno value with nothing changed. `argument` may be anything. */
    int (*on)(uint32_t argument);
    void (*off)(void);
    /* Called on each fiber, a few at a time, after `on` and after `off` respectively. See
     * clf__records_visit. */
    void (*visit_after_on)(clf_fiber *fiber);
    void (*visit_after_off)(clf_fiber *fiber);
    /* Appends to the lease's file what it has gathered since the last call. It is called now and
     * then, so that little is lost if the process is killed, and a last time after the visits that
     * follow `off`. `fd` is negative if the file is gone. Returns 0 or a negative errno value. */
    int (*save)(int fd, bool is_last);
};

/* observers.c fills it. An observer that this build lacks is NULL. */
extern CLF_HIDDEN const struct clf_controlled *const clf__controlled[CLF_CONTROL_OBSERVERS];

extern CLF_HIDDEN struct clf_control_block clf__control_block;

/* An observer that has `save` raises this while it holds a lock of its own. If a signal handler on
 * that thread calls exit, the last save is then left out, and does not hang. */
extern CLF_HIDDEN CLF_THREAD_LOCAL unsigned clf__control_unsafe_depth;

/* Reads the environment. Only the first call does anything. */
void clf__control_set_up(void);

#endif
