/* The switch workloads. workloads.c is compiled once per side, so that both do the same work. */
#ifndef CLF_BENCH_WORKLOADS_H
#define CLF_BENCH_WORKLOADS_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An operation is one switch, one way. */
bench_fn ours_ping_pong, boost_ping_pong, own_fp_ping_pong, out_of_line_ping_pong;
bench_fn bare_ping_pong;
bench_fn ours_live_values, boost_live_values;
bench_fn ours_hub, boost_hub;
bench_fn ours_mixed_hub, boost_mixed_hub;

/* An operation is one coroutine created, run to its end and destroyed. */
bench_fn ours_lifecycle, boost_lifecycle;

#ifdef __cplusplus
}
#endif
#endif
