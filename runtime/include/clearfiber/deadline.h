/* Time. Every call that waits takes a deadline. */
#ifndef CLEARFIBER_DEADLINE_H
#define CLEARFIBER_DEADLINE_H

#include <clearfiber/base.h>

/* An instant of CLOCK_MONOTONIC. A struct, so that a duration cannot be passed by mistake. */
typedef struct clf_deadline {
    int64_t nanoseconds;
} clf_deadline;

#ifdef __cplusplus
#define CLF__DEADLINE(nanoseconds) (clf_deadline{nanoseconds})
#else
#define CLF__DEADLINE(nanoseconds) ((clf_deadline){nanoseconds})
#endif

/* Never comes. */
#define CLF_FOREVER CLF__DEADLINE(INT64_MAX)

/* Has always passed: the call succeeds only if it need not wait. */
#define CLF_NO_WAIT CLF__DEADLINE(0)

/* Durations, for clf_after. */
#define CLF_MICROSECOND INT64_C(1000)
#define CLF_MILLISECOND INT64_C(1000000)
#define CLF_SECOND INT64_C(1000000000)

/* That long from now; CLF_FOREVER if it would overflow. Signal-safe. */
CLF_API clf_deadline clf_after(int64_t nanoseconds);

#endif
