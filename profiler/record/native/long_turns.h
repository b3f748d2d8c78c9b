/* Labels for a process whose workers are all stuck, so that none can turn labels on.
 *
 * Its workers are looked at from outside, about once a round. If two looks find a worker in the
 * same turn, and its fiber has not changed its label, every sample between them has that label. */
#ifndef CLF_RECORD_NATIVE_LONG_TURNS_H
#define CLF_RECORD_NATIVE_LONG_TURNS_H

#include "record/native/writer.h"

struct clf_long_turns;

/* Takes the first look. Returns NULL if the process cannot be controlled from outside. */
struct clf_long_turns *clf_long_turns_create(pid_t pid);
/* `turns` may be NULL. */
void clf_long_turns_destroy(struct clf_long_turns *turns);

/* The return address that stands for the label of a thread's fiber at `time`, or 0 if that is not
 * known. It writes what a reader needs to name that address, stamped with `record_time`. */
uint64_t clf_long_turns_label(struct clf_long_turns *turns, pid_t tid, uint64_t time,
                              struct clf_writer *writer, uint64_t record_time);

#endif
