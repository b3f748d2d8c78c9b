/* Short requests beside bulk work, on one CPU.
 *
 * A server takes the arguments SLICE_STEPS and REQUEST_STEPS, prints its loopback port, and ends
 * with its standard input. Every message is made of native 64-bit integers:
 *
 *     0              a request. The answer is how many slices of bulk work have been done.
 *     N, N offsets   the server makes N requests itself, each that many nanoseconds from now. The
 *                    answer is how long after it was due each one was done. */
#ifndef CLF_BENCH_LATENCY_LATENCY_H
#define CLF_BENCH_LATENCY_LATENCY_H

#include "harness.h"

#include <stdint.h>

enum {
    BULK_FIBERS = 8, /* peer.go has as many */
    REQUESTS_PER_SECOND = 1000,
};

/* A chain of dependent steps, which takes as long in any language. */
void compute(long steps);

int server_main(bool has_priorities, long slice_steps, long request_steps);

enum arrival {
    BY_SOCKET,
    BY_TIMER,
    NOT_AT_ALL, /* the time passes, with only bulk work in it */
};

/* What the runs against one server have measured, in all. Times are in nanoseconds. */
struct tally {
    int64_t *latencies;
    size_t count;
    double elapsed, slices;
};

/* Starts the server, gives it `count` requests at times that only `seed` decides, and stops it. */
void load_server(const char *const *argv, enum arrival arrival, size_t count, unsigned short seed,
                 struct tally *tally);

#endif
