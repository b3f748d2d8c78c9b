// The limit of a yield: guarded coroutines that transfer to each other in a ring, with no
// scheduler.
#include "call_sites.hpp"
#include "workloads.h"

#include <clearfiber.h>
#include <vector>

namespace
{

constexpr size_t LONG_RING = 10000, PREFETCH_DISTANCE = 8;

// Coroutines in order, and then the first few again, so that none need wrap an index.
std::vector<clf_coro *> ring;
long laps;

template <bool prefetches> struct PassOn {
    clf_coro *const *place;
    __attribute__((always_inline)) void operator()() const
    {
        // A coroutine's record lies just above its frames.
        if (prefetches) {
            const char *ahead = reinterpret_cast<const char *>(place[PREFETCH_DISTANCE]);
            for (int offset : {64, 0, -256, -320})
                __builtin_prefetch(ahead + offset, 1);
        }
        clf_coro_transfer(place[0], place[1], nullptr);
    }
};

template <unsigned depth, bool prefetches> void *go_round(clf_coro *self, void *place)
{
    auto *own = static_cast<clf_coro **>(place);
    clf_coro_suspend(self, nullptr);
    repeat_somewhere<depth>(PassOn<prefetches>{own}, static_cast<size_t>(own - ring.data()), laps);
    return place;
}

template <unsigned depth> double time_ring(long operations)
{
    const auto count = static_cast<size_t>(bench_parameter());
    laps = operations / bench_parameter();
    ring.assign(count + PREFETCH_DISTANCE, nullptr);
    for (size_t i = 0; i < count; i++) {
        clf_coro_fn *fn = count < LONG_RING ? go_round<depth, false> : go_round<depth, true>;
        bench_require(clf_coro_create(&ring[i], fn, nullptr) == 0, "creating a coroutine");
        clf_coro_resume(ring[i], &ring[i]);
    }
    for (size_t i = count; i < ring.size(); i++)
        ring[i] = ring[i - count];
    double start = bench_now_ns();
    void *ended = clf_coro_resume(ring[0], nullptr);
    double cost = bench_now_ns() - start;
    bench_require(ended == ring.data(), "the first coroutine is the first to end");
    for (size_t i = 0; i < count; i++)
        clf_coro_destroy(ring[i]);
    return cost;
}

} // namespace

double ring_yield(long operations)
{
    return time_ring<0>(operations);
}

double ring_deep_yield(long operations)
{
    return time_ring<CHAIN_DEPTH>(operations);
}
