// One small interface over each library, so that every workload is written once.
#ifndef CLF_BENCH_SCHED_SIDES_HPP
#define CLF_BENCH_SCHED_SIDES_HPP

#include "one_worker.hpp"

#include <boost/fiber/all.hpp>
#include <chrono>
#include <clearfiber.h>
#include <mutex>

struct Ours {
    using Fiber = clf_fiber *;
    template <class Body> INLINE static Fiber spawn(Body *body)
    {
        Fiber fiber;
        if (clf_spawn(&fiber, call<Body>, body, nullptr) != 0)
            bench_require(false, "spawning");
        return fiber;
    }
    INLINE static void join(Fiber fiber)
    {
        clf_join(fiber, nullptr, CLF_FOREVER);
    }
    INLINE static void yield()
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

    template <Deadlines kind> class Channel
    {
        clf_channel *channel = nullptr;
        clf_deadline shared = clf_after(PATIENCE.count() * CLF_SECOND);

        INLINE clf_deadline deadline() const
        {
            return kind == NO_DEADLINE    ? CLF_FOREVER
                   : kind == ONE_DEADLINE ? shared
                                          : clf_after(PATIENCE.count() * CLF_SECOND);
        }

    public:
        Channel()
        {
            bench_require(clf_channel_create(&channel, sizeof(long), 0) == 0, "making a channel");
        }
        ~Channel()
        {
            clf_channel_destroy(channel);
        }
        INLINE void push(long item) const
        {
            clf_channel_send(channel, &item, deadline());
        }
        INLINE void pop(long &item) const
        {
            clf_channel_receive(channel, &item, deadline());
        }
    };

    class Mutex
    {
        clf_mutex mutex = {};

    public:
        INLINE void lock()
        {
            clf_mutex_lock(&mutex, CLF_FOREVER);
        }
        INLINE void unlock()
        {
            clf_mutex_unlock(&mutex);
        }
    };
};

// With its default scheduler, and its default stacks, which have no guard.
struct Boost {
    using Fiber = boost::fibers::fiber;
    using Mutex = boost::fibers::mutex;
    template <class Body> INLINE static Fiber spawn(Body *body)
    {
        return Fiber([body] { (*body)(); });
    }
    INLINE static void join(Fiber &fiber)
    {
        fiber.join();
    }
    INLINE static void yield()
    {
        boost::this_fiber::yield();
    }
    template <class Body> static void run(Body body)
    {
        body();
    }

    template <Deadlines kind> class Channel
    {
        boost::fibers::unbuffered_channel<long> channel;
        std::chrono::steady_clock::time_point shared = std::chrono::steady_clock::now() + PATIENCE;

    public:
        INLINE void push(long item)
        {
            kind == NO_DEADLINE    ? channel.push(item)
            : kind == ONE_DEADLINE ? channel.push_wait_until(item, shared)
                                   : channel.push_wait_for(item, PATIENCE);
        }
        INLINE void pop(long &item)
        {
            kind == NO_DEADLINE    ? channel.pop(item)
            : kind == ONE_DEADLINE ? channel.pop_wait_until(item, shared)
                                   : channel.pop_wait_for(item, PATIENCE);
        }
    };
};

#endif
