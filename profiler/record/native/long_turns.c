#include "record/native/long_turns.h"

#include "base/memory.h"
#include "control/remote.h"
#include "dump/live.h"
#include "formats/label_name.h"
#include "record/native/transcript.h"

#include <stdlib.h>

struct sighting {
    struct clf_remote_worker worker;
    struct clf_remote_turn turn;
    uint64_t since; /* it has lasted from then until the latest look */
    pid_t tid;      /* as we see it; 0 until a sample has got the label */
};

struct clf_long_turns {
    struct clf_remote process;
    struct sighting *sightings;
    size_t count;
    uint64_t looked_at;
};

static bool is_same(const struct sighting *a, const struct sighting *b)
{
    return a->worker.address == b->worker.address && a->worker.own_tid == b->worker.own_tid &&
           memcmp(&a->turn, &b->turn, sizeof a->turn) == 0;
}

static bool needs_our_labels(const struct clf_remote *process)
{
    struct clf_control_block block;
    return clf_remote_read(process, process->layout[CLF_LAYOUT_control], &block, sizeof block) &&
           !block.is_forbidden && block.slots[CLF_CONTROL_LABELS].state != CLF_LEASE_ON;
}

static void look(struct clf_long_turns *turns)
{
    turns->looked_at = clf_record_clock();
    struct clf_remote_worker *workers = NULL;
    size_t count =
        needs_our_labels(&turns->process) ? clf_remote_workers(&turns->process, &workers) : 0;
    turns->sightings = clf_resize(turns->sightings, count + 1, sizeof *turns->sightings);
    for (size_t i = 0; i < count; i++) {
        struct sighting latest = {.worker = workers[i],
                                  .turn = clf_remote_turn(&turns->process, workers[i])};
        latest.since = clf_record_clock();
        if (i >= turns->count || !is_same(&turns->sightings[i], &latest))
            turns->sightings[i] = latest;
    }
    turns->count = count;
    free(workers);
}

struct clf_long_turns *clf_long_turns_create(pid_t pid)
{
    struct clf_remote process;
    if (!clf_remote_open(&process, pid, &(struct clf_error){0}))
        return NULL;
    struct clf_long_turns *turns = clf_alloc(1, sizeof *turns);
    turns->process = process;
    look(turns);
    return turns;
}

void clf_long_turns_destroy(struct clf_long_turns *turns)
{
    if (!turns)
        return;
    clf_remote_close(&turns->process);
    free(turns->sightings);
    free(turns);
}

/* A label is never freed, so its own address can stand for it: no code will ever lie there. */
static bool write_name(const struct clf_remote *process, uint64_t label, struct clf_writer *writer,
                       uint64_t time)
{
    char text[CLF_LABEL_TEXT_SIZE], name[CLF_LABEL_NAME_SIZE];
    if (!clf_remote_label(process, label, text))
        return false;
    clf__name_label(name, text);
    clf_write_mapping(writer,
                      &(struct clf_perf_mmap){.pid = process->pid,
                                              .tid = process->pid,
                                              .mode = CLF_MISC_USER,
                                              .start = label,
                                              .end = label + 2,
                                              .offset = label,
                                              .path = "//anon"},
                      time);
    clf_write_code_name(writer, &(struct clf_perf_code_name){process->pid, label, name});
    return true;
}

uint64_t clf_long_turns_label(struct clf_long_turns *turns, pid_t tid, uint64_t time,
                              struct clf_writer *writer, uint64_t record_time)
{
    if (time > turns->looked_at)
        look(turns);
    for (size_t i = 0; i < turns->count; i++)
        if (turns->sightings[i].tid == tid)
            return time >= turns->sightings[i].since ? turns->sightings[i].turn.label + 1 : 0;
    uint32_t own_tid = 0;
    for (struct sighting *seen = turns->sightings; seen < turns->sightings + turns->count; seen++) {
        if (seen->tid || !seen->turn.label || time < seen->since)
            continue;
        own_tid = own_tid ? own_tid : clf_thread_status(tid).own_tid;
        if (own_tid && own_tid == seen->worker.own_tid &&
            write_name(&turns->process, seen->turn.label, writer, record_time)) {
            seen->tid = tid;
            return seen->turn.label + 1;
        }
    }
    return 0;
}
