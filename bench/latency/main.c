/* The servers take turns in short rounds, so that all meet the same noise, and each round gives
 * them all the same schedule. Every row is then read from the same runs. */
#include "latency.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SLICE_NS 200e3
#define REQUEST_NS 5e3

enum {
    ROUNDS = 10,
    SOCKET_REQUESTS = 1000, /* in a round */
    TIMER_REQUESTS = 400,
    QUICK_REQUESTS = 80,
};

enum server {
    WITH_PRIORITIES,
    WITHOUT,
    GO,
    SERVERS
};

static struct tally tallies[NOT_AT_ALL + 1][SERVERS];

static double time_one_step(void)
{
    enum {
        STEPS = 100000
    };
    double least = INFINITY;
    for (int i = 0; i < 200; i++) {
        double start = bench_now_ns();
        compute(STEPS);
        least = fmin(least, bench_now_ns() - start);
    }
    return least / STEPS;
}

static void run_rounds(enum arrival arrival)
{
    static char slice[24], request[24];
    if (!*slice) {
        double step = time_one_step();
        snprintf(slice, sizeof slice, "%.0f", SLICE_NS / step);
        snprintf(request, sizeof request, "%.0f", REQUEST_NS / step);
    }
    const char *commands[SERVERS][5] = {
        [WITH_PRIORITIES] = {"/proc/self/exe", "--serve-with-priorities", slice, request},
        [WITHOUT] = {"/proc/self/exe", "--serve", slice, request},
#ifdef GO_PEER
        [GO] = {GO_PEER, slice, request},
#endif
    };
    size_t count = bench_is_quick()       ? QUICK_REQUESTS
                   : arrival == BY_SOCKET ? SOCKET_REQUESTS
                                          : TIMER_REQUESTS;
    unsigned short rounds = bench_is_quick() ? 1 : ROUNDS;
    for (unsigned short round = 1; round <= rounds; round++) {
        for (enum server server = 0; server < SERVERS; server++)
            if (commands[server][0])
                load_server(commands[server], arrival, count, round, &tallies[arrival][server]);
        if (arrival == BY_SOCKET)
            load_server(commands[WITHOUT], NOT_AT_ALL, count / 2, round,
                        &tallies[NOT_AT_ALL][WITHOUT]);
    }
}

static struct tally *measured(enum arrival arrival, enum server server)
{
    if (tallies[arrival][server].elapsed == 0)
        run_rounds(arrival == NOT_AT_ALL ? BY_SOCKET : arrival);
    return &tallies[arrival][server];
}

static int compare_latencies(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The case's parameter says which, in thousandths. */
static double percentile_us(struct tally *tally)
{
    qsort(tally->latencies, tally->count, sizeof *tally->latencies, compare_latencies);
    bench_require(tally->latencies[0] > 0, "no request is done before it is due");
    int64_t nanoseconds = tally->latencies[tally->count * (size_t)bench_parameter() / 1000];
    return (double)nanoseconds / 1e3;
}

static double slice_us(const struct tally *tally)
{
    return tally->elapsed / fmax(tally->slices, 1) / 1e3;
}

#define SIDE(name, figure, arrival, server)       \
    static double name(long operations)           \
    {                                             \
        (void)operations;                         \
        return figure(measured(arrival, server)); \
    }

SIDE(socket_with, percentile_us, BY_SOCKET, WITH_PRIORITIES)
SIDE(socket_without, percentile_us, BY_SOCKET, WITHOUT)
SIDE(timer_with, percentile_us, BY_TIMER, WITH_PRIORITIES)
SIDE(timer_without, percentile_us, BY_TIMER, WITHOUT)
SIDE(slice_with, slice_us, BY_SOCKET, WITH_PRIORITIES)
SIDE(slice_without, slice_us, BY_SOCKET, WITHOUT)
SIDE(slice_alone, slice_us, NOT_AT_ALL, WITHOUT)
#ifdef GO_PEER
SIDE(socket_go, percentile_us, BY_SOCKET, GO)
SIDE(timer_go, percentile_us, BY_TIMER, GO)
SIDE(slice_go, slice_us, BY_SOCKET, GO)
#else
static bench_fn *const socket_go = NULL, *const timer_go = NULL, *const slice_go = NULL;
#endif

#define ROW(title, our_side, peer_title, peer_side, thousandths, least_ratio)                \
    {                                                                                        \
        .name = (title), .ours = (our_side), .peer_name = (peer_title), .peer = (peer_side), \
        .parameter = (thousandths), .target = (least_ratio), .operations = 1, .unit = "us",  \
        .turns = 1, .unpinned = true                                                         \
    }
#define PERCENTILES(title, our_side, go_side, p99_target)             \
    ROW(title ": p50", our_side, "Go", go_side, 500, 0),              \
        ROW(title ": p99", our_side, "Go", go_side, 990, p99_target), \
        ROW(title ": p99.9", our_side, "Go", go_side, 999, 0)

int main(int argc, char **argv)
{
    if (argc == 4 && strncmp(argv[1], "--serve", strlen("--serve")) == 0)
        return server_main(strcmp(argv[1], "--serve") != 0, strtol(argv[2], NULL, 10),
                           strtol(argv[3], NULL, 10));
    const struct bench_case cases[] = {
        PERCENTILES("by socket, with priorities", socket_with, socket_go, 5),
        PERCENTILES("by socket, no priorities", socket_without, socket_go, 0),
        PERCENTILES("by timer, with priorities", timer_with, timer_go, 0),
        PERCENTILES("by timer, no priorities", timer_without, timer_go, 0),
        ROW("bulk work, with priorities: a slice", slice_with, "no requests", slice_alone, 0, 0.95),
        ROW("bulk work, with priorities: a slice", slice_with, "no priorities", slice_without, 0,
            0.95),
        ROW("bulk work, with priorities: a slice", slice_with, "Go", slice_go, 0, 0),
    };
    return bench_main(argc, argv, "Short requests beside bulk work, on one CPU, in an open loop.",
                      cases, sizeof cases / sizeof *cases);
}
