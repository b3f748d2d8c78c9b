/* Reads a recording through `perf script`, sharing no code with the check that it tests. */
#ifndef CLF_TEST_SCRIPT_H
#define CLF_TEST_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>

struct sample {
    const char **frames; /* user frames, leaf first */
    size_t depth;
    const char *leaf_object; /* its path */
    const char *root_object; /* likewise */
    size_t leaf_offset;      /* into its function */
    bool follows_empty;      /* the sample before it had no user frames, and is left out */
};

struct script {
    struct sample *samples; /* in time order; none is empty */
    size_t count;
    char *text;
    const char **frames;
};

struct script script_read(const char *file);
void script_free(struct script *script);

bool sample_has_stacked_unknown(const struct sample *sample);
void sample_print(const struct sample *sample);

#endif
