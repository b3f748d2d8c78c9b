#include "record/native/transcript.h"

#include "base/memory.h"
#include "base/say.h"
#include "unwind/recorded.h"

#include <stdlib.h>
#include <sys/uio.h>

/* perf's numbers of the stack pointer and the program counter. */
#ifdef __aarch64__
#define SP_AND_PC (UINT64_C(3) << 31)
#else
#define SP_AND_PC (UINT64_C(3) << 7)
#endif

enum {
    FLAGS_FIELD = 9,          /* of /proc/PID/stat */
    KERNEL_THREAD = 0x200000, /* the flag PF_KTHREAD */
};

void clf_forget_sleep(struct clf_live_thread *thread)
{
    free(thread->sleep);
    thread->sleep = NULL;
}

void clf_begin_sleep(struct clf_transcript *transcript, const struct clf_stored_sample *sample)
{
    struct clf_live_thread *thread =
        clf_task_get(&transcript->threads, sample->stamp.tid, sizeof *thread);
    size_t size = sizeof *sample + sample->length * sizeof *sample->chain;
    thread->pid = sample->stamp.pid;
    thread->sleep = memcpy(clf_resize(thread->sleep, 1, size), sample, size);
}

void clf_end_sleep(struct clf_transcript *transcript, struct clf_live_thread *thread, uint64_t time)
{
    struct clf_stored_sample *sleep = thread->sleep;
    if (!sleep || time <= sleep->stamp.time)
        return;
    sleep->period = time - sleep->stamp.time;
    sleep->stamp.time = time > transcript->time ? time : transcript->time;
    clf_write_sample(transcript->writer, sleep);
    clf_forget_sleep(thread);
}

/* The line ends with the two registers, or says "running". */
static bool read_registers(const char *line, uint64_t registers[2])
{
    const char *pc = strrchr(line, ' '), *sp = pc ? memrchr(line, ' ', (size_t)(pc - line)) : NULL;
    registers[0] = sp ? strtoull(sp, NULL, 16) : 0;
    registers[1] = sp ? strtoull(pc, NULL, 16) : 0;
    return registers[0] != 0;
}

/* Anyone may read a thread's state and flags. The kernel's own threads are left out. */
static bool is_asleep_for_user(pid_t tid)
{
    char line[256];
    const char *field =
        clf_read_line(line, sizeof line, "/proc/%d/stat", tid) ? strrchr(line, ')') : NULL;
    if (!field || (strncmp(field, ") S", 3) != 0 && strncmp(field, ") D", 3) != 0))
        return false;
    for (int number = 2; field && number < FLAGS_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & KERNEL_THREAD);
}

static void begin_sleep_without_stack(struct clf_transcript *transcript, uint32_t event,
                                      struct clf_stamp stamp)
{
    if (!transcript->has_met_guarded)
        clf_say("the sleep that thread %d had already begun has no stack, nor have others like it: "
                "reading one needs CAP_SYS_PTRACE, or for your own process, "
                "kernel.yama.ptrace_scope of 0",
                stamp.tid);
    transcript->has_met_guarded = true;
    clf_begin_sleep(transcript, &(struct clf_stored_sample){
                                    .event = event,
                                    .mode = CLF_MISC_USER,
                                    .stamp = stamp,
                                    .outcome = clf_outcome_of_cut(CLF_CUT_NO_USER_STACK)});
}

/* /proc gives those two registers without disturbing the thread. It does not give the frame
 * pointer, so the stack ends at the first function that needs it. */
void clf_look_at_sleeper(struct clf_transcript *transcript, pid_t pid, pid_t tid)
{
    uint32_t event = transcript->events->count - 1;
    size_t size = transcript->events->all[event].copy_size;
    char before[256], after[256];
    uint64_t registers[2], since = clf_record_clock();
    if (!clf_read_line(before, sizeof before, "/proc/%d/syscall", tid)) {
        if (is_asleep_for_user(tid))
            begin_sleep_without_stack(transcript, event, (struct clf_stamp){pid, tid, since, 0});
        return;
    }
    if (!read_registers(before, registers))
        return;
    void *copy = clf_resize(NULL, size, 1);
    ssize_t got = process_vm_readv(tid, &(struct iovec){copy, size}, 1,
                                   &(struct iovec){(void *)registers[0], size}, 1, 0);
    if (got > 0 && clf_read_line(after, sizeof after, "/proc/%d/syscall", tid) &&
        strcmp(before, after) == 0) {
        struct clf_perf_sample sample = {.event = event,
                                         .mode = CLF_MISC_USER,
                                         .pid = pid,
                                         .tid = tid,
                                         .ip = registers[1],
                                         .time = since,
                                         .chain = clf_cursor_over(NULL, 0, 0),
                                         .registers =
                                             clf_cursor_over(registers, sizeof registers, 0),
                                         .stack = clf_cursor_over(copy, (size_t)got, 0)};
        bool is_cut;
        struct clf_stored_sample *stored = clf_store_stack(transcript, &sample, SP_AND_PC, &is_cut);
        if (is_cut)
            stored->outcome = clf_outcome_of_cut(CLF_CUT_NO_USER_STACK);
        clf_begin_sleep(transcript, stored);
    }
    free(copy);
}
