// Callables and their results, as fibers and coroutines keep them. Nothing here is public.
#ifndef CLEARFIBER_CXX_CLOSURE_HPP
#define CLEARFIBER_CXX_CLOSURE_HPP

#include <clearfiber/cxx/error.hpp>

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <tuple>

namespace clf::detail
{

template <class Fn, class... Args>
using result_of = std::invoke_result_t<std::decay_t<Fn>, std::decay_t<Args>...>;

// std::invoke would leave two frames in an unoptimised build.
template <class Fn, class... Args> CLF__INLINE decltype(auto) call(Fn &&fn, Args &&...args)
{
    if constexpr (std::is_member_pointer_v<std::decay_t<Fn>>)
        return std::invoke(fn, static_cast<Args &&>(args)...);
    else
        return static_cast<Fn &&>(fn)(static_cast<Args &&>(args)...);
}

// A callable with copies of its arguments, as std::thread keeps them.
template <class Fn, class... Args> class bound
{
public:
    template <class GivenFn, class... Given>
    bound(std::in_place_t, GivenFn &&fn, Given &&...args)
        : fn_(std::forward<GivenFn>(fn)), args_(std::forward<Given>(args)...)
    {
    }

    CLF__INLINE decltype(auto) operator()()
    {
        return apply(std::index_sequence_for<Args...>());
    }

private:
    template <std::size_t... index> CLF__INLINE decltype(auto) apply(std::index_sequence<index...>)
    {
        return detail::call(std::move(fn_), std::get<index>(std::move(args_))...);
    }

    Fn fn_;
    std::tuple<Args...> args_;
};

// A T in at most `room` bytes: in place if it fits, or else on the heap.
template <class T, std::size_t room,
          bool fits = (sizeof(T) <= room && alignof(T) <= alignof(std::max_align_t))>
class held
{
public:
    template <class... Args>
    CLF__INLINE explicit held(std::in_place_t, Args &&...args) : value_(std::forward<Args>(args)...)
    {
    }

    CLF__INLINE T &&get() noexcept
    {
        return std::move(value_);
    }

private:
    T value_;
};

template <class T, std::size_t room> class held<T, room, false>
{
public:
    template <class... Args>
    explicit held(std::in_place_t, Args &&...args)
        : value_(std::make_unique<T>(std::forward<Args>(args)...))
    {
    }

    CLF__INLINE T &&get() noexcept
    {
        return std::move(*value_);
    }

private:
    std::unique_ptr<T> value_;
};

struct nothing {
};

// An object that stands for a result of type T.
template <class T>
using stored = std::conditional_t<
    std::is_void_v<T>, nothing,
    std::conditional_t<std::is_lvalue_reference_v<T>,
                       std::reference_wrapper<std::remove_reference_t<T>>, std::decay_t<T>>>;

// What a callable that returns T gives to another fiber. An rvalue reference would dangle.
template <class T>
using passed_on = std::conditional_t<std::is_lvalue_reference_v<T>, T, std::decay_t<T>>;

// How a computation ended: with a value, with an exception, or with neither if it was cancelled or
// abandoned.
template <class T> struct outcome {
    std::exception_ptr error;
    std::optional<held<stored<T>, 48>> value;

    template <class Fn> CLF__INLINE void record(Fn &&fn)
    {
        try {
            if constexpr (std::is_void_v<T>) {
                detail::call(std::forward<Fn>(fn));
                value.emplace(std::in_place);
            } else {
                value.emplace(std::in_place, detail::call(std::forward<Fn>(fn)));
            }
        } catch (const cancelled &) {
        } catch (...) {
            error = std::current_exception();
        }
    }

    CLF__INLINE stored<T> &&get()
    {
        if (CLF__UNLIKELY(!value))
            rethrow();
        return value->get();
    }

    CLF__INLINE T take()
    {
        if constexpr (std::is_void_v<T>)
            get();
        else
            return get();
    }

    CLF__INLINE auto take_if(bool has_run)
    {
        if constexpr (std::is_void_v<T>)
            return has_run && (get(), true);
        else
            return has_run ? std::optional<stored<T>>(get()) : std::nullopt;
    }

    // Another fiber's cancellation must not pass for the caller's, which it would end silently.
    [[noreturn]] CLF__COLD void rethrow() const
    {
        try {
            if (error)
                std::rethrow_exception(error);
        } catch (const cancelled &) {
        }
        throw std::future_error(std::future_errc::broken_promise);
    }
};

// A callable that runs elsewhere while its caller waits, and so need not be copied.
template <class Fn> struct lent {
    using result_type = passed_on<std::invoke_result_t<Fn>>;

    static void *start(void *self)
    {
        auto *call = static_cast<lent *>(self);
        call->result.record(static_cast<Fn &&>(call->fn));
        return nullptr;
    }

    Fn &fn;
    outcome<result_type> result{};
};

} // namespace clf::detail

#endif
