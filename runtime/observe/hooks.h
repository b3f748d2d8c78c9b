/* Where the scheduler calls its observers. While they are off they cost at most the test of a
 * flag, and a yield not even that. */
#ifndef CLF_OBSERVE_HOOKS_H
#define CLF_OBSERVE_HOOKS_H

#include "base/compiler.h"
#include "sched/fiber.h"

extern CLF_HIDDEN _Atomic bool clf__perf_labels_on, clf__wait_profile_on;

#ifdef CLF_WITHOUT_HOOKS /* for the benchmark of what they cost */
#define CLF_IS_ON(flag) false
#else
#define CLF_IS_ON(flag) CLF_UNLIKELY(CLF_PEEK(flag))
#endif

/* Turns perf's labels on if the environment asks. The file is made with the first label. */
void clf__perf_labels_set_up(void);

/* A label has been made. */
void clf__perf_labels_add(const struct clf_label *label);

/* By the thread that runs `fiber`, once it has a stack or another label. */
void clf__perf_labels_show(clf_fiber *fiber);

/* Before the fiber is queued, in both cases. */
void clf__wait_profile_spawned(clf_fiber *fiber);
void clf__wait_profile_woken(struct clf_task *task);

/* By a worker, on either side of a fiber's turn; the second also before a label changes. */
void clf__wait_profile_resuming(struct clf_worker *worker, clf_fiber *fiber);
void clf__wait_profile_ran(struct clf_worker *worker, clf_fiber *fiber);

#endif
