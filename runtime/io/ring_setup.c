/* Making a ring, and being rid of one. */
#include "base/message.h"
#include "base/own_call.h"
#include "base/own_fd.h"
#include "io/ring_state.h"
#include "io/system.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH_DEFAULT = 256,
    COMPLETIONS_PER_ENTRY = 4, /* the kernel keeps any more for later, at a cost */
};

/* Linux 5.11: no completion is dropped, and a wait takes a timeout. */
#define FEATURES (IORING_FEAT_NODROP | IORING_FEAT_EXT_ARG)

/* Its value is the list of rings that the thread has put away: at most one of each depth. */
static pthread_key_t kept_key;
static _Atomic bool has_kept_key;

void clf__ring_destroy(struct clf_ring *ring)
{
    if (ring->forks == clf__forks) /* the child of a fork has none of its mappings */
        io_uring_queue_exit(&ring->uring);
    free(ring);
}

static void destroy_kept(void *first)
{
    for (struct clf_ring *ring = first, *next; ring; ring = next) {
        next = ring->next_kept;
        clf__ring_destroy(ring);
    }
}

static void create_kept_key(void)
{
    has_kept_key = pthread_key_create(&kept_key, destroy_kept) == 0;
}

void clf__ring_put_away(struct clf_ring *ring)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, create_kept_key);
    clf__ring_stop_polling(ring);
    ring->next_kept = has_kept_key ? pthread_getspecific(kept_key) : NULL;
    if (!has_kept_key || pthread_setspecific(kept_key, ring) != 0) {
        clf__ring_destroy(ring);
        return;
    }
    /* From Linux 5.18, the thread can hold the ring without a descriptor. */
    if (ring->uring.ring_fd >= 0 && io_uring_register_ring_fd(&ring->uring) == 1) {
        CLF_SYSCALL(close, ring->uring.ring_fd);
        ring->uring.ring_fd = -1;
    }
}

static struct clf_ring *take_kept(unsigned depth)
{
    struct clf_ring *first = has_kept_key ? pthread_getspecific(kept_key) : NULL;
    for (struct clf_ring **link = &first, *ring; (ring = *link); link = &ring->next_kept) {
        if (ring->depth == depth && ring->forks == clf__forks) {
            *link = ring->next_kept;
            pthread_setspecific(kept_key, first);
            return ring;
        }
    }
    return NULL;
}

static int set_up(struct io_uring *uring, unsigned depth, unsigned flags)
{
    struct io_uring_params parameters = {.flags = flags | IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP,
                                         .cq_entries = depth * COMPLETIONS_PER_ENTRY};
    int error = io_uring_queue_init_params(depth, uring, &parameters);
    if (!error &&
        (error = (parameters.features & FEATURES) == FEATURES ? io_uring_ring_dontfork(uring)
                                                              : -EOPNOTSUPP))
        io_uring_queue_exit(uring);
    if (error)
        return error;
    uring->enter_ring_fd = uring->ring_fd = clf__own_fd(uring->ring_fd);
    if ((error = uring->ring_fd < 0 ? uring->ring_fd : 0))
        io_uring_queue_exit(uring);
    return error;
}

static int find_or_make(unsigned depth, struct clf_ring **made)
{
    /* A seccomp filter may allow making a ring, but not using it. */
    int error = CLF_SYSCALL(io_uring_enter, -1);
    if (error != -EBADF)
        return error ? error : -ENOSYS;
    if ((*made = take_kept(depth)))
        return 0;
    struct clf_ring *ring = calloc(1, sizeof *ring);
    if (!ring)
        return -ENOMEM;
    ring->depth = depth;
    ring->forks = clf__forks;
    /* From Linux 6.1, completions wait until we ask, and never interrupt a fiber. */
    error = set_up(&ring->uring, depth,
                   IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                       IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL);
    if (error == -EINVAL)
        error = set_up(&ring->uring, depth, 0);
    if (error)
        free(ring);
    else
        *made = ring;
    return error;
}

struct clf_ring *clf__ring_create(unsigned depth, char *why_not, size_t size)
{
    if (clf__tools_include_valgrind()) {
        snprintf(why_not, size, "Valgrind cannot see what io_uring writes");
        return NULL;
    }
    unsigned rounded = 1; /* as the kernel would */
    while (rounded < (depth ? depth : DEPTH_DEFAULT))
        rounded *= 2;
    struct clf_ring *ring = NULL;
    int error = find_or_make(rounded, &ring);
    if (error)
        snprintf(why_not, size, "io_uring %s: %s",
                 error == -EPERM || error == -EACCES
                     ? "is forbidden, by seccomp or kernel.io_uring_disabled"
                 : error == -ENOSYS || error == -EINVAL || error == -EOPNOTSUPP
                     ? "of Linux 5.11 or later is not available"
                     : "could not be set up",
                 clf_strerror(error));
    return ring;
}
