// What the scheduler's workloads do not use, each beside the C that a careful programmer would
// write.
#include "workloads.h"

#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/future.hpp>
#include <clearfiber.hpp>
#include <string>

namespace
{

constexpr size_t CAPACITY = 63; // Boost's holds one less than its size, which is a power of two

// `work` returns how many operations came out right.
template <class Work> double timed(long operations, Work work)
{
    double start = bench_now_ns();
    long right = work();
    double cost = bench_now_ns() - start;
    bench_require(right == operations, "every operation gives its result");
    return cost;
}

template <class Work> double in_fiber(long operations, Work work)
{
    return clf::run(clf::runtime_options().workers(1), [&] { return timed(operations, work); });
}

// Makes the work of calling step(i), which returns whether it came out right, for each operation.
template <class Step> auto each(long operations, Step step)
{
    return [operations, step] {
        long right = 0;
        for (long i = 0; i < operations; i++)
            right += step(i);
        return right;
    };
}

void *as_word(long number)
{
    return reinterpret_cast<void *>(number);
}

void *echo(void *word)
{
    return word;
}

template <template <class> class Promise> bool keep_promise(long i)
{
    Promise<long> promise;
    auto future = promise.get_future();
    promise.set_value(i);
    return future.get() == i;
}

clf_channel *make_channel(size_t capacity)
{
    clf_channel *channel;
    clf::check(clf_channel_create(&channel, sizeof(void *), capacity));
    return channel;
}

} // namespace

double cxx_async(long n)
{
    return in_fiber(n, each(n, [](long i) { return clf::async([i] { return i; }).get() == i; }));
}

double ours_async(long n)
{
    return in_fiber(n, each(n, [](long i) {
                        clf_fiber *fiber;
                        void *result;
                        return clf_spawn(&fiber, echo, as_word(i), nullptr) == 0 &&
                               clf_join(fiber, &result, CLF_FOREVER) == 0 && result == as_word(i);
                    }));
}

double boost_async(long n)
{
    return timed(
        n, each(n, [](long i) { return boost::fibers::async([i] { return i; }).get() == i; }));
}

double cxx_group(long n)
{
    return in_fiber(n, [n, size = bench_parameter()] {
        long ran = 0;
        for (clf::group group; ran < n; group.join())
            for (long i = 0; i < size; i++)
                group.spawn([&ran] { ran++; });
        return ran;
    });
}

double ours_group(long n)
{
    return in_fiber(n, [n, size = bench_parameter()] {
        long ran = 0;
        clf_fn *count = [](void *total) { return as_word(++*static_cast<long *>(total)); };
        clf_spawn_options options{};
        for (clf_group group{}; ran < n; clf::check(clf_group_join(&group, CLF_FOREVER))) {
            options.group = &group;
            for (long i = 0; i < size; i++)
                clf::check(clf_spawn(nullptr, count, &ran, &options));
        }
        return ran;
    });
}

double cxx_promise(long n)
{
    return in_fiber(n, each(n, [](long i) { return keep_promise<clf::promise>(i); }));
}

// On the heap, since it must be able to outlive either side.
double ours_promise(long n)
{
    return in_fiber(n, each(n, [](long i) {
                        auto future = std::make_unique<clf_future>();
                        void *result;
                        return clf_future_set(future.get(), as_word(i)) == 0 &&
                               clf_future_get(future.get(), &result, CLF_FOREVER) == 0 &&
                               result == as_word(i);
                    }));
}

double boost_promise(long n)
{
    return timed(n, each(n, [](long i) { return keep_promise<boost::fibers::promise>(i); }));
}

double cxx_free_mutex(long n)
{
    clf::mutex mutex;
    return in_fiber(n, each(n, [&mutex](long) {
                        std::lock_guard lock(mutex);
                        return true;
                    }));
}

double ours_free_mutex(long n)
{
    clf_mutex mutex{};
    return in_fiber(n, each(n, [&mutex](long) {
                        return clf_mutex_lock(&mutex, CLF_FOREVER) == 0 &&
                               (clf_mutex_unlock(&mutex), true);
                    }));
}

// One object goes round, so that the allocator does not hide the channel's cost.
double cxx_pointers(long n)
{
    clf::channel<std::unique_ptr<long>> channel(CAPACITY);
    channel.send(std::make_unique<long>());
    return in_fiber(n, each(n, [&channel](long) { return channel.send(*channel.receive()); }));
}

double ours_pointers(long n)
{
    clf_channel *channel = make_channel(CAPACITY);
    clf::check(clf_channel_send(channel, &channel, CLF_FOREVER));
    double cost = in_fiber(n, each(n, [channel](long) {
                               void *item;
                               return clf_channel_receive(channel, &item, CLF_FOREVER) == 0 &&
                                      clf_channel_send(channel, &item, CLF_FOREVER) == 0;
                           }));
    clf_channel_destroy(channel);
    return cost;
}

double cxx_strings(long n)
{
    return in_fiber(n, [n] {
        clf::channel<std::string> channel(CAPACITY);
        clf::fiber sender([&] {
            for (long i = 0; i < n; i++)
                channel.send("GET /index");
            channel.close();
        });
        long right = 0;
        for (const std::string &line : channel)
            right += line.back() == 'x';
        sender.join();
        return right;
    });
}

double boost_strings(long n)
{
    return timed(n, [n] {
        boost::fibers::buffered_channel<std::string> channel(CAPACITY + 1);
        boost::fibers::fiber sender([&] {
            for (long i = 0; i < n; i++)
                channel.push("GET /index");
            channel.close();
        });
        long right = 0;
        for (std::string line; channel.pop(line) == boost::fibers::channel_op_status::success;)
            right += line.back() == 'x';
        sender.join();
        return right;
    });
}

double cxx_select(long n)
{
    clf::channel<long> busy(1), idle(1);
    return in_fiber(n, each(n, [&](long i) {
                        long got = -1;
                        auto keep = [&got](std::optional<long> item) { got = *item; };
                        return busy.send(i) &&
                               clf::select(idle.on_receive(keep), busy.on_receive(keep)) == 1 &&
                               got == i;
                    }));
}

double ours_select(long n)
{
    clf_channel *busy = make_channel(1), *idle = make_channel(1);
    double cost = in_fiber(
        n, each(n, [&](long i) {
            long got = -1;
            clf_case cases[] = {{idle, &got, CLF_RECEIVE, 0}, {busy, &got, CLF_RECEIVE, 0}};
            return clf_channel_send(busy, &i, CLF_FOREVER) == 0 &&
                   clf_select(cases, 2, CLF_FOREVER) == 1 && got == i;
        }));
    clf_channel_destroy(busy);
    clf_channel_destroy(idle);
    return cost;
}

double cxx_generator(long n)
{
    return timed(n, [n] {
        clf::generator<long> numbers([n](auto &yield) {
            for (long i = 0; i < n; i++)
                yield(i);
        });
        long right = 0;
        for (long number : numbers)
            right += number == right;
        return right;
    });
}

double ours_generator(long n)
{
    return timed(n, [n] {
        clf_coro_fn *count = [](clf_coro *self, void *limit) -> void * {
            for (long i = 0; i < reinterpret_cast<long>(limit); i++)
                clf_coro_suspend(self, &i);
            return nullptr;
        };
        clf_coro *numbers;
        clf::check(clf_coro_create(&numbers, count, nullptr));
        long right = 0;
        while (void *number = clf_coro_resume(numbers, as_word(n)))
            right += *static_cast<long *>(number) == right;
        clf_coro_destroy(numbers);
        return right;
    });
}

double cxx_coroutine(long n)
{
    return timed(n, each(n, [](long) {
                     bool ran = false;
                     clf::coroutine([&ran](auto &) { ran = true; }).resume();
                     return ran;
                 }));
}

double ours_coroutine(long n)
{
    return timed(n, each(n, [](long i) {
                     clf_coro *coro;
                     clf::check(clf_coro_create(
                         &coro, [](clf_coro *, void *word) { return word; }, nullptr));
                     void *result = clf_coro_resume(coro, as_word(i));
                     clf_coro_destroy(coro);
                     return result == as_word(i);
                 }));
}
