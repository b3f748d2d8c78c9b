// What a fiber does to itself.
#ifndef CLEARFIBER_CXX_THIS_FIBER_HPP
#define CLEARFIBER_CXX_THIS_FIBER_HPP

#include <clearfiber/cxx/deadline.hpp>

#include <string_view>

namespace clf
{

enum class priority : int {
    normal = CLF_PRIORITY_NORMAL,
    high = CLF_PRIORITY_HIGH,
    low = CLF_PRIORITY_LOW,
};

namespace this_fiber
{

// It does not wait, and so does not throw in a cancelled fiber.
CLF__INLINE void yield()
{
    clf_yield();
}

// For long loops: yields if its slice is used up, and returns whether it did.
CLF__INLINE bool yield_if_due()
{
    return clf_yield_if_due();
}

// Across these two, no caller may keep the address of a thread-local, or hold a std::mutex.
CLF__INLINE void move_to(unsigned worker)
{
    check(clf_move_to(worker), "clf::this_fiber::move_to");
}
CLF__INLINE bool rebalance()
{
    return clf_rebalance();
}

inline priority get_priority() noexcept
{
    return static_cast<priority>(clf_priority());
}

inline void set_priority(priority level)
{
    check(clf_set_priority(static_cast<int>(level)), "clf::this_fiber::set_priority");
}

CLF__INLINE void sleep_until(deadline until)
{
    check(clf_sleep(until), "clf::this_fiber::sleep");
}

template <class Rep, class Period>
CLF__INLINE void sleep_for(std::chrono::duration<Rep, Period> span)
{
    sleep_until(span);
}

// 0 on a plain thread.
inline std::uint64_t get_id() noexcept
{
    return clf_fiber_id(clf_self());
}

inline std::string_view label() noexcept
{
    return clf_label();
}

inline bool is_cancelled() noexcept
{
    return clf_cancelled();
}

// For a loop that only computes.
CLF__INLINE void throw_if_cancelled()
{
    check(clf_cancelled() ? -ECANCELED : 0);
}

} // namespace this_fiber

// While it lives, the fiber's waits ignore cancellation.
class scoped_shield : detail::immovable
{
public:
    scoped_shield() noexcept
    {
        clf_shield_begin();
    }
    ~scoped_shield()
    {
        clf_shield_end();
    }
};

// Sets the fiber's priority while it lives. On a plain thread it does nothing.
class scoped_priority : detail::immovable
{
public:
    explicit scoped_priority(priority level) noexcept
    {
        clf_set_priority(static_cast<int>(level));
    }
    ~scoped_priority()
    {
        clf_set_priority(outer_);
    }

private:
    int outer_ = clf_priority();
};

// Labels the fiber while it lives. On a plain thread it does nothing.
class scoped_label : detail::immovable
{
public:
    explicit scoped_label(const char *text)
    {
        set(text);
    }

    explicit scoped_label(std::string_view text)
    {
        // One byte beyond the limit shows the library whether it would cut inside a character.
        char terminated[CLF_LABEL_LENGTH_MAX + 2];
        terminated[text.copy(terminated, sizeof terminated - 1)] = '\0';
        set(terminated);
    }

    ~scoped_label()
    {
        clf_set_label(outer_);
    } // a known label, so it cannot fail

private:
    static void set(const char *text)
    {
        if (int error = clf_set_label(text); error != -EPERM)
            check(error, "clf::scoped_label");
    }

    const char *outer_ = clf_label();
};

} // namespace clf

#endif
