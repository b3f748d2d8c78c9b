#include "workloads.h"

#define SIDE(name, expression)          \
    static double name(long operations) \
    {                                   \
        (void)operations;               \
        return expression;              \
    }
#define ALONE(name, server)                                      \
    SIDE(name##_p99, http_figure(server, P99_MILLISECONDS))      \
    SIDE(name##_memory, http_figure(server, RESIDENT_MEBIBYTES)) \
    SIDE(name##_all_memory, http_figure(server, MEBIBYTES_WITH_PAGE_TABLES))
#define BESIDE_OURS(name, server)            \
    SIDE(name##_cpu, http_cpu(server, OURS)) \
    SIDE(ours_beside_##name, http_cpu(OURS, server))

ALONE(ours, OURS)
ALONE(loop, EPOLL_LOOP)
BESIDE_OURS(loop, EPOLL_LOOP)
BESIDE_OURS(epoll, OURS_ON_EPOLL)
BESIDE_OURS(profiled, OURS_WITH_WAIT_PROFILE)
SIDE(recorded_percent, http_cpu_percent(OURS_WITH_FLIGHT_RECORDER, OURS))
SIDE(unrecorded_percent, 100) /* by the definition of the other side */
#ifdef GO_PEER
ALONE(go, GO)
BESIDE_OURS(go, GO)
#else
static bench_fn *const go_cpu = NULL, *const ours_beside_go = NULL, *const go_p99 = NULL,
                       *const go_memory = NULL, *const go_all_memory = NULL;
#endif

#define HTTP(title, in_unit, connections, our_side, peer_title, peer_side, least_ratio, is_heavy) \
    {                                                                                             \
        .name = (title), .ours = (our_side), .peer_name = (peer_title), .peer = (peer_side),      \
        .operations = 1, .unit = (in_unit), .turns = HTTP_TURNS, .parameter = (connections),      \
        .target = (least_ratio), .unpinned = true, .heavy = (is_heavy)                            \
    }
#define CPU(title, connections, peer_title, peer, least_ratio, is_heavy)                         \
    HTTP(title ": CPU a request", "us", connections, ours_beside_##peer, peer_title, peer##_cpu, \
         least_ratio, is_heavy)
#define FIGURE(title, figure, in_unit, connections)                                         \
    HTTP(title, in_unit, connections, ours_##figure, "epoll loop", loop_##figure, 0, true), \
        HTTP(title, in_unit, connections, ours_##figure, "Go", go_##figure, 1, true)
#define HTTP_AT(title, connections, is_heavy)                 \
    CPU(title, connections, "epoll loop", loop, 1, is_heavy), \
        CPU(title, connections, "Go", go, 1, true),           \
        CPU(title, connections, "on epoll", epoll, 0, true),  \
        FIGURE(title ": p99", p99, "ms", connections),        \
        FIGURE(title ": memory", memory, "MiB", connections), \
        FIGURE(title ": with page tables", all_memory, "MiB", connections)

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
        HTTP("HTTP with a wait profile: CPU a request", "us", 100, profiled_cpu, "without",
             ours_beside_profiled, 1 / 1.05, true),
        {.name = "HTTP with the flight recorder: CPU a request",
         .ours = recorded_percent,
         .peer_name = "without",
         .peer = unrecorded_percent,
         .operations = 1,
         .unit = "%",
         .turns = 13,
         .parameter = 100,
         .target = 1 / 1.02,
         .unpinned = true,
         .heavy = true},
        DIRECT("O_DIRECT read, depth 1", 1, "liburing loop", liburing_direct, 0.9),
        DIRECT("O_DIRECT read, depth 1", 1, "on the pool", ours_direct_on_pool, 0),
        DIRECT("O_DIRECT read, depth 64", 64, "liburing loop", liburing_direct, 0.9),
        DIRECT("O_DIRECT read, depth 64", 64, "on the pool", ours_direct_on_pool, 0),
    };
    return bench_main(argc, argv, "I/O, on one worker.", cases, sizeof cases / sizeof *cases);
}
