/* The scheduler workloads. bench_parameter() is the number of fibers. */
#ifndef CLF_BENCH_SCHED_WORKLOADS_H
#define CLF_BENCH_SCHED_WORKLOADS_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    CHAIN_DEPTH = 4 /* calls between a deep yield's loop and its switch */
};

/* On one worker. An operation is a yield, a fiber, a message, or a change of owner. */
bench_fn ours_yield, boost_yield, ring_yield;
bench_fn ours_mispredicted_yield, boost_mispredicted_yield;
bench_fn ours_deep_yield, boost_deep_yield, ring_deep_yield;
bench_fn ours_spawn, boost_spawn;
bench_fn ours_channel, boost_channel;
bench_fn ours_deadline, boost_deadline;
bench_fn ours_one_deadline, boost_one_deadline;
bench_fn ours_mutex, boost_mutex;
bench_fn ours_yield_beside_timer, boost_yield_beside_timer;

/* These start a thread first, after which none of the above may be measured. */
bench_fn ours_yield_with_threads, boost_yield_with_threads;
bench_fn ours_channel_with_threads, boost_channel_with_threads;
bench_fn ours_deadline_with_threads, boost_deadline_with_threads;
bench_fn ours_mutex_with_threads, boost_mutex_with_threads;

/* long_work.c says what their parameter is. */
bench_fn loop_with_yield_if_due, loop_without_yield_if_due, slowest_request_beside_tree;

/* On two workers, or one. */
bench_fn compute_on_two, compute_on_one, wake_searching_worker, wake_sleeping_worker;

/* Runs in a process of its own, as Go's must. Prints its nanoseconds. */
int skynet_main(void);

#ifdef __cplusplus
}
#endif
#endif
