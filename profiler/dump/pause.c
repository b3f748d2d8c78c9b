/* Pauses a process in such a way that it resumes even if we are killed.
 *
 * A thread of ours seizes and interrupts the process's threads, and releases them by exiting. The
 * same happens if we are killed, and unlike PTRACE_DETACH it works on a thread that never stopped.
 *
 * We never call waitpid on a tracee. Collecting a stop makes the kernel forget the signal that
 * caused it, unless the tracer lives to pass it on. Instead we ask for the thread's registers,
 * which succeeds only once it has stopped. */
#include "dump/live.h"

#include "base/clock.h"
#include "base/memory.h"
#include "formats/census/address_map.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_US = 200,
    /* An interrupted thread stops before it can run its own code again. So giving up on a slow one
     * loses its registers, but the snapshot is still consistent. */
    UNINTERRUPTIBLE_TIMEOUT_MS = 250,
    TIMEOUT_MS = 10000,
    PAUSE_LIMIT_S = 60,
};

struct pause {
    struct clf_target *target;
    pid_t only; /* the one thread to stop, or 0 for all */
    void (*work)(void *context);
    void *context;
    struct clf_error *error;
    struct clf_address_map tids;
    bool succeeded;
};

static bool seize(struct pause *pause, pid_t tid)
{
    if (clf__address_map_find(&pause->tids, (uint64_t)tid) != CLF_NO_INDEX)
        return true;
    if (clf__address_map_add(&pause->tids, (uint64_t)tid) == CLF_NO_INDEX)
        clf_out_of_memory();
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL); /* fails only if it has just exited */
        return true;
    }
    int number = errno;
    struct clf_thread_status status = clf_thread_status(tid);
    if (number == ESRCH || clf_thread_has_ended(status))
        return true;
    if (status.tracer)
        return clf_fail(pause->error, "already_traced",
                        "%s is already traced by %d, such as a debugger or another dump",
                        pause->target->name, status.tracer);
    return clf_fail_to_reach(pause->target, number, pause->error);
}

static size_t read_set(pid_t tid, uintptr_t kind, void *words, size_t size)
{
    struct iovec set = {words, size};
    return ptrace(PTRACE_GETREGSET, tid, (void *)kind, &set) == 0 ? set.iov_len : 0;
}

/* For a thread that sleeps in the kernel, /proc/TID/syscall still gives sp and pc, as its last two
 * words. */
static void read_sleepers_registers(const struct clf_target *target,
                                    struct clf_target_thread *thread)
{
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%u/syscall", thread->tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *pc = fgets(line, sizeof line, file) ? strrchr(line, ' ') : NULL;
    const char *sp = pc ? memrchr(line, ' ', (size_t)(pc - line)) : NULL;
    fclose(file);
    if (!sp)
        return;
    struct clf_context_numbers numbers = clf_context_numbers(target->machine);
    clf_registers_set(&thread->registers, numbers.sp, strtoull(sp, NULL, 16));
    clf_registers_set(&thread->registers, numbers.pc, strtoull(pc, NULL, 16));
}

void clf_add_sleeping_thread(struct clf_target *target, pid_t tid)
{
    struct clf_target_thread *thread =
        clf_target_add_thread(target, (uint32_t)tid, clf_cursor_over(NULL, 0, 0));
    thread->own_tid = clf_thread_status(tid).own_tid;
    read_sleepers_registers(target, thread);
}

static void collect(struct clf_target *target, pid_t tid, int64_t since)
{
    uint64_t words[64];
    size_t size;
    struct clf_thread_status status;
    for (;; usleep(POLL_US)) {
        size = read_set(tid, NT_PRSTATUS, words, sizeof words);
        status = clf_thread_status(tid);
        if (clf_thread_has_ended(status))
            return;
        int64_t waited_ms = (clf__now() - since) / CLF_MILLISECOND;
        if (size || waited_ms > (status.state == 'D' ? UNINTERRUPTIBLE_TIMEOUT_MS : TIMEOUT_MS))
            break;
    }
    struct clf_target_thread *thread =
        clf_target_add_thread(target, (uint32_t)tid, clf_cursor_over(words, size, 0));
    thread->own_tid = status.own_tid;
    if (!size) {
        read_sleepers_registers(target, thread);
        clf_profile_warn(target->profile,
                         "thread %d did not stop%s, so its stack may be incomplete", tid,
                         status.state == 'D' ? ", being in uninterruptible sleep" : "");
    } else if (target->machine->elf_machine == EM_AARCH64) {
        read_set(tid, NT_ARM_TLS, &thread->thread_pointer, sizeof thread->thread_pointer);
        uint64_t sve[2];
        clf_target_read_sve(target,
                            clf_cursor_over(sve, read_set(tid, NT_ARM_SVE, sve, sizeof sve), 0));
    }
}

/* A thread may start another until it has stopped, so this goes on until none is new. */
static bool stop_all(struct pause *pause)
{
    for (uint32_t stopped = 0;;) {
        pid_t *tids;
        size_t count = clf_list_threads(pause->target->pid, &tids), seized = 0;
        while (seized < count && seize(pause, tids[seized]))
            seized++;
        free(tids);
        if (seized < count)
            return false;
        if (stopped == pause->tids.count)
            return true;
        for (int64_t since = clf__now(); stopped < pause->tids.count; stopped++)
            collect(pause->target, (pid_t)pause->tids.addresses[stopped], since);
    }
}

static bool stop_one(struct pause *pause)
{
    if (!seize(pause, pause->only))
        return false;
    collect(pause->target, pause->only, clf__now());
    return true;
}

static void *trace(void *argument)
{
    struct pause *pause = argument;
    char byte;
    if (!(pause->only ? stop_one(pause) : stop_all(pause)))
        return NULL;
    pause->work(pause->context);
    pause->succeeded = clf_target_read(pause->target, 0, &byte, 1) == 1 || errno == EFAULT ||
                       clf_fail(pause->error, "bad_input", "%s ended while it was being read",
                                pause->target->name);
    return NULL;
}

bool clf_while_paused(struct clf_target *target, void (*work)(void *context), void *context,
                      struct clf_error *error)
{
    return clf_while_thread_paused(target, 0, work, context, error);
}

bool clf_while_thread_paused(struct clf_target *target, pid_t tid, void (*work)(void *context),
                             void *context, struct clf_error *error)
{
    /* Block job control: Ctrl-Z would stop us, and leave the process paused. */
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &before);

    struct pause pause = {
        .target = target, .only = tid, .work = work, .context = context, .error = error};
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += PAUSE_LIMIT_S;
    pthread_t tracer;
    int number = pthread_create(&tracer, NULL, trace, &pause);
    if (number) {
        clf_fail(error, "failed", "cannot start a thread: %s", strerror(number));
    } else if (pthread_clockjoin_np(tracer, NULL, CLOCK_MONOTONIC, &limit) != 0) {
        /* The kernel can block a seize or a read for good, as when the process is in exec. */
        fprintf(stderr, "clearfiber: %s could not be read within %d seconds, and is let go\n",
                target->name, PAUSE_LIMIT_S);
        _exit(2);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    clf__address_map_deinit(&pause.tids);
    return pause.succeeded;
}
