/* The readers behind clf_read_other_input. Each `is_` function looks at clf_stream_head. */
#ifndef CLF_INPUT_OTHER_H
#define CLF_INPUT_OTHER_H

#include "input/reading.h"

bool clf_read_other_input(const struct clf_reading *reading, struct clf_error *error);

/* A pprof profile is held whole, since its samples point into tables that may come last. */
#define CLF_PPROF_SIZE_MAX ((size_t)256 << 20)

/* Of the events in one text, or the sample types of one pprof profile. */
#define CLF_EVENTS_MAX 4096

bool clf_is_pprof(struct clf_cursor head);
bool clf_read_pprof(const struct clf_reading *reading, struct clf_error *error);

bool clf_is_gperftools(struct clf_cursor head);
bool clf_read_gperftools(const struct clf_reading *reading, struct clf_error *error);

/* Text is told by its first lines that are neither blank nor comments. */
bool clf_is_script_line(const char *line);
bool clf_read_script_text(const struct clf_reading *reading, struct clf_error *error);

bool clf_is_folded_line(const char *line);
bool clf_read_folded(const struct clf_reading *reading, struct clf_error *error);

#endif
