// Deadlines from std::chrono.
#ifndef CLEARFIBER_CXX_DEADLINE_HPP
#define CLEARFIBER_CXX_DEADLINE_HPP

#include <clearfiber/cxx/error.hpp>

#include <chrono>
#include <cstdint>

namespace clf
{

// An instant at which a wait gives up. Any duration or time point converts to one: rounded up, and
// to `forever` where it would overflow.
class deadline
{
public:
    CLF__INLINE constexpr deadline(clf_deadline instant) noexcept : instant_(instant)
    {
    }

    // That long from now.
    template <class Rep, class Period>
    CLF__INLINE deadline(std::chrono::duration<Rep, Period> timeout) noexcept : instant_()
    {
        if (std::int64_t nanoseconds = saturate(timeout))
            instant_ = clf_after(nanoseconds);
    }

    // steady_clock is CLOCK_MONOTONIC. Another clock is read now, and later changes to it are
    // missed.
    template <class Clock, class Duration>
    CLF__INLINE deadline(std::chrono::time_point<Clock, Duration> instant) : instant_()
    {
        if constexpr (std::is_same_v<Clock, std::chrono::steady_clock>) {
            instant_.nanoseconds = saturate(instant.time_since_epoch());
        } else {
            using wide = std::chrono::duration<long double, std::nano>;
            *this = wide(instant.time_since_epoch()) - wide(Clock::now().time_since_epoch());
        }
    }

    // So that the C calls take one too.
    CLF__INLINE constexpr operator clf_deadline() const noexcept
    {
        return instant_;
    }

private:
    // Nanoseconds, from 0 to INT64_MAX.
    template <class Rep, class Period>
    CLF__INLINE static std::int64_t saturate(std::chrono::duration<Rep, Period> span) noexcept
    {
        using scale = std::ratio_divide<Period, std::nano>;
        if (!(span.count() > 0)) // true of a NaN too
            return 0;
        if constexpr (std::is_integral_v<Rep> && scale::den == 1) {
            std::int64_t product = 0;
            return __builtin_mul_overflow(span.count(), scale::num, &product) ? INT64_MAX : product;
        } else {
            long double exact = static_cast<long double>(span.count()) * scale::num / scale::den;
            if (exact >= static_cast<long double>(INT64_MAX))
                return INT64_MAX;
            auto whole = static_cast<std::int64_t>(exact);
            return static_cast<long double>(whole) < exact ? whole + 1 : whole;
        }
    }

    clf_deadline instant_;
};

inline constexpr deadline forever = CLF_FOREVER;
inline constexpr deadline no_wait = CLF_NO_WAIT;

} // namespace clf

#endif
