/* What ring.c and ring_setup.c share. */
#ifndef CLF_IO_RING_STATE_H
#define CLF_IO_RING_STATE_H

#include "io/ring.h"

#include <liburing.h>

struct clf_ring {
    struct io_uring uring;
    unsigned requests; /* operations on files, queued or in the kernel */
    unsigned calls;    /* likewise, of a batch */
    bool polls_epoll;

    unsigned depth;
    uint32_t forks;             /* the value of clf__forks when it was made */
    struct clf_ring *next_kept; /* see clf__ring_put_away */
};

/* Ends the poll of the epoll set, which is all that a ring can hold once its fibers have ended. */
void clf__ring_stop_polling(struct clf_ring *ring);

#endif
