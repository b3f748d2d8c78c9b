/* Reads an input in this process, and shows what the reader made of it. */
#ifndef CLF_TEST_READING_H
#define CLF_TEST_READING_H

#include "support/test.h"

#include "input/reader.h"

/* Of the last reading. */
extern struct clf_profile profile;
extern struct clf_error failure;

/* The options of the next, which resets them. */
extern struct clf_reading options;

bool read_path(const char *path);
bool read_bytes(const void *bytes, size_t size);
bool read_text(const char *text);

/* Leaves a seed for a reader's fuzz target, and for that of the writers. */
void keep_seed(const char *target, const void *bytes, size_t size);

/* Every stack as "EVENT THREAD PID/TID root;leaf SAMPLES PERIOD\n". Valid until the next call. */
const char *stacks(void);

/* Counting from the leaf, through the kernel's frames and on. */
const struct clf_frame *frame_of(const struct clf_stack *stack, uint32_t index);

void expect_refusal(bool succeeded, const char *words);

#endif
