#include "record/record.h"

#include "base/escape.h"
#include "base/memory.h"
#include "record/process.h"
#include "record/scratch.h"
#include "record/target.h"

#include <errno.h>
#include <libgen.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct ending {
    int status;   /* perf's, which passes on the command's */
    int signal;   /* sent to us */
    bool stopped; /* we asked perf to finish */
};

/* perf does not reliably fall back by itself, so the kernel is asked first. */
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

static void add_recording(struct clf_arguments *arguments, const struct clf_record_options *options,
                          enum clf_mode mode, const char *path)
{
    /* cpu-clock needs no hardware counters. */
    bool in_kernel = may_sample(false, true),
         cycles = options->is_for_user && may_sample(true, in_kernel);
    clf_arguments_add_words(arguments, "record --no-bpf-event");
    if (options->event)
        clf_arguments_add(arguments, "--event=%s", options->event);
    else
        clf_arguments_add(arguments, "--event=%s%s", cycles ? "cycles" : "cpu-clock",
                          in_kernel ? "" : ":u");
    /* Newer kernels refuse a user-space event that does not also exclude kernel call chains. */
    if (!in_kernel)
        clf_arguments_add(arguments, "--user-callchains");
    if (options->compresses)
        clf_arguments_add_words(arguments, "--compression-level=1 --buildid-mmap");
    /* Large samples fill the default buffer in milliseconds, but only root may lock more. */
    if (options->is_for_user && mode == CLF_MODE_DWARF && geteuid() == 0)
        clf_arguments_add(arguments, "--mmap-pages=4M");
    clf_arguments_add(arguments, "--freq=%u", options->frequency);
    clf_arguments_add(arguments, "--output=%s", path);
    if (mode == CLF_MODE_FP)
        clf_arguments_add(arguments, "--call-graph=fp");
    else
        clf_arguments_add(arguments, "--call-graph=dwarf,%u", options->stack_size);
    /* Build-ids matter only to a file that is read later, and they fill ~/.debug. */
    if (options->is_for_user)
        clf_arguments_add(arguments, "--buildid-all");
    else if (!options->keep)
        clf_arguments_add_words(arguments, "--no-buildid --no-buildid-cache");
    if (!options->command)
        clf_arguments_add(arguments, "--pid=%d", options->pid);
}

/* Returns false if perf has no command, or none yet. */
static bool signal_command(pid_t perf, int signal)
{
    char *path = clf_format("/proc/%d/task/%d/children", perf, perf);
    FILE *children = fopen(path, "re");
    free(path);
    if (!children)
        return false;
    char line[32];
    long child = fgets(line, sizeof line, children) ? strtol(line, NULL, 10) : 0;
    fclose(children);
    return child > 0 && kill((pid_t)child, signal) == 0;
}

static struct ending supervise(pid_t perf, const char *path,
                               const struct clf_record_options *options)
{
    struct ending ending = {0};
    double duration = options->duration;
    double started = 0;
    double stopped = 0;
    for (bool done = false; !done;) {
        nanosleep(&(struct timespec){.tv_nsec = 10 * 1000 * 1000}, NULL);
        done = waitpid(perf, &ending.status, WNOHANG) != 0;
        int signal = clf_take_signal();
        if (signal && !(options->is_for_user && started > 0 && !clf_signal_was_typed() &&
                        signal_command(perf, signal)))
            ending.signal = signal;
        if (done)
            break;

        /* perf is sampling, and ready for a signal, once it has written to its file. */
        struct stat file;
        if (started == 0 && stat(path, &file) == 0 && file.st_size > 0)
            started = clf_seconds_now();
        bool due = started > 0 && duration > 0 && clf_seconds_now() - started >= duration;
        if (!ending.stopped && (due || ending.signal)) {
            kill(perf, SIGINT);
            ending.stopped = true;
            stopped = clf_seconds_now();
        } else if (ending.stopped && clf_seconds_now() - stopped > CLF_GRACE_SECONDS) {
            /* perf sends its command SIGTERM and then waits, for ever if that is ignored. */
            signal_command(perf, SIGKILL);
        }
    }
    return ending;
}

static bool explain_refusal(char *message, struct clf_error *error)
{
    if (!strcasestr(message, "permission") && !strstr(message, "perf_event_paranoid") &&
        !strstr(message, "not permitted"))
        return clf_fail(error, strstr(message, "not found") ? "no_perf" : "perf_failed",
                        "perf cannot record: %s", clf_one_line(message));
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

/* Records a command that cannot fail. */
static bool try_perf(const struct clf_record_options *options, enum clf_mode mode,
                     struct clf_error *error)
{
    char *path = clf_scratch_path("trial.data", error);
    if (!path)
        return false;
    struct clf_arguments arguments = {0};
    struct clf_record_options trial = *options;
    trial.keep = NULL;
    add_recording(&arguments, &trial, mode, path);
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
    return (runs && may_sample(false, false)) ||
           try_perf(&(struct clf_record_options){.command = any_command, .frequency = 99},
                    CLF_MODE_FP, why_not);
}

/* perf exits with its command's status, so a failure may be either's. A trial tells which. */
static bool explain_failure(const struct clf_record_options *options, enum clf_mode mode,
                            int status, struct clf_error *error)
{
    if (!try_perf(options, mode, error))
        return false;
    if (!options->command)
        clf_fail(error, "perf_failed", "perf failed while recording process %d", options->pid);
    else if (WIFSIGNALED(status))
        clf_fail(error, "command_failed", "%s was ended by signal %d (%s)", options->command[0],
                 WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        clf_fail(error, "command_failed", "%s failed with exit status %d", options->command[0],
                 WEXITSTATUS(status));
    return false;
}

static bool find_target(const struct clf_record_options *options, struct clf_error *error)
{
    if (!options->command)
        return kill(options->pid, 0) == 0 || errno != ESRCH ||
               clf_fail(error, "bad_input", "there is no process %d", options->pid);
    bool is_static;
    return clf_examine_command(options->command[0], &is_static, error);
}

static char *recording_path(const char *keep, enum clf_mode mode, struct clf_error *error)
{
    const char *name = mode == CLF_MODE_FP ? "fp.data" : "dwarf.data";
    if (!keep)
        return clf_scratch_path(name, error);
    char *path = clf_format("%s/%s", keep, name);
    if ((mkdir(keep, 0700) != 0 && errno != EEXIST) || access(keep, W_OK) != 0 ||
        (unlink(path) != 0 && errno != ENOENT)) {
        clf_fail(error, "bad_input", "cannot write %s: %s", path, strerror(errno));
        free(path);
        return NULL;
    }
    return path;
}

static struct clf_arguments
perf_arguments(const char *path, const struct clf_record_options *options, enum clf_mode mode)
{
    struct clf_arguments arguments = {0};
    add_recording(&arguments, options, mode, path);
    clf_arguments_add(&arguments, "--quiet");
    if (options->command) {
        clf_arguments_add(&arguments, "--");
        for (char *const *word = options->command; *word; word++)
            clf_arguments_add(&arguments, "%s", *word);
    }
    return arguments;
}

static bool record_to(const char *path, const struct clf_record_options *options,
                      enum clf_mode mode, bool *interrupted, struct clf_error *error)
{
    struct clf_arguments arguments = perf_arguments(path, options, mode);
    /* Our standard output is for the result alone. */
    pid_t perf;
    if (!clf_perf_start(&arguments, STDERR_FILENO, &perf, error))
        return false;
    fprintf(stderr, "clearfiber: recording with --call-graph %s\n", clf_mode_name(mode));

    struct ending ending = supervise(perf, path, options);
    *interrupted = ending.signal != 0;
    if (ending.signal && ending.signal != SIGINT)
        return clf_fail(error, "interrupted", "stopped by signal %d (%s)", ending.signal,
                        strsignal(ending.signal));
    return ending.status == 0 || ending.stopped || ending.signal ||
           explain_failure(options, mode, ending.status, error);
}

char *clf_record(const struct clf_record_options *options, enum clf_mode mode, bool *interrupted,
                 struct clf_error *error)
{
    char *path = find_target(options, error) ? recording_path(options->keep, mode, error) : NULL;
    if (path && !record_to(path, options, mode, interrupted, error)) {
        free(path);
        return NULL;
    }
    return path;
}

/* Moved first, since a file that has bytes is the sign that perf has started. */
bool clf_set_older_aside(const char *path, struct clf_error *error)
{
    struct stat older;
    char *aside = clf_format("%s.old", path), *copy = clf_format("%s", path);
    bool exists = stat(path, &older) == 0;
    bool done = exists ? S_ISREG(older.st_mode) && rename(path, aside) == 0
                       : access(dirname(copy), W_OK) == 0;
    if (!done)
        clf_fail(error, "bad_input", "cannot write %s: %s", path,
                 exists && !S_ISREG(older.st_mode) ? "it is not a regular file" : strerror(errno));
    free(aside);
    free(copy);
    return done;
}

void clf_put_older_back(const char *path)
{
    char *aside = clf_format("%s.old", path);
    rename(aside, path);
    free(aside);
}

static void say_settings(const struct clf_arguments *arguments)
{
    fputs("clearfiber: perf", stderr);
    for (size_t i = 0; i < arguments->count && strcmp(arguments->values[i], "--quiet") != 0; i++) {
        fputc(' ', stderr);
        clf_put_escaped(arguments->values[i], stderr);
    }
    fputc('\n', stderr);
}

bool clf_record_for_user(const char *path, const struct clf_record_options *options,
                         enum clf_mode mode, int *status, struct clf_error *error)
{
    bool had_older = access(path, F_OK) == 0;
    if (!find_target(options, error) || !clf_set_older_aside(path, error))
        return false;
    struct clf_arguments arguments = perf_arguments(path, options, mode);
    pid_t perf;
    say_settings(&arguments);
    struct ending ending = {0};
    if (clf_perf_start(&arguments, -1, &perf, error))
        ending = supervise(perf, path, options);
    *status = ending.stopped || ending.signal ? 0
              : WIFSIGNALED(ending.status)    ? 128 + WTERMSIG(ending.status)
                                              : WEXITSTATUS(ending.status);
    struct clf_error failure = {0};
    if (*status != 0 && !explain_failure(options, mode, ending.status, &failure) &&
        strcmp(failure.code, "command_failed") != 0)
        *error = failure;
    if (error->code && had_older)
        clf_put_older_back(path);
    return !error->code;
}
