// The scheduler's workloads, ported from Boost.Fiber to <clearfiber.hpp>. Compare sched/sides.hpp.
#include "../sched/one_worker.hpp"
#include "workloads.h"

#include <clearfiber.hpp>

namespace
{

struct Cxx {
    using Fiber = clf::fiber;
    using Mutex = clf::mutex;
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
        clf::this_fiber::yield();
    }
    template <class Body> static void run(Body body)
    {
        clf::run(clf::runtime_options().workers(1), body);
    }

    template <Deadlines kind> class Channel
    {
        clf::channel<long> channel;
        clf::deadline shared = PATIENCE;

        INLINE clf::deadline deadline() const
        {
            return kind == NO_DEADLINE ? clf::forever : kind == ONE_DEADLINE ? shared : PATIENCE;
        }

    public:
        INLINE void push(long item)
        {
            static_cast<void>(channel.try_send(item, deadline()));
        }
        INLINE void pop(long &item)
        {
            item = channel.try_receive(deadline()).value_or(-1);
        }
    };
};

} // namespace

FOR_SIDE(cxx, Cxx, yield)
FOR_SIDE(cxx, Cxx, deep_yield)
FOR_SIDE(cxx, Cxx, spawn)
FOR_SIDE(cxx, Cxx, channel)
FOR_SIDE(cxx, Cxx, deadline)
FOR_SIDE(cxx, Cxx, one_deadline)
FOR_SIDE(cxx, Cxx, mutex)
