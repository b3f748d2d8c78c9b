// Each workload is written once, for both libraries. peer.go repeats them.
#include "workloads.h"

#include <boost/fiber/all.hpp>
#include <clearfiber.h>
#include <vector>

namespace
{

struct Ours {
    using Fiber = clf_fiber *;
    template <class Body> static Fiber spawn(Body *body)
    {
        Fiber fiber;
        bench_require(clf_spawn(&fiber, call<Body>, body, nullptr) == 0, "spawning");
        return fiber;
    }
    static void join(Fiber fiber)
    {
        clf_join(fiber, nullptr, CLF_FOREVER);
    }
    static void yield()
    {
        clf_yield();
    }
    template <class Body> static void run(Body body)
    {
        clf_options options = {};
        options.workers = 1;
        bench_require(clf_run(call<Body>, &body, nullptr, &options) == 0, "running");
    }
    template <class Body> static void *call(void *body)
    {
        (*static_cast<Body *>(body))();
        return nullptr;
    }

    class Channel
    {
        clf_channel *channel = nullptr;

    public:
        Channel()
        {
            bench_require(clf_channel_create(&channel, sizeof(long), 0) == 0, "making a channel");
        }
        ~Channel()
        {
            clf_channel_destroy(channel);
        }
        void push(long item) const
        {
            clf_channel_send(channel, &item, CLF_FOREVER);
        }
        void pop(long &item) const
        {
            clf_channel_receive(channel, &item, CLF_FOREVER);
        }
    };

    class Mutex
    {
        clf_mutex mutex = {};

    public:
        void lock()
        {
            clf_mutex_lock(&mutex, CLF_FOREVER);
        }
        void unlock()
        {
            clf_mutex_unlock(&mutex);
        }
    };
};

// With its default scheduler, and its default stacks, which have no guard.
struct Boost {
    using Fiber = boost::fibers::fiber;
    using Channel = boost::fibers::unbuffered_channel<long>;
    using Mutex = boost::fibers::mutex;
    template <class Body> static Fiber spawn(Body *body)
    {
        return Fiber([body] { (*body)(); });
    }
    static void join(Fiber &fiber)
    {
        fiber.join();
    }
    static void yield()
    {
        boost::this_fiber::yield();
    }
    template <class Body> static void run(Body body)
    {
        body();
    }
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

template <class Side> double yield(long operations)
{
    return time_fibers<Side>([laps = operations / bench_parameter()](size_t) {
        for (long lap = 0; lap < laps; lap++)
            Side::yield();
    });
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

// Each pair of fibers has a channel.
template <class Side> double channel(long operations)
{
    std::vector<typename Side::Channel> channels(static_cast<size_t>(bench_parameter() / 2));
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

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a template
#define FOR_BOTH(workload)                   \
    double ours_##workload(long operations)  \
    {                                        \
        return workload<Ours>(operations);   \
    }                                        \
    double boost_##workload(long operations) \
    {                                        \
        return workload<Boost>(operations);  \
    }
// NOLINTEND(bugprone-macro-parentheses)

FOR_BOTH(yield)
FOR_BOTH(spawn)
FOR_BOTH(channel)
FOR_BOTH(mutex)
