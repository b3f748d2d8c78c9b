/* The two forms of a check's result. The caller checks the stream for errors. */
#ifndef CLF_OUTPUT_CHECK_OUTPUT_H
#define CLF_OUTPUT_CHECK_OUTPUT_H

#include "check/check.h"

#include <stdio.h>

void clf_write_check_text(const struct clf_result *result, FILE *stream);
void clf_write_check_json(const struct clf_result *result, FILE *stream);

#endif
