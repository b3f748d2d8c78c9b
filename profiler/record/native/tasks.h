/* The recorded processes and threads that are alive. Unlike a reader's tables, these forget a task
 * that has ended, so a long recording of short-lived children does not grow them. */
#ifndef CLF_RECORD_NATIVE_TASKS_H
#define CLF_RECORD_NATIVE_TASKS_H

#include "record/native/code_names.h"
#include "record/native/long_turns.h"
#include "unwind/space.h"

struct clf_live_process {
    pid_t pid, parent;
    struct clf_space space; /* only its code */
    struct clf_code_names names;
    struct clf_long_turns *long_turns; /* or NULL */
    bool has_sought_workers;
    bool has_parents_code; /* generated code, which the file still lists under the parent's pid */
    bool is_hidden;        /* we may not read its mappings */
    uint64_t losses_seen;  /* how many losses there had been when /proc last told its mappings */
    uint64_t gone_at;      /* when it was found to have ended, or 0 */
};

struct clf_live_thread {
    pid_t tid, pid;
    uint64_t first_id;               /* see struct clf_attached_thread */
    struct clf_stored_sample *sleep; /* from malloc, with the time that it began; or NULL */
};

/* Structs that begin with a pid_t, in its order. A zeroed table is empty. */
struct clf_task_table {
    void **items;
    size_t count, capacity;
};

/* Returns NULL if there is none. */
void *clf_task_find(const struct clf_task_table *table, pid_t id);
/* Finds it, or adds one that is zeroed but for its id. */
void *clf_task_get(struct clf_task_table *table, pid_t id, size_t size);
/* Frees it. */
void clf_task_remove(struct clf_task_table *table, pid_t id);

#endif
