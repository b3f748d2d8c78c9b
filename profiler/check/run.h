/* A whole check. For each call-graph mode it makes a recording (record/record.h) or takes the one
 * given, loads it (load.h), and judges it (check.h). */
#ifndef CLF_CHECK_RUN_H
#define CLF_CHECK_RUN_H

#include "check/check.h"
#include "record/record.h"

struct clf_check_request {
    const char *file; /* a recording, or NULL to make them as `record` says */
    struct clf_record_options record;
    const char *keep;   /* the directory to keep recordings in, or NULL */
    enum clf_mode mode; /* or CLF_MODE_ANY: record in both, or take a file of either */
    struct clf_policy policy;
};

/* Fills a zeroed result, which also holds any failure. From here on, signals are caught. */
void clf_run_check(const struct clf_check_request *request, struct clf_result *result);

#endif
