#include "observe/watchdog/stall_saver.h"

#include "observe/trace/recorder.h"

#include <clearfiber/flight.h>

#define REST_NS (10 * CLF_SECOND)

int clf__stall_saver_begin(struct clf_stall_saver *saver, uint64_t fiber_id)
{
    if (clf__now() < saver->rests_until || !clf__flight_stall_path(saver->path))
        return -ESRCH;
    int error = clf_flight_save(saver->path, 0);
    if (error != -EBUSY)
        saver->rests_until = clf__now() + REST_NS;
    saver->fiber_id = error ? 0 : fiber_id;
    return error;
}

void clf__stall_saver_end(struct clf_stall_saver *saver)
{
    if (clf_flight_save(saver->path, 0) != -EBUSY)
        saver->fiber_id = 0;
}
