/* The program and its libraries, found without the loader's lock.
 *
 * libunwind would ask dl_iterate_phdr. That takes the lock, so in a handler it hangs if the thread
 * was interrupted while taking it, and reads a half-changed list if the thread holds it. */
#ifndef CLF_SAMPLER_OBJECTS_H
#define CLF_SAMPLER_OBJECTS_H

#include "scheduler.h"

struct clf_loaded_object {
    uintptr_t start, end;
    uintptr_t eh_frame_hdr; /* or 0 */
    struct clf_scheduler scheduler;
    uint64_t fingerprint, seen_in;
};

/* Looks for a scheduler that cannot be unloaded. Not for jobs. */
void clf__objects_survey(void);

/* The rest are for jobs only. */

/* That scheduler, or one of zeros. */
const struct clf_scheduler *clf__lasting_scheduler(void);

/* Objects may have come and gone since the last job. */
void clf__objects_afresh(void);

/* Returns NULL if no object holds the address. Sets *is_new if this one was not there before.
 * The result lasts until the next call. */
const struct clf_loaded_object *clf__object_at(uintptr_t address, bool *is_new);

#endif
