/* Stands in for ring.c and ring_setup.c where liburing is absent. */
#include "io/ring.h"

#include <stdio.h>

struct clf_ring *clf__ring_create(unsigned depth, char *why_not, size_t size)
{
    (void)depth;
    snprintf(why_not, size, "the library was built without liburing");
    return NULL;
}

/* Without a ring, nothing calls the rest. */

void clf__ring_destroy(struct clf_ring *ring)
{
    (void)ring;
    __builtin_trap();
}

void clf__ring_put_away(struct clf_ring *ring)
{
    (void)ring;
    __builtin_trap();
}

ssize_t clf__ring_perform(struct clf_ring *ring, struct clf_task *self,
                          const struct clf_descriptor *descriptor,
                          const struct clf_operation *operation)
{
    (void)ring, (void)self, (void)descriptor, (void)operation;
    __builtin_trap();
}

bool clf__ring_make_calls(struct clf_ring *ring, int epoll, struct clf_ring_call *calls,
                          unsigned count, struct clf_worker *here)
{
    (void)ring, (void)epoll, (void)calls, (void)count, (void)here;
    __builtin_trap();
}

bool clf__ring_is_busy(const struct clf_ring *ring)
{
    (void)ring;
    __builtin_trap();
}

void clf__ring_wait(struct clf_ring *ring, int epoll, int64_t nanoseconds)
{
    (void)ring, (void)epoll, (void)nanoseconds;
    __builtin_trap();
}

unsigned clf__ring_deliver(struct clf_ring *ring, struct clf_worker *here, bool *epoll_is_ready)
{
    (void)ring, (void)here, (void)epoll_is_ready;
    __builtin_trap();
}
