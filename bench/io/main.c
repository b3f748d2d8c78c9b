#include "workloads.h"

#define SIDE(name, server, figure)          \
    static double name(long operations)     \
    {                                       \
        (void)operations;                   \
        return http_figure(server, figure); \
    }
#define SIDES(name, server)                    \
    SIDE(name##_cpu, server, CPU_MICROSECONDS) \
    SIDE(name##_p99, server, P99_MILLISECONDS) \
    SIDE(name##_memory, server, PEAK_MEBIBYTES)

SIDES(ours, OURS)
SIDES(loop, EPOLL_LOOP)
SIDE(uring_cpu, OURS_ON_URING, CPU_MICROSECONDS)
#ifdef GO_PEER
SIDES(go, GO)
#else
static bench_fn *const go_cpu = NULL, *const go_p99 = NULL, *const go_memory = NULL;
#endif

static double profiled_cpu(long operations)
{
    (void)operations;
    return http_cpu_once(OURS_WITH_WAIT_PROFILE);
}

static double unprofiled_cpu(long operations)
{
    (void)operations;
    return http_cpu_once(OURS);
}

#define HTTP(title, figure, in_unit, connections, peer_title, peer_side, least_ratio, is_heavy)    \
    {                                                                                              \
        .name = (title), .ours = ours_##figure, .peer_name = (peer_title),                         \
        .peer = peer_side##_##figure, .operations = 1, .unit = (in_unit), .turns = HTTP_TURNS,     \
        .parameter = (connections), .target = (least_ratio), .unpinned = true, .heavy = (is_heavy) \
    }
#define HTTP_AT(title, connections, is_heavy)                                                  \
    HTTP(title ": CPU a request", cpu, "us", connections, "epoll loop", loop, 0.95, is_heavy), \
        HTTP(title ": CPU a request", cpu, "us", connections, "Go", go, 1, true),              \
        HTTP(title ": CPU a request", cpu, "us", connections, "on io_uring", uring, 0, true),  \
        HTTP(title ": p99", p99, "ms", connections, "epoll loop", loop, 0, true),              \
        HTTP(title ": p99", p99, "ms", connections, "Go", go, 1, true),                        \
        HTTP(title ": memory", memory, "MiB", connections, "epoll loop", loop, 0, true),       \
        HTTP(title ": memory", memory, "MiB", connections, "Go", go, 1, true)

#define DIRECT(title, depth, peer_title, peer_side, least_ratio)                              \
    {                                                                                         \
        .name = (title), .ours = ours_direct, .peer_name = (peer_title), .peer = (peer_side), \
        .operations = 2000, .turns = 31, .parameter = (depth), .target = (least_ratio)        \
    }

int main(int argc, char **argv)
{
    const struct bench_case cases[] = {
        HTTP_AT("HTTP, 100 connections", 100, false),
        HTTP_AT("HTTP, 10,000 connections", 10000, true),
        {.name = "HTTP with a wait profile: CPU a request",
         .ours = profiled_cpu,
         .peer_name = "without",
         .peer = unprofiled_cpu,
         .operations = 1,
         .unit = "us",
         .turns = 21,
         .parameter = 100,
         .target = 1 / 1.05,
         .unpinned = true,
         .heavy = true},
        DIRECT("O_DIRECT read, depth 1", 1, "liburing loop", liburing_direct, 0.9),
        DIRECT("O_DIRECT read, depth 1", 1, "on the pool", ours_direct_on_pool, 0),
        DIRECT("O_DIRECT read, depth 64", 64, "liburing loop", liburing_direct, 0.9),
        DIRECT("O_DIRECT read, depth 64", 64, "on the pool", ours_direct_on_pool, 0),
    };
    return bench_main(argc, argv, "I/O, on one worker.", cases, sizeof cases / sizeof *cases);
}
