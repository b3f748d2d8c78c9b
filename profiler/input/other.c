#include "input/reader.h"

bool clf_read_other_input(const struct clf_reading *reading, struct clf_error *error)
{
    return clf_fail(error, "bad_input", "%s is not a profile", clf_stream_name(reading->stream));
}
