/* Runs the clearfiber command as a user would, in a scratch directory. */
#ifndef CLF_TEST_COMMAND_H
#define CLF_TEST_COMMAND_H

#include "support/test.h"

#include <jansson.h>
#include <stdbool.h>

/* Valid until the next run. */
struct outcome {
    int status;
    const char *out;
    const char *err;
    json_t *json; /* NULL if `out` is not JSON */
};

/* Runs a shell script in which `clearfiber` is on PATH, $FIXTURES holds the programs to profile,
 * and $TMPDIR must be left empty. */
struct outcome shell(const char *script);

/* Runs `clearfiber check --json ARGUMENTS`, at a rate that suits the short fixtures unless it is
 * given a file, and verifies the status and the sums that every result must satisfy. */
struct outcome check(int status, const char *arguments);

void expect_unjudged(struct outcome outcome, const char *code, const char *words);

json_t *mode_of(struct outcome outcome, const char *name);
json_int_t number(const json_t *object, const char *key);
const char *string(const json_t *object, const char *key);
bool flag(const json_t *object, const char *key);

/* Returns the largest group with this cause, or NULL. */
json_t *find_cause(const json_t *mode, const char *cause);
/* The same, but fails unless there is one whose last good frame contains `frame`. */
json_t *expect_cause(const json_t *mode, const char *cause, const char *frame);
json_int_t root_samples(const json_t *mode, const char *name);

#define assert_contains(text, part) expect_text((text), (part), __FILE__, __LINE__)
void expect_text(const char *text, const char *part, const char *file, int line);

/* cmocka group fixtures. */
int enter_scratch(void **state);
int leave_scratch(void **state);

bool perf_works(void);

#endif
