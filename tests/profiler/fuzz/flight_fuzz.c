#include "written.h"

#include "formats/flight/file.h"
#include "output/trace_output.h"

#include <stdlib.h>

enum {
    /* One changed byte can make 65,535 workers. Under ASan, listing them takes seconds. */
    RINGS_MAX = 16
};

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

static void explain(const struct clf_flight *flight, int64_t threshold)
{
    struct clf_trace trace;
    clf_trace_init(&trace, flight, threshold);
    for (size_t i = 0; i < trace.findings.delay_count; i++) {
        const struct clf_delay *delay = &trace.findings.delays[i];
        FUZZ_REQUIRE(delay->running >= 0 && delay->queued >= 0 && delay->parked >= 0);
        FUZZ_REQUIRE(delay->running + delay->queued + delay->parked ==
                     clf_stretch_length(&delay->stretch));
    }
    clf_trace_write_text(&trace, 0, false, written_begin());
    written_check("text");
    clf_trace_write_json(&trace, false, written_begin());
    written_check("json");
    clf_trace_deinit(&trace);
}

/* The checksum is put right first, or no change would get past it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = (uint8_t *)fuzz_copy(data, size);
    uint64_t sum;
    if (size >= sizeof sum && size % sizeof sum == 0) {
        sum = clf__flight_checksum(0, bytes, size - sizeof sum);
        memcpy(bytes + size - sizeof sum, &sum, sizeof sum);
    }
    struct clf_error error = {0};
    struct clf_flight flight;
    bool was_read =
        clf_flight_read_file(&flight, fuzz_file(bytes, size), NULL, fuzz_empty_search, &error);
    FUZZ_REQUIRE(was_read ? keeps_its_promises(&flight) : error.code != NULL);
    bool is_small = flight.ring_count <= RINGS_MAX;
    if (was_read && is_small) /* the least that --slow takes, or its default */
        explain(&flight, flight.pid % 2 ? 10 * CLF_TRACE_MILLISECOND : 1000);
    clf_flight_deinit(&flight);
    free(bytes);
    return is_small ? 0 : -1; /* which keeps it out of the corpus */
}
