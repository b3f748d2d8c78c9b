#include "record/perf_process.h"

#include "base/memory.h"
#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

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

void clf_arguments_deinit(struct clf_arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        free(arguments->values[i]);
    free(arguments->values);
    *arguments = (struct clf_arguments){0};
}

bool clf_perf_is_installed(void)
{
    char *path = clf_find_program("perf");
    bool found = path != NULL;
    free(path);
    return found;
}

bool clf_perf_start(struct clf_arguments *arguments, int output, pid_t *pid,
                    struct clf_error *error)
{
    char name[] = "perf";
    char **argv = clf_alloc(arguments->count + 2, sizeof *argv);
    argv[0] = name;
    memcpy(argv + 1, arguments->values, arguments->count * sizeof *argv);

    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the exit status would be lost */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDOUT_FILENO; output >= 0 && stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, output, stream);
    int failure = posix_spawnp(pid, name, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);

    free(argv);
    clf_arguments_deinit(arguments);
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

int clf_perf_close(FILE *stream, pid_t pid)
{
    bool drained = feof(stream) && !ferror(stream);
    if (!drained)
        kill(pid, SIGKILL);
    fclose(stream);
    int status;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return -1;
    return drained && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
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
    *succeeded = clf_perf_close(stream, pid) == 0;
    return text;
}

bool clf_perf_runs(void)
{
    struct clf_arguments arguments = {0};
    struct clf_error ignored = {0};
    bool runs = false;
    clf_arguments_add(&arguments, "version");
    free(clf_perf_capture(&arguments, &runs, &ignored));
    return runs;
}

bool clf_perf_record_accepts(const char *options, bool *accepts, struct clf_error *error)
{
    struct clf_arguments arguments = {0};
    clf_arguments_add_words(&arguments, "record --dry-run");
    clf_arguments_add_words(&arguments, options);
    char *text = clf_perf_capture(&arguments, accepts, error);
    bool ran = text != NULL;
    free(text);
    return ran;
}
