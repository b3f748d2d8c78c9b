#include "control/remote.h"

#include "base/elf_notes.h"
#include "base/maps_line.h"
#include "base/memory.h"
#include "dump/dump.h"
#include "dump/live.h"
#include "symbols/elf_file.h"

#include <errno.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Bounds on what a list that changes under us can seem to hold. */
    RUNTIMES_MAX = 1024,
    WORKERS_MAX = 4096,
};

#define ENTRY(process, name) ((process)->layout[CLF_LAYOUT_##name])

bool clf_remote_read(const struct clf_remote *process, uint64_t address, void *buffer, size_t size)
{
    return pread(process->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool clf_remote_set(const struct clf_remote *process, uint64_t address, size_t size,
                    uint64_t number)
{
    return pwrite(process->memory, &number, size, (off_t)address) == (ssize_t)size;
}

uint64_t clf_remote_get(const struct clf_remote *process, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return clf_remote_read(process, address, &number, size) ? number : 0;
}

static bool has_our_note(const char *path)
{
    struct clf_elf_file *file = clf_elf_file_open(path);
    bool is_found = false;
    GElf_Phdr segment;
    for (int i = 0; file && !is_found && gelf_getphdr(file->elf, i, &segment); i++) {
        Elf_Data *data = segment.p_type == PT_NOTE
                             ? elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
                                                    segment.p_filesz, ELF_T_BYTE)
                             : NULL;
        if (!data || !data->d_buf)
            continue;
        struct clf_notes notes = {
            .bytes = data->d_buf, .size = data->d_size, .alignment = segment.p_align};
        struct clf_note note;
        is_found = clf__notes_find(&notes, CLF_LAYOUT_NOTE_OWNER, CLF_LAYOUT_NOTE_TYPE, &note);
    }
    if (file)
        clf_elf_file_close(file);
    return is_found;
}

/* Yama withholds a process's memory, but not the list of its files. So a program without fibers can
 * still be told from one that we may not reach. */
static bool files_lack_scheduler(pid_t pid)
{
    char *path = clf_format("/proc/%d/maps", pid), *line = NULL;
    FILE *maps = fopen(path, "re");
    free(path);
    if (!maps)
        return false;
    bool lacks = true;
    for (size_t size = 0; lacks && getline(&line, &size, maps) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        struct clf_maps_line mapping;
        if (!clf__parse_maps_line(line, &mapping) || !mapping.is_executable ||
            mapping.name[0] != '/')
            continue;
        path = clf_format("/proc/%d/root%s", pid, mapping.name);
        lacks = access(path, R_OK) == 0 && !has_our_note(path);
        free(path);
    }
    free(line);
    fclose(maps);
    return lacks;
}

/* The memory is opened before the layout is looked for. After an exec in between, it can then be
 * neither read nor written. */
static bool find_layout(struct clf_remote *process, struct clf_dump *dump, struct clf_error *error)
{
    if (!clf_target_open_live(&dump->target, process->pid, error))
        return false;
    char *path = clf_format("/proc/%d/mem", dump->target.pid);
    process->memory = open(path, O_RDWR | O_CLOEXEC);
    int number = errno;
    free(path);
    if (process->memory < 0)
        return clf_fail_to_reach(&dump->target, number, error);
    if (!clf_dump_find_objects(dump, error))
        return false;
    memcpy(process->layout, dump->census.layout, sizeof process->layout);
    return true;
}

static bool read_block(struct clf_remote *process, struct clf_error *error)
{
    if (!ENTRY(process, control))
        return clf_fail(error, "old_library",
                        "process %d has release 1.0 of the library, which lacks control from "
                        "outside; restart it with release 1.1 or later",
                        process->pid);
    if (!clf_remote_read(process, ENTRY(process, control), &process->block,
                         offsetof(struct clf_control_block, slots)))
        return clf_fail(error, "ended", "process %d has ended", process->pid);
    return process->block.version == CLF_CONTROL_VERSION ||
           clf_fail(error, "unknown_layout",
                    "the library in process %d has control version %" PRIu32
                    ", and this command knows only %d; use the clearfiber that came with it",
                    process->pid, process->block.version, CLF_CONTROL_VERSION);
}

bool clf_remote_open(struct clf_remote *process, pid_t pid, struct clf_error *error)
{
    struct clf_dump dump = {.target = {.profile = &dump.profile, .core = -1},
                            .census = {.read = clf_target_read, .context = &dump.target}};
    dump.finder = clf_finder_create(&dump.search, &dump.profile);
    *process = (struct clf_remote){.pid = pid, .memory = -1};
    bool is_open = find_layout(process, &dump, error) && read_block(process, error);
    clf_dump_deinit(&dump);
    if (is_open)
        return true;
    clf_remote_close(process);
    if (strcmp(error->code, "no_permission") == 0 && files_lack_scheduler(pid))
        clf_fail(error, "no_fibers",
                 "process %d is not a program with clearfiber's scheduler in it", pid);
    return false;
}

void clf_remote_close(const struct clf_remote *process)
{
    if (process->memory >= 0)
        close(process->memory);
}

/* The number may have been reused for a device, which it would have effects to open. And the
 * process could name any file, which we might open with more rights than it has. */
static int open_if_lease(pid_t tid, int64_t fd, uint64_t inode)
{
    char path[64], name[64] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%" PRId64, tid, fd);
    int found = open(path, O_PATH | O_CLOEXEC);
    if (found < 0)
        return -1;
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    bool is_lease = fstat(found, &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_ino == inode && readlink(path, name, sizeof name - 1) > 0 &&
                    strcmp(name, "/memfd:" CLF_LEASE_NAME " (deleted)") == 0;
    int opened = is_lease ? open(path, O_RDWR | O_CLOEXEC) : -1;
    close(found);
    return opened;
}

/* The main thread may have exited, and /proc then shows no descriptors under its id. */
int clf_remote_open_lease(const struct clf_remote *process, int64_t fd, uint64_t inode)
{
    pid_t *tids;
    size_t count = clf_list_threads(process->pid, &tids);
    int opened = -1;
    for (size_t i = 0; i < count && opened < 0; i++)
        opened = open_if_lease(tids[i], fd, inode);
    free(tids);
    return opened;
}

size_t clf_remote_workers(const struct clf_remote *process, struct clf_remote_worker **workers)
{
    size_t count = 0;
    *workers = NULL;
    uint64_t link = clf_remote_get(process, ENTRY(process, runtimes), 8);
    for (int runtimes = 0; link && runtimes < RUNTIMES_MAX; runtimes++) {
        uint64_t runtime = link - ENTRY(process, runtime_link);
        uint64_t size = clf_remote_get(process, runtime + ENTRY(process, runtime_worker_count), 4);
        for (uint64_t i = 0; i < size && size <= WORKERS_MAX; i++) {
            uint64_t address =
                runtime + ENTRY(process, runtime_workers) + i * ENTRY(process, worker_size);
            *workers = clf_grow(*workers, count, sizeof **workers);
            (*workers)[count++] = (struct clf_remote_worker){
                address,
                (uint32_t)clf_remote_get(process, address + ENTRY(process, worker_tid), 4)};
        }
        link = clf_remote_get(process, link, 8);
    }
    return count;
}

static struct clf_remote_turn read_counts(const struct clf_remote *process, uint64_t worker)
{
    return (struct clf_remote_turn){
        .switches = clf_remote_get(process, worker + ENTRY(process, worker_switches), 8),
        .relabels = clf_remote_get(process, worker + process->block.worker_relabels, 8)};
}

struct clf_remote_turn clf_remote_turn(const struct clf_remote *process,
                                       struct clf_remote_worker worker)
{
    struct clf_remote_turn turn = read_counts(process, worker.address);
    uint64_t running = clf_remote_get(process, worker.address + ENTRY(process, worker_running), 8);
    uint64_t fiber = running ? clf_remote_get(process, running, 8) : 0;
    if (!fiber || !clf_remote_get(process, fiber + ENTRY(process, fiber_kind), 1))
        return turn;
    turn.fiber_id = clf_remote_get(process, fiber + ENTRY(process, fiber_id), 8);
    turn.label = clf_remote_get(process, fiber + ENTRY(process, fiber_label), 8);
    struct clf_remote_turn after = read_counts(process, worker.address);
    if (after.switches != turn.switches)
        return after;
    after.fiber_id = turn.fiber_id;
    after.label = after.relabels == turn.relabels ? turn.label : 0;
    return after;
}

bool clf_remote_label(const struct clf_remote *process, uint64_t label,
                      char text[CLF_LABEL_TEXT_SIZE])
{
    text[CLF_LABEL_TEXT_SIZE - 1] = '\0';
    return label && clf_remote_read(process, label + ENTRY(process, label_text), text,
                                    CLF_LABEL_TEXT_SIZE - 1);
}
