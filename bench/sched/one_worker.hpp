// Each workload is written once, over a Side: see sides.hpp. peer.go repeats them.
#ifndef CLF_BENCH_SCHED_ONE_WORKER_HPP
#define CLF_BENCH_SCHED_ONE_WORKER_HPP

#include "call_sites.hpp"
#include "workloads.h"

#include <chrono>
#include <vector>

// The wrappers must not add frames of their own, which a program would not have.
#define INLINE __attribute__((always_inline))

constexpr std::chrono::seconds PATIENCE(50); // no wait may time out, even on a loaded machine

enum Deadlines {
    NO_DEADLINE,
    NEW_DEADLINE, // each wait reads the clock for its own, as for an idle timeout
    ONE_DEADLINE, // the waits share one, as those of a request do
};

// Times work(index) in every fiber, from when all have started until all have done.
template <class Side, class Work> double time_fibers(Work work)
{
    const long count = bench_parameter();
    long started = 0, done = 0;
    double start = 0, end = 0;
    auto body = [&] {
        long index = started++;
        if (started == count)
            start = bench_now_ns();
        while (started < count) // NOLINT(bugprone-infinite-loop): other fibers count
            Side::yield();
        work(static_cast<size_t>(index));
        if (++done == count)
            end = bench_now_ns();
        while (done < count) // NOLINT(bugprone-infinite-loop)
            Side::yield();
    };
    Side::run([&] {
        std::vector<typename Side::Fiber> fibers(static_cast<size_t>(count));
        for (auto &fiber : fibers)
            fiber = Side::spawn(&body);
        for (auto &fiber : fibers)
            Side::join(fiber);
    });
    return end - start;
}

template <class Side> struct Yield {
    INLINE void operator()() const
    {
        Side::yield();
    }
};

template <class Side, unsigned depth, bool stagger = true> double yield_at(long operations)
{
    return time_fibers<Side>([laps = operations / bench_parameter()](size_t index) {
        repeat_somewhere<depth, stagger>(Yield<Side>{}, index, laps);
    });
}

template <class Side> double yield(long operations)
{
    return yield_at<Side, 0>(operations);
}

template <class Side> double mispredicted_yield(long operations)
{
    return yield_at<Side, 0, false>(operations);
}

template <class Side> double deep_yield(long operations)
{
    return yield_at<Side, CHAIN_DEPTH>(operations);
}

// One more fiber waits all the while, with a deadline, so the scheduler has to watch the time.
template <class Side> struct BesideTimer : Side {
    template <class Body> static void run(Body body)
    {
        Side::run([&] {
            typename Side::template Channel<ONE_DEADLINE> channel;
            long item = 0;
            auto wait = [&] { channel.pop(item); };
            auto waiter = Side::spawn(&wait);
            body();
            channel.push(1);
            Side::join(waiter);
        });
    }
};

template <class Side> double yield_beside_timer(long operations)
{
    return yield<BesideTimer<Side>>(operations);
}

// Spawns that many fibers, joins them, and does so again.
template <class Side> double spawn(long operations)
{
    long ran = 0;
    double cost = 0;
    auto body = [&] { ran++; };
    Side::run([&] {
        std::vector<typename Side::Fiber> fibers(static_cast<size_t>(bench_parameter()));
        double start = bench_now_ns();
        for (long batches = operations / bench_parameter(); batches > 0; batches--) {
            for (auto &fiber : fibers)
                fiber = Side::spawn(&body);
            for (auto &fiber : fibers)
                Side::join(fiber);
        }
        cost = bench_now_ns() - start;
    });
    bench_require(ran == operations, "every fiber runs");
    return cost;
}

// Each pair of fibers has an unbuffered channel, so each message is a wake and a wait.
template <class Channel, class Side> double converse(long operations)
{
    std::vector<Channel> channels(static_cast<size_t>(bench_parameter() / 2));
    long received = 0, laps = operations / (bench_parameter() / 2);
    double cost = time_fibers<Side>([&](size_t index) {
        for (long lap = 0, item = 0; lap < laps; lap++) {
            if (index % 2 == 0) {
                channels[index / 2].push(lap);
            } else {
                channels[index / 2].pop(item);
                received += item == lap;
            }
        }
    });
    bench_require(received == operations, "every message arrives, in order");
    return cost;
}

template <class Side> double channel(long operations)
{
    return converse<typename Side::template Channel<NO_DEADLINE>, Side>(operations);
}

template <class Side> double deadline(long operations)
{
    return converse<typename Side::template Channel<NEW_DEADLINE>, Side>(operations);
}

template <class Side> double one_deadline(long operations)
{
    return converse<typename Side::template Channel<ONE_DEADLINE>, Side>(operations);
}

// Each pair of fibers has a mutex.
template <class Side> double mutex(long operations)
{
    struct Shared {
        typename Side::Mutex mutex;
        size_t holder = SIZE_MAX;
    };
    std::vector<Shared> pairs(static_cast<size_t>(bench_parameter() / 2));
    long changes = 0, laps = operations / bench_parameter();
    double cost = time_fibers<Side>([&](size_t index) {
        Shared &pair = pairs[index / 2];
        for (long lap = 0; lap < laps; lap++) {
            pair.mutex.lock();
            changes += pair.holder != index;
            pair.holder = index;
            Side::yield();
            pair.mutex.unlock();
            Side::yield();
        }
    });
    bench_require(changes == operations, "every lock changes the owner");
    return cost;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name a type and a template
#define FOR_SIDE(prefix, Side, workload)        \
    double prefix##_##workload(long operations) \
    {                                           \
        return workload<Side>(operations);      \
    }
// NOLINTEND(bugprone-macro-parentheses)

#endif
