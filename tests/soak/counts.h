/* What the run did. */
#ifndef CLF_TEST_SOAK_COUNTS_H
#define CLF_TEST_SOAK_COUNTS_H

#include <stdint.h>

#define COUNTS(X)                                            \
    X(SEASONS, "audits for leaks")                           \
    X(RUNTIMES, "runtimes")                                  \
    X(SPAWNS, "fibers spawned")                              \
    X(RUNS, "fibers run")                                    \
    X(CANCELS, "fibers cancelled")                           \
    X(MIGRATIONS, "fibers that ended on another worker")     \
    X(MOVES, "moves that fibers asked for")                  \
    X(RELIEFS, "waits that ended while a worker was held")   \
    X(COROUTINES, "coroutines")                              \
    X(STEPS, "steps on locks, channels and pools")           \
    X(TIMEOUTS, "other waits that timed out")                \
    X(ITEMS_SENT, "items sent")                              \
    X(ITEMS_RECEIVED, "items received")                      \
    X(EPOLL_CONNECTIONS, "connections over epoll")           \
    X(URING_CONNECTIONS, "connections over io_uring")        \
    X(BYTES_SENT, "bytes sent")                              \
    X(BYTES_RECEIVED, "bytes received")                      \
    X(CLOSES, "sockets closed under waiters")                \
    X(INTERCEPTED_STREAMS, "streams by intercepted calls")   \
    X(PTHREAD_TURNS, "turns under pthread locks")            \
    X(POOL_FILES, "files over the pool")                     \
    X(URING_FILES, "files over io_uring")                    \
    X(BYTES_WRITTEN, "bytes written")                        \
    X(BYTES_READ, "bytes read back")                         \
    X(PROFILE_BYTES, "bytes of CPU profile")                 \
    X(LABEL_SWITCHES, "switches of perf labels")             \
    X(WAIT_PROFILES, "wait profiles")                        \
    X(WATCHDOGS, "watchdogs")                                \
    X(STALLS, "stalls reported")                             \
    X(DUMPS, "dumps")                                        \
    X(FLIGHTS, "starts of the flight recorder")              \
    X(FLIGHT_SAVES, "flights saved")                         \
    X(STALL_SAVES, "audits that found one saved on a stall") \
    X(COUNTER_READS, "readings of counters")                 \
    X(METRICS, "Prometheus texts")                           \
    X(LABEL_LEASES, "leases of perf labels")                 \
    X(WAIT_LEASES, "leases of a wait profile")               \
    X(FLIGHT_LEASES, "leases of the flight recorder")        \
    X(FAILED_ALLOCATIONS, "injected allocation failures")    \
    X(FAILED_MAPPINGS, "injected mapping failures")          \
    X(FAILED_PROTECTIONS, "injected mprotect failures")      \
    X(FAILED_THREADS, "injected thread failures")            \
    X(REFUSALS, "calls that reported one")

enum count {
#define AS_NAME(name, text) name,
    COUNTS(AS_NAME)
#undef AS_NAME
};

/* Signal-safe. */
void count(enum count which, uint64_t amount);

uint64_t count_of(enum count which);
void counts_print(void);

#endif
