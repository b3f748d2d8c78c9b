// What a program can observe of Boost.Context, through its classes and its entry points.
#include "scenes.h"

#include <boost/context/continuation.hpp>
#include <boost/context/fiber.hpp>

#include <cfenv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>
#include <utility>

namespace
{

namespace context = boost::context;
using context::fiber;
using context::detail::jump_fcontext;
using context::detail::make_fcontext;
using context::detail::ontop_fcontext;
using context::detail::transfer_t;

alignas(16) char stack[128 * 1024];

void *make(void (*function)(transfer_t), size_t short_by = 0)
{
    return make_fcontext(stack + sizeof stack - short_by, sizeof stack - short_by, function);
}

class noisy
{
    const char *name;

public:
    explicit noisy(const char *text) : name(text)
    {
    }
    ~noisy()
    {
        std::printf("%s is destroyed\n", name);
    }
};

void look_at_stack(transfer_t transfer)
{
    print_stack_kind(static_cast<void **>(__builtin_frame_address(0)), stack, sizeof stack);
    jump_fcontext(transfer.fctx, nullptr);
}

void whose()
{
    jump_fcontext(make(look_at_stack), nullptr);
}

void generator()
{
    long value = 0;
    context::continuation source = context::callcc([&](context::continuation &&sink) {
        for (long next = 1; value < 100; sink = sink.resume())
            value = std::exchange(next, value + next);
        return std::move(sink);
    });
    for (; source; source = source.resume())
        std::printf("%ld\n", value);
}

void print_alignment(transfer_t transfer)
{
    alignas(16) char aligned = 0;
    char *volatile address = &aligned;
    std::printf("%s, misaligned by %d, %.1f\n", static_cast<char *>(transfer.data),
                static_cast<int>(reinterpret_cast<uintptr_t>(address) % 16), 1.5);
    jump_fcontext(transfer.fctx, nullptr);
}

void unaligned_tops()
{
    char text[] = "the first value";
    for (size_t short_by = 0; short_by < 17; short_by += 4)
        jump_fcontext(make(print_alignment, short_by), text);
}

void fp_control()
{
    std::fesetround(FE_UPWARD);
    fiber other{[](fiber &&home) {
        print_rounding("the fiber");
        std::fesetround(FE_DOWNWARD);
        home = std::move(home).resume();
        print_rounding("the fiber");
        return std::move(home);
    }};
    std::fesetround(FE_TOWARDZERO);
    other = std::move(other).resume();
    print_rounding("home");
    other = std::move(other).resume_with([](fiber &&home) {
        print_rounding("on top");
        return std::move(home);
    });
    print_rounding("home");
}

fiber wait_for_ever(fiber &&home)
{
    noisy local{"a local of the fiber"};
    for (;;)
        home = std::move(home).resume();
}

void destruction_unwinds()
{
    noisy last{"a local of the scene"};
    fiber never_started{wait_for_ever};
    fiber started = fiber{wait_for_ever}.resume();
}

void exception_on_top()
{
    fiber kept;
    fiber other{[&](fiber &&home) {
        try {
            return wait_for_ever(std::move(home));
        } catch (const std::runtime_error &caught) {
            std::printf("caught %s\n", caught.what());
            return std::move(kept);
        }
    }};
    other = std::move(other).resume().resume_with([&](fiber &&home) -> fiber {
        kept = std::move(home);
        throw std::runtime_error("one thrown on top");
    });
    std::printf("the fiber has %s\n", other ? "not ended" : "ended");
}

void print_data(transfer_t transfer)
{
    for (;; transfer = jump_fcontext(transfer.fctx, transfer.data))
        std::printf("received %p\n", transfer.data);
}

void value_from_on_top()
{
    void *other = jump_fcontext(make(print_data), nullptr).fctx;
    transfer_t back = ontop_fcontext(other, reinterpret_cast<void *>(0x40), [](transfer_t given) {
        return transfer_t{given.fctx, static_cast<char *>(given.data) + 2};
    });
    std::printf("came back with %p\n", back.data);
}

void uncaught_exception()
{
    std::set_terminate([] { _exit(9); });
    try {
        jump_fcontext(make([](transfer_t) { throw 1; }), nullptr);
    } catch (int) {
        std::puts("it crossed to another stack");
    }
}

void function_returns()
{
    std::atexit([] { std::puts("exit handlers run"); });
    jump_fcontext(make([](transfer_t) { std::puts("returning"); }), nullptr);
}

void join_new_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    void *result;
    if (pthread_create(&thread, nullptr, function, argument) || pthread_join(thread, &result))
        std::abort();
    std::printf("the thread gave %d\n", result != nullptr);
}

void migration()
{
    void *other = jump_fcontext(make(print_data), nullptr).fctx;
    join_new_thread([](void *to) { return jump_fcontext(to, nullptr).fctx; }, other);
}

void thread_exits()
{
    void *other = make([](transfer_t) {
        noisy local{"a local of the context"};
        pthread_exit(stack);
    });
    join_new_thread([](void *to) { return jump_fcontext(to, nullptr).data; }, other);
}

// Folly does this to join a fiber's stack to its scheduler's.
void top_words_are_overwritten()
{
    void *other = make([](transfer_t transfer) {
        std::memset(stack + sizeof stack - 2 * sizeof(void *), 0, 2 * sizeof(void *));
        try {
            throw 2;
        } catch (int number) {
            std::printf("caught %d\n", number);
        }
        print_data(transfer);
    });
    jump_fcontext(jump_fcontext(other, nullptr).fctx, nullptr);
}

} // namespace

int main()
{
    static const scene scenes[] = {
        {"whose", whose},
        {"a generator", generator},
        {"unaligned tops", unaligned_tops},
        {"FP control state", fp_control},
        {"destruction unwinds", destruction_unwinds},
        {"an exception on top", exception_on_top},
        {"a value from on top", value_from_on_top},
        {"an uncaught exception", uncaught_exception},
        {"the function returns", function_returns},
        {"migration", migration},
        {"the thread exits", thread_exits},
        {"the top words are overwritten", top_words_are_overwritten},
        {},
    };
    return play_scenes(scenes);
}
