/* The I/O workloads. bench_parameter() is the number of connections, or the queue depth. */
#ifndef CLF_BENCH_IO_WORKLOADS_H
#define CLF_BENCH_IO_WORKLOADS_H

#include "harness.h"

enum server {
    OURS,
    EPOLL_LOOP,
    GO,
    OURS_ON_EPOLL,
    OURS_WITH_WAIT_PROFILE,
    OURS_WITH_FLIGHT_RECORDER,
};

enum figure {
    P99_MILLISECONDS,
    RESIDENT_MEBIBYTES,
    MEBIBYTES_WITH_PAGE_TABLES,
    FIGURES
};

#define HTTP_TURNS 3

/* One figure from that server's next turn alone under wrk. A turn yields all of its figures. */
double http_figure(enum server server, enum figure figure);

/* A server's CPU microseconds for each request, from a turn in which it alternates with `other`.
 * The next call must ask for the other's, from the same turn. */
double http_cpu(enum server server, enum server other);

/* A server's CPU for each request, in percent of `other`'s in the same turn. The median of these
 * resolves a smaller difference than the ratio of two medians does. */
double http_cpu_percent(enum server server, enum server other);

/* An operation is one random 4 KiB read with O_DIRECT. */
bench_fn ours_direct, ours_direct_on_pool, liburing_direct;

#endif
