/* Turns samples into stacks of the profile. The kernel's half of a stack is made here, and the
 * user's half by the unwinder. */
#ifndef CLF_INPUT_PERF_CONVERT_SAMPLES_H
#define CLF_INPUT_PERF_CONVERT_SAMPLES_H

#include "input/perf/convert/kernel.h"
#include "input/perf/convert/profile_events.h"
#include "input/perf/convert/sleeps.h"
#include "input/perf/convert/tasks.h"
#include "unwind/unwinder.h"

/* Of the samples that wait for their user callchain. docs/inputs.md states this. */
#define CLF_PERF_DEFERRED_BYTES_MAX ((size_t)16 << 20)

/* Set the first four, and zero the rest. */
struct clf_perf_samples {
    struct clf_perf_conversion conversion;
    struct clf_perf_profile_events *events;
    struct clf_perf_tasks *tasks;
    struct clf_perf_kernel *kernel;

    const struct clf_machine *machine; /* NULL while it is unknown, or if it is not supported */
    struct clf_unwinder *unwinder;
    uint32_t *kernel_frames;
    struct clf_stack_batch batch;
    struct clf_perf_sleeps sleeps;
    struct clf_intern counters; /* by id and thread */
    uint64_t *counter_values;   /* the last reading of each */
    size_t waiting_bytes;
    uint64_t first_time;
    uint64_t without_event; /* samples left out, because their id belongs to no event */
};

/* Its callchain must have fewer than CLF_PERF_CHAIN_MAX entries. */
bool clf_perf_add_sample(struct clf_perf_samples *samples, const struct clf_perf_sample *sample);
void clf_perf_add_deferred_chain(struct clf_perf_samples *samples,
                                 const struct clf_perf_deferred_chain *deferred);

/* Adds the thread's waiting samples without a user callchain. It is the tasks' `flush_waiting`. */
void clf_perf_flush_waiting(void *samples, struct clf_perf_thread *thread);

/* Puts into the profile every sample that is still waiting or batched. */
void clf_perf_samples_flush(struct clf_perf_samples *samples);

/* Flushes too, so call it before the other parts' deinit. */
void clf_perf_samples_deinit(struct clf_perf_samples *samples);

#endif
