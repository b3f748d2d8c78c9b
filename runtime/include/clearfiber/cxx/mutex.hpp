// Mutexes, for std::lock_guard, std::unique_lock, std::shared_lock and std::scoped_lock. Locking
// ignores cancellation, so it is safe in a destructor.
#ifndef CLEARFIBER_CXX_MUTEX_HPP
#define CLEARFIBER_CXX_MUTEX_HPP

#include <clearfiber/cxx/closure.hpp>
#include <clearfiber/cxx/this_fiber.hpp>
#include <clearfiber/sync.h>

#include <atomic>
#include <mutex>

namespace clf
{

namespace detail
{

// Calls a C lock. A shield would cost two more calls, so only a cancelled fiber raises one.
template <class Object>
CLF__INLINE int lock_regardless(int (*lock)(Object *, clf_deadline), Object *object, deadline until)
{
    int result = lock(object, until);
    if (CLF__UNLIKELY(result == -ECANCELED)) {
        scoped_shield shield;
        result = lock(object, until);
    }
    return result;
}

// The standard's other attempts, over Self::try_lock_until.
template <class Self> class timed_lock : immovable
{
public:
    [[nodiscard]] CLF__INLINE bool try_lock()
    {
        return static_cast<Self *>(this)->try_lock_until(no_wait);
    }
    [[nodiscard]] CLF__INLINE bool try_lock_for(deadline timeout)
    {
        return static_cast<Self *>(this)->try_lock_until(timeout);
    }
};

} // namespace detail

// Its holder's lock throws std::system_error, and its holder's try_lock fails at once.
class mutex : public detail::timed_lock<mutex>
{
public:
    constexpr mutex() noexcept = default;

    CLF__INLINE void lock()
    {
        check(detail::lock_regardless(clf_mutex_lock, &native_, forever), "clf::mutex::lock");
    }
    [[nodiscard]] CLF__INLINE bool try_lock_until(deadline until)
    {
        return detail::lock_regardless(clf_mutex_lock, &native_, until) == 0;
    }
    CLF__INLINE void unlock() noexcept
    {
        clf_mutex_unlock(&native_);
    }

    clf_mutex *native_handle() noexcept
    {
        return &native_;
    }

private:
    clf_mutex native_{};
};

class recursive_mutex : public detail::timed_lock<recursive_mutex>
{
public:
    constexpr recursive_mutex() noexcept = default;

    CLF__INLINE void lock()
    {
        static_cast<void>(try_lock_until(forever));
    }
    [[nodiscard]] CLF__INLINE bool try_lock_until(deadline until)
    {
        int result = detail::lock_regardless(clf_mutex_lock, &native_, until);
        if (result == -EDEADLK)
            repeats_++;
        return result == 0 || result == -EDEADLK;
    }

    CLF__INLINE void unlock() noexcept
    {
        if (repeats_ > 0)
            repeats_--;
        else
            clf_mutex_unlock(&native_);
    }

private:
    clf_mutex native_{};
    std::size_t repeats_ = 0;
};

// Waiters are served in order, so a reader that locks again may deadlock behind a writer.
class shared_mutex : public detail::timed_lock<shared_mutex>
{
public:
    constexpr shared_mutex() noexcept = default;

    CLF__INLINE void lock()
    {
        check(detail::lock_regardless(clf_rwlock_write, &native_, forever),
              "clf::shared_mutex::lock");
    }
    [[nodiscard]] CLF__INLINE bool try_lock_until(deadline until)
    {
        return detail::lock_regardless(clf_rwlock_write, &native_, until) == 0;
    }
    CLF__INLINE void unlock() noexcept
    {
        clf_rwlock_unlock(&native_);
    }

    CLF__INLINE void lock_shared()
    {
        check(detail::lock_regardless(clf_rwlock_read, &native_, forever),
              "clf::shared_mutex::lock_shared");
    }
    [[nodiscard]] CLF__INLINE bool try_lock_shared()
    {
        return try_lock_shared_until(no_wait);
    }
    [[nodiscard]] CLF__INLINE bool try_lock_shared_for(deadline timeout)
    {
        return try_lock_shared_until(timeout);
    }
    [[nodiscard]] CLF__INLINE bool try_lock_shared_until(deadline until)
    {
        return detail::lock_regardless(clf_rwlock_read, &native_, until) == 0;
    }
    CLF__INLINE void unlock_shared() noexcept
    {
        clf_rwlock_unlock(&native_);
    }

    clf_rwlock *native_handle() noexcept
    {
        return &native_;
    }

private:
    clf_rwlock native_{};
};

using timed_mutex = mutex;
using recursive_timed_mutex = recursive_mutex;
using shared_timed_mutex = shared_mutex;

class once_flag : detail::immovable
{
public:
    constexpr once_flag() noexcept = default;

private:
    template <class Fn, class... Args> friend void call_once(once_flag &, Fn &&, Args &&...);

    std::atomic<bool> is_done_{false};
    mutex calling_;
};

// As std::call_once. `fn` may wait, and if it throws, the next caller tries.
template <class Fn, class... Args>
CLF__INLINE void call_once(once_flag &flag, Fn &&fn, Args &&...args)
{
    if (flag.is_done_.load(std::memory_order_acquire))
        return;
    std::lock_guard<mutex> lock(flag.calling_);
    if (flag.is_done_.load(std::memory_order_relaxed))
        return;
    detail::call(std::forward<Fn>(fn), std::forward<Args>(args)...);
    flag.is_done_.store(true, std::memory_order_release);
}

} // namespace clf

#endif
