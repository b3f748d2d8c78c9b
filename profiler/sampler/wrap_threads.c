/* Gives a new thread its timer before it runs the program's code. */
#include "sampler.h"
#include "wrap.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <threads.h>

struct start {
    void *(*posix)(void *);
    thrd_start_t standard;
    void *argument;
};

static struct start *copy(struct start start)
{
    struct start *kept = malloc(sizeof *kept);
    if (kept)
        *kept = start;
    return kept;
}

static struct start begin(struct start *kept)
{
    struct start start = *kept;
    free(kept);
    clf__sampler_thread_begins();
    return start;
}

/* These end in tail calls, and so leave no frame in the thread's stacks. */
static void *start_posix(void *kept)
{
    struct start start = begin(kept);
    return start.posix(start.argument);
}

static int start_standard(void *kept)
{
    struct start start = begin(kept);
    return start.standard(start.argument);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
CLF_WRAPPER int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*function)(void *), void *argument)
{
    struct start *kept = copy((struct start){.posix = function, .argument = argument});
    int error = kept ? CLF_NEXT(pthread_create)(thread, attributes, start_posix, kept) : EAGAIN;
    if (error)
        free(kept);
    return error;
}

CLF_WRAPPER int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct start *kept = copy((struct start){.standard = function, .argument = argument});
    int result = kept ? CLF_NEXT(thrd_create)(thread, start_standard, kept) : thrd_nomem;
    if (result != thrd_success)
        free(kept);
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
