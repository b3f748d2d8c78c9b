#include "workloads.h"

#define BESIDE(peer_title, prefix, title, workload, fibers, ...)                             \
    {                                                                                        \
        .name = (title), .ours = cxx_##workload, .peer_name = (peer_title),                  \
        .peer = prefix##_##workload, .parameter = (fibers), .operations = 50000, __VA_ARGS__ \
    }
#define BESIDE_C(...) BESIDE("the C calls", ours, __VA_ARGS__, .turns = 101, .target = 1 / 1.1)
#define BESIDE_BOOST(...) BESIDE("Boost.Fiber", boost, __VA_ARGS__, .turns = 11)
#define BESIDE_BOTH(...) BESIDE_C(__VA_ARGS__), BESIDE_BOOST(__VA_ARGS__)

int main(int argc, char **argv)
{
    const struct bench_case cases[] = {
        BESIDE_BOTH("yield, 2 fibers", yield, 2),
        BESIDE_BOTH("yield in mixed chains, 1,000 fibers", deep_yield, 1000),
        BESIDE_BOTH("wake and wait, 2 fibers", channel, 2),
        BESIDE_BOTH("wake and wait, 1,000 fibers", channel, 1000),
        BESIDE_BOTH("wait with a deadline, 1,000 fibers", deadline, 1000),
        BESIDE_BOTH("waits that share a deadline, 1,000 fibers", one_deadline, 1000),
        BESIDE_BOTH("mutex hand-off, 1,000 fibers", mutex, 1000),
        BESIDE_BOTH("spawn and join, 1 fiber", spawn, 1),
        BESIDE_BOTH("spawn and join, 1,000 fibers", spawn, 1000),
        BESIDE_BOTH("async and get", async, 0),
        BESIDE_C("spawn into a group, 100 fibers", group, 100),
        BESIDE_BOTH("promise, set and get", promise, 0),
        BESIDE_C("lock a free mutex", free_mutex, 0),
        BESIDE_C("buffered channel of unique_ptr", pointers, 0),
        BESIDE_BOOST("buffered channel of strings", strings, 0),
        BESIDE_C("select of two", select, 0),
        BESIDE_C("generator", generator, 0),
        BESIDE_C("coroutine, made, run and destroyed", coroutine, 0),
    };
    return bench_main(argc, argv, "<clearfiber.hpp>, on the shared library.", cases,
                      sizeof cases / sizeof *cases);
}
