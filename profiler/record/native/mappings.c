#include "record/native/transcript.h"

#include "base/maps_line.h"
#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ANCESTORS_MAX = 4,
    UNMAPPED_FILES_MAX = 2048,
};

static bool is_generated(const struct clf_mapping *mapping)
{
    return strcmp(mapping->path, CLF_GENERATED_CODE) == 0;
}

static bool is_known(const struct clf_space *space, const struct clf_mapping *mapping)
{
    const struct clf_mapping *known = clf_space_find(space, mapping->start);
    return known && known->end >= mapping->end && known->path == mapping->path &&
           known->build_id == mapping->build_id &&
           known->offset - known->start == mapping->offset - mapping->start;
}

void clf_add_mapping(struct clf_transcript *transcript, struct clf_live_process *process,
                     struct clf_perf_mmap mmap)
{
    pid_t ancestors[ANCESTORS_MAX + 1] = {0};
    const struct clf_live_process *child = process;
    for (size_t i = 0; i < ANCESTORS_MAX && child; i++)
        child = clf_task_find(&transcript->processes, ancestors[i] = child->parent);
    struct clf_mapping mapping = clf_files_add(&transcript->files, &mmap, ancestors);
    if (is_generated(&mapping))
        clf_code_names_open(&process->names, process->pid, NULL);
    /* A JIT compiler changes its pages' protection all the time, and each change is reported. */
    if (is_known(&process->space, &mapping))
        return;
    clf_space_map(&process->space, &mapping);
    clf_write_mapping(transcript->writer, &mmap, transcript->time);
}

/* By a thread, since a process whose first thread has ended lists nothing itself. */
static bool read_mappings_of(struct clf_transcript *transcript, struct clf_live_process *process,
                             pid_t tid)
{
    char *text = clf_format("/proc/%d/maps", tid);
    FILE *file = fopen(text, "re");
    size_t capacity = strlen(text) + 1, lines = 0;
    for (struct clf_maps_line line; file && getline(&text, &capacity, file) > 0; lines++) {
        text[strcspn(text, "\n")] = '\0';
        if (clf__parse_maps_line(text, &line) && line.is_executable)
            clf_add_mapping(transcript, process,
                            (struct clf_perf_mmap){.pid = process->pid,
                                                   .tid = tid,
                                                   .mode = CLF_MISC_USER,
                                                   .start = line.start,
                                                   .end = line.end,
                                                   .offset = line.offset,
                                                   .inode = line.inode,
                                                   .path = line.name});
    }
    process->is_hidden = !file && errno == EACCES;
    if (file)
        fclose(file);
    free(text);
    return lines > 0;
}

void clf_read_mappings(struct clf_transcript *transcript, struct clf_live_process *process)
{
    process->losses_seen = transcript->losses;
    if (read_mappings_of(transcript, process, process->pid))
        return;
    struct clf_pids tids = clf_threads_of(process->pid);
    if (tids.count > 1)
        read_mappings_of(transcript, process, tids.items[1]);
    free(tids.items);
}

void clf_forget_unmapped_files(struct clf_transcript *transcript)
{
    struct clf_files *files = &transcript->files;
    if (files->keys.count <= 2 * transcript->files_mapped + UNMAPPED_FILES_MAX)
        return;
    clf_drop_unwinder(transcript); /* its frames point at the files' names */
    struct clf_files old = *files;
    *files = (struct clf_files){.writer = old.writer, .held_max = old.held_max};
    for (size_t i = 0; i < transcript->processes.count; i++) {
        struct clf_live_process *process = transcript->processes.items[i];
        for (size_t j = 0; j < process->space.count; j++)
            clf_files_take(files, &old, &process->space.mappings[j]);
    }
    clf_files_release(&old);
    files->complaints = old.complaints;
    transcript->files_mapped = files->keys.count;
}

void clf_claim_generated_code(struct clf_transcript *transcript, struct clf_live_process *process)
{
    process->has_parents_code = false;
    for (size_t i = 0; i < process->space.count; i++) {
        const struct clf_mapping *mapping = &process->space.mappings[i];
        if (is_generated(mapping))
            clf_write_mapping(transcript->writer,
                              &(struct clf_perf_mmap){.pid = process->pid,
                                                      .tid = process->pid,
                                                      .mode = CLF_MISC_USER,
                                                      .start = mapping->start,
                                                      .end = mapping->end,
                                                      .offset = mapping->start,
                                                      .path = "//anon"},
                              transcript->time);
    }
}
