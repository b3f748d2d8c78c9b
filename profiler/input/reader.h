/* Loads files of any supported format into a profile. */
#ifndef CLF_INPUT_READER_H
#define CLF_INPUT_READER_H

#include "input/reading.h"

/* Opens `path` ("-" is standard input) as reading.stream, detects its format, and reads it. */
bool clf_read_input(const char *path, struct clf_reading reading, bool show_progress,
                    struct clf_error *error);

/* Merges several inputs into the profile. It stops at the first that fails. */
bool clf_read_inputs(const char *const *paths, size_t count, struct clf_reading reading,
                     bool show_progress, struct clf_error *error);

#endif
