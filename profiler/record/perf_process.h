/* The one place that runs stock perf. */
#ifndef CLF_RECORD_PERF_PROCESS_H
#define CLF_RECORD_PERF_PROCESS_H

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

/* How perf exits when it refuses its command line, which is before it reads or writes anything. */
#define CLF_PERF_BAD_USAGE 129

/* A growing argument list that owns its strings. A zeroed one is empty. */
struct clf_arguments {
    char **values;
    size_t count;
};

void clf_arguments_add(struct clf_arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds each of the space-separated `words`. */
void clf_arguments_add_words(struct clf_arguments *arguments, const char *words);
/* Frees the strings, and leaves the list empty. */
void clf_arguments_deinit(struct clf_arguments *arguments);

/* Whether PATH has a program of that name. */
bool clf_perf_is_installed(void);

/* Whether `perf version` succeeds. */
bool clf_perf_runs(void);

/* The next three run `perf ARGUMENTS` and empty the list. If perf cannot be run, they fail with
 * "no_perf". */

/* Starts perf with its standard output and error on the descriptor `output`, or if that is -1,
 * on ours. */
bool clf_perf_start(struct clf_arguments *arguments, int output, pid_t *pid,
                    struct clf_error *error);
/* Starts perf with both on one pipe, for clf_perf_close to close. Returns NULL on failure. */
FILE *clf_perf_open(struct clf_arguments *arguments, pid_t *pid, struct clf_error *error);
/* Runs perf to its end and returns all that it printed, for the caller to free, or NULL. */
char *clf_perf_capture(struct clf_arguments *arguments, bool *succeeded, struct clf_error *error);

/* Asks whether `perf record` takes the space-separated `options`, without recording anything.
 * Fails only if perf cannot be run. */
bool clf_perf_record_accepts(const char *options, bool *accepts, struct clf_error *error);

/* Closes the pipe, and kills perf unless all its output was read. Returns perf's exit status, or
 * -1 if it did not exit by itself. */
int clf_perf_close(FILE *stream, pid_t pid);

#endif
