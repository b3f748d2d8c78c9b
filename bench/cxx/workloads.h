/* <clearfiber.hpp>'s workloads, as cxx_NAME. ours_NAME makes the C calls that it wraps. */
#ifndef CLF_BENCH_CXX_WORKLOADS_H
#define CLF_BENCH_CXX_WORKLOADS_H

#include "../sched/workloads.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The scheduler's workloads. */
bench_fn cxx_yield, cxx_deep_yield, cxx_spawn, cxx_channel, cxx_deadline, cxx_one_deadline,
    cxx_mutex;

/* An operation is a fiber, a lock, a value, a switch or a coroutine. */
bench_fn cxx_async, ours_async, boost_async;
bench_fn cxx_group, ours_group;
bench_fn cxx_promise, ours_promise, boost_promise;
bench_fn cxx_free_mutex, ours_free_mutex;
bench_fn cxx_pointers, ours_pointers;
bench_fn cxx_strings, boost_strings;
bench_fn cxx_select, ours_select;
bench_fn cxx_generator, ours_generator;
bench_fn cxx_coroutine, ours_coroutine;

#ifdef __cplusplus
}
#endif
#endif
