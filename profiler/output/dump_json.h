/* A dump as JSON. The text form is written by the library's code instead, so that a program's dump
 * of itself reads the same. */
#ifndef CLF_OUTPUT_DUMP_JSON_H
#define CLF_OUTPUT_DUMP_JSON_H

#include "dump/dump.h"

void clf_dump_write_json(const struct clf_dump *dump, FILE *stream);

/* In place of a dump that could not be made. */
void clf_dump_write_json_failure(const struct clf_error *error, FILE *stream);

#endif
