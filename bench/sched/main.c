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

#define BESIDE(peer_title, prefix, title, workload, fibers, ...)             \
    {                                                                        \
        .name = (title), .ours = ours_##workload, .peer_name = (peer_title), \
        .peer = prefix##_##workload, .parameter = (fibers), __VA_ARGS__      \
    }
#define BESIDE_BOOST(...) BESIDE("Boost.Fiber", boost, __VA_ARGS__)
#define BESIDE_GO(...) BESIDE("Go", go, __VA_ARGS__)
#define BESIDE_RING(...) BESIDE("limit: a ring", ring, __VA_ARGS__)

#define FEW .operations = 100000, .turns = 41
#define THOUSAND .operations = 200000, .turns = 21
#define MANY .operations = 1000000, .turns = 3, .heavy = true

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--skynet") == 0)
        return skynet_main();
    const struct bench_case cases[] = {
        BESIDE_BOOST("yield, 2 fibers", yield, 2, FEW, .target = 5),
        BESIDE_RING("yield, 2 fibers", yield, 2, FEW),
        BESIDE_BOOST("yield, 1,000 fibers", yield, 1000, THOUSAND, .target = 3),
        BESIDE_GO("yield, 1,000 fibers", yield, 1000, THOUSAND, .target = 1),
        BESIDE_RING("yield, 1,000 fibers", yield, 1000, THOUSAND),
        BESIDE_BOOST("yield, 1,000 fibers, a timer pending", yield_beside_timer, 1000, THOUSAND),
        BESIDE_BOOST("yield, 10,000 fibers", yield, 10000, MANY),
        BESIDE_BOOST("yield, 100,000 fibers", yield, 100000, MANY, .target = 2.5),
        BESIDE_RING("yield, 100,000 fibers", yield, 100000, MANY),
        BESIDE_BOOST("yield from look-alike sites, 1,000 fibers", mispredicted_yield, 1000,
                     THOUSAND),
        BESIDE_BOOST("yield in mixed chains, 1,000 fibers", deep_yield, 1000, THOUSAND),
        BESIDE_RING("yield in mixed chains, 1,000 fibers", deep_yield, 1000, THOUSAND,
                    .target = 1 / 1.15),
        BESIDE_BOOST("wake and wait, 2 fibers", channel, 2, FEW),
        BESIDE_BOOST("wake and wait, 1,000 fibers", channel, 1000, THOUSAND, .target = 3),
        BESIDE_GO("wake and wait, 1,000 fibers", channel, 1000, THOUSAND, .target = 1),
        BESIDE_BOOST("wake and wait, 100,000 fibers", channel, 100000, MANY),
        BESIDE_BOOST("wait with a deadline, 2 fibers", deadline, 2, FEW),
        BESIDE_BOOST("wait with a deadline, 1,000 fibers", deadline, 1000, THOUSAND, .target = 5),
        BESIDE_BOOST("wait with a deadline, 100,000 fibers", deadline, 100000, MANY),
        BESIDE_BOOST("waits that share a deadline, 1,000 fibers", one_deadline, 1000, THOUSAND),
        BESIDE_BOOST("mutex hand-off, 2 fibers", mutex, 2, FEW),
        BESIDE_BOOST("mutex hand-off, 1,000 fibers", mutex, 1000, THOUSAND, .target = 2.5),
        BESIDE_GO("mutex hand-off, 1,000 fibers", mutex, 1000, THOUSAND, .target = 1),
        BESIDE_BOOST("mutex hand-off, 100,000 fibers", mutex, 100000, MANY),
        BESIDE_BOOST("spawn and join, 1 fiber", spawn, 1, FEW, .target = 6),
        BESIDE_BOOST("spawn and join, 1,000 fibers", spawn, 1000, .operations = 100000, .turns = 5),
        BESIDE_GO("spawn and join, 1,000 fibers", spawn, 1000, THOUSAND, .target = 1),
        BESIDE_BOOST("spawn and join, 100,000 fibers", spawn, 100000, .operations = 300000,
                     .turns = 3, .heavy = true),
        {.name = "clf_yield_if_due in an empty loop", .ours = loop_with_yield_if_due, FEW},
        {.name = "clf_yield_if_due after 100 multiplications",
         .ours = loop_with_yield_if_due,
         .peer_name = "without",
         .peer = loop_without_yield_if_due,
         .parameter = 100,
         .operations = 20000,
         .turns = 41},
        {.name = "slowest request beside a tree of a million",
         .ours = slowest_request_beside_tree,
         .parameter = 1000000,
         .operations = 1,
         .unit = "us",
         .turns = 5},
        /* From here on, the process has had other threads. */
        BESIDE_BOOST("yield, 1,000 fibers, with threads", yield_with_threads, 1000, THOUSAND),
        BESIDE_BOOST("wake and wait, 1,000 fibers, with threads", channel_with_threads, 1000,
                     THOUSAND),
        BESIDE_BOOST("wait with a deadline, 1,000 fibers, with threads", deadline_with_threads,
                     1000, THOUSAND),
        BESIDE_BOOST("mutex hand-off, 1,000 fibers, with threads", mutex_with_threads, 1000,
                     THOUSAND),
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
    return bench_main(argc, argv,
                      "Fibers, from C++ on the shared library. Only our stacks are guarded.", cases,
                      sizeof cases / sizeof *cases);
}
