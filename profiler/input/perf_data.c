#include "input/reader.h"

bool clf_is_perf_data(struct clf_cursor head)
{
    const void *magic = clf_cursor_bytes(&head, 8);
    return magic && memcmp(magic, "PERFILE2", 8) == 0;
}

bool clf_read_perf_data(const struct clf_reading *reading, struct clf_error *error)
{
    return clf_fail(error, "bad_input", "%s: perf.data cannot be read",
                    clf_stream_name(reading->stream));
}
