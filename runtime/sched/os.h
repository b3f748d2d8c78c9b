/* The clock, the futex and the CPU count: what the scheduler asks of the kernel. */
#ifndef CLF_SCHED_OS_H
#define CLF_SCHED_OS_H

#include <clearfiber/deadline.h>

#include <stdatomic.h>

#define CLF_NEVER INT64_MAX

int64_t clf__now(void);

/* Behind that by at most a kernel tick, and several times cheaper. */
int64_t clf__now_coarse(void);

/* Sleeps while *word is `expected`. May return early; false once `until` has passed. */
bool clf__futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t until);
void clf__futex_wake(_Atomic uint32_t *word);

/* Lets a thread that we wait for have the CPU. Later attempts pause for longer. */
void clf__back_off(unsigned attempt);

/* The lesser of the thread's affinity and its cgroups' quota, rounded up. Files are read
 * under `root`, which is "" except in tests. */
unsigned clf__usable_cpus(const char *root);

#endif
