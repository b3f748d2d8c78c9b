/* Runs a function in a process of its own, for tests that end in death or change limits. */
#ifndef CLF_TEST_CHILD_H
#define CLF_TEST_CHILD_H

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#ifdef __cplusplus
extern "C" {
#endif

struct child_result {
    int exit_status; /* -1 if it died of a signal */
    int signal;      /* 0 if it exited */
    char errors[16384];
};

/* The child exits with 0 if `fn` returns. Its standard error is captured. */
struct child_result child_run(void (*fn)(void));

/* Fails the test, showing the child's errors, unless `fn` returns. */
void child_must_succeed(void (*fn)(void));

/* Fails the test unless `fn` aborts with `text` on standard error. */
void child_must_abort(void (*fn)(void), const char *text);

/* For children and threads, where cmocka's assertions cannot jump. */
void require_failed(const char *condition, const char *file, int line) __attribute__((noreturn));
#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))

#ifdef __cplusplus
}
#endif
#endif
