/* A *tally* is a profile that a process gathers about itself: distinct stacks and their weights,
 * written as pprof. Wait profiles and the sampler both use one. The caller serialises the calls on
 * each tally.
 *
 * Every call is signal-safe, needs little stack, and may change errno. Memory comes straight from
 * the kernel, and stays under 100 MiB. */
#ifndef CLF_FORMATS_TALLY_TALLY_H
#define CLF_FORMATS_TALLY_TALLY_H

#include <clearfiber/base.h>

#define CLF_TALLY_DEPTH_MAX 32768 /* deeper stacks are cut */

struct clf_tally;

enum clf_tally_cut {
    CLF_TALLY_DEPTH_LIMIT,
    CLF_TALLY_NO_CFI,
    CLF_TALLY_BAD_ROOT,
};

/* Its texts are copied, and each may be NULL. */
struct clf_tally_sample {
    /* Innermost first. Each address lies inside its instruction, so a return address is given minus
     * one. */
    const uintptr_t *frames;
    size_t depth;
    bool is_cut;               /* the frames do not reach a root */
    enum clf_tally_cut cut_by; /* and why, which decides the remedy that a report gives */
    const char *reason; /* "mutex" shows as a leaf frame "[mutex]", and as pprof's label "reason" */
    const char *label;
    const char *thread;
    int32_t tid; /* or 0 */
    uint64_t count, nanoseconds;
};

/* `event` is static, and names the second sample type; the first is samples/count.
 * Returns NULL without memory. */
struct clf_tally *clf__tally_create(const char *event, int64_t period_nanoseconds);

/* Without memory for a new stack, its weight goes to the frame "[lost]". */
void clf__tally_add(struct clf_tally *tally, const struct clf_tally_sample *sample);

/* Writes the profile, with the process's mappings and their build-ids. Returns 0 or a negative
 * errno value. */
int clf__tally_write(struct clf_tally *tally, int fd);

/* Appends the samples to a file that is empty, or was written by tallies of the same event. The
 * result is still one valid profile. `fd` must be open for reading and appending, and locked by the
 * caller. Returns 0, -EBADMSG if the file holds something else, or another negative errno value. */
int clf__tally_append(struct clf_tally *tally, int fd);

/* Tells the tally that code may have been loaded where other code used to be. It notices code at
 * new addresses by itself. */
void clf__tally_remap(struct clf_tally *tally);

/* If a new tally could not read the mappings, gives it those that an older one knows. */
void clf__tally_inherit(struct clf_tally *tally, const struct clf_tally *older);

void clf__tally_destroy(struct clf_tally *tally);

#endif
