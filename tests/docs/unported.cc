// The samples of migrating.md, before the port, and a check of what its tables say about Boost.
#include "support/child.h"

#include <boost/context/continuation.hpp>
#include <boost/context/fiber.hpp>
#include <boost/fiber/all.hpp>
#include <cstdio>
#include <string>
#include <ucontext.h>

using namespace std::chrono_literals;
namespace context = boost::context;
namespace fibers = boost::fibers;

static void with_boost_context()
{
    long value = 0;
    context::fiber fibonacci([&](context::fiber &&sink) {
        for (long a = 0, b = 1;; b += a, a = b - a) {
            value = a;
            sink = std::move(sink).resume();
        }
        return std::move(sink);
    });
    for (int i = 0; i < 10; i++) {
        fibonacci = std::move(fibonacci).resume();
        std::printf("%ld ", value);
    }
}

// NOLINTBEGIN(bugprone-infinite-loop): the other context ends it
static void with_ucontext()
{
    static ucontext_t caller, counter;
    static char stack[64 * 1024];
    static bool done;
    getcontext(&counter);
    counter.uc_stack = {stack, 0, sizeof stack};
    counter.uc_link = &caller;
    auto count = [] {
        for (int i = 3; i > 0; i--) {
            std::printf("%d ", i);
            swapcontext(&counter, &caller);
        }
        done = true;
    };
    makecontext(&counter, count, 0);
    while (!done)
        swapcontext(&caller, &counter);
}
// NOLINTEND(bugprone-infinite-loop)

static void pass_values()
{
    fibers::buffered_channel<int> squares(4);
    fibers::fiber producer([&] {
        for (int i = 1; i <= 10; i++)
            squares.push(i * i);
        squares.close();
    });
    auto sum = fibers::async([&] {
        int total = 0;
        for (int square : squares)
            total += square;
        return total;
    });
    std::printf("%d ", sum.get());
    producer.join();
}

static void wait_with_timeouts()
{
    fibers::unbuffered_channel<std::string> replies;
    std::string reply;
    if (replies.pop_wait_for(reply, 1ms) == fibers::channel_op_status::timeout)
        std::printf("late ");

    fibers::mutex mutex;
    fibers::condition_variable changed;
    std::unique_lock lock(mutex);
    if (!changed.wait_for(lock, 1ms, [] { return false; }))
        std::printf("unchanged\n");
}

static void check_the_tables()
{
    static_assert(std::is_same_v<fibers::default_stack, context::fixedsize_stack>);
    REQUIRE(context::stack_traits::default_size() == 128 << 10);

    int steps = 0;
    auto step = [&] { steps++; };
    REQUIRE(!context::callcc([&](context::continuation &&sink) {
        return step(), std::move(sink);
    }) && steps == 1);
    fibers::fiber posted(step);
    REQUIRE(steps == 1);
    fibers::fiber dispatched(fibers::launch::dispatch, step);
    REQUIRE(steps >= 2);
    posted.join();
    dispatched.join();

    fibers::async(step); // its future neither waits for the fiber nor stops it
    REQUIRE(steps == 3);
    boost::this_fiber::yield();
    REQUIRE(steps == 4);

    fibers::buffered_channel<int> channel(2);
    REQUIRE(channel.try_push(1) == fibers::channel_op_status::success);
    REQUIRE(channel.try_push(2) == fibers::channel_op_status::full);
    REQUIRE(channel.value_pop() == 1);
    REQUIRE(channel.try_pop(steps) == fibers::channel_op_status::empty);

    child_must_abort([] { fibers::fiber unjoined([] {}); }, "terminate");
    child_must_abort([] { fibers::fiber([] { throw std::runtime_error("escaped"); }).join(); },
                     "escaped");
    child_must_abort(
        [] {
            context::fiber([](context::fiber &&) -> context::fiber {
                throw std::runtime_error("escaped");
            }).resume();
        },
        "escaped");
}

int main() // NOLINT(bugprone-exception-escape)
{
    with_boost_context();
    with_ucontext();
    pass_values();
    wait_with_timeouts();
    std::fflush(stdout);
    check_the_tables();
}
