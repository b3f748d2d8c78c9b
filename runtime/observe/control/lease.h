/* The process's side of one observer's lease. See formats/control.h. The caller serialises all of
 * these calls. */
#ifndef CLF_OBSERVE_CONTROL_LEASE_H
#define CLF_OBSERVE_CONTROL_LEASE_H

#include "observe/control/control.h"

/* How often a lease is checked, and so how long an observer may outlast its command. */
#define CLF_LEASE_CHECK_NS (100 * CLF_MILLISECOND)

/* Takes the next step, if any is possible. Returns when to call it again, or CLF_NEVER. */
int64_t clf__lease_advance(enum clf_control_observer observer);

/* Turns the observer on under the lease that a command holds on that file. Returns 0; -ENOENT or
 * -ESRCH if the command has finished; or another negative errno value. */
int clf__lease_adopt(enum clf_control_observer observer, const char *path, uint32_t argument);

/* Takes all the steps to the end at once, whoever holds the lease. */
void clf__lease_end(enum clf_control_observer observer);

/* The same, but the caller may be in a signal handler. It leaves out what stays locked. */
void clf__lease_end_at_exit(enum clf_control_observer observer);

/* For the child of a fork: the lease is the parent's. */
void clf__lease_forget(enum clf_control_observer observer);

#endif
