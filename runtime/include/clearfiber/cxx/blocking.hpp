// Calls that would block a worker, and so run on the threads of a pool.
#ifndef CLEARFIBER_CXX_BLOCKING_HPP
#define CLEARFIBER_CXX_BLOCKING_HPP

#include <clearfiber/cxx/closure.hpp>
#include <clearfiber/cxx/deadline.hpp>

namespace clf
{

// Threads and a queue for one kind of slow call, so that it delays no other kind.
class blocking_pool : detail::immovable
{
public:
    blocking_pool(const char *name, unsigned threads)
    {
        check(clf_blocking_pool_create(&native_, name, threads), "clf::blocking_pool");
    }

    ~blocking_pool()
    {
        if (clf_blocking_pool_destroy(native_) != 0)
            detail::misused("a clf::blocking_pool was destroyed before a call on it had returned");
    }

    // For clf::blocking, and the C calls.
    operator clf_blocking_pool *() const noexcept
    {
        return native_;
    }

private:
    clf_blocking_pool *native_ = nullptr;
};

// Runs `fn` on a thread of that pool, or else of the runtime's, while only the calling fiber waits.
// Returns its result, or rethrows its exception. Once it has started, a cancel does not stop it.
template <class Fn> CLF__INLINE decltype(auto) blocking(clf_blocking_pool *pool, Fn &&fn)
{
    detail::lent<Fn> call{fn};
    check(clf_blocking_on(pool, call.start, &call, nullptr, forever), "clf::blocking");
    return call.result.take();
}

template <class Fn> CLF__INLINE decltype(auto) blocking(Fn &&fn)
{
    return clf::blocking(nullptr, std::forward<Fn>(fn));
}

// Gives an empty std::optional if `fn` had not started by the deadline. For void, it gives a bool.
template <class Fn>
[[nodiscard]] CLF__INLINE auto try_blocking(clf_blocking_pool *pool, deadline until, Fn &&fn)
{
    detail::lent<Fn> call{fn};
    int result = clf_blocking_on(pool, call.start, &call, nullptr, until);
    return call.result.take_if(detail::in_time(result, "clf::blocking"));
}

template <class Fn> [[nodiscard]] CLF__INLINE auto try_blocking(deadline until, Fn &&fn)
{
    return clf::try_blocking(nullptr, until, std::forward<Fn>(fn));
}

} // namespace clf

#endif
