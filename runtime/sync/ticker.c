#include "base/clock.h"

#include <clearfiber/fiber.h>
#include <clearfiber/ticker.h>

struct ticker {
    int64_t period, next;
};
_Static_assert(sizeof(struct ticker) <= sizeof(clf_ticker), "the public type must hold it");

int clf_ticker_init(clf_ticker *ticker, int64_t period)
{
    if (!ticker || period <= 0)
        return -EINVAL;
    *(struct ticker *)ticker = (struct ticker){period, clf_after(period).nanoseconds};
    return 0;
}

int64_t clf_ticker_wait(clf_ticker *ticker, clf_deadline deadline)
{
    struct ticker *self = (struct ticker *)ticker;
    if (self->period <= 0)
        return -EINVAL;
    /* This yields if the tick is overdue, so a caller that is always behind lets others run. */
    int error = clf_sleep(deadline.nanoseconds < self->next ? deadline : clf_ticker_next(ticker));
    if (error)
        return error;
    int64_t late = clf__now() - self->next;
    if (late < 0)
        return -ETIMEDOUT;
    int64_t ticks = late / self->period + 1;
    self->next += ticks * self->period;
    return ticks;
}

clf_deadline clf_ticker_next(const clf_ticker *ticker)
{
    return (clf_deadline){((const struct ticker *)ticker)->next};
}
