// Runtimes: the worker threads that run fibers.
#ifndef CLEARFIBER_CXX_RUNTIME_HPP
#define CLEARFIBER_CXX_RUNTIME_HPP

#include <clearfiber/cxx/closure.hpp>
#include <clearfiber/cxx/this_fiber.hpp>

namespace clf
{

// As clf_options.
class runtime_options
{
public:
    runtime_options &workers(unsigned count) noexcept
    {
        native_.workers = count;
        return *this;
    }
    runtime_options &blocking_threads(unsigned most) noexcept
    {
        native_.blocking_threads = most;
        return *this;
    }
    runtime_options &file_threads(unsigned most) noexcept
    {
        native_.file_threads = most;
        return *this;
    }
    runtime_options &resolver_threads(unsigned most) noexcept
    {
        native_.resolver_threads = most;
        return *this;
    }
    runtime_options &linger_threads(unsigned most) noexcept
    {
        native_.linger_threads = most;
        return *this;
    }
    runtime_options &stack_size(std::size_t bytes) noexcept
    {
        native_.stack_size = bytes;
        return *this;
    }

    // The text must last until the runtime has started.
    runtime_options &name(const char *text) noexcept
    {
        native_.name = text;
        return *this;
    }

    // CLF_IO_EPOLL or CLF_IO_URING.
    runtime_options &io(std::uint32_t back_end) noexcept
    {
        native_.io = back_end;
        return *this;
    }
    runtime_options &io_queue_depth(std::uint32_t entries) noexcept
    {
        native_.io_queue_depth = entries;
        return *this;
    }

    const clf_options &native() const noexcept
    {
        return native_;
    }

private:
    clf_options native_{};
};

// Runs `fn` as a fiber, with the calling thread as worker 0, until every fiber has ended. Then it
// returns fn's result, or rethrows its exception. If a cancel ended `fn`, it returns all the same,
// unless a result is due: then it throws std::future_error with broken_promise.
template <class Fn> CLF__INLINE decltype(auto) run(const runtime_options &options, Fn &&fn)
{
    detail::lent<Fn> call{fn};
    check(clf_run(call.start, &call, nullptr, &options.native()), "clf::run");
    if constexpr (std::is_void_v<typename detail::lent<Fn>::result_type>) {
        if (call.result.error)
            call.result.rethrow();
    } else {
        return call.result.take();
    }
}

template <class Fn> CLF__INLINE decltype(auto) run(Fn &&fn)
{
    return clf::run(runtime_options(), std::forward<Fn>(fn));
}

// Workers beside the program's own threads, which may then spawn and join.
class runtime : detail::immovable
{
public:
    explicit runtime(const runtime_options &options = {})
    {
        check(clf_runtime_start(&native_, &options.native()), "clf::runtime");
    }

    // Waits for every fiber to end.
    ~runtime()
    {
        scoped_shield shield;
        if (native_ && clf_runtime_stop(native_, forever) == -EDEADLK)
            detail::misused("a clf::runtime was destroyed by one of its own fibers");
    }

    // After a timeout it keeps running.
    [[nodiscard]] CLF__INLINE bool try_stop(deadline until = no_wait)
    {
        if (native_ && detail::in_time(clf_runtime_stop(native_, until), "clf::runtime::try_stop"))
            native_ = nullptr;
        return !native_;
    }

    // For spawn_options::runtime, and the C calls.
    operator clf_runtime *() const noexcept
    {
        return native_;
    }

private:
    clf_runtime *native_ = nullptr;
};

} // namespace clf

#endif
