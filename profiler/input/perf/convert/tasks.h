/* Threads, processes and their mappings, as they are at the time of the latest record. */
#ifndef CLF_INPUT_PERF_CONVERT_TASKS_H
#define CLF_INPUT_PERF_CONVERT_TASKS_H

#include "base/memory.h"
#include "input/perf/decode/record.h"
#include "unwind/space.h"

struct clf_perf_process {
    struct clf_space space;
    size_t live_threads;
    uint64_t exit_number; /* among the exits of processes, from 1; 0 while it lives */
    int32_t jit_pid;      /* in the name of its generated code, once it has any; else 0 */
    bool is_starting;     /* it has called exec, and no sample has seen the new program run */
};

struct clf_perf_thread {
    struct clf_perf_process *process;
    const char *name;
    int32_t pid, tid;
    uint32_t number; /* in the profile, or 0 until a sample needs it */
    bool has_exited;
    struct clf_perf_waiting_sample *waiting; /* for their user callchain; see `flush_waiting` */
    struct clf_perf_sleep *sleep;            /* see sleeps.h; one block from malloc, or NULL */
};

/* Objects of one size by a 32-bit key. They start zeroed, and never move. */
struct clf_perf_table {
    struct clf_intern keys;
    void **values;
};

/* Set `flush_waiting` and `context`, and zero the rest. */
struct clf_perf_tasks {
    /* Must empty the thread's `waiting` list. It is called when such a thread exits, and before an
     * exec or the reuse of its tid takes away the mappings that those samples need. */
    void (*flush_waiting)(void *context, struct clf_perf_thread *thread);
    void *context;

    struct clf_perf_table threads, processes;
    struct clf_perf_thread *thread_cache[64];       /* direct-mapped, by tid */
    struct clf_perf_process *recently_exited[1024]; /* a ring; these still have their mappings */
    uint64_t exits;
    size_t mapping_count; /* of all processes together */
};

/* As clf_perf_thread, without the cache. */
struct clf_perf_thread *clf_perf_look_up_thread(struct clf_perf_tasks *tasks, int32_t pid,
                                                int32_t tid);

/* Finds a thread, or makes it if this is the first mention of it. Every sample calls this. */
static inline struct clf_perf_thread *clf_perf_thread(struct clf_perf_tasks *tasks, int32_t pid,
                                                      int32_t tid)
{
    struct clf_perf_thread **cached =
        &tasks->thread_cache[(uint32_t)tid % CLF_COUNT_OF(tasks->thread_cache)];
    if (!*cached || (*cached)->tid != tid || (*cached)->pid != pid)
        *cached = clf_perf_look_up_thread(tasks, pid, tid);
    return *cached;
}

/* Whether that process is known to have, or to have had, that thread. */
bool clf_perf_is_thread_of(const struct clf_perf_tasks *tasks, int32_t pid, int32_t tid);

/* comm->name and the mapping's strings are kept, so they must be interned in the profile. */
void clf_perf_tasks_comm(struct clf_perf_tasks *tasks, const struct clf_perf_comm *comm);
void clf_perf_tasks_map(struct clf_perf_tasks *tasks, int32_t pid, int32_t tid,
                        const struct clf_mapping *mapping);
void clf_perf_tasks_fork(struct clf_perf_tasks *tasks, const struct clf_perf_fork *fork);
void clf_perf_tasks_exit(struct clf_perf_tasks *tasks, const struct clf_perf_exit *exit);

/* Calls `flush_waiting` for every thread that has waiting samples. */
void clf_perf_tasks_flush(struct clf_perf_tasks *tasks);

/* No thread may have waiting samples. */
void clf_perf_tasks_deinit(struct clf_perf_tasks *tasks);

#endif
