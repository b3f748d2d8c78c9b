/* A profile being gathered in this process: distinct stacks and their weights, written as pprof.
 * The sampler's library is built with a copy. The caller serialises calls on one tally. */
#ifndef CLF_OBSERVE_TALLY_H
#define CLF_OBSERVE_TALLY_H

#include <clearfiber/base.h>

struct clf_tally;

/* Its texts are copied, and each may be NULL. */
struct clf_tally_sample {
    const uintptr_t
        *frames; /* innermost first, each inside its instruction: a return address - 1 */
    size_t depth;
    bool is_cut;        /* the frames do not reach a root */
    const char *reason; /* "mutex" shows as a leaf frame "[mutex]", and as pprof's label "reason" */
    const char *label;
    const char *thread;
    int32_t tid; /* or 0 */
    uint64_t count, nanoseconds;
};

/* `event` is static, and names the second sample type; the first is samples/count. */
struct clf_tally *clf__tally_create(const char *event, int64_t period_nanoseconds);

/* Without memory for a new stack, its weight goes to the frame "[lost]". Not signal-safe. */
void clf__tally_add(struct clf_tally *tally, const struct clf_tally_sample *sample);

/* With the process's mappings and their build-ids. Returns 0 or a negative errno value. */
int clf__tally_write(struct clf_tally *tally, int fd);

void clf__tally_destroy(struct clf_tally *tally);

#endif
