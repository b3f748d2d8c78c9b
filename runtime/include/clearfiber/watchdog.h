/* A thread that reports fibers which hold their worker for too long. */
#ifndef CLEARFIBER_WATCHDOG_H
#define CLEARFIBER_WATCHDOG_H

#include <clearfiber/base.h>

typedef struct clf_watchdog_options clf_watchdog_options;

CLF_API int clf_watchdog_start_sized(const clf_watchdog_options *options, size_t options_size);
CLF_API int clf_watchdog_stop(void);

#endif
