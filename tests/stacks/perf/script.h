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
};

struct script {
    struct sample *samples; /* in time order, without those that have no user frame */
    size_t count;
    /* How many of those precede the last stackless sample: one with no frames, or whose leaf lies
     * in no object. */
    size_t before_last_stackless;
    char *text;
    const char **frames;
};

struct script script_read(const char *file);
void script_free(struct script *script);

bool sample_has_stacked_unknown(const struct sample *sample);
void sample_print(const struct sample *sample);

#endif
