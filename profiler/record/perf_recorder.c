/* Records with stock `perf record`: chooses its options, and explains its failures. */
#include "base/escape.h"
#include "base/memory.h"
#include "base/say.h"
#include "input/perf/header.h"
#include "record/build_id_cache.h"
#include "record/held_command.h"
#include "record/native/plan.h"
#include "record/native/rings.h"
#include "record/perf_process.h"
#include "record/perf_readiness.h"
#include "record/recorder.h"
#include "record/scratch.h"
#include "record/target.h"
#include "symbols/object.h"

#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* perf lists no build-ids in a compressed file, so the kernel must put them in the mappings. */
#define COMPRESSION "--compression-level=1 --buildid-mmap"

/* Asks the kernel, since perf does not reliably fall back on an event that is allowed. */
static bool may_sample(bool cycles, bool in_kernel)
{
    struct perf_event_attr event = {.type = cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER0,
                                    .config = 0, /* cycles, or cpu-clock */
                                    .sample_period = 1000000,
                                    .exclude_kernel = !in_kernel,
                                    .disabled = 1};
    long fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        close((int)fd);
    return fd >= 0;
}

static bool may_lock_large_rings(void)
{
    struct clf_rings rings;
    struct clf_error ignored = {0};
    bool may = clf_rings_init(&rings, &ignored) && rings.all[0].size == CLF_LARGEST_RING;
    clf_rings_deinit(&rings);
    return may;
}

/* perf follows the children that a process starts later, but not those that it has. */
static void add_processes(struct clf_arguments *arguments, const struct clf_session *session)
{
    struct clf_pids pids = {0};
    for (size_t i = 0; i < session->options->pids.count; i++)
        clf_pids_add(&pids, session->options->pids.items[i]);
    if (session->purpose == CLF_FOR_USER)
        clf_add_descendants(&pids);
    char *option = clf_format("--pid=%d", pids.items[0]);
    for (size_t i = 1; i < pids.count; i++) {
        char *longer = clf_format("%s,%d", option, pids.items[i]);
        free(option);
        option = longer;
    }
    clf_arguments_add(arguments, "%s", option);
    free(option);
    free(pids.items);
}

/* The arguments up to where the command would follow. */
static struct clf_arguments settings_of(const struct clf_session *session)
{
    const struct clf_record_options *options = session->options;
    struct clf_arguments arguments = {0};
    bool is_for_user = session->purpose == CLF_FOR_USER, in_kernel = may_sample(false, true);
    /* A check always takes cpu-clock, which needs no hardware counters. */
    bool cycles = is_for_user && may_sample(true, in_kernel);
    clf_arguments_add_words(&arguments, "record --no-bpf-event");
    for (size_t i = 0; i < options->events.count; i++)
        clf_arguments_add(&arguments, "--event=%s", options->events.items[i]);
    if (options->events.count == 0)
        clf_arguments_add(&arguments, "--event=%s%s", cycles ? "cycles" : "cpu-clock",
                          in_kernel ? "" : ":u");
    if (options->off_cpu)
        clf_arguments_add_words(&arguments, "--event=context-switches/period=1/ --switch-events");
    /* Newer kernels refuse a user-space event that does not also exclude kernel call chains. */
    if (!in_kernel)
        clf_arguments_add(&arguments, "--user-callchains");
    if (session->compresses)
        clf_arguments_add_words(&arguments, COMPRESSION);
    /* Large samples fill the default buffer in milliseconds. */
    if (is_for_user && session->mode == CLF_MODE_DWARF && may_lock_large_rings())
        clf_arguments_add(&arguments, "--mmap-pages=4M");
    clf_arguments_add(&arguments, "--freq=%u", options->frequency);
    clf_arguments_add(&arguments, "--output=%s", session->path);
    if (session->mode == CLF_MODE_FP)
        clf_arguments_add(&arguments, "--call-graph=fp");
    else
        clf_arguments_add(&arguments, "--call-graph=dwarf,%u", options->stack_size);
    /* Build-ids matter only to a file that is read later, and they fill ~/.debug. */
    if (is_for_user)
        clf_arguments_add(&arguments, "--buildid-all");
    else if (session->purpose == CLF_FOR_CHECK)
        clf_arguments_add_words(&arguments, "--no-buildid --no-buildid-cache");
    if (options->all_cpus)
        clf_arguments_add(&arguments, "--all-cpus");
    if (options->pids.count > 0)
        add_processes(&arguments, session);
    return arguments;
}

/* Makes one line of perf's message, in place. */
static const char *one_line(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (!isspace((unsigned char)*in))
            *out++ = *in;
        else if (out > text && out[-1] != ' ')
            *out++ = ' ';
    }
    if (out > text && out[-1] == ' ')
        out--;
    *out = '\0';
    return *text ? text : "no message";
}

static bool explain_refusal(char *message, struct clf_error *error)
{
    if (!strcasestr(message, "permission") && !strstr(message, "perf_event_paranoid") &&
        !strstr(message, "not permitted"))
        return clf_fail(error, strstr(message, "not found") ? "no_perf" : "perf_failed",
                        "perf cannot record: %s", one_line(message));
    if (strstr(message, "error mapping pages"))
        return clf_fail(error, "no_permission",
                        "perf may not lock memory for its buffers; raise the sysctl "
                        "kernel.perf_event_mlock_kb, or `ulimit -l`");
    return clf_fail(
        error, "no_permission",
        "perf is not permitted to sample here. Run `sysctl kernel.perf_event_paranoid=2` "
        "as root; in a container, allow perf_event_open with `--cap-add PERFMON` or "
        "`--security-opt seccomp=unconfined`; another user's process needs root");
}

/* Tries the session's settings on a command that cannot fail, so that any failure is perf's. */
static bool try_settings(struct clf_session trial, struct clf_error *error)
{
    char *path = clf_scratch_path("trial.data", error);
    if (!path)
        return false;
    trial.path = path;
    if (trial.purpose == CLF_FOR_CHECK_KEPT)
        trial.purpose = CLF_FOR_CHECK;
    struct clf_arguments arguments = settings_of(&trial);
    clf_arguments_add_words(&arguments, "-- /bin/sh -c :");
    free(path);

    bool succeeded;
    char *message = clf_perf_capture(&arguments, &succeeded, error);
    if (!message)
        return false;
    if (!succeeded)
        explain_refusal(message, error);
    free(message);
    return succeeded;
}

bool clf_perf_is_usable(struct clf_error *why_not)
{
    static char *const any_command[] = {NULL};
    struct clf_arguments arguments = {0};
    bool runs = false;
    clf_arguments_add(&arguments, "version");
    char *text = clf_perf_capture(&arguments, &runs, why_not);
    if (!text)
        return false;
    free(text);
    /* perf may have rights that we lack, so only a trial can rule it out. */
    struct clf_record_options options = {.command = any_command, .frequency = 99};
    struct clf_session trial = {.options = &options, .purpose = CLF_FOR_CHECK, .mode = CLF_MODE_FP};
    return (runs && may_sample(false, false)) || try_settings(trial, why_not);
}

static bool prepare(struct clf_session *session, struct clf_error *error)
{
    bool is_large = session->purpose == CLF_FOR_USER && session->mode == CLF_MODE_DWARF;
    /* Compression needs both perf's support and the kernel's. */
    return clf_find_target(session->options, error) &&
           (!session->options->off_cpu || clf_off_cpu_is_permitted(error)) &&
           (!is_large || clf_perf_record_accepts(COMPRESSION, &session->compresses, error));
}

static void say_settings(const struct clf_arguments *arguments)
{
    fputs("clearfiber: perf", stderr);
    for (size_t i = 0; i < arguments->count; i++) {
        fputc(' ', stderr);
        clf_put_escaped(arguments->values[i], stderr);
    }
    fputc('\n', stderr);
}

static void close_control(const struct clf_session *session)
{
    if (session->control >= 0)
        close(session->control);
}

static bool is_disk_full(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0;
}

/* For a perf that runs beside the command. Returns whether it has ended. */
static bool reap_perf(struct clf_session *session, int flags)
{
    if (session->perf &&
        TEMP_FAILURE_RETRY(waitpid(session->perf, &session->perf_status, flags)) != 0) {
        session->perf = 0;
        session->has_filled_disk = session->perf_status != 0 && is_disk_full(session->path);
    }
    return !session->perf;
}

/* On SIGINT or SIGTERM perf finishes its file, and then ends by that signal. */
static bool has_perf_failed(const struct clf_session *session)
{
    int status = session->perf_status, signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return session->has_filled_disk || (status != 0 && signal != SIGINT && signal != SIGTERM);
}

static bool explain_failure(const struct clf_session *session, struct clf_error *error)
{
    if (session->has_filled_disk)
        return clf_fail(error, "system_error", "cannot write %s: its disk is full", session->path);
    if (WIFSIGNALED(session->perf_status))
        return clf_fail(error, "perf_failed", "perf was ended while it wrote %s: %s", session->path,
                        strsignal(WTERMSIG(session->perf_status)));
    return try_settings(*session, error) &&
           clf_fail(error, "perf_failed", "perf failed while recording");
}

/* perf ends a command of its own when it fails, as on a full disk. So we start the command, and
 * hold it until perf has attached. */
static bool start_beside(struct clf_session *session, struct clf_arguments *arguments,
                         struct clf_error *error)
{
    struct clf_held_command command;
    if (!clf_command_hold(session->options->command, &command, error)) {
        clf_arguments_deinit(arguments);
        return false;
    }
    if (!session->options->all_cpus)
        clf_arguments_add(arguments, "--pid=%d", command.pid);
    bool is_started = clf_perf_start(arguments, -1, &session->perf, error);
    while (is_started && !reap_perf(session, WNOHANG) && !clf_perf_is_ready(session->control))
        poll(NULL, 0, 1);
    if (!is_started || !session->perf) {
        clf_command_abandon(&command);
        return is_started && explain_failure(session, error);
    }
    session->child = command.pid;
    session->is_beside = true;
    if (clf_command_release(&command, error))
        return true;
    kill(session->perf, SIGKILL);
    reap_perf(session, 0);
    unlink(session->path);
    return false;
}

static bool start_as_parent(struct clf_session *session, struct clf_arguments *arguments,
                            struct clf_error *error)
{
    bool is_for_user = session->purpose == CLF_FOR_USER;
    if (session->options->command) {
        clf_arguments_add(arguments, "--");
        for (char *const *word = session->options->command; *word; word++)
            clf_arguments_add(arguments, "%s", *word);
    }
    /* A check's standard output is for its result alone. */
    if (!clf_perf_start(arguments, is_for_user ? -1 : STDERR_FILENO, &session->child, error))
        return false;
    if (!is_for_user)
        clf_say("recording with --call-graph %s", clf_mode_name(session->mode));
    return true;
}

static bool start(struct clf_session *session, struct clf_error *error)
{
    const struct clf_record_options *options = session->options;
    bool is_for_user = session->purpose == CLF_FOR_USER, holds = is_for_user && options->command;
    struct clf_arguments arguments = settings_of(session);
    if (is_for_user)
        say_settings(&arguments);
    clf_arguments_add(&arguments, "--quiet");
    /* A held command has our mappings, which would mislead perf 6.1's unwinder after the exec. */
    const char *also = holds && !options->all_cpus ? "--synth=task" : "";
    /* Asking costs a launch of perf, so it is done only where the exact moment matters. */
    session->control =
        holds || options->duration > 0 ? clf_perf_watch_readiness(&arguments, also) : -1;
    bool is_started = holds && session->control >= 0 ? start_beside(session, &arguments, error)
                                                     : start_as_parent(session, &arguments, error);
    if (!is_started)
        close_control(session);
    return is_started;
}

/* perf is ready for a signal, and about to sample, once it has written to its file. */
static bool is_sampling(const struct clf_session *session)
{
    if (session->control >= 0)
        return clf_perf_is_ready(session->control);
    struct stat file;
    return stat(session->path, &file) == 0 && file.st_size > 0;
}

static bool signal_command(const struct clf_session *session, int signal)
{
    if (session->is_beside)
        return clf_signal_child(session, signal);
    char *path = clf_format("/proc/%d/task/%d/children", session->child, session->child);
    FILE *children = fopen(path, "re");
    free(path);
    if (!children)
        return false;
    char line[32];
    long child = fgets(line, sizeof line, children) ? strtol(line, NULL, 10) : 0;
    fclose(children);
    return child > 0 && kill((pid_t)child, signal) == 0;
}

/* As the command's parent, perf then sends it SIGTERM, and waits for it. */
static void stop(const struct clf_session *session)
{
    if (session->perf)
        kill(session->perf, SIGINT);
    clf_signal_child(session, session->is_beside ? SIGTERM : SIGINT);
}

static void notice_exits(struct clf_session *session)
{
    if (session->perf && reap_perf(session, WNOHANG) && has_perf_failed(session))
        clf_say("recording has stopped, since perf has failed; the program runs on");
}

/* perf 6.1 caches no object of a compressed recording. */
static void cache_objects(const char *path)
{
    struct clf_perf_header header;
    struct clf_error ignored = {0}; /* a report will say what is wrong with the file */
    clf_perf_header_read(path, path, &header, &ignored);
    for (size_t i = 0; i < header.file_count; i++) {
        const struct clf_perf_header_file *file = &header.files[i];
        const char *problem;
        struct clf_object *object =
            file->build_id ? clf_object_open_exactly(file->path, file->build_id, &problem) : NULL;
        if (object && object->fd >= 0)
            clf_cache_keep(object->fd, file->path, file->build_id, "elf");
        clf_object_close(object);
    }
    clf_perf_header_deinit(&header);
}

/* As the command's parent, perf exits with its status, so a failure may be either's. A trial tells
 * which. */
static bool finish(struct clf_session *session, struct clf_error *error)
{
    close_control(session);
    if (session->perf)
        kill(session->perf, SIGINT);
    reap_perf(session, 0);
    if (!session->is_beside)
        session->has_filled_disk = session->wait_status != 0 && is_disk_full(session->path);
    if (has_perf_failed(session))
        return explain_failure(session, error);
    if (session->compresses)
        cache_objects(session->path);
    if (session->is_beside || session->was_stopped || session->wait_status == 0)
        return true;
    return try_settings(*session, error) &&
           (session->options->command ||
            (session->options->all_cpus
                 ? clf_fail(error, "perf_failed", "perf failed while recording")
                 : clf_fail(error, "perf_failed", "perf failed while recording process %d",
                            session->options->pids.items[0])));
}

const struct clf_recorder clf_perf_recorder = {prepare, start,  is_sampling, signal_command,
                                               stop,    finish, notice_exits};
