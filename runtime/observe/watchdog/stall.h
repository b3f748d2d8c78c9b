/* The text of a watchdog's report. */
#ifndef CLF_OBSERVE_WATCHDOG_STALL_H
#define CLF_OBSERVE_WATCHDOG_STALL_H

#include <clearfiber/watchdog.h>

struct clf_stall_text {
    size_t length;
    char bytes[32 * 1024];
};

/* Fills in `text`. It takes the dynamic loader's lock, to name the frames.
 * `escaped_interception` means that the fiber intercepts, and yet blocked in a system call. */
void clf__stall_describe(const clf_stall *stall, bool escaped_interception,
                         struct clf_stall_text *text);

/* Adds a line on the saving of the flight recorder. `error` is clf_flight_save's. */
void clf__stall_describe_save(const char *path, int error, struct clf_stall_text *text);

#endif
