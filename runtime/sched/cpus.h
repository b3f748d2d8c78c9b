/* How many workers a runtime gets by default. */
#ifndef CLF_SCHED_CPUS_H
#define CLF_SCHED_CPUS_H

/* The number of CPUs in the thread's affinity mask, or its cgroups' CPU quota rounded up if that is
 * less. Files are read under the directory `root`, which is "" except in tests. */
unsigned clf__usable_cpus(const char *root);

#endif
