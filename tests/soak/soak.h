/* The soak. A season is a time under the sampler, after which the process must hold just what it
 * held before. In it runtimes start and stop. Each runs waves, and in a wave every lane plays a few
 * scenes at random. */
#ifndef CLF_TEST_SOAK_H
#define CLF_TEST_SOAK_H

#include "support/child.h"
#include "support/random.h"

#include <clearfiber.h>
#include <errno.h>
#include <stdatomic.h>

enum {
    WORKERS_MAX = 8
};

/* Runs runtimes, at least one, until then. */
void run_runtimes(uint64_t *seed, clf_deadline until);

/* Runs one runtime until then, and checks that its memory is flat. */
void run_lasting_runtime(uint64_t *seed, clf_deadline until);

/* Makes what the library keeps for good, so that it is not taken for a leak. */
void use_all_that_lasts(void);

/* A thread that switches the tools on and off, and changes the odds of failure. */
void meddler_start(uint64_t seed);
void meddler_stop(void);

/* Turns off the flight recorder and every lease, and keeps them off while it calls `fn`. */
void meddler_keep_rings_empty_during(void (*fn)(void *arg), void *arg);

/* Start and stop the sampler, whatever is refused. */
void sampling_start(void);
void sampling_stop(void);

/* Uses each tool once. */
void use_every_tool(void);
void dump_to_nowhere(void);
void format_metrics(void);
void switch_flight(void);
void save_flight(void);

/* With no tool running. Checks what the watchdog saved, and that no save left a file behind. */
void audit_flight_files(void);

/* With no runtime running. The rings stay mapped by design, so it checks that they are few. */
long flight_ring_bytes(void);

/* Asks for a lease, or gives one up. `outsider_tend` takes the next step of each, without waiting.
 * One thread at a time may make these calls. */
void outsider_switch_a_lease(void);
void outsider_tend(void);
void outsider_leave(void);
void outsider_use_every_lease(void);

/* Fails the run, with a dump, after that long without a call of monitor_note_progress. */
void monitor_start(long seconds);
void monitor_note_progress(void);
void monitor_set_limit(long seconds);

/* The monitor reads /proc, and a count of descriptors would take its files for a leak. */
void monitor_keep_files_closed_during(void (*fn)(void));

static inline bool has_passed(clf_deadline deadline)
{
    return clf_after(0).nanoseconds >= deadline.nanoseconds;
}

#endif
