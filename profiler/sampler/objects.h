/* Finds the program and its libraries without taking the dynamic loader's lock.
 *
 * libunwind would ask dl_iterate_phdr, which takes that lock. In a signal handler it would hang if
 * the thread was interrupted while taking the lock, and read a half-changed list if the thread
 * holds it. */
#ifndef CLF_SAMPLER_OBJECTS_H
#define CLF_SAMPLER_OBJECTS_H

#include "scheduler.h"

struct clf_loaded_object {
    uintptr_t start, end;
    uintptr_t eh_frame_hdr; /* or 0 */
    struct clf_scheduler scheduler;
    uint64_t fingerprint, seen_in;
};

/* Looks for a scheduler in an object that cannot be unloaded. Do not call it in a job
 * (exclusive.h). */
void clf__objects_survey(void);

/* Call the rest only in a job. */

/* The scheduler that clf__objects_survey found, which is all zero if it found none. */
const struct clf_scheduler *clf__permanent_scheduler(void);

/* Marks every known object as needing a new check, since it may have been unloaded after the last
 * job. */
void clf__objects_expire(void);

/* Returns NULL if no object holds the address. Sets *is_new if this one was not there before.
 * The result lasts until the next call. */
const struct clf_loaded_object *clf__object_at(uintptr_t address, bool *is_new);

#endif
