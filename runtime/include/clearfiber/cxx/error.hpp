// How failures are reported: what the C calls return, turned into exceptions.
#ifndef CLEARFIBER_CXX_ERROR_HPP
#define CLEARFIBER_CXX_ERROR_HPP

#if __cplusplus < 201703L || !defined(__cpp_exceptions)
#error "<clearfiber.hpp> needs C++17 and exceptions. <clearfiber.h> needs neither."
#endif

#include <clearfiber/fiber.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <system_error>
#include <type_traits>
#include <utility>

// For all that lies between the program and a call that waits or spawns. Even without optimisation
// it leaves no frame in a profile or a dump.
#define CLF__INLINE __attribute__((always_inline)) inline
#define CLF__COLD __attribute__((cold, noinline)) inline
#define CLF__UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

namespace clf
{

// Unwinds a cancelled fiber. It is no std::exception, so that a handler of errors lets it pass: a
// cancel is permanent, and a loop that caught it and tried again would spin.
class cancelled
{
};

namespace detail
{

struct immovable {
    immovable() = default;
    immovable(const immovable &) = delete;
    immovable &operator=(const immovable &) = delete;
};

[[noreturn]] CLF__COLD void fail(int error, const char *call)
{
    if (error == -ECANCELED)
        throw cancelled();
    // The system's text for this code would mislead.
    throw std::system_error(-error, std::generic_category(),
                            error == -CLF_EMAPLIMIT ? clf_strerror(error) : call);
}

[[noreturn]] CLF__COLD void misused(const char *message) noexcept
{
    std::fprintf(stderr, "clearfiber: %s\n", message);
    std::abort();
}

// Ends the program as if the exception had escaped a thread.
[[noreturn]] CLF__COLD void terminate_with(const std::exception_ptr &error) noexcept
{
    try {
        std::rethrow_exception(error);
    } catch (...) {
        std::terminate();
    }
}

// For a destructor that finds an exception which nobody has seen. It is dropped only if another is
// already on its way up.
CLF__COLD void report_unseen(const std::exception_ptr &error) noexcept
{
    if (std::uncaught_exceptions() == 0)
        terminate_with(error);
}

// An exception travels as the `void *` result of a fiber or coroutine. It needs no allocation,
// which would fail just when std::bad_alloc is to be passed on. Each word is unpacked once.
static_assert(sizeof(std::exception_ptr) == sizeof(void *));

CLF__COLD void *pack_current_exception() noexcept
{
    alignas(void *) unsigned char bytes[sizeof(void *)];
    new (bytes) std::exception_ptr(std::current_exception());
    void *word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

CLF__COLD std::exception_ptr unpack_exception(void *word) noexcept
{
    std::exception_ptr error;
    __builtin_memcpy(static_cast<void *>(&error), &word, sizeof word);
    return error;
}

[[noreturn]] CLF__COLD void rethrow_packed(void *word)
{
    std::rethrow_exception(unpack_exception(word));
}

} // namespace detail

// Takes the result of any C call, and returns it unless it is a failure, which it throws.
template <class Integer> CLF__INLINE Integer check(Integer result, const char *call = "clearfiber")
{
    if (CLF__UNLIKELY(result < 0))
        detail::fail(static_cast<int>(result), call);
    return result;
}

namespace detail
{

// As check, but a timeout gives false.
template <class Integer> CLF__INLINE bool in_time(Integer result, const char *call)
{
    if (CLF__UNLIKELY(result < 0) && result != -ETIMEDOUT)
        fail(static_cast<int>(result), call);
    return result >= 0;
}

} // namespace detail

} // namespace clf

#endif
