/* What a new thread inherits from the one that creates it, and a program may well set for each of
 * its threads. The library starts threads from whichever worker needs one, and must not pass on
 * what the program did to that worker. */
#ifndef CLF_BASE_THREAD_SETTINGS_H
#define CLF_BASE_THREAD_SETTINGS_H

#include <sched.h>
#include <stdint.h>

struct clf_thread_settings {
    cpu_set_t cpus[8]; /* room for the 8,192 CPUs that a kernel may be built for */
    long policy, niceness;
    struct sched_param priority;
    uint64_t fp_control;
};

/* Reads the calling thread's. */
void clf__thread_settings_save(struct clf_thread_settings *settings);

/* Gives it to the calling thread, as far as the kernel allows: to raise a priority takes a
 * privilege. */
void clf__thread_settings_adopt(const struct clf_thread_settings *settings);

#endif
