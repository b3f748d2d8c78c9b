/* Joins the wait profiles that processes have saved into one pprof file. Messages that are
 * concatenated merge, so it only has to renumber each profile's IDs and strings. */
#ifndef CLF_RECORD_WAIT_MERGE_H
#define CLF_RECORD_WAIT_MERGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* Set `output`, and zero the rest. A failed write shows in its error flag. */
struct clf_wait_merge {
    FILE *output;
    uint64_t id_base, string_base;
    uint64_t profiles, samples; /* so far */
};

/* Adds the profile in that file, as far as it is whole. If `pid` is not 0, the objects that only it
 * can reach, as in a container, are kept in the build-id cache. */
void clf_wait_merge_add(struct clf_wait_merge *merge, int fd, pid_t pid);

void clf_wait_merge_end(struct clf_wait_merge *merge, int64_t nanoseconds);

#endif
