// The samples of migrating.md, after the port. They print what they did before it.
#include <clearfiber.hpp>

#include <cstdio>
#include <string>

using namespace std::chrono_literals;

static void from_boost_context()
{
    clf::generator<long> fibonacci([](auto &yield) {
        for (long a = 0, b = 1;; b += a, a = b - a)
            yield(a);
    });
    for (int i = 0; i < 10; i++)
        std::printf("%ld ", *fibonacci.next());
}

static void from_ucontext()
{
    clf::coroutine counter([](auto &self) {
        for (int i = 3; i > 0; i--) {
            std::printf("%d ", i);
            self.suspend();
        }
    });
    while (!counter.done())
        counter.resume();
}

static void pass_values()
{
    clf::channel<int> squares(3);
    clf::fiber producer([&] {
        for (int i = 1; i <= 10; i++)
            squares.send(i * i);
        squares.close();
    });
    auto sum = clf::async([&] {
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
    clf::channel<std::string> replies;
    auto reply = replies.try_receive(1ms);
    if (reply.status == clf::channel_status::timeout)
        std::printf("late ");

    clf::mutex mutex;
    clf::condition_variable changed;
    std::unique_lock lock(mutex);
    if (!changed.wait_for(lock, 1ms, [] { return false; }))
        std::printf("unchanged\n");
}

int main() // NOLINT(bugprone-exception-escape)
{
    from_boost_context();
    from_ucontext();
    clf::run(clf::runtime_options().workers(1), [] {
        pass_values();
        wait_with_timeouts();
    });
}
