/* Makes one recording with stock `perf record`. */
#ifndef CLF_RECORD_RECORD_H
#define CLF_RECORD_RECORD_H

#include "base/error.h"
#include "profile/profile.h"

#include <sys/types.h>

/* Between asking a command to end and killing it. */
#define CLF_GRACE_SECONDS 3.0

struct clf_record_options {
    char *const *command; /* ends with NULL; NULL itself to attach to `pid` */
    pid_t pid;
    double duration; /* seconds; 0 lasts as long as the command */
    unsigned frequency;
    unsigned stack_size;
    const char *keep; /* the directory to keep recordings in, or NULL */

    /* For `clearfiber record`, whose file is the result. It prefers hardware counters, and
     * passes signals on. */
    bool is_for_user;
    bool compresses;
    const char *event; /* or NULL */
};

/* Returns the recording's path, for the caller to free, or NULL. Ctrl-C ends the recording
 * early and sets `interrupted`, but is no failure. */
char *clf_record(const struct clf_record_options *options, enum clf_mode mode, bool *interrupted,
                 struct clf_error *error);

/* Records to `path`, leaving standard output to the command. *status is the command's, as a shell
 * gives it, or 0 if the duration or Ctrl-C ended the recording. */
bool clf_record_for_user(const char *path, const struct clf_record_options *options,
                         enum clf_mode mode, int *status, struct clf_error *error);

/* False if perf is missing, or may not sample even a command of our own. */
bool clf_perf_is_usable(struct clf_error *why_not);

/* Renames any file at `path` to PATH.old, and fails if `path` cannot be written. */
bool clf_set_older_aside(const char *path, struct clf_error *error);
void clf_put_older_back(const char *path);

#endif
