/* The time that threads spend asleep, as the event `off-cpu`.
 *
 * Our recorder writes each sleep as one sample. Stock perf writes a sample as the thread leaves its
 * CPU, and a later record tells when it came back: one from --switch-events, or the sched_switch
 * tracepoint's own. A thread that was preempted is not asleep. */
#ifndef CLF_INPUT_PERF_CONVERT_SLEEPS_H
#define CLF_INPUT_PERF_CONVERT_SLEEPS_H

#include "input/perf/convert/conversion.h"
#include "input/perf/convert/tasks.h"

/* A zeroed one is empty. */
struct clf_perf_sleeps {
    uint8_t *idle_frames; /* by frame: 0 if not yet asked, 1 if it is not idle, 2 if it is */
    size_t frame_capacity;
    uint64_t latest; /* the time of the latest sample or switch */
    bool sees_wakes; /* the recording tells when threads come back */
};

/* Adds one sleep, whose length is the stack's period. An idle worker's goes to an event of its own,
 * since it would otherwise hide every sleep that delays some work. */
void clf_perf_add_sleep(struct clf_perf_sleeps *sleeps,
                        const struct clf_perf_conversion *conversion, struct clf_stack stack);

/* Call it with each sample of an event whose period is 1, and its stack; or NULL if the sample is
 * left out. */
void clf_perf_sleeps_sample(struct clf_perf_sleeps *sleeps,
                            const struct clf_perf_conversion *conversion,
                            struct clf_perf_tasks *tasks, const struct clf_perf_sample *sample,
                            const struct clf_stack *stack);
void clf_perf_sleeps_switch(struct clf_perf_sleeps *sleeps,
                            const struct clf_perf_conversion *conversion,
                            struct clf_perf_tasks *tasks, const struct clf_perf_switch *change);

/* Ends the sleeps that outlast the recording. */
void clf_perf_sleeps_finish(struct clf_perf_sleeps *sleeps,
                            const struct clf_perf_conversion *conversion,
                            struct clf_perf_tasks *tasks);

#endif
