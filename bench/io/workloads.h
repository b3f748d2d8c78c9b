/* The I/O workloads. bench_parameter() is the number of connections, or the queue depth. */
#ifndef CLF_BENCH_IO_WORKLOADS_H
#define CLF_BENCH_IO_WORKLOADS_H

#include "harness.h"

enum server {
    OURS,
    OURS_ON_URING,
    EPOLL_LOOP,
    GO,
    SERVERS,
    OURS_WITH_WAIT_PROFILE = SERVERS, /* which takes its turns apart */
};

enum figure {
    CPU_MICROSECONDS, /* of the server, per request */
    P99_MILLISECONDS,
    PEAK_MEBIBYTES,
    FIGURES
};

#define HTTP_TURNS 5

/* One figure from that server's next turn under wrk. A turn yields all figures of all servers. */
double http_figure(enum server server, enum figure figure);

double http_cpu_once(enum server server);

/* An operation is one random 4 KiB read with O_DIRECT. */
bench_fn ours_direct, ours_direct_on_pool, liburing_direct;

#endif
