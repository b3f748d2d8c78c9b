/* Shortens the hang limit once the planted hang is reached, so that a slow start cannot pass for
 * it. No other sleep in the scenes is endless. */
#include "runtime/sched/stress/stress.h"
#include "support/wrap.h"

#include <stdio.h>

WRAP(int, clf_sleep, clf_deadline until)
{
    if (until.nanoseconds == CLF_FOREVER.nanoseconds) {
        fputs("reached the planted hang\n", stderr);
        hang_seconds = 1;
    }
    return __real_clf_sleep(until);
}
