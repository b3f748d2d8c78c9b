// The samples of migrating.md: a generator, as for Boost.Context or ucontext, and a producer and
// a consumer, as for Boost.Fiber.
#include <clearfiber.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <stdexcept>

namespace
{

int check(int result)
{
    if (result < 0)
        throw std::runtime_error(clf_strerror(result));
    return result;
}

void *fibonacci(clf_coro *self, void *)
{
    for (long a = 0, b = 1;; b += a, a = b - a)
        clf_coro_suspend(self, &a);
}

void unwind_and_destroy(clf_coro *coro)
{
    clf_coro_unwind(coro); // runs the destructors on its stack
    clf_coro_destroy(coro);
}

void print_fibonacci()
{
    clf_coro *coro;
    check(clf_coro_create(&coro, fibonacci, nullptr));
    std::unique_ptr<clf_coro, void (*)(clf_coro *)> owner(coro, unwind_and_destroy);
    for (int i = 0; i < 10; i++)
        std::printf("%ld ", *static_cast<long *>(clf_coro_resume(coro, nullptr)));
}

// Runs a callable as a fiber of `group`. An exception that escapes it terminates the program.
template <typename Callable> void spawn(clf_group &group, Callable callable)
{
    auto copy = std::make_unique<Callable>(std::move(callable));
    clf_fn *call = [](void *arg) -> void * {
        (*std::unique_ptr<Callable>(static_cast<Callable *>(arg)))();
        return nullptr;
    };
    clf_spawn_options options{};
    options.group = &group;
    check(clf_spawn(nullptr, call, copy.get(), &options));
    static_cast<void>(copy.release()); // the fiber owns it now
}

void *sum_squares(void *)
{
    clf_channel *squares;
    check(clf_channel_create(&squares, sizeof(int), 4));
    clf_group group{};
    spawn(group, [squares] {
        for (int i = 1; i <= 10; i++) {
            int square = i * i;
            check(clf_channel_send(squares, &square, CLF_FOREVER));
        }
        clf_channel_close(squares);
    });
    int sum = 0;
    for (int square; clf_channel_receive(squares, &square, CLF_FOREVER) == 0;)
        sum += square;
    check(clf_group_join(&group, CLF_FOREVER));
    clf_channel_destroy(squares);
    std::printf("and %d\n", sum);
    return nullptr;
}

} // namespace

int main()
try {
    print_fibonacci();
    clf_options options{};
    options.workers = 1; // as Boost.Fiber's default scheduler: no two fibers run at once
    check(clf_run(sum_squares, nullptr, nullptr, &options));
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
