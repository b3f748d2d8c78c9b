#include "record/native/transcript.h"

#include "base/memory.h"
#include "input/perf/decode/kernel_records.h"
#include "input/perf/decode/sample.h"
#include "record/native/kernel_maps.h"
#include "symbols/truncation.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

enum {
    WORD = sizeof(uint64_t),
    CPU_IN_SAMPLE = 4, /* in words, by CLF_SAMPLE_HEAD */
    TASK_FROM_END = 4,
    OBJECTS_MAX = 1024,
    DESCRIPTORS_AN_OBJECT = 5, /* ours, the unwinder's three, and one to spare */
    SWEEP_SHARE = 200,         /* sweeps take at most one part in this many of the time */
};

struct clf_live_process *clf_live_process(struct clf_transcript *transcript, pid_t pid)
{
    return clf_task_get(&transcript->processes, pid, sizeof(struct clf_live_process));
}

static void remove_process(struct clf_transcript *transcript, struct clf_live_process *process)
{
    clf_code_names_close(&process->names, transcript->writer);
    clf_long_turns_destroy(process->long_turns);
    clf_space_clear(&process->space);
    clf_task_remove(&transcript->processes, process->pid);
}

static void remove_thread(struct clf_transcript *transcript, struct clf_live_thread *thread)
{
    clf_forget_sleep(thread);
    clf_task_remove(&transcript->threads, thread->tid);
}

static bool records_sleeps(const struct clf_transcript *transcript, pid_t pid)
{
    const struct clf_plan *plan = transcript->counters->plan;
    return plan->events[plan->count - 1].is_off_cpu && pid > 0 && pid != transcript->self;
}

static void describe_process(struct clf_transcript *transcript, pid_t pid)
{
    struct clf_pids tids = clf_threads_of(pid);
    char name[64];
    for (size_t i = 0; i < tids.count; i++)
        if (clf_read_line(name, sizeof name, "/proc/%d/task/%d/comm", pid, tids.items[i]))
            clf_write_thread_name(transcript->writer, pid, tids.items[i], name);
    for (size_t i = 0; i < tids.count && transcript->counters->thread_count > 0; i++) {
        struct clf_live_thread *thread =
            clf_task_get(&transcript->threads, tids.items[i], sizeof *thread);
        thread->pid = pid;
    }
    clf_seek_workers(transcript, clf_live_process(transcript, pid));
    clf_read_mappings(transcript, clf_live_process(transcript, pid));
    for (size_t i = 0; i < tids.count && records_sleeps(transcript, pid); i++)
        clf_look_at_sleeper(transcript, pid, tids.items[i]);
    free(tids.items);
}

/* A child that was forked as the attaching ended has inherited events, but is not yet listed. */
static void describe_processes(struct clf_transcript *transcript)
{
    const struct clf_counters *counters = transcript->counters;
    struct clf_pids pids = {0};
    for (size_t i = 0; i < counters->processes.count; i++)
        clf_pids_add(&pids, counters->processes.items[i]);
    if (counters->thread_count > 0) {
        clf_add_descendants(&pids);
        transcript->losses++; /* so an orphan's mappings are read when they are missed */
    }
    for (size_t i = 0; i < pids.count; i++)
        describe_process(transcript, pids.items[i]);
    free(pids.items);
}

static size_t objects_that_fit(const struct clf_counters *counters)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t used = counters->count + counters->rings->count;
    size_t count = limit.rlim_cur > used ? (limit.rlim_cur - used) / DESCRIPTORS_AN_OBJECT : 0;
    return count > OBJECTS_MAX ? OBJECTS_MAX : count + 1;
}

void clf_transcript_init(struct clf_transcript *transcript, const struct clf_counters *counters,
                         const struct clf_perf_events *events, struct clf_writer *writer,
                         bool is_attached)
{
    *transcript = (struct clf_transcript){
        .counters = counters,
        .events = events,
        .writer = writer,
        .self = getpid(),
        .is_attached = is_attached,
        .lost_before = counters->lost_while_attaching,
        .files = {.writer = writer, .held_max = objects_that_fit(counters)},
        .addresses = clf_resize(NULL, CLF_STACK_DEPTH_MAX, WORD),
        .stored = clf_alloc(1, sizeof *transcript->stored + CLF_STORED_CHAIN_MAX * WORD)};
    clf_survive_truncation();
    bool sees_kernel = false;
    for (size_t i = 0; i < counters->plan->count; i++)
        sees_kernel |= !counters->plan->events[i].attr.exclude_kernel;
    if (sees_kernel)
        clf_describe_kernel(writer);
    for (size_t i = 0; i < counters->thread_count; i++) {
        const struct clf_attached_thread *attached = &counters->threads[i];
        struct clf_live_thread *thread =
            clf_task_get(&transcript->threads, attached->tid, sizeof *thread);
        thread->pid = attached->pid;
        thread->first_id = attached->first_id;
    }
    describe_processes(transcript);
    clf_writer_end_round(writer);
}

static void take_sample(struct clf_transcript *transcript, const struct clf_perf_raw_record *raw,
                        uint32_t event)
{
    const struct clf_perf_event *attributes = &transcript->events->all[event];
    struct clf_perf_sample sample = {.event = event};
    bool is_sleep = transcript->counters->plan->events[event].is_off_cpu, is_cut;
    if (!clf_perf_parse_sample(attributes, raw, &sample))
        return;
    /* Without a user stack, it is a kernel thread, or one that leaves its CPU for good. */
    if (is_sleep &&
        (!records_sleeps(transcript, sample.pid) || clf_cursor_left(&sample.stack) == 0))
        return;
    struct clf_stored_sample *stored =
        clf_store_stack(transcript, &sample, attributes->register_mask, &is_cut);
    stored->stamp.cpu = clf_perf_field(raw, CPU_IN_SAMPLE, -1);
    if (is_sleep)
        clf_begin_sleep(transcript, stored);
    else
        clf_write_sample(transcript->writer, stored);
}

static void take_switch(struct clf_transcript *transcript, struct clf_live_thread *thread,
                        unsigned misc)
{
    if (!(misc & CLF_MISC_SWITCH_OUT))
        clf_end_sleep(transcript, thread, transcript->time);
    else if (misc & CLF_MISC_SWITCH_PREEMPTED)
        clf_forget_sleep(thread);
}

static void take_fork(struct clf_transcript *transcript, struct clf_perf_raw_record raw,
                      uint64_t first_id)
{
    struct clf_perf_fork fork;
    clf_perf_parse_fork(&raw, &fork);
    if (first_id) {
        struct clf_live_thread *thread =
            clf_task_get(&transcript->threads, fork.tid, sizeof *thread);
        thread->pid = fork.pid;
        thread->first_id = first_id > thread->first_id ? first_id : thread->first_id;
    }
    if (fork.pid == fork.parent_pid)
        return;
    remove_process(transcript, clf_live_process(transcript, fork.pid)); /* its pid's last owner */
    struct clf_live_process *parent = clf_live_process(transcript, fork.parent_pid);
    struct clf_live_process *child = clf_live_process(transcript, fork.pid);
    child->parent = parent->pid;
    child->losses_seen = parent->losses_seen;
    clf_space_copy(&child->space, &parent->space);
    child->has_parents_code = parent->names.inner_pid != 0;
    if (child->has_parents_code)
        clf_code_names_open(&child->names, child->pid, &parent->names);
}

static void take_exec(struct clf_transcript *transcript, struct clf_live_process *process)
{
    clf_code_names_close(&process->names, transcript->writer);
    clf_space_clear(&process->space);
    clf_long_turns_destroy(process->long_turns);
    process->long_turns = NULL;
    process->has_parents_code = process->is_hidden = process->has_sought_workers = false;
}

/* A thread's return may be among the lost records, so each sleep ends where the loss begins. */
static void take_loss(struct clf_transcript *transcript, struct clf_cursor body, uint64_t time)
{
    bool is_kernels = clf_cursor_u64(&body) != 0;
    uint64_t count = clf_cursor_u64(&body);
    if (is_kernels) {
        uint64_t earlier = count < transcript->lost_before ? count : transcript->lost_before;
        transcript->lost_before -= earlier;
        count -= earlier;
    }
    transcript->losses++;
    transcript->lost_in_rings += is_kernels ? count : 0;
    for (size_t i = 0; is_kernels && i < transcript->threads.count; i++)
        clf_end_sleep(transcript, transcript->threads.items[i], time);
    if (count > 0)
        clf_write_loss(transcript->writer, count, transcript->time);
}

void clf_transcribe(void *context, const struct clf_queued_record *record)
{
    struct clf_transcript *transcript = context;
    struct clf_cursor bytes = clf_cursor_over(record->bytes, record->size, 0);
    struct clf_perf_raw_record raw = clf_perf_next_record(&bytes);
    if (record->time > transcript->time)
        transcript->time = record->time;
    if (raw.type == PERF_RECORD_LOST) {
        take_loss(transcript, raw.body, record->time);
        return;
    }
    uint64_t id = clf_perf_field(&raw, 0, 1), task = clf_perf_field(&raw, 2, TASK_FROM_END);
    struct clf_live_thread *thread = clf_task_find(&transcript->threads, (pid_t)(task >> 32));
    pid_t pid = (pid_t)task;
    /* One that started as the attaching ended may have inherited several threads' events. */
    uint64_t first_id = clf_counters_first_id(transcript->counters, id);
    if (thread && first_id > thread->first_id)
        thread->first_id = first_id;
    if ((thread && id < thread->first_id) ||
        (transcript->counters->sees_strangers && !clf_task_find(&transcript->processes, pid)))
        return;

    struct clf_perf_mmap mmap;
    switch (raw.type) {
    case PERF_RECORD_SAMPLE:
        take_sample(transcript, &raw, clf_perf_event_of_id(transcript->events, id));
        return;
    case PERF_RECORD_MMAP2:
        clf_perf_parse_mmap(&raw, &mmap);
        clf_add_mapping(transcript, clf_live_process(transcript, pid), mmap);
        return;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (thread)
            take_switch(transcript, thread, raw.misc);
        return;
    case PERF_RECORD_FORK:
        take_fork(transcript, raw, thread ? thread->first_id : 0);
        break;
    case PERF_RECORD_COMM:
        if (raw.misc & CLF_MISC_COMM_EXEC)
            take_exec(transcript, clf_live_process(transcript, pid));
        break;
    case PERF_RECORD_EXIT:
        if (pid == (pid_t)(task >> 32)) /* its perf map file may soon be removed */
            clf_code_names_keep(&clf_live_process(transcript, pid)->names, transcript->writer);
        if (thread)
            remove_thread(transcript, thread);
        break;
    default:
        break;
    }
    clf_write_as_it_came(transcript->writer, &raw);
}

/* Asks the kernel which processes have ended, since the records of exits can be lost. One is
 * forgotten when the records have passed the time at which it was found to be gone. */
static void sweep(struct clf_transcript *transcript, uint64_t now)
{
    for (size_t i = transcript->processes.count; i-- > 0;) {
        struct clf_live_process *process = transcript->processes.items[i];
        clf_code_names_refresh(&process->names, transcript->writer);
        if (process->gone_at && process->gone_at < transcript->time)
            remove_process(transcript, process);
        else if (!process->gone_at && process->pid > 0 && kill(process->pid, 0) && errno == ESRCH)
            process->gone_at = clf_record_clock();
    }
    for (size_t i = transcript->threads.count; i-- > 0;) {
        struct clf_live_thread *thread = transcript->threads.items[i];
        if (!clf_task_find(&transcript->processes, thread->pid))
            remove_thread(transcript, thread);
    }
    uint64_t pause = (clf_record_clock() - now) * SWEEP_SHARE;
    transcript->next_sweep = now + (pause < SECOND / 4    ? SECOND / 4
                                    : pause < 30 * SECOND ? pause
                                                          : 30 * SECOND);
}

void clf_transcript_end_round(struct clf_transcript *transcript)
{
    uint64_t now = clf_record_clock();
    if (now >= transcript->next_sweep)
        sweep(transcript, now);
    clf_forget_unmapped_files(transcript);
    clf_writer_end_round(transcript->writer);
}

void clf_transcript_finish(struct clf_transcript *transcript, uint64_t end)
{
    uint64_t lost = clf_counters_lost(transcript->counters);
    bool has_lost_last = lost > transcript->lost_in_rings;
    while (transcript->threads.count > 0) {
        struct clf_live_thread *thread = transcript->threads.items[transcript->threads.count - 1];
        clf_end_sleep(transcript, thread, has_lost_last ? transcript->time : end);
        remove_thread(transcript, thread);
    }
    if (has_lost_last)
        clf_write_loss(transcript->writer, lost - transcript->lost_in_rings, transcript->time);
    while (transcript->processes.count > 0)
        remove_process(transcript, transcript->processes.items[transcript->processes.count - 1]);
    free(transcript->threads.items);
    free(transcript->processes.items);
    free(transcript->addresses);
    free(transcript->stored);
    clf_drop_unwinder(transcript);
    clf_writer_end_round(transcript->writer);
    clf_files_deinit(&transcript->files);
    if (transcript->has_hit_kernel)
        clf_keep_kernel(transcript->writer);
    clf_writer_finish(transcript->writer);
}
