#include "workloads.h"

#include <stdio.h>
#include <string.h>

static struct bench_process run_skynet(void)
{
    return bench_run_process((const char *[]){"/proc/self/exe", "--skynet", NULL});
}

static double ours_skynet_time(long operations)
{
    (void)operations;
    return run_skynet().printed / 1e6;
}

static double ours_skynet_memory(long operations)
{
    (void)operations;
    return run_skynet().peak_bytes / (1 << 20);
}

static double yield_with_events(long operations)
{
    (void)operations;
    return bench_run_process((const char *[]){WITH_EVENTS_PROGRAM, NULL}).printed;
}

static double yield_without_events(long operations)
{
    (void)operations;
    return bench_run_process((const char *[]){WITHOUT_EVENTS_PROGRAM, NULL}).printed;
}

#ifdef GO_PEER
static struct bench_process run_go(const char *workload, long operations)
{
    char fibers[32], count[32];
    snprintf(fibers, sizeof fibers, "%ld", bench_parameter());
    snprintf(count, sizeof count, "%ld", operations);
    return bench_run_process((const char *[]){GO_PEER, workload, fibers, count, NULL});
}

#define GO(name, workload, figure)                  \
    static double go_##name(long operations)        \
    {                                               \
        return run_go(workload, operations).figure; \
    }
#else
#define GO(name, workload, figure) static bench_fn *const go_##name = NULL;
#endif

GO(yield, "yield", printed)
GO(spawn, "spawn", printed)
GO(channel, "channel", printed)
GO(mutex, "mutex", printed)
GO(skynet_time, "skynet", printed / 1e6)
GO(skynet_memory, "skynet", peak_bytes / (1 << 20))

#define BESIDE_BOOST(title, workload, fibers, ...)                            \
    {                                                                         \
        .name = (title), .ours = ours_##workload, .peer_name = "Boost.Fiber", \
        .peer = boost_##workload, .parameter = (fibers), __VA_ARGS__          \
    }
#define BESIDE_GO(title, workload, fibers, ...)                                             \
    {                                                                                       \
        .name = (title), .ours = ours_##workload, .peer_name = "Go", .peer = go_##workload, \
        .parameter = (fibers), __VA_ARGS__                                                  \
    }
#define AT_EACH_SCALE(title, workload, fewest, least_ratio)                                      \
    BESIDE_BOOST(title, workload, fewest, .operations = 100000, .turns = 41,                     \
                 .target = (least_ratio)),                                                       \
        BESIDE_GO(title, workload, fewest, .operations = 400000, .turns = 11),                   \
        BESIDE_BOOST(title ", 1,000 fibers", workload, 1000, .operations = 200000, .turns = 11), \
        BESIDE_BOOST(title ", 100,000 fibers", workload, 100000, .operations = 1000000,          \
                     .turns = 3, .heavy = true),                                                 \
        BESIDE_BOOST(title ", 1,000,000 fibers", workload, 1000000, .operations = 4000000,       \
                     .turns = 1, .heavy = true)

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--skynet") == 0)
        return skynet_main();
    const struct bench_case cases[] = {
        AT_EACH_SCALE("yield", yield, 2, 4),
        {.name = "yield, observers off",
         .ours = yield_with_events,
         .peer_name = "no events",
         .peer = yield_without_events,
         .operations = 1,

         .target = 1 / 1.02},
        AT_EACH_SCALE("spawn and join", spawn, 1, 4),
        AT_EACH_SCALE("unbuffered channel", channel, 2, 2.5),
        AT_EACH_SCALE("mutex hand-off", mutex, 2, 2.5),
        BESIDE_GO("skynet, two workers", skynet_time, 0, .operations = 1, .unit = "ms", .turns = 11,
                  .target = 3, .unpinned = true),
        BESIDE_GO("skynet, peak memory", skynet_memory, 0, .operations = 1, .unit = "MiB",
                  .turns = 3, .target = 1, .unpinned = true, .heavy = true),
        {.name = "CPU-bound fiber, two workers",
         .ours = compute_on_two,
         .peer_name = "one worker",
         .peer = compute_on_one,
         .operations = 2000,
         .turns = 11,
         .target = 1.9,
         .unpinned = true},
        {.name = "wake on a worker that is searching",
         .ours = wake_searching_worker,
         .operations = 2000,
         .turns = 21,
         .unpinned = true,
         .heavy = true},
        {.name = "wake on a worker that is asleep",
         .ours = wake_sleeping_worker,
         .operations = 200,
         .turns = 21,
         .unpinned = true},
    };
    return bench_main(argc, argv, "Fibers. Only our stacks are guarded.", cases,
                      sizeof cases / sizeof *cases);
}
