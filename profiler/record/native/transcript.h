/* Turns the kernel's records, in order of time, into the file's. It all runs on one thread.
 *
 *     transcript.c   takes each record, and keeps the tables of tasks
 *     mappings.c     a process's code, from records and from /proc
 *     stacks.c       unwinds a sample into the chain that is stored
 *     off_cpu.c      pairs a thread's leaving its CPU with its return */
#ifndef CLF_RECORD_NATIVE_TRANSCRIPT_H
#define CLF_RECORD_NATIVE_TRANSCRIPT_H

#include "base/clock.h"
#include "record/native/backlog.h"
#include "record/native/counters.h"
#include "record/native/files.h"
#include "record/native/tasks.h"
#include "unwind/unwinder.h"

struct clf_transcript {
    const struct clf_counters *counters;
    const struct clf_perf_events *events;
    struct clf_writer *writer;
    pid_t self;
    bool is_attached; /* to processes that were running */

    struct clf_task_table processes, threads;
    struct clf_files files;
    size_t files_mapped; /* when the others were last forgotten */
    uint64_t time;       /* of the latest record */
    uint64_t next_sweep;
    uint64_t losses,
        lost_in_rings;    /* how many reports of loss there were, and of how many records */
    uint64_t lost_before; /* records lost while attaching, which the rings may yet report */
    bool has_hit_kernel, has_met_hidden, has_met_guarded;

    /* The unwinder's caches. They are dropped when they have grown large. */
    struct clf_search search;
    struct clf_profile frames;
    struct clf_finder *finder;
    struct clf_unwinder *unwinder;
    const char *generated_code; /* CLF_GENERATED_CODE, as a frame's object */
    size_t objects_open;        /* since they were last dropped */

    /* Room for one sample. */
    uint64_t *addresses;
    struct clf_stored_sample *stored;
};

/* By the clock of the records, in nanoseconds. */
static inline uint64_t clf_record_clock(void)
{
    return (uint64_t)clf__now();
}

/* Writes what was there before the recording: the kernel, and the processes that were running. */
void clf_transcript_init(struct clf_transcript *transcript, const struct clf_counters *counters,
                         const struct clf_perf_events *events, struct clf_writer *writer,
                         bool is_attached);
/* For clf_backlog_deliver, with the transcript as its context. */
void clf_transcribe(void *context, const struct clf_queued_record *record);
void clf_transcript_end_round(struct clf_transcript *transcript);
/* `end` is when the events were disabled. */
void clf_transcript_finish(struct clf_transcript *transcript, uint64_t end);

/* Finds a process, or adds it. */
struct clf_live_process *clf_live_process(struct clf_transcript *transcript, pid_t pid);

/* mappings.c. The second adds those that /proc lists and the process is not known to have. */
void clf_add_mapping(struct clf_transcript *transcript, struct clf_live_process *process,
                     struct clf_perf_mmap mmap);
void clf_read_mappings(struct clf_transcript *transcript, struct clf_live_process *process);
/* If many files are known, forgets those that no live process has mapped. */
void clf_forget_unmapped_files(struct clf_transcript *transcript);
/* Lists a forked child's generated code under its own pid, since its names may differ. */
void clf_claim_generated_code(struct clf_transcript *transcript, struct clf_live_process *process);

/* stacks.c. The result lasts until the next call. `register_mask` tells what `registers` has. */
struct clf_stored_sample *clf_store_stack(struct clf_transcript *transcript,
                                          const struct clf_perf_sample *sample,
                                          uint64_t register_mask, bool *is_cut);
/* Begins to watch for long turns, unless that has been tried. */
void clf_seek_workers(const struct clf_transcript *transcript, struct clf_live_process *process);
void clf_drop_unwinder(struct clf_transcript *transcript);

/* off_cpu.c. */
void clf_begin_sleep(struct clf_transcript *transcript, const struct clf_stored_sample *sample);
/* Writes the thread's sleep, if it had one that began before `time`. */
void clf_end_sleep(struct clf_transcript *transcript, struct clf_live_thread *thread,
                   uint64_t time);
void clf_forget_sleep(struct clf_live_thread *thread);
/* Begins the sleep of a thread that was asleep before we attached, and so will give no sample. */
void clf_look_at_sleeper(struct clf_transcript *transcript, pid_t pid, pid_t tid);

#endif
