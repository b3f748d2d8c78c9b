// Condition variables. A wait always ends with the lock held, also when it throws clf::cancelled,
// and is never spurious. Destroy one only after every wait on it has returned.
#ifndef CLEARFIBER_CXX_CONDITION_VARIABLE_HPP
#define CLEARFIBER_CXX_CONDITION_VARIABLE_HPP

#include <clearfiber/cxx/mutex.hpp>

#include <condition_variable>

namespace clf
{

namespace detail
{

// The standard's waits, over Self::wait_once, which returns as clf_cond_wait does.
template <class Self> class condition_waits : immovable
{
public:
    template <class Lock> CLF__INLINE void wait(Lock &lock)
    {
        wait_until(lock, forever);
    }

    template <class Lock, class Predicate> CLF__INLINE void wait(Lock &lock, Predicate is_met)
    {
        if (is_met())
            return this_fiber::throw_if_cancelled();
        do
            wait(lock);
        while (!is_met());
    }

    template <class Lock> CLF__INLINE std::cv_status wait_until(Lock &lock, deadline until)
    {
        int result = static_cast<Self *>(this)->wait_once(lock, until);
        return in_time(result, "clf::condition_variable::wait") ? std::cv_status::no_timeout
                                                                : std::cv_status::timeout;
    }

    template <class Lock, class Predicate>
    CLF__INLINE bool wait_until(Lock &lock, deadline until, Predicate is_met)
    {
        if (is_met()) {
            this_fiber::throw_if_cancelled();
            return true;
        }
        while (wait_until(lock, until) == std::cv_status::no_timeout)
            if (is_met())
                return true;
        return is_met();
    }

    template <class Lock> CLF__INLINE std::cv_status wait_for(Lock &lock, deadline timeout)
    {
        return wait_until(lock, timeout);
    }

    template <class Lock, class Predicate>
    CLF__INLINE bool wait_for(Lock &lock, deadline timeout, Predicate is_met)
    {
        return wait_until(lock, timeout, std::move(is_met));
    }
};

} // namespace detail

// For std::unique_lock<clf::mutex>.
class condition_variable : public detail::condition_waits<condition_variable>
{
public:
    constexpr condition_variable() noexcept = default;

    CLF__INLINE void notify_one() noexcept
    {
        clf_cond_signal(&native_);
    }
    CLF__INLINE void notify_all() noexcept
    {
        clf_cond_broadcast(&native_);
    }

    clf_cond *native_handle() noexcept
    {
        return &native_;
    }

private:
    friend condition_waits;

    CLF__INLINE int wait_once(std::unique_lock<mutex> &lock, deadline until)
    {
        return lock.owns_lock() ? clf_cond_wait(&native_, lock.mutex()->native_handle(), until)
                                : -EPERM;
    }

    clf_cond native_{};
};

// For anything with lock and unlock.
class condition_variable_any : public detail::condition_waits<condition_variable_any>
{
public:
    constexpr condition_variable_any() noexcept = default;

    CLF__INLINE void notify_one()
    {
        std::lock_guard<mutex> lock(entering_);
        clf_cond_signal(&native_);
    }

    CLF__INLINE void notify_all()
    {
        std::lock_guard<mutex> lock(entering_);
        clf_cond_broadcast(&native_);
    }

private:
    friend condition_waits;

    template <class Lock> CLF__INLINE int wait_once(Lock &lock, deadline until)
    {
        std::unique_lock<mutex> entering(entering_);
        lock.unlock();
        int result = clf_cond_wait(&native_, entering_.native_handle(), until);
        entering.unlock(); // first, since a notifier may hold the caller's lock and want this one
        lock.lock();
        return result;
    }

    // Held from the caller's unlock until it waits, so that no notice falls between.
    mutex entering_;
    clf_cond native_{};
};

} // namespace clf

#endif
