// Works under each way in which <clearfiber.hpp> runs a callable, and waits through its wrappers.
#include <clearfiber.hpp>

#include <functional>

// budget.h is not C++, because of its atomics.
extern "C" void budget_start(void);
extern "C" bool budget_is_left(void);

// The assembly keeps each apart from its look-alikes, and gives it a frame although it is a leaf.
#define WORK(name)                                                            \
    extern "C" __attribute__((noinline)) void name()                          \
    {                                                                         \
        for (int i = 0; i < 50000; i++)                                       \
            __asm__ volatile("# " #name : : "r"(__builtin_frame_address(0))); \
    }

WORK(work_in_run)
WORK(work_in_fiber)
WORK(work_in_async)
WORK(work_in_group)
WORK(work_in_generator)
WORK(work_in_select)
WORK(work_in_call_once)
WORK(work_behind_clutter)

extern "C" __attribute__((noinline)) void converse(clf::channel<int> &numbers, clf::mutex &mutex,
                                                   bool sends)
{
    for (int i = 0; i < 2000; i++) {
        mutex.lock();
        mutex.unlock();
        if (sends)
            numbers.send(i);
        else
            numbers.receive();
    }
}

static void take_turn()
{
    work_in_run();
    clf::fiber([] { work_in_fiber(); }).join();
    clf::async([](int) { work_in_async(); }, 1).get();
    clf::generator<int>([](auto &) { work_in_generator(); }).next();
    clf::once_flag flag;
    clf::call_once(flag, work_in_call_once);
    clf::fiber(std::function<void()>(work_behind_clutter)).join();

    clf::channel<int> numbers;
    clf::mutex mutex;
    clf::group group;
    group.spawn(work_in_group);
    group.spawn([&] { converse(numbers, mutex, true); });
    converse(numbers, mutex, false);
    group.join();
    numbers.close();
    clf::select(numbers.on_receive([](std::optional<int>) { work_in_select(); }));
}

int main() // NOLINT(bugprone-exception-escape)
{
    budget_start();
    clf::run(clf::runtime_options().workers(1), [] {
        while (budget_is_left())
            take_turn();
    });
}
