#include "record/process.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static atomic_int received;
static atomic_bool was_typed;

static void push(struct clf_arguments *arguments, char *value)
{
    arguments->values = clf_grow(arguments->values, arguments->count, sizeof value);
    arguments->values[arguments->count++] = value;
}

void clf_arguments_add(struct clf_arguments *arguments, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    push(arguments, clf_vformat(format, values));
    va_end(values);
}

void clf_arguments_add_words(struct clf_arguments *arguments, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        clf_arguments_add(arguments, "%.*s", (int)length, words);
        words += length + strspn(words + length, " ");
    }
}

double clf_seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    atomic_store(&was_typed, number == SIGINT && info->si_code == SI_KERNEL);
    atomic_store(&received, number);
}

void clf_catch_signals(void)
{
    /* Without SA_RESTART, so that a blocked read gives up. */
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction inherited;
    if (sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
    /* If a parent left this ignored, exit statuses would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
}

int clf_take_signal(void)
{
    return atomic_exchange(&received, 0);
}

bool clf_signal_was_typed(void)
{
    return atomic_load(&was_typed);
}

char *clf_find_program(const char *name)
{
    const char *list = strchr(name, '/') ? "" : getenv("PATH");
    for (list = list ? list : "/usr/bin:/bin"; list;) {
        struct stat status;
        int length = (int)strcspn(list, ":");
        char *path = clf_format("%.*s%s%s", length, list, length ? "/" : "", name);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
        free(path);
        list = list[length] ? list + length + 1 : NULL;
    }
    return NULL;
}

bool clf_perf_start(struct clf_arguments *arguments, int output, pid_t *pid,
                    struct clf_error *error)
{
    char name[] = "perf";
    char **argv = clf_alloc(arguments->count + 2, sizeof *argv);
    argv[0] = name;
    memcpy(argv + 1, arguments->values, arguments->count * sizeof *argv);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDOUT_FILENO; output >= 0 && stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, output, stream);
    int failure = posix_spawnp(pid, name, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);

    for (size_t i = 0; i < arguments->count; i++)
        free(arguments->values[i]);
    free(arguments->values);
    free(argv);
    *arguments = (struct clf_arguments){0};
    return !failure || clf_fail(error, "no_perf",
                                "cannot run perf (%s); install it: linux-perf on Debian, "
                                "linux-tools-generic on Ubuntu, perf elsewhere",
                                failure == ENOENT ? "not found in PATH" : strerror(failure));
}

FILE *clf_perf_open(struct clf_arguments *arguments, pid_t *pid, struct clf_error *error)
{
    int ends[2];
    FILE *stream = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!stream) {
        clf_fail(error, "system_error", "cannot make a pipe: %s", strerror(errno));
        return NULL;
    }
    bool started = clf_perf_start(arguments, ends[1], pid, error);
    close(ends[1]);
    if (started)
        return stream;
    fclose(stream);
    return NULL;
}

bool clf_perf_close(FILE *stream, pid_t pid)
{
    bool drained = feof(stream) && !ferror(stream);
    if (!drained)
        kill(pid, SIGKILL);
    fclose(stream);
    int status;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return false;
    return drained && status == 0;
}

char *clf_perf_capture(struct clf_arguments *arguments, bool *succeeded, struct clf_error *error)
{
    pid_t pid;
    FILE *stream = clf_perf_open(arguments, &pid, error);
    if (!stream)
        return NULL;
    char *text = NULL;
    size_t length = 0;
    for (int c = 0; c != EOF;) {
        c = getc(stream);
        text = clf_grow(text, length, 1);
        text[length++] = (char)(c == EOF ? 0 : c);
    }
    *succeeded = clf_perf_close(stream, pid);
    return text;
}

const char *clf_one_line(char *text)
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
