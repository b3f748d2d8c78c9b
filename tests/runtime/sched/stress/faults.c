/* Faults that the checks must catch, planted by the linker's --wrap. $FAULT names one. */
#include "runtime/sched/stress/stress.h"
#include "support/wrap.h"

#include <stdlib.h>
#include <string.h>

/* True once in the whole run. */
static bool strikes(const char *fault)
{
    static atomic_uint chances;
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0 && ADD(chances, 1) == 20;
}

WRAP(int, clf_channel_send, clf_channel *channel, const void *item, clf_deadline deadline)
{
    int result = __real_clf_channel_send(channel, item, deadline);
    if (strikes(result ? "lost" : "doubled"))
        return result ? 0 : -ETIMEDOUT;
    return result;
}

WRAP(void, clf_mutex_unlock, clf_mutex *mutex)
{
    if (strikes("hang")) { /* as if the holder's wake were lost */
        clf_shield_begin();
        clf_sleep(CLF_FOREVER);
    }
    __real_clf_mutex_unlock(mutex);
}
