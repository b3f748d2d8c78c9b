// Periodic work that does not drift.
#ifndef CLEARFIBER_CXX_TICKER_HPP
#define CLEARFIBER_CXX_TICKER_HPP

#include <clearfiber/cxx/deadline.hpp>
#include <clearfiber/ticker.h>

namespace clf
{

class ticker
{
public:
    // The first tick is one period from now.
    template <class Rep, class Period>
    explicit ticker(std::chrono::duration<Rep, Period> period) : ticker_()
    {
        // As an instant since the clock's epoch, so that it is rounded up and cannot overflow.
        clf_deadline span =
            deadline(std::chrono::time_point<std::chrono::steady_clock, decltype(period)>(period));
        check(clf_ticker_init(&ticker_, span.nanoseconds), "ticker");
    }

    // Returns how many ticks have come: more than 1 if the caller fell behind.
    CLF__INLINE std::int64_t wait()
    {
        return check(clf_ticker_wait(&ticker_, forever), "ticker");
    }

    // Returns 0 after a timeout.
    [[nodiscard]] CLF__INLINE std::int64_t try_wait(deadline until = no_wait)
    {
        std::int64_t ticks = clf_ticker_wait(&ticker_, until);
        return detail::in_time(ticks, "ticker") ? ticks : 0;
    }

    deadline next() const noexcept
    {
        return clf_ticker_next(&ticker_);
    }

    clf_ticker *native_handle() noexcept
    {
        return &ticker_;
    }

private:
    clf_ticker ticker_;
};

} // namespace clf

#endif
