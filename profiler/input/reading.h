/* What the reader of every format is given.
 *
 * A reader adds to a profile that may already hold other inputs. If its input is cut short, it
 * keeps what was readable and calls clf_profile_mark_partial. If its input is corrupt, it fails
 * with "bad_input", the cause, and the offset or line.
 *
 * A format's `clf_is_` function is given the input's head: see clf_stream_head. */
#ifndef CLF_INPUT_READING_H
#define CLF_INPUT_READING_H

#include "input/stream.h"
#include "profile/profile.h"
#include "symbols/finder.h"
#include "symbols/replaced.h"

/* Of the events in one text, or the sample types of one pprof profile. */
#define CLF_EVENTS_MAX 4096

struct clf_reading {
    struct clf_stream *stream;
    struct clf_profile *profile;
    struct clf_finder *finder;
    struct clf_period writing; /* of the input file; clf_read_input sets it */
    /* If `by_time`, keeps only the samples from `from` up to `until`, in nanoseconds after the
     * input's first sample. An input without times then fails. */
    bool by_time;
    uint64_t from, until;
};

#endif
