// The flight recorder.
#ifndef CLEARFIBER_CXX_FLIGHT_HPP
#define CLEARFIBER_CXX_FLIGHT_HPP

#include <clearfiber/cxx/deadline.hpp>
#include <clearfiber/flight.h>

namespace clf
{

// The recorder is on while this lives. If it was on already, it is left as it is.
class flight_recorder : detail::immovable
{
public:
    explicit flight_recorder(const clf_flight_options &options = {})
    {
        int result = clf_flight_start(&options);
        has_started_ = result != -EALREADY && check(result, "clf::flight_recorder") == 0;
    }
    ~flight_recorder()
    {
        if (has_started_)
            clf_flight_stop();
    }

    // Saves the events of the last `span`; by default, all that are kept. Returns false if the
    // recorder is off, or another save is under way. It ignores cancellation.
    static CLF__INLINE bool save(const char *path, std::chrono::nanoseconds span = {})
    {
        int result = clf_flight_save(path, span.count());
        return result != -ESRCH && result != -EBUSY &&
               check(result, "clf::flight_recorder::save") == 0;
    }

private:
    bool has_started_;
};

} // namespace clf

#endif
