/* Adds a file of any supported format to a profile. analysis.h merges several. */
#ifndef CLF_INPUT_READER_H
#define CLF_INPUT_READER_H

#include "input/reading.h"

/* Opens `path` ("-" is standard input) as reading.stream, detects its format, and reads it. */
bool clf_read_input(const char *path, struct clf_reading reading, bool show_progress,
                    struct clf_error *error);

#endif
