/* Records a command or a running process. recorder.h has the ways to do it. */
#ifndef CLF_RECORD_RECORD_H
#define CLF_RECORD_RECORD_H

#include "base/error.h"
#include "profile/filter.h"
#include "record/procfs.h"

/* In place of a call-graph mode: the user did not limit us to one. */
#define CLF_MODE_ANY CLF_MODE_COUNT

struct clf_record_options {
    char *const *command; /* ends with NULL; NULL itself to attach */
    struct clf_pids pids; /* to attach to, with their threads and descendants */
    bool all_cpus, off_cpu, waits;
    double duration; /* seconds; 0 lasts as long as the command or process */
    unsigned frequency;
    unsigned stack_size;
    struct clf_texts events; /* each may be a list; with none, one is chosen */
};

struct clf_record_result {
    int status; /* the command's, as a shell gives it, or 0 if the duration or Ctrl-C ended it */
    const char *why_empty; /* a clause, if the file is known to have no samples; or NULL */
};

/* For `clearfiber record`: records to `path` with our own recorder; with stock perf if `mode` or an
 * event asks for it; or, where neither can be used, with the sampler. An older file becomes
 * PATH.old. Standard output is left to the command, and signals are passed on to it. */
bool clf_record_for_user(const char *path, const struct clf_record_options *options,
                         enum clf_mode mode /* or CLF_MODE_ANY */, struct clf_record_result *result,
                         struct clf_error *error);

/* For `clearfiber check`: records with stock perf into the directory `keep`, or if that is NULL,
 * into a temporary one. Returns the file's path, for the caller to free, or NULL. A command that
 * fails is a failure. Ctrl-C is not: it ends the recording early and sets `interrupted`.
 * The caller has called clf_catch_signals. */
char *clf_record_for_check(const char *keep, const struct clf_record_options *options,
                           enum clf_mode mode, bool *interrupted, struct clf_error *error);

/* False if only stock perf can record in that way. */
bool clf_suits_own_recorder(const struct clf_record_options *options, enum clf_mode mode);

#endif
