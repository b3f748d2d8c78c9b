#include "cxx_test.hpp"

#include "support/test.h"

namespace
{

struct registered {
    void (*body)();
    bool is_fiber;
};

constexpr std::size_t TESTS_MAX = 100;
registered bodies[TESTS_MAX];
CMUnitTest tests[TESTS_MAX];
std::size_t test_count;

std::atomic<std::size_t> allocation_count;

void run_registered(void **state)
{
    const registered &test = *static_cast<registered *>(*state);
    if (test.is_fiber)
        for (unsigned workers : {1U, 2U})
            clf::run(clf::runtime_options().workers(workers), test.body);
    else
        test.body();
    REQUIRE(token::alive == 0);
}

} // namespace

bool add_test(const char *name, void (*body)(), bool is_fiber) noexcept
{
    REQUIRE(test_count < TESTS_MAX);
    bodies[test_count] = {body, is_fiber};
    tests[test_count] = {name, run_registered, nullptr, nullptr, &bodies[test_count]};
    test_count++;
    return true;
}

// Relaxed, here and in token: ThreadSanitizer must see no order that the header does not give.
__attribute__((noinline)) void *operator new(std::size_t size)
{
    allocation_count.fetch_add(1, std::memory_order_relaxed);
    void *memory = std::malloc(size);
    REQUIRE(memory);
    return memory;
}

__attribute__((noinline)) void operator delete(void *memory) noexcept
{
    std::free(memory);
}
__attribute__((noinline)) void operator delete(void *memory, std::size_t) noexcept
{
    std::free(memory);
}

std::size_t allocations()
{
    return allocation_count.load(std::memory_order_relaxed);
}

void until_parked(const clf::fiber &fiber)
{
    while (!clf_wait_reason(fiber.native_handle()))
        clf::this_fiber::yield();
}

void cancel_self()
{
    clf_cancel(clf_self());
}

std::atomic<int> token::alive;

token::token(int value) noexcept : number(value)
{
    alive.fetch_add(1, std::memory_order_relaxed);
}

token::token(token &&other) noexcept : token(std::exchange(other.number, -1))
{
    REQUIRE(other.self == &other);
}

token::~token()
{
    REQUIRE(self == this);
    self = nullptr;
    alive.fetch_sub(1, std::memory_order_relaxed);
}

int main()
{
    return _cmocka_run_group_tests("cxx", tests, test_count, nullptr, nullptr);
}
