#include "input/reader.h"

#include "input/detect.h"

#include <sys/stat.h>

bool clf_read_input(const char *path, struct clf_reading reading, bool show_progress,
                    struct clf_error *error)
{
    if (!(reading.stream = clf_stream_open(path, show_progress, error)))
        return false;
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        reading.profile->written_at = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
    reading.writing = clf_period_of_writing(strcmp(path, "-") == 0 ? "/dev/stdin" : path);
    bool succeeded = clf_read_any_format(&reading, error);
    clf_stream_close(reading.stream);
    return succeeded;
}
