// Futures: of a fiber's result, and of a promise.
#ifndef CLEARFIBER_CXX_FUTURE_HPP
#define CLEARFIBER_CXX_FUTURE_HPP

#include <clearfiber/cxx/fiber.hpp>
#include <clearfiber/cxx/this_fiber.hpp>
#include <clearfiber/sync.h>

#include <atomic>

namespace clf
{

template <class T> class shared_future;

namespace detail
{

// The outcome of clf::async, which lies in the fiber's room.
template <class T> struct returning : outcome<T> {
    using setting = nothing;
    static constexpr bool is_joinable = true;

    CLF__INLINE explicit returning(nothing) noexcept
    {
    }

    template <class Job> CLF__INLINE void *run(Job &work)
    {
        this->record(work);
        return nullptr;
    }
};

// The outcome of a promise, which lies on the heap. A future that has seen it ready frees it.
template <class T> struct promised : outcome<T> {
    promised() noexcept
    {
    } // NOLINT(*-use-equals-default): that would zero the value's bytes too

    // The promise calls this when it has done, and so does a future that ends without having seen
    // that. The second to call frees it.
    CLF__INLINE void leave() noexcept
    {
        if (clf_future_set(&ready, nullptr) == 0)
            return;
        scoped_shield shield;
        clf_future_get(&ready, nullptr, no_wait); // shows ThreadSanitizer that the other came first
        delete this;
    }

    clf_future ready{};
};

[[noreturn]] CLF__COLD void fail(std::future_errc error)
{
    throw std::future_error(error);
}

} // namespace detail

// A value or an exception to come. If it comes from clf::async, this object owns that fiber, and
// its destructor cancels and joins it; a fiber that destroys its own future runs on instead. Where
// the fiber was cancelled, or the promise destroyed, before there was a result, get throws
// std::future_error with broken_promise.
template <class T> class [[nodiscard]] future
{
public:
    future() noexcept = default;

    // Not for programs.
    explicit future(detail::launched<detail::returning<T>> own) noexcept
        : outcome_(own.head), fiber_(own.fiber)
    {
    }
    explicit future(detail::promised<T> *state) noexcept : outcome_(state)
    {
    }

    future(future &&other) noexcept
        : outcome_(std::exchange(other.outcome_, nullptr)),
          fiber_(std::exchange(other.fiber_, nullptr))
    {
    }

    CLF__INLINE future &operator=(future &&other) noexcept
    {
        future old(std::move(other));
        std::swap(outcome_, old.outcome_);
        std::swap(fiber_, old.fiber_);
        return *this;
    }

    CLF__INLINE ~future()
    {
        if (outcome_)
            abandon(outcome_, fiber_);
    }

    // Afterwards it is not valid, unless it was the caller's cancellation that was thrown.
    CLF__INLINE T get()
    {
        wait();
        finished done{std::exchange(outcome_, nullptr), std::exchange(fiber_, nullptr)};
        return done.result->take();
    }

    CLF__INLINE void wait() const
    {
        static_cast<void>(wait_until(forever));
    }

    [[nodiscard]] CLF__INLINE std::future_status wait_until(deadline until) const
    {
        if (CLF__UNLIKELY(!outcome_))
            detail::fail(std::future_errc::no_state);
        int result = fiber_ ? clf__fiber_await(fiber_, until)
                            : clf_future_get(&promised(outcome_)->ready, nullptr, until);
        return detail::in_time(result, "clf::future::wait") ? std::future_status::ready
                                                            : std::future_status::timeout;
    }

    [[nodiscard]] CLF__INLINE std::future_status wait_for(deadline timeout) const
    {
        return wait_until(timeout);
    }

    // Cancels the fiber of clf::async. It does nothing to a promise.
    void cancel() const noexcept
    {
        clf_cancel(fiber_);
    }

    bool valid() const noexcept
    {
        return outcome_ != nullptr;
    }

    shared_future<T> share()
    {
        return std::move(*this);
    }

private:
    friend shared_future<T>;

    static detail::promised<T> *promised(detail::outcome<T> *result) noexcept
    {
        return static_cast<detail::promised<T> *>(result);
    }

    // Frees an outcome that is known to be ready.
    struct finished {
        detail::outcome<T> *result;
        clf_fiber *fiber;

        CLF__INLINE ~finished()
        {
            if (fiber) {
                result->~outcome();
                clf_release(fiber);
            } else {
                delete promised(result);
            }
        }
    };

    __attribute__((noinline)) static void abandon(detail::outcome<T> *result,
                                                  clf_fiber *fiber) noexcept
    {
        if (!fiber)
            return promised(result)->leave();
        if (fiber != clf_self()) {
            clf_cancel(fiber);
            return free_when_ended(result, fiber);
        }
        try { // it cannot wait for its own end
            clf::spawn_detached(free_when_ended, result, fiber);
        } catch (...) { // with no memory for a fiber, the result is leaked
        }
    }

    static void free_when_ended(detail::outcome<T> *result, clf_fiber *fiber) noexcept
    {
        scoped_shield shield;
        if (clf__fiber_await(fiber, forever) == 0) // unless a fork left it behind
            finished done{result, fiber};
    }

    detail::outcome<T> *outcome_ = nullptr;
    clf_fiber *fiber_ = nullptr;
};

// A future that can be copied, and read by any number of fibers. The last copy ends as a future
// does.
template <class T> class shared_future
{
public:
    shared_future() noexcept = default;

    shared_future(future<T> &&only)
        : shared_(only.valid() ? std::make_shared<future<T>>(std::move(only)) : nullptr)
    {
    }

    // Gives a const T &, or T itself if that is a reference or void.
    CLF__INLINE decltype(auto) get() const
    {
        wait();
        const auto &value = shared_->outcome_->get();
        if constexpr (std::is_object_v<T>)
            return value;
        else
            return static_cast<T>(value);
    }

    CLF__INLINE void wait() const
    {
        static_cast<void>(wait_until(forever));
    }

    [[nodiscard]] CLF__INLINE std::future_status wait_until(deadline until) const
    {
        if (CLF__UNLIKELY(!shared_))
            detail::fail(std::future_errc::no_state);
        return shared_->wait_until(until);
    }

    [[nodiscard]] CLF__INLINE std::future_status wait_for(deadline timeout) const
    {
        return wait_until(timeout);
    }

    bool valid() const noexcept
    {
        return shared_ != nullptr;
    }

private:
    std::shared_ptr<future<T>> shared_;
};

// As std::promise. Any fiber or thread may set it.
template <class T> class promise
{
public:
    promise() : promise(new detail::promised<T>)
    {
    }

    promise(promise &&other) noexcept
        : unset_(other.unset_.load(std::memory_order_relaxed)), future_(std::move(other.future_))
    {
        other.unset_.store(nullptr, std::memory_order_relaxed);
    }

    promise &operator=(promise &&other) noexcept
    {
        promise old(std::move(other));
        old.unset_ = unset_.exchange(old.unset_);
        std::swap(future_, old.future_);
        return *this;
    }

    ~promise()
    {
        if (auto *state = unset_.load(std::memory_order_relaxed))
            state->leave();
    }

    future<T> get_future()
    {
        if (!future_.valid())
            detail::fail(std::future_errc::future_already_retrieved);
        return std::move(future_);
    }

    // Constructs the value from the arguments.
    template <class... Args> CLF__INLINE void set_value(Args &&...args)
    {
        auto *state = claim();
        try {
            state->value.emplace(std::in_place, std::forward<Args>(args)...);
        } catch (...) {
            unset_ = state;
            throw;
        }
        state->leave();
    }

    // For a list in braces.
    CLF__INLINE void set_value(detail::stored<T> &&value)
    {
        set_value<detail::stored<T>>(std::move(value));
    }

    void set_exception(const std::exception_ptr &error)
    {
        auto *state = claim();
        state->error = error;
        state->leave();
    }

private:
    explicit promise(detail::promised<T> *state) noexcept : unset_(state), future_(state)
    {
    }

    detail::promised<T> *claim()
    {
        auto *state = unset_.exchange(nullptr);
        if (CLF__UNLIKELY(!state))
            detail::fail(std::future_errc::promise_already_satisfied);
        return state;
    }

    std::atomic<detail::promised<T> *> unset_;
    future<T> future_; // until it is retrieved
};

namespace detail
{

template <class Fn, class... Args>
CLF__INLINE auto launch_for_result(const clf_spawn_options *options, Fn &&fn, Args &&...args)
{
    using type = passed_on<result_of<Fn, Args...>>;
    return future<type>(
        launch<returning<type>>(options, {}, std::forward<Fn>(fn), std::forward<Args>(args)...));
}

} // namespace detail

// Starts a fiber, and gives the future of its result.
template <class Fn, class... Args, class = detail::unless<Fn, spawn_options>>
CLF__INLINE auto async(Fn &&fn, Args &&...args)
{
    return detail::launch_for_result(nullptr, std::forward<Fn>(fn), std::forward<Args>(args)...);
}

template <class Fn, class... Args>
CLF__INLINE auto async(const spawn_options &options, Fn &&fn, Args &&...args)
{
    return detail::launch_for_result(&options.native(), std::forward<Fn>(fn),
                                     std::forward<Args>(args)...);
}

} // namespace clf

#endif
