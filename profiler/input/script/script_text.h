/* The text that `perf script` prints, in any layout that script_line.h describes. */
#ifndef CLF_INPUT_SCRIPT_SCRIPT_TEXT_H
#define CLF_INPUT_SCRIPT_SCRIPT_TEXT_H

#include "input/reading.h"

bool clf_read_script_text(const struct clf_reading *reading, struct clf_error *error);

#endif
