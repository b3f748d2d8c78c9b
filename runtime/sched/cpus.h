/* How many workers a runtime gets by default. */
#ifndef CLF_SCHED_CPUS_H
#define CLF_SCHED_CPUS_H

/* The lesser of the thread's affinity and its cgroups' quota, rounded up. Files are read
 * under `root`, which is "" except in tests. */
unsigned clf__usable_cpus(const char *root);

#endif
