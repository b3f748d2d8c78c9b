/* Why something could not be done: a stable code for scripts and a sentence for people. */
#ifndef CLF_BASE_ERROR_H
#define CLF_BASE_ERROR_H

#include <stdbool.h>

struct clf_error {
    const char *code; /* NULL while nothing has failed */
    char message[1024];
};

/* Fills `error` and returns false, for use as `return clf_fail(...)`. */
bool clf_fail(struct clf_error *error, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
