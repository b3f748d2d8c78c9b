#include "input/perf/perf_data.h"

#include "input/perf/container/file.h"
#include "input/perf/convert/converter.h"
#include "input/perf/decode/decoder.h"

#include <inttypes.h>
#include <stdlib.h>

bool clf_is_perf_data(struct clf_cursor head)
{
    return clf_perf_parse_layout(head).magic != CLF_PERF_MAGIC_NONE;
}

static void warn(struct clf_profile *profile, const char *name,
                 const struct clf_perf_anomalies *anomalies, uint64_t samples_without_event)
{
    if (anomalies->unknown_records > 0)
        clf_profile_warn(profile,
                         "%s: skipped %" PRIu64 " unknown record%s, the first of type %" PRIu32,
                         name, anomalies->unknown_records,
                         anomalies->unknown_records == 1 ? "" : "s", anomalies->first_unknown_type);
    if (samples_without_event > 0)
        clf_profile_warn(profile, "%s: skipped %" PRIu64 " sample%s whose id belongs to no event",
                         name, samples_without_event, samples_without_event == 1 ? "" : "s");
    if (anomalies->has_hardware_trace)
        clf_profile_warn(profile, "%s holds a hardware trace, which is not decoded", name);
    if (anomalies->late_records > 0)
        clf_profile_warn(profile,
                         "%s: %" PRIu64 " changes to processes came too late to be put in order, "
                         "so samples just after them may be misnamed",
                         name, anomalies->late_records);
}

bool clf_read_perf_data(const struct clf_reading *reading, struct clf_error *error)
{
    struct clf_stream *stream = reading->stream;
    struct clf_perf_errors errors = {clf_stream_name(stream), error};
    struct clf_perf_events events = {0};
    struct clf_perf_conversion conversion = {.events = &events,
                                             .writing = reading->writing,
                                             .profile = reading->profile,
                                             .finder = reading->finder,
                                             .errors = errors,
                                             .by_time = reading->by_time,
                                             .from = reading->from,
                                             .until = reading->until};
    struct clf_perf_converter *converter = clf_perf_converter_create(&conversion);
    struct clf_perf_decoder decoder = {&events, &errors, clf_perf_converter_sink(converter)};
    struct clf_perf_consumer consumer = clf_perf_decoder_consumer(&decoder);

    struct clf_perf_layout layout = clf_perf_parse_layout(clf_stream_head(stream));
    struct clf_perf_file_summary summary;
    bool succeeded = clf_perf_read_file(stream, &layout, &consumer, &errors, &summary);
    if (succeeded && events.count == 0)
        succeeded = clf_perf_ends_before(&errors, clf_stream_offset(stream), "event attributes");
    if (succeeded) {
        uint64_t samples_without_event = clf_perf_converter_finish(converter);
        warn(reading->profile, errors.name, &summary.anomalies, samples_without_event);
        if (events.all[0].own_version && !layout.is_pipe &&
            !clf_perf_has_feature(&layout, CLF_FEATURE_EVENT_DESC))
            clf_profile_mark_partial(reading->profile,
                                     "%s is unfinished: its recorder was killed, ran out of disk "
                                     "space, or still runs",
                                     errors.name);
        if (summary.partial)
            clf_profile_mark_partial(reading->profile, "%s", summary.partial);
    }
    free(summary.partial);
    clf_perf_converter_destroy(converter);
    clf_perf_events_deinit(&events);
    return succeeded;
}
