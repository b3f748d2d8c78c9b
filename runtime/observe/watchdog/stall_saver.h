/* Saves the flight recorder for the watchdog. It saves as soon as a stall is found, since the stall
 * may never end; and again once it has ended, since only then are its victims woken. */
#ifndef CLF_OBSERVE_WATCHDOG_STALL_SAVER_H
#define CLF_OBSERVE_WATCHDOG_STALL_SAVER_H

#include <limits.h>
#include <stdint.h>

/* It starts zeroed. */
struct clf_stall_saver {
    char path[PATH_MAX];
    int64_t rests_until;
    uint64_t fiber_id; /* whose stall has been saved, and has yet to be saved again; or 0 */
};

/* Returns as clf_flight_save does; -ESRCH also if it had no cause to try. */
int clf__stall_saver_begin(struct clf_stall_saver *saver, uint64_t fiber_id);
void clf__stall_saver_end(struct clf_stall_saver *saver);

#endif
