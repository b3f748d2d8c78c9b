/* Turns on an observer in a running process, for as long as we hold its lease. The protocol is in
 * runtime/formats/control.h. */
#ifndef CLF_CONTROL_CONTROL_H
#define CLF_CONTROL_CONTROL_H

#include "base/error.h"
#include "formats/control.h"

#include <sys/types.h>

/* How long to wait for a worker to answer, in seconds, where the user is waiting too. */
#define CLF_CONTROL_PATIENCE 3.0
/* And how much longer for a process that has answered, to finish its result. */
#define CLF_CONTROL_FINISH_MAX 60.0

/* One observer of one process. */
struct clf_control;

/* Finds the process's control block, and changes nothing. Returns NULL on failure, whose code is
 * one of dump's, such as "no_fibers" or "no_permission", or else "old_library". */
struct clf_control *clf_control_attach(pid_t pid, enum clf_control_observer observer,
                                       struct clf_error *error);

/* Returns once the observer is on. Fails with the code "forbidden", "busy" if another command has
 * an observer that cannot be shared, "ended", or "failed" if the process could not do it. After
 * "no_answer", as when every worker is stuck, or "no_runtime", the request stands, and the call may
 * be repeated. */
bool clf_control_turn_on(struct clf_control *control, uint32_t argument, double patience,
                         struct clf_error *error);

/* False once the process has ended the lease: by exit, exec, its last runtime's end, or forbidding
 * it. */
bool clf_control_is_on(const struct clf_control *control);

/* Gives up the lease, and waits until the process has turned the observer off, unless another
 * command shares it. Fails if the process has not finished its result; what it saved earlier can
 * still be read. */
bool clf_control_turn_off(struct clf_control *control, double patience, struct clf_error *error);

/* The file to which the observer saves its result. It is borrowed, and valid after turn_on. */
int clf_control_result(const struct clf_control *control);

/* Gives up a lease on a file of our own, and waits until the processes that adopted it have saved.
 * Returns false if one has not. */
bool clf_control_release(int lease, double patience);

/* Gives up any lease without waiting, as our death would. `control` may be NULL. */
void clf_control_detach(struct clf_control *control);

#endif
