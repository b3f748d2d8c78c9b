#include "base/own_call.h"

#include "base/compiler.h"
#include "block.h"

#include <time.h>

static CLF_THREAD_LOCAL unsigned depth;

CLF_USES_THREAD_LOCALS void clf__own_call_begin(void)
{
    depth++;
}

CLF_USES_THREAD_LOCALS void clf__own_call_end(void)
{
    depth--;
}

CLF_USES_THREAD_LOCALS bool clf__is_in_own_call(void)
{
    return depth > 0;
}

void clf__own_lock(pthread_mutex_t *mutex)
{
    CLF_OWN_CALL(pthread_mutex_lock(mutex));
}

void clf__own_once(pthread_once_t *once, void (*fn)(void))
{
    CLF_OWN_CALL(pthread_once(once, fn));
}

bool clf__own_lock_within(pthread_mutex_t *mutex, int seconds)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += seconds;
    return CLF_OWN_CALL(pthread_mutex_timedlock(mutex, &limit)) == 0;
}
