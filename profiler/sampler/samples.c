#include "samples.h"

#include "base/clock.h"
#include "file.h"
#include "formats/tally/tally.h"
#include "rules.h"
#include "walk.h"

#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FIRST_SAVE_AFTER 1000000000 /* ns */
#define LONGEST_TICK 10000000       /* the kernel looks at CPU timers only on its tick */

static struct samples {
    struct clf_tally *tally;
    size_t depth;
    int64_t period;
    int64_t began_at, next_save_at;
    int64_t cpu_at_start, cpu_counted;
    bool has_unsaved;
} samples;

int clf__samples_begin(int64_t period, size_t depth)
{
    int64_t now = clf__read_clock(CLOCK_MONOTONIC);
    samples = (struct samples){.tally = clf__tally_create("cpu", period),
                               .depth = depth,
                               .period = period,
                               .began_at = now,
                               .next_save_at = now + FIRST_SAVE_AFTER,
                               .cpu_at_start = clf__read_clock(CLOCK_PROCESS_CPUTIME_ID)};
    return samples.tally ? 0 : -ENOMEM;
}

static void add(const struct clf_tally_sample *sample)
{
    clf__tally_add(samples.tally, sample);
    samples.cpu_counted += (int64_t)sample->nanoseconds;
    samples.has_unsaved = true;
}

static int move_to_file(bool waits)
{
    struct clf_tally *next = clf__tally_create("cpu", samples.period);
    int error = next ? clf__file_append(samples.tally, waits) : -ENOMEM;
    if (!error)
        clf__tally_inherit(next, samples.tally);
    clf__tally_destroy(error ? next : samples.tally);
    if (!error) {
        samples.tally = next;
        samples.has_unsaved = false;
    }
    return error;
}

/* Adds the CPU time that no sample accounts for as "[unsampled]". Otherwise threads that block the
 * signal, or end between two ticks, would vanish from the percentages. A shortfall within the error
 * of sampling is left out. */
static void add_unsampled_time(void)
{
    int64_t used = clf__read_clock(CLOCK_PROCESS_CPUTIME_ID) - samples.cpu_at_start;
    int64_t missing = used - samples.cpu_counted;
    if (missing > used / 20 && missing > 3 * (samples.period + LONGEST_TICK))
        add(&(struct clf_tally_sample){.reason = "unsampled",
                                       .count = (uint64_t)(missing / samples.period),
                                       .nanoseconds = (uint64_t)missing});
}

void clf__samples_take(const ucontext_t *context, uint64_t periods)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    struct clf_tally_sample sample = {.thread = name,
                                      .tid = gettid(),
                                      .count = 1,
                                      .nanoseconds = periods * (uint64_t)samples.period};
    if (clf__walk(context, samples.depth, &sample))
        clf__tally_remap(samples.tally);
    add(&sample);

    /* Save whenever the running time has doubled. A crash then loses at most the later half, and
     * the file grows only with the logarithm of the time. If a save fails here, the final one
     * reports the error. */
    int64_t now = clf__read_clock(CLOCK_MONOTONIC);
    if (now >= samples.next_save_at) {
        samples.next_save_at = now + (now - samples.began_at);
        move_to_file(false);
    }
}

int clf__samples_save(bool insists)
{
    add_unsampled_time();
    return samples.has_unsaved || insists ? move_to_file(true) : 0;
}

void clf__samples_end(void)
{
    clf__tally_destroy(samples.tally);
    samples.tally = NULL;
    clf__rules_forget();
}
