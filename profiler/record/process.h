/* Runs perf, and turns the signals that would end this process into requests to stop. */
#ifndef CLF_RECORD_PROCESS_H
#define CLF_RECORD_PROCESS_H

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

/* A growing argument list that owns its strings. A zeroed one is empty. */
struct clf_arguments {
    char **values;
    size_t count;
};

void clf_arguments_add(struct clf_arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds each of the space-separated `words`. */
void clf_arguments_add_words(struct clf_arguments *arguments, const char *words);

/* On the monotonic clock. */
double clf_seconds_now(void);

void clf_catch_signals(void);
/* Returns the stopping signal received since the last call, or 0. */
int clf_take_signal(void);

/* Whether that signal came from the terminal, which sends it to our children too. */
bool clf_signal_was_typed(void);

/* Where a shell would find the command, for the caller to free; or NULL. */
char *clf_find_program(const char *name);

/* Each of these runs `perf ARGUMENTS` and empties the list. */

/* Starts perf with both of its output streams on `output`, or if that is -1, on ours. */
bool clf_perf_start(struct clf_arguments *arguments, int output, pid_t *pid,
                    struct clf_error *error);
/* Starts perf with both on a pipe. Returns NULL on failure. */
FILE *clf_perf_open(struct clf_arguments *arguments, pid_t *pid, struct clf_error *error);
/* Runs perf to its end and returns all that it printed, for the caller to free, or NULL. */
char *clf_perf_capture(struct clf_arguments *arguments, bool *succeeded, struct clf_error *error);

/* Closes the pipe, ending perf if it has more to say, and tells whether perf succeeded. */
bool clf_perf_close(FILE *stream, pid_t pid);

/* Makes one line of perf's message, in place. */
const char *clf_one_line(char *text);

#endif
