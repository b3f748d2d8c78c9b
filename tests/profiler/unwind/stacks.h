/* Reads recordings both ways, by our unwinder and by perf's, and compares them by address. */
#ifndef CLF_TEST_STACKS_H
#define CLF_TEST_STACKS_H

#include "input/reader.h"
#include "profiler/support/command.h"

struct recording {
    struct clf_search search;
    struct clf_profile profile;
    struct clf_finder *finder;
    uint64_t samples, by_verdict[CLF_STACK_VERDICTS];
};

/* As `shell`, and it must succeed. */
void run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Skips the test unless the shell command succeeds. */
void require(const char *command);

/* Records `command` into perf.data, with options for `perf record`, and reads it. */
void record(struct recording *recording, const char *options, const char *command);
void read_recording(struct recording *recording, const char *path);
void recording_deinit(struct recording *recording);

/* Of the samples with exactly these innermost functions, leaf first and each ended by a space,
 * those with this verdict. A * stands for any function, and CLF_STACK_VERDICTS for any verdict. */
uint64_t samples_in(struct recording *recording, const char *functions,
                    enum clf_stack_verdict verdict);

struct comparison {
    uint64_t complete;  /* by perf */
    uint64_t different; /* those of them that we do not have */
};

/* Against `perf script` on perf.data. */
struct comparison compare_with_perf(const struct recording *recording);

#endif
