/* Starts a scene of scenes.c, and reads dumps of it. */
#ifndef CLF_TEST_DUMP_SUBJECT_H
#define CLF_TEST_DUMP_SUBJECT_H

#include "profiler/support/command.h"

#include <sys/types.h>

#define SUBJECT "\"$FIXTURES\"/dump_subject"

/* Runs `script`, which ends by starting a scene. Returns its pid once it is ready. */
pid_t start_subject(const char *script);

/* Returns the subject's answer. */
long tell_subject(char letter);

/* Has it abort, and waits for that. */
void abort_subject(void);

/* If not, it prints why. */
bool can_make_cores(bool by_gcore);

/* Ends the subject, and leaves its core in the file `core`. */
void dump_core(pid_t pid, bool by_gcore);

/* Maps the file `core`, so that stores change it. */
void *map_core(size_t *size);

/* Changes words of `core` at random, round after round. The command must neither crash nor hang.
 * $CLEARFIBER_DUMP_ROUNDS asks for a longer search. */
void try_on_damaged_core(struct outcome (*command)(bool as_json));

/* A cmocka teardown. */
int stop_subject(void **state);

__attribute__((format(printf, 1, 2))) struct outcome run(const char *format, ...);

/* `clearfiber dump --json`, which must succeed. The result lasts until the next run. */
json_t *dump_process(pid_t pid);
json_t *dump_file(const char *arguments);

void expect_refusal(struct outcome outcome, const char *code, const char *words);

json_t *fiber_labelled(const json_t *dump, const char *label);
json_t *group_of(const json_t *dump, const json_t *fiber);

/* The functions of a fiber's stack, innermost first, each after a space; without ours, but for the
 * root. The result lasts until the next call. */
const char *stack_of(const json_t *dump, const json_t *fiber);

void expect_zoo(const json_t *dump, pid_t pid);
void expect_deadlock(const json_t *dump, size_t fibers);

int run_live_tests(void);
int run_self_tests(void);
int run_core_tests(bool by_gcore);

#endif
