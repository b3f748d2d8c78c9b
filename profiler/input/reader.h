/* The readers of `clearfiber report`. Each is told by its content, and adds to a profile that may
 * already hold other inputs. A cut input gives what was readable, and clf_profile_mark_partial;
 * a corrupt one fails with "bad_input", the cause, and the offset or line. */
#ifndef CLF_INPUT_READER_H
#define CLF_INPUT_READER_H

#include "input/stream.h"
#include "profile/profile.h"
#include "symbols/finder.h"

#define CLF_LINE_MAX ((size_t)64 << 20)

struct clf_reading {
    struct clf_stream *stream;
    struct clf_profile *profile;
    struct clf_finder *finder;
    /* Keeps the samples from `from` up to `until`, in nanoseconds after the input's first sample.
     * An input without times fails if `by_time` is set. */
    bool by_time;
    uint64_t from, until;
};

/* Each `is_` function looks at clf_stream_head. */
bool clf_is_perf_data(struct clf_cursor head);
bool clf_read_perf_data(const struct clf_reading *reading, struct clf_error *error);

/* perf script text, folded stacks, pprof or gperftools; or else says what the input seems to be. */
bool clf_read_other_input(const struct clf_reading *reading, struct clf_error *error);

/* Opens `path` as reading.stream, tells its kind and reads it. */
bool clf_read_input(const char *path, struct clf_reading reading, bool show_progress,
                    struct clf_error *error);

#endif
