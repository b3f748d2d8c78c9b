/* Fibers' stacks, in two steps: copied while the process stands still, and unwound afterwards. */
#ifndef CLF_DUMP_STACKS_H
#define CLF_DUMP_STACKS_H

#include "dump/dump.h"

struct clf_stacks;

struct clf_stacks *clf_stacks_create(struct clf_dump *dump);
void clf_stacks_destroy(struct clf_stacks *stacks);

/* `thread` is the one that runs the fiber, or NULL. */
void clf_stacks_copy(struct clf_stacks *stacks, uint32_t fiber,
                     const struct clf_target_thread *thread);

/* How many fibers had started, yet had no coroutine to be read. */
size_t clf_stacks_absent(const struct clf_stacks *stacks);

/* Gives the census the stacks of all the fibers copied so far. */
void clf_stacks_unwind(struct clf_stacks *stacks);

#endif
