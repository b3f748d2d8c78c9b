/* Reading counters, for those that hold clf__runtimes_lock. */
#ifndef CLF_OBSERVE_COUNTERS_H
#define CLF_OBSERVE_COUNTERS_H

#include "sched/worker.h"

#include <clearfiber/observe.h>

void clf__count_worker(struct clf_worker *worker, clf_counters *counters);

#endif
