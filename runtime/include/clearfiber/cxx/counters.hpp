// Semaphores, wait groups and barriers.
#ifndef CLEARFIBER_CXX_COUNTERS_HPP
#define CLEARFIBER_CXX_COUNTERS_HPP

#include <clearfiber/cxx/mutex.hpp>

namespace clf
{

// As std::counting_semaphore, and a lock too: std::lock_guard holds one permit.
class semaphore : public detail::timed_lock<semaphore>
{
public:
    explicit semaphore(std::size_t permits = 0) noexcept
    {
        clf_semaphore_init(&native_, permits);
    }

    CLF__INLINE void acquire()
    {
        static_cast<void>(try_acquire_until(forever));
    }
    [[nodiscard]] CLF__INLINE bool try_acquire()
    {
        return try_acquire_until(no_wait);
    }
    [[nodiscard]] CLF__INLINE bool try_acquire_for(deadline timeout)
    {
        return try_acquire_until(timeout);
    }

    [[nodiscard]] CLF__INLINE bool try_acquire_until(deadline until)
    {
        return detail::in_time(clf_semaphore_acquire(&native_, until), "clf::semaphore::acquire");
    }

    CLF__INLINE void release(std::size_t permits = 1) noexcept
    {
        for (; permits > 0; permits--)
            clf_semaphore_release(&native_);
    }

    // Like every lock, these ignore cancellation.
    CLF__INLINE void lock()
    {
        static_cast<void>(try_lock_until(forever));
    }
    [[nodiscard]] CLF__INLINE bool try_lock_until(deadline until)
    {
        return detail::lock_regardless(clf_semaphore_acquire, &native_, until) == 0;
    }
    CLF__INLINE void unlock() noexcept
    {
        release();
    }

    clf_semaphore *native_handle() noexcept
    {
        return &native_;
    }

private:
    clf_semaphore native_;
};

// A count of unfinished work: a std::latch that can be raised again.
class wait_group : detail::immovable
{
public:
    explicit wait_group(std::size_t count = 0) noexcept
    {
        add(count);
    }

    void add(std::size_t count = 1) noexcept
    {
        clf_waitgroup_add(&native_, count);
    }
    void done() noexcept
    {
        clf_waitgroup_done(&native_);
    }

    CLF__INLINE void wait()
    {
        static_cast<void>(try_wait(forever));
    }

    [[nodiscard]] CLF__INLINE bool try_wait(deadline until = no_wait)
    {
        return detail::in_time(clf_waitgroup_wait(&native_, until), "clf::wait_group::wait");
    }

    clf_waitgroup *native_handle() noexcept
    {
        return &native_;
    }

private:
    clf_waitgroup native_{};
};

// A party that times out or is cancelled no longer counts as arrived.
class barrier : detail::immovable
{
public:
    explicit barrier(unsigned parties)
    {
        check(clf_barrier_init(&native_, parties), "clf::barrier");
    }

    // Returns true to the last to arrive.
    CLF__INLINE bool arrive_and_wait()
    {
        return check(clf_barrier_wait(&native_, forever), "clf::barrier") == CLF_BARRIER_LAST;
    }

    // Returns whether all arrived in time.
    [[nodiscard]] CLF__INLINE bool try_arrive_and_wait(deadline until = no_wait)
    {
        return detail::in_time(clf_barrier_wait(&native_, until), "clf::barrier");
    }

    clf_barrier *native_handle() noexcept
    {
        return &native_;
    }

private:
    clf_barrier native_;
};

} // namespace clf

#endif
