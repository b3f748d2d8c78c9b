/* One run of `clearfiber check` in one mode: its verdict, and the file that perf wrote. */
#ifndef CLF_TEST_RECORDING_H
#define CLF_TEST_RECORDING_H

#include <jansson.h>
#include <stdbool.h>

/* The budget gives about 1,200. */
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

/* These fail the test if the field is absent or of another type. */
long field_count(const json_t *object, const char *key);
const char *field_text(const json_t *object, const char *key);

#endif
