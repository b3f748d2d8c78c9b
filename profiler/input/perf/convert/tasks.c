#include "input/perf/convert/tasks.h"

#include <stdlib.h>

static void *table_get(struct clf_perf_table *table, int32_t key, size_t size)
{
    uint32_t count = table->keys.count, number = clf_intern(&table->keys, &key, sizeof key);
    if (number == count) {
        table->values = clf_grow(table->values, count, sizeof *table->values);
        table->values[number] = clf_alloc(1, size);
    }
    return table->values[number];
}

static void table_deinit(struct clf_perf_table *table)
{
    for (uint32_t i = 0; i < table->keys.count; i++)
        free(table->values[i]);
    free(table->values);
    clf_intern_deinit(&table->keys);
}

static void clear_mappings(struct clf_perf_tasks *tasks, struct clf_perf_process *process)
{
    tasks->mapping_count -= process->space.count;
    clf_space_clear(&process->space);
    process->jit_pid = 0;
}

static void flush(struct clf_perf_tasks *tasks, struct clf_perf_thread *thread)
{
    if (thread->waiting)
        tasks->flush_waiting(tasks->context, thread);
}

/* A process is still sampled for a moment after its exit record. So its mappings are kept until
 * many more processes have exited, and only then freed. */
static void end_thread(struct clf_perf_tasks *tasks, struct clf_perf_thread *thread)
{
    if (!thread->process || thread->has_exited)
        return;
    thread->has_exited = true;
    if (--thread->process->live_threads > 0)
        return;
    const size_t room = CLF_COUNT_OF(tasks->recently_exited);
    struct clf_perf_process **slot = &tasks->recently_exited[++tasks->exits % room];
    thread->process->exit_number = tasks->exits;
    if (*slot && (*slot)->exit_number == tasks->exits - room)
        clear_mappings(tasks, *slot);
    *slot = thread->process;
}

/* Resets `thread`, which may still describe an earlier thread that had the same tid. */
static void start_thread(struct clf_perf_tasks *tasks, struct clf_perf_thread *thread, int32_t pid,
                         int32_t tid, const char *name)
{
    flush(tasks, thread);
    end_thread(tasks, thread);
    struct clf_perf_process *process = table_get(&tasks->processes, pid, sizeof *process);
    free(thread->sleep); /* NOLINT(clang-analyzer-unix.Malloc): the next line clears it */
    *thread = (struct clf_perf_thread){.process = process, .name = name, .pid = pid, .tid = tid};
    process->live_threads++;
    process->exit_number = 0;
}

struct clf_perf_thread *clf_perf_look_up_thread(struct clf_perf_tasks *tasks, int32_t pid,
                                                int32_t tid)
{
    struct clf_perf_thread *thread = table_get(&tasks->threads, tid, sizeof *thread);
    if (!thread->process || (thread->pid != pid && pid != -1))
        start_thread(tasks, thread, pid, tid, tid == 0 ? "swapper" : NULL);
    return thread;
}

bool clf_perf_is_thread_of(const struct clf_perf_tasks *tasks, int32_t pid, int32_t tid)
{
    uint32_t number;
    if (!clf_intern_find(&tasks->threads.keys, &tid, sizeof tid, &number))
        return false;
    const struct clf_perf_thread *thread = tasks->threads.values[number];
    return thread->pid == pid;
}

void clf_perf_tasks_comm(struct clf_perf_tasks *tasks, const struct clf_perf_comm *comm)
{
    struct clf_perf_thread *thread = clf_perf_thread(tasks, comm->pid, comm->tid);
    thread->name = comm->name;
    thread->number = 0;
    if (comm->is_exec) {
        start_thread(tasks, thread, comm->pid, comm->tid, comm->name);
        clear_mappings(tasks, thread->process);
        thread->process->is_starting = true;
    }
}

void clf_perf_tasks_map(struct clf_perf_tasks *tasks, int32_t pid, int32_t tid,
                        const struct clf_mapping *mapping)
{
    struct clf_space *space = &clf_perf_thread(tasks, pid, tid)->process->space;
    /* Data matters only where it replaces code, and a server may map a million fiber stacks. */
    if (!mapping->is_executable && !clf_space_has_code(space, mapping->start, mapping->end))
        return;
    tasks->mapping_count -= space->count;
    clf_space_map(space, mapping);
    tasks->mapping_count += space->count;
}

void clf_perf_tasks_fork(struct clf_perf_tasks *tasks, const struct clf_perf_fork *fork)
{
    /* A task that was already running inherits nothing: its mappings have their own records. */
    if (fork->was_running) {
        clf_perf_thread(tasks, fork->pid, fork->tid);
        return;
    }
    const struct clf_perf_thread parent =
        *clf_perf_thread(tasks, fork->parent_pid, fork->parent_tid);
    struct clf_perf_thread *child = table_get(&tasks->threads, fork->tid, sizeof *child);
    start_thread(tasks, child, fork->pid, fork->tid, parent.name);
    if (fork->pid == fork->tid && child->process != parent.process) {
        clear_mappings(tasks, child->process);
        clf_space_copy(&child->process->space, &parent.process->space);
        tasks->mapping_count += child->process->space.count;
        child->process->is_starting = false;
    }
}

void clf_perf_tasks_exit(struct clf_perf_tasks *tasks, const struct clf_perf_exit *exit)
{
    struct clf_perf_thread *thread = clf_perf_thread(tasks, exit->pid, exit->tid);
    end_thread(tasks, thread);
    flush(tasks, thread);
}

void clf_perf_tasks_flush(struct clf_perf_tasks *tasks)
{
    for (uint32_t i = 0; i < tasks->threads.keys.count; i++)
        flush(tasks, tasks->threads.values[i]);
}

void clf_perf_tasks_deinit(struct clf_perf_tasks *tasks)
{
    for (uint32_t i = 0; i < tasks->processes.keys.count; i++)
        clear_mappings(tasks, tasks->processes.values[i]);
    table_deinit(&tasks->processes);
    table_deinit(&tasks->threads);
}
