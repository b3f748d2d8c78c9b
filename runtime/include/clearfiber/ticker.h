/* Periodic work. Ticks fall on whole periods from the start, however late any wait is.
 * One fiber or thread at a time may use a ticker. There is nothing to destroy. */
#ifndef CLEARFIBER_TICKER_H
#define CLEARFIBER_TICKER_H

#include <clearfiber/deadline.h>

typedef struct clf_ticker {
    int64_t opaque[4];
} clf_ticker;

/* The first tick is `period` nanoseconds from now. Returns 0, or -EINVAL unless that is above 0. */
CLF_API int clf_ticker_init(clf_ticker *ticker, int64_t period);

/* Waits for a tick, and returns how many have come since the last call took any: more than 1 if
 * the caller fell behind. Fails with -ETIMEDOUT, -ECANCELED, or -EINVAL if it is only zeroed. */
CLF_API int64_t clf_ticker_wait(clf_ticker *ticker, clf_deadline deadline);

/* The first tick that has not been taken, to use as another call's deadline. */
CLF_API clf_deadline clf_ticker_next(const clf_ticker *ticker);

#endif
