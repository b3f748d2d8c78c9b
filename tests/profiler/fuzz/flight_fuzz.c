#include "fuzz.h"

#include "base/memory.h"
#include "formats/flight/file.h"
#include "trace/flight.h"

#include <stdlib.h>

static bool keeps_its_promises(const struct clf_flight *flight)
{
    for (size_t i = 0; i < flight->event_count; i++) {
        const struct clf_flight_event *event = &flight->events[i];
        if (event->time > flight->until || (i > 0 && event->time < event[-1].time) ||
            event->ring >= flight->ring_count || event->label >= flight->label_count ||
            event->place >= flight->place_count || event->reason >= flight->reason_count ||
            event->kind >= CLF_FLIGHT_KINDS)
            return false;
    }
    return true;
}

/* The checksum is put right first, or no change would get past it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = memcpy(clf_alloc(size + 1, 1), data, size);
    uint64_t sum;
    if (size >= sizeof sum && size % sizeof sum == 0) {
        sum = clf__flight_checksum(0, bytes, size - sizeof sum);
        memcpy(bytes + size - sizeof sum, &sum, sizeof sum);
    }
    struct clf_error error = {0};
    struct clf_flight flight;
    bool was_read = clf_flight_read_file(&flight, fuzz_file(bytes, size), NULL,
                                         (struct clf_search){.sysroot = "/nonexistent"}, &error);
    if (was_read ? !keeps_its_promises(&flight) : !error.code)
        abort();
    clf_flight_deinit(&flight);
    free(bytes);
    return 0;
}
