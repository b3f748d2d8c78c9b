/* Folded stacks: each line is "root;caller;leaf WEIGHT". Names are taken as they are. */
#ifndef CLF_INPUT_FOLDED_STACKS_H
#define CLF_INPUT_FOLDED_STACKS_H

#include "input/reading.h"

/* Whether the line ends in something like a weight. */
bool clf_is_folded_line(const char *line);
/* Whether a line that begins with # has the form of a stack, and so is no comment. */
bool clf_is_hashed_stack(const char *line);

bool clf_read_folded(const struct clf_reading *reading, struct clf_error *error);

#endif
