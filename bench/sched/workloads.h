/* The scheduler workloads. bench_parameter() is the number of fibers. */
#ifndef CLF_BENCH_SCHED_WORKLOADS_H
#define CLF_BENCH_SCHED_WORKLOADS_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

/* On one worker. An operation is a yield, a fiber, a message, or a change of owner. */
bench_fn ours_yield, boost_yield;
bench_fn ours_spawn, boost_spawn;
bench_fn ours_channel, boost_channel;
bench_fn ours_mutex, boost_mutex;

/* On two workers, or one. */
bench_fn compute_on_two, compute_on_one, wake_searching_worker, wake_sleeping_worker;

/* Runs in a process of its own, as Go's must. Prints its nanoseconds. */
int skynet_main(void);

#ifdef __cplusplus
}
#endif
#endif
