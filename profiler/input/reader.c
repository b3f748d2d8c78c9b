#include "input/reader.h"

bool clf_read_input(const char *path, struct clf_reading reading, bool show_progress,
                    struct clf_error *error)
{
    if (!(reading.stream = clf_stream_open(path, show_progress, error)))
        return false;
    bool succeeded = clf_is_perf_data(clf_stream_head(reading.stream))
                         ? clf_read_perf_data(&reading, error)
                         : clf_read_other_input(&reading, error);
    clf_stream_close(reading.stream);
    return succeeded;
}
