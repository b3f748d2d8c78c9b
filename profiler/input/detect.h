/* The formats that can be read, and how an input's is detected: by content, never by file name. */
#ifndef CLF_INPUT_DETECT_H
#define CLF_INPUT_DETECT_H

#include "input/reading.h"

/* Detects the format of reading->stream, which is still unread, and calls that format's reader.
 * If there is none, the error says what the input seems to be. */
bool clf_read_any_format(const struct clf_reading *reading, struct clf_error *error);

#endif
