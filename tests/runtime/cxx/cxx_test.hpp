// What the tests of <clearfiber.hpp> share. cmocka's assertions cannot jump off a fiber: use
// REQUIRE.
#ifndef CLF_TEST_CXX_TEST_HPP
#define CLF_TEST_CXX_TEST_HPP

#include <clearfiber.hpp>

#include <array>
#include <cstring>
#include <shared_mutex>
#include <string>
#include <vector>

#include "support/child.h"

using namespace std::chrono_literals;

// Adds a test that runs on the main thread, or else as a first fiber, on one worker and then on
// two.
bool add_test(const char *name, void (*body)(), bool is_fiber) noexcept;

#define ADD_TEST(name, is_fiber)                                         \
    static void name();                                                  \
    static const bool name##_is_added = add_test(#name, name, is_fiber); \
    static void name()
#define THREAD_TEST(name) ADD_TEST(name, false)
#define FIBER_TEST(name) ADD_TEST(name, true)

// The calls of operator new so far.
std::size_t allocations();

// Returns once the fiber is parked.
void until_parked(const clf::fiber &fiber);

void cancel_self();

struct failure {
    int number;
};

template <class Exception, class Fn> std::optional<Exception> thrown_by(Fn fn)
{
    try {
        fn();
    } catch (const Exception &caught) {
        return caught;
    }
    return std::nullopt;
}

#define THROWN(Exception, ...) thrown_by<Exception>([&] { static_cast<void>(__VA_ARGS__); })
#define REQUIRE_THROWS(Exception, ...) REQUIRE(THROWN(Exception, __VA_ARGS__))
#define REQUIRE_FAILURE(wanted, ...) \
    REQUIRE(THROWN(failure, __VA_ARGS__).value().number == (wanted))
#define REQUIRE_ERROR(wanted, ...) \
    REQUIRE(THROWN(std::system_error, __VA_ARGS__).value().code() == std::errc::wanted)
#define REQUIRE_FUTURE_ERROR(wanted, ...) \
    REQUIRE(THROWN(std::future_error, __VA_ARGS__).value().code() == std::future_errc::wanted)

// Can only be moved, and fails the test if its bytes are copied or it is destroyed twice. After
// each test, none may be alive.
class token
{
public:
    explicit token(int value) noexcept;
    token(token &&other) noexcept;
    token &operator=(token &&) = delete;
    ~token();

    int number; // -1 once it has been moved from
    const token *self = this;

    static std::atomic<int> alive;
};

#endif
