/* One run of `clearfiber check` in one mode: its verdict, and the file that perf wrote. */
#ifndef CLF_TEST_RECORDING_H
#define CLF_TEST_RECORDING_H

#include "script.h"

#include <jansson.h>
#include <stdbool.h>

/* A workload gives about 1,200, less those that perf loses while it waits for a CPU. */
#define MIN_SAMPLES 300

struct request {
    const char *clearfiber;
    const char *mode; /* fp or dwarf */
    const char *program, *argument;
    const char *option, *value; /* one more for the check, or NULL */
};

struct recording {
    char *directory, *file;
    int exit_status;
    json_t *report;
    json_t *mode;   /* the report's one mode */
    json_t *broken; /* that mode's groups of broken samples */
};

/* Exits with TEST_SKIPPED where perf is absent or not permitted, and fails the
 * test if the check gives no verdict for another reason. */
struct recording recording_make(struct request request);

/* Call it last, so that a failed test leaves the file to look at. */
void recording_discard(struct recording *recording);

/* The broken samples put down to `cause`, in `last_good_frame` unless that is NULL. */
long recording_blamed(const struct recording *recording, const char *cause,
                      const char *last_good_frame);

/* Fails the test unless the verdicts and the exit status all agree with `sound`. */
void assert_verdict(const struct recording *recording, bool sound);

/* Whether a group of broken samples lies in code that no library could mend: a
 * system library, the compiler's start files, or its epilogues. */
bool is_beyond_our_reach(const json_t *group);

/* Whether a group is of stackless samples, and none was taken after `first`, the first sample past
 * start-up. No program can prevent these. The loader and clone3 each move the stack pointer to an
 * untouched page, from which perf copies nothing. And a sample inside execve has an address of the
 * old program, which the check sets apart only if the kernel's own call chain is whole. */
bool is_stackless_at_start_up(const json_t *group, const struct script *script,
                              const struct sample *first);

/* These fail the test if the field is absent or of another type. */
long field_count(const json_t *object, const char *key);
const char *field_text(const json_t *object, const char *key);

#endif
