// Boost.Fiber, whose own shared library makes most of the switches.
#include "scenes.h"

#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>

#include <cfenv>
#include <cstdio>

namespace
{

namespace fibers = boost::fibers;
namespace detail = boost::context::detail;

alignas(16) char stack[64 * 1024];

void look_at_stack(detail::transfer_t transfer)
{
    print_stack_kind(static_cast<void **>(__builtin_frame_address(0)), stack, sizeof stack);
    detail::jump_fcontext(transfer.fctx, nullptr);
}

// Boost.Fiber's own frames lie above a fiber's function, so the bare calls show whose they are.
void whose()
{
    detail::jump_fcontext(detail::make_fcontext(stack + sizeof stack, sizeof stack, look_at_stack),
                          nullptr);
}

void pipeline()
{
    fibers::buffered_channel<int> numbers(2);
    fibers::fiber producer([&] {
        std::fesetround(FE_UPWARD);
        for (int i = 0; i < 5; i++)
            numbers.push(i);
        numbers.close();
        print_rounding("the producer");
    });
    fibers::fiber consumer([&] {
        for (int number : numbers) {
            try {
                boost::this_fiber::yield();
                throw int{number};
            } catch (int thrown) {
                std::printf("caught %d\n", thrown);
            }
        }
        print_rounding("the consumer");
    });
    producer.join();
    consumer.join();
}

} // namespace

int main()
{
    static const scene scenes[] = {{"whose", whose}, {"a pipeline", pipeline}, {}};
    return play_scenes(scenes);
}
