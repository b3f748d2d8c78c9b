/* Our own recorder. The kernel copies registers and the top of the stack into rings, one thread
 * empties those into a backlog, and another unwinds each sample and writes only its call chain. */
#include "record/recorder.h"

#include "base/memory.h"
#include "base/say.h"
#include "record/held_command.h"
#include "record/native/transcript.h"
#include "record/target.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ROUND_MILLISECONDS = 50, /* so a short-lived process's files are opened soon */
    ROUND_BYTES = 2 << 20,
    SAMPLES_IN_RING_MIN = 8,
    DRAINING_NICENESS = -10,
};

struct clf_native {
    const char *path;
    struct clf_plan plan;
    struct clf_rings rings;
    struct clf_counters counters;
    struct clf_perf_events events;
    struct clf_backlog backlog;
    struct clf_writer writer;
    pthread_t drainer, transcriber;
    int stop, ended; /* eventfds: the first asks for the end, and the second announces it */
    bool ends_with_targets;
    uint64_t end_time;
};

static void raise_event(int fd)
{
    eventfd_write(fd, 1);
}

/* An event hangs up once its thread, and all that inherited from it, have ended. It is enough to
 * watch one thread's at a time. */
static int watched_event(const struct clf_native *native, size_t thread)
{
    size_t each = native->rings.count * native->plan.count;
    return thread < native->counters.thread_count ? native->counters.all[thread * each].fd : -1;
}

static bool has_live_process(const struct clf_pids *pids)
{
    for (size_t i = 0; i < pids->count; i++)
        if (kill(pids->items[i], 0) == 0 || errno != ESRCH)
            return true;
    return false;
}

static bool targets_have_ended(const struct clf_native *native, size_t *thread, short events)
{
    *thread += (events & POLLHUP) != 0;
    if (native->counters.sees_strangers)
        return !has_live_process(&native->counters.processes);
    return native->ends_with_targets && *thread == native->counters.thread_count;
}

static void *drain(void *context)
{
    struct clf_native *native = context;
    size_t count = native->rings.count, thread = 0;
    struct pollfd *fds = clf_alloc(count + 2, sizeof *fds), *stop = fds + count, *target = stop + 1;
    for (size_t i = 0; i < count + 2; i++)
        fds[i] = (struct pollfd){.fd = i < count ? native->rings.all[i].fd : native->stop, POLLIN};
    /* Where it is allowed: this thread does little, but a ring overflows if it waits for a CPU. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAINING_NICENESS);
    for (uint64_t published_at = 0;;) {
        target->fd = watched_event(native, thread);
        poll(fds, count + 2, ROUND_MILLISECONDS);
        if (stop->revents || targets_have_ended(native, &thread, target->revents))
            break;
        clf_backlog_drain(&native->backlog);
        uint64_t now = clf_record_clock();
        if (now - published_at >= ROUND_MILLISECONDS * UINT64_C(1000000) ||
            native->backlog.drained_bytes >= ROUND_BYTES) {
            clf_backlog_publish(&native->backlog, false);
            published_at = now;
        }
    }
    free(fds);
    clf_counters_disable(&native->counters);
    native->end_time = clf_record_clock();
    clf_backlog_publish(&native->backlog, true);
    raise_event(native->ended);
    return NULL;
}

static void *transcribe(void *context)
{
    struct clf_native *native = context;
    struct clf_transcript transcript;
    clf_transcript_init(&transcript, &native->counters, &native->events, &native->writer,
                        native->ends_with_targets);
    for (bool has_failed = false;
         clf_backlog_deliver(&native->backlog, clf_transcribe, &transcript);) {
        clf_transcript_end_round(&transcript);
        if (native->writer.failure && !has_failed) {
            has_failed = true;
            clf_say("recording has stopped, since %s cannot be written; the program runs on",
                    native->path);
            raise_event(native->stop);
        }
    }
    clf_transcript_finish(&transcript, native->end_time);
    return NULL;
}

static bool prepare(struct clf_session *session, struct clf_error *error)
{
    return clf_find_target(session->options, error) &&
           (!session->options->off_cpu || clf_off_cpu_is_permitted(error));
}

/* A ring must hold several samples, or it would be full before we could be woken. */
static void fit_copies_to_rings(struct clf_native *native)
{
    size_t size = native->rings.all[0].size;
    uint32_t most = (uint32_t)(size / SAMPLES_IN_RING_MIN);
    if (native->plan.events[0].attr.sample_stack_user <= most)
        return;
    clf_say(
        "only %zu KiB a CPU may be locked, so samples copy %u bytes of stack; raise `ulimit -l`",
        size / 1024, most);
    for (size_t i = 0; i < native->plan.count; i++)
        native->plan.events[i].attr.sample_stack_user = most;
}

static bool open_events(struct clf_native *native, const struct clf_record_options *options,
                        pid_t command, struct clf_error *error)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (!clf_plan_init(&native->plan, options, error) || !clf_rings_init(&native->rings, error))
        return false;
    fit_copies_to_rings(native);
    struct clf_counters *counters = &native->counters;
    *counters = (struct clf_counters){.plan = &native->plan, .rings = &native->rings};
    native->ends_with_targets = options->pids.count > 0;
    if (options->all_cpus ? !clf_counters_open_machine(counters, error)
        : command         ? !clf_counters_open_command(counters, command, error)
                          : !clf_counters_open_processes(counters, &options->pids, error))
        return false;
    native->stop = eventfd(0, EFD_CLOEXEC);
    native->ended = eventfd(0, EFD_CLOEXEC);
    if (native->stop < 0 || native->ended < 0)
        return clf_fail(error, "system_error", "cannot make an eventfd: %s", strerror(errno));
    return clf_counters_describe(counters, &native->events, error);
}

/* Signals are for the supervising thread. */
static bool start_threads(struct clf_native *native, struct clf_error *error)
{
    /* The backlog's memory is reused twenty times a second, so malloc is not to give it back. */
    mallopt(M_TRIM_THRESHOLD, 4 * ROUND_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&native->transcriber, NULL, transcribe, native);
    if (!failure && (failure = pthread_create(&native->drainer, NULL, drain, native))) {
        clf_backlog_publish(&native->backlog, true);
        pthread_join(native->transcriber, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure ||
           clf_fail(error, "system_error", "cannot start a thread: %s", strerror(failure));
}

static void end_threads(struct clf_native *native)
{
    raise_event(native->stop);
    pthread_join(native->drainer, NULL);
    pthread_join(native->transcriber, NULL);
}

static void destroy(struct clf_native *native)
{
    clf_backlog_deinit(&native->backlog);
    clf_perf_events_deinit(&native->events);
    clf_counters_deinit(&native->counters);
    clf_rings_deinit(&native->rings);
    clf_plan_deinit(&native->plan);
    if (native->stop >= 0)
        close(native->stop);
    if (native->ended >= 0)
        close(native->ended);
    free(native);
}

static void say_settings(const struct clf_plan *plan)
{
    char *names = clf_format("%s", plan->events[0].name);
    for (size_t i = 1; i < plan->count; i++) {
        char *longer = clf_format("%s and %s", names, plan->events[i].name);
        free(names);
        names = longer;
    }
    clf_say("recording %s at %llu Hz, and unwinding each sample as it comes", names,
            plan->events[0].attr.sample_freq);
    free(names);
}

static bool start(struct clf_session *session, struct clf_error *error)
{
    char *const *words = session->options->command;
    struct clf_held_command command = {0};
    if (words && !clf_command_hold(words, &command, error))
        return false;
    struct clf_native *native = clf_alloc(1, sizeof *native);
    native->path = session->path;
    native->stop = native->ended = -1;
    clf_backlog_init(&native->backlog, &native->rings, &native->events);
    signal(SIGXFSZ, SIG_IGN);
    bool has_file = open_events(native, session->options, command.pid, error) &&
                    clf_writer_init(&native->writer, session->path, &native->plan, error);
    bool has_threads = has_file && start_threads(native, error);
    if (has_threads)
        say_settings(&native->plan);
    else if (words)
        clf_command_abandon(&command);
    if (has_threads && (!words || clf_command_release(&command, error))) {
        session->native = native;
        session->child = command.pid;
        session->ended = words ? -1 : native->ended;
        return true;
    }
    if (has_threads)
        end_threads(native);
    if (has_file) {
        clf_writer_deinit(&native->writer);
        unlink(session->path);
    }
    destroy(native);
    return false;
}

static void stop(const struct clf_session *session)
{
    raise_event(session->native->stop);
    clf_signal_child(session, SIGTERM);
}

static const char *why_empty(const struct clf_session *session)
{
    const struct clf_native *native = session->native;
    const struct perf_event_attr *first = &native->plan.events[0].attr;
    bool is_time = first->type == PERF_TYPE_SOFTWARE ? first->config <= PERF_COUNT_SW_TASK_CLOCK
                                                     : first->config == PERF_COUNT_HW_CPU_CYCLES;
    if (native->writer.lost > 0)
        return "all were lost";
    if (!is_time)
        return "the event did not occur often enough";
    if (session->options->command && !session->was_stopped)
        return "the command ended before it had used one period of CPU time, or it is set-user-ID, "
               "which ends sampling. For time spent asleep, use --off-cpu";
    return first->exclude_kernel
               ? "no thread ran in user space for one period. For time spent asleep, use --off-cpu"
               : "no thread ran for one period. For time spent asleep, use --off-cpu";
}

static bool finish(struct clf_session *session, struct clf_error *error)
{
    struct clf_native *native = session->native;
    struct clf_writer *writer = &native->writer;
    end_threads(native);
    clf_writer_deinit(writer);
    if (writer->lost > 0)
        clf_say("%" PRIu64 " records were lost, beside %" PRIu64 " samples kept, because the "
                "recorder fell behind; lower --frequency or --stack-size%s",
                writer->lost, writer->samples,
                native->rings.all[0].size < CLF_LARGEST_RING ? ", or raise `ulimit -l`" : "");
    session->why_empty = writer->samples == 0 ? why_empty(session) : NULL;
    session->is_worth_keeping = writer->samples > 0;
    int failure = writer->failure;
    destroy(native);
    session->native = NULL;
    return !failure || clf_fail(error, "system_error", "cannot write %s: %s%s", session->path,
                                failure == ENOSPC ? "its disk is full" : strerror(failure),
                                session->is_worth_keeping ? ". What was written can be read" : "");
}

const struct clf_recorder clf_native_recorder = {
    prepare, start, clf_samples_at_once, clf_signal_child, stop, finish, NULL};
