/* Putting off pthread_cancel. It would end a thread at any of libc's cancellation points, such as
 * read, close and pthread_join, with whatever the library holds still held. */
#ifndef CLF_BASE_PTHREAD_CANCEL_H
#define CLF_BASE_PTHREAD_CANCEL_H

#include <pthread.h>
#include <stdbool.h>

/* Returns whether the thread could be cancelled until now. */
static inline bool clf__pthread_cancel_hold(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state == PTHREAD_CANCEL_ENABLE;
}

/* A cancel that came meanwhile takes effect at the thread's next cancellation point. */
static inline void clf__pthread_cancel_release(bool was_cancellable)
{
    if (was_cancellable)
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &(int){0});
}

#endif
