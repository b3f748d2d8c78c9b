/* Where a result goes: standard output, or a file that is replaced only once it is complete. */
#ifndef CLF_OUTPUT_OUTPUT_FILE_H
#define CLF_OUTPUT_OUTPUT_FILE_H

#include "base/error.h"

#include <stdio.h>

struct clf_output_file {
    FILE *stream;
    char *path, *draft; /* `draft` is NULL where it is written in place, as a device is */
};

/* NULL or "-" is standard output. */
bool clf_output_open(struct clf_output_file *output, const char *path, struct clf_error *error);

/* Fails, and leaves any older file as it was, unless every write succeeded. */
bool clf_output_close(struct clf_output_file *output, struct clf_error *error);

/* Fails if writing to `path`, which may be NULL, would replace one of the inputs. */
bool clf_output_spares_inputs(const char *path, const char *const *inputs, size_t count,
                              struct clf_error *error);

/* Whether `path` is "-", or names the file that standard output goes to, as /dev/stdout does. */
bool clf_is_standard_output(const char *path);

#endif
