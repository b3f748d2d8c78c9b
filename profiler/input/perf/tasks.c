/* Threads, processes and their mappings, as they are at the moment that the reader has reached. */
#include "input/perf/recording.h"

#include "base/memory.h"

#include <stdio.h>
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
}

/* A process is still sampled for a moment after its exit record. So its mappings linger until
 * many others have ended, and only then give their memory back. */
static void leave(struct clf_perf_tasks *tasks, struct clf_perf_thread *thread)
{
    if (!thread->process || thread->has_exited)
        return;
    thread->has_exited = true;
    if (--thread->process->live_threads > 0)
        return;
    const size_t room = CLF_COUNT_OF(tasks->lingering);
    struct clf_perf_process **slot = &tasks->lingering[++tasks->exits % room];
    thread->process->exit_number = tasks->exits;
    if (*slot && (*slot)->exit_number == tasks->exits - room)
        clear_mappings(tasks, *slot);
    *slot = thread->process;
}

/* Gives a new life to `thread`, whose number may have been another's. */
static void begin(struct clf_perf_recording *recording, struct clf_perf_thread *thread, int32_t pid,
                  int32_t tid, const char *name)
{
    struct clf_perf_tasks *tasks = &recording->tasks;
    clf_perf_abandon_deferred(recording, thread);
    leave(tasks, thread);
    struct clf_perf_process *process = table_get(&tasks->processes, pid, sizeof *process);
    *thread = (struct clf_perf_thread){.process = process, .name = name, .pid = pid, .tid = tid};
    process->live_threads++;
    process->exit_number = 0;
}

struct clf_perf_thread *clf_perf_thread(struct clf_perf_recording *recording, int32_t pid,
                                        int32_t tid)
{
    struct clf_perf_tasks *tasks = &recording->tasks;
    struct clf_perf_thread **recent = &tasks->recent[(uint32_t)tid % CLF_COUNT_OF(tasks->recent)];
    if (*recent && (*recent)->tid == tid && (*recent)->pid == pid)
        return *recent;
    struct clf_perf_thread *thread = table_get(&tasks->threads, tid, sizeof *thread);
    if (!thread->process || (thread->pid != pid && pid != -1))
        begin(recording, thread, pid, tid, tid == 0 ? "swapper" : NULL);
    return *recent = thread;
}

static bool too_short(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    return clf_perf_corrupt(recording, record.offset, "a record of a process is too short");
}

static bool mappings_fit(struct clf_perf_recording *recording)
{
    return recording->tasks.mapping_count <= CLF_PERF_MAPPINGS_MAX ||
           clf_perf_over_limit(recording, CLF_PERF_MAPPINGS_MAX, "mappings at one time");
}

static int32_t next_id(struct clf_perf_record *record)
{
    return (int32_t)clf_cursor_u32(&record->body);
}

bool clf_perf_read_comm(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    int32_t pid = next_id(&record), tid = next_id(&record);
    const char *name = clf_profile_string(recording->profile, clf_cursor_string(&record.body));
    if (record.body.failed)
        return too_short(recording, record);
    struct clf_perf_thread *thread = clf_perf_thread(recording, pid, tid);
    thread->name = name;
    thread->number = 0;
    if (record.misc & CLF_MISC_COMM_EXEC) {
        begin(recording, thread, pid, tid, name);
        clear_mappings(&recording->tasks, thread->process);
        thread->process->is_starting = true;
        recording->profile->execs++;
    }
    return true;
}

bool clf_perf_read_fork(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    int32_t pid = next_id(&record), parent_pid = next_id(&record);
    int32_t tid = next_id(&record), parent_tid = next_id(&record);
    uint64_t time = clf_cursor_u64(&record.body);
    if (record.body.failed)
        return too_short(recording, record);
    /* perf makes up a fork for each task that was already running, and old versions do not flag
     * it. Such a task has mappings of its own. */
    if (time == 0 || (record.misc & CLF_MISC_FORK_SYNTHESIZED)) {
        clf_perf_thread(recording, pid, tid);
        return true;
    }
    struct clf_perf_tasks *tasks = &recording->tasks;
    const struct clf_perf_thread parent = *clf_perf_thread(recording, parent_pid, parent_tid);
    struct clf_perf_thread *child = table_get(&tasks->threads, tid, sizeof *child);
    begin(recording, child, pid, tid, parent.name);
    if (pid == tid && child->process != parent.process) {
        clear_mappings(tasks, child->process);
        clf_space_copy(&child->process->space, &parent.process->space);
        tasks->mapping_count += child->process->space.count;
        child->process->is_starting = false;
    }
    return mappings_fit(recording);
}

bool clf_perf_read_exit(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    int32_t pid = next_id(&record);
    next_id(&record); /* the parent's */
    int32_t tid = next_id(&record);
    if (record.body.failed)
        return too_short(recording, record);
    struct clf_perf_thread *thread = clf_perf_thread(recording, pid, tid);
    leave(&recording->tasks, thread);
    clf_perf_abandon_deferred(recording, thread);
    return true;
}

static bool has_no_file(const struct clf_mapping *mapping)
{
    static const char *const prefixes[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "/memfd:", "[anon",     "[heap]",         "[stack"};
    for (size_t i = 0; i < CLF_COUNT_OF(prefixes); i++)
        if (strncmp(mapping->path, prefixes[i], strlen(prefixes[i])) == 0)
            return !mapping->build_id;
    return *mapping->path == '\0';
}

/* Returns the build-id that may stand in place of the device and inode, or NULL. */
static const char *next_identity(struct clf_perf_recording *recording,
                                 struct clf_perf_record *record)
{
    size_t size = clf_cursor_u32(&record->body) & 0xff;
    struct clf_cursor id = clf_cursor_part(&record->body, CLF_PERF_BUILD_ID_MAX);
    clf_cursor_u64(&record->body); /* protection and flags; `misc` tells what is executable */
    return record->misc & CLF_MISC_MMAP_BUILD_ID
               ? clf_perf_hex(recording, clf_cursor_part(&id, size))
               : NULL;
}

bool clf_perf_read_mmap(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    int32_t pid = next_id(&record), tid = next_id(&record);
    struct clf_mapping mapping = {.is_executable = !(record.misc & CLF_MISC_MMAP_DATA)};
    mapping.start = clf_cursor_u64(&record.body);
    if (__builtin_add_overflow(mapping.start, clf_cursor_u64(&record.body), &mapping.end))
        mapping.end = UINT64_MAX;
    mapping.offset = clf_cursor_u64(&record.body);
    if (record.type == CLF_RECORD_MMAP2)
        mapping.build_id = next_identity(recording, &record);
    mapping.path = clf_profile_string(recording->profile, clf_cursor_string(&record.body));
    if (record.body.failed)
        return too_short(recording, record);
    if (!mapping.build_id)
        mapping.build_id = clf_perf_build_id_of(recording, mapping.path);

    unsigned mode = record.misc & CLF_MISC_MODE;
    if (mode == CLF_MISC_KERNEL)
        clf_perf_map_kernel(recording, &mapping);
    if (mode == CLF_MISC_KERNEL || mode == CLF_MISC_GUEST_KERNEL || mode == CLF_MISC_GUEST_USER)
        return true;
    if (mapping.is_executable && has_no_file(&mapping)) {
        char path[sizeof "/tmp/perf--2147483648.map"];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
        mapping.path = clf_profile_string(recording->profile, path);
        mapping.offset = mapping.start;
    }
    /* A cut file has lost its features, but the loader's name tells the machine. */
    if (!recording->knows_architecture && strstr(mapping.path, "/ld-linux-x86-64."))
        clf_perf_guess_architecture(recording, "x86_64");
    if (!recording->knows_architecture && strstr(mapping.path, "/ld-linux-aarch64."))
        clf_perf_guess_architecture(recording, "aarch64");

    struct clf_space *space = &clf_perf_thread(recording, pid, tid)->process->space;
    /* Data matters only where it replaces code, and a server may map a million fiber stacks. */
    if (!mapping.is_executable && !clf_space_has_code(space, mapping.start, mapping.end))
        return true;
    recording->tasks.mapping_count -= space->count;
    clf_space_map(space, &mapping);
    recording->tasks.mapping_count += space->count;
    return mappings_fit(recording);
}

void clf_perf_tasks_deinit(struct clf_perf_tasks *tasks)
{
    for (uint32_t i = 0; i < tasks->processes.keys.count; i++)
        clear_mappings(tasks, tasks->processes.values[i]);
    table_deinit(&tasks->processes);
    table_deinit(&tasks->threads);
}
