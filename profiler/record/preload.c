#include "record/preload.h"

#include "base/escape.h"
#include "base/memory.h"
#include "record/process.h"
#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Returns its path, for the caller to free, or NULL. */
static char *find_library(void)
{
    static const char *const places[] = {CLF_TO_LIBRARIES, "../lib", "../sampler"};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *directory = self ? dirname(self) : NULL;
    for (size_t i = 0; directory && !found && i < CLF_COUNT_OF(places); i++) {
        char *path = clf_format("%s/%s/" CLF_SAMPLER_NAME, directory, places[i]);
        found = realpath(path, NULL);
        free(path);
    }
    free(self);
    return found;
}

/* Returns why the sampler will not do either, or NULL. */
static const char *find_obstacle(const struct clf_record_options *options, const char *library,
                                 bool is_static)
{
    if (!options->command)
        return "it cannot attach to a running process. Start the program under `clearfiber "
               "record`, or have it call clf_sampler_start";
    if (options->event)
        return "it measures only CPU time, so leave out --event";
    if (is_static)
        return "it cannot be loaded into a statically linked program";
    if (!library)
        return CLF_SAMPLER_NAME " is not installed with this command; building it needs libunwind";
    return strchr(library, ':') ? "the loader cannot take its path, which has a colon" : NULL;
}

static void set_variable(const char *name, char *value)
{
    setenv(name, value, 1);
    free(value);
}

static void append_to_variable(const char *name, const char *item, size_t length)
{
    const char *others = getenv(name);
    set_variable(name, clf_format("%s%s%.*s", others ? others : "", others && *others ? ":" : "",
                                  (int)length, item));
}

static void preload(const char *library)
{
    /* A space ends an item of LD_PRELOAD, but not one of LD_LIBRARY_PATH. */
    if (strchr(library, ' ')) {
        append_to_variable("LD_LIBRARY_PATH", library, (size_t)(strrchr(library, '/') - library));
        library = CLF_SAMPLER_NAME;
    }
    append_to_variable("LD_PRELOAD", library, strlen(library));
}

static bool start_command(const char *path, const struct clf_record_options *options,
                          const char *library, pid_t *pid, struct clf_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    char *full_path = fd >= 0 && close(fd) == 0 ? realpath(path, NULL) : NULL;
    if (!full_path)
        return clf_fail(error, "bad_input", "cannot write %s: %s", path, strerror(errno));
    preload(library);
    /* gcc's AddressSanitizer refuses to run behind a preloaded library. Later options win. */
    const char *asan = getenv("ASAN_OPTIONS");
    set_variable("ASAN_OPTIONS", clf_format("verify_asan_link_order=0:%s", asan ? asan : ""));
    set_variable("CLEARFIBER_SAMPLER_OUTPUT", clf_format("+%s", full_path));
    set_variable("CLEARFIBER_SAMPLER_FREQUENCY", clf_format("%u", options->frequency));
    free(full_path);
    int failure = posix_spawnp(pid, options->command[0], NULL, NULL, options->command, environ);
    return !failure || clf_fail(error, "command_failed", "cannot run %s: %s", options->command[0],
                                strerror(failure));
}

/* Returns the status to exit with. It ends the command as perf would. */
static int supervise(pid_t command, double duration)
{
    double started = clf_seconds_now(), stopped = 0;
    int status = 0;
    for (bool done = false; !done;) {
        nanosleep(&(struct timespec){.tv_nsec = 10 * 1000 * 1000}, NULL);
        done = waitpid(command, &status, WNOHANG) != 0;
        int signal = clf_take_signal(), to_send = 0;
        double now = clf_seconds_now();
        if (signal && !clf_signal_was_typed()) {
            to_send = signal;
        } else if (stopped == 0 &&
                   (signal || (!done && duration > 0 && now - started >= duration))) {
            stopped = now;
            to_send = SIGTERM;
        } else if (stopped > 0 && now - stopped > CLF_GRACE_SECONDS) {
            to_send = SIGKILL;
        }
        if (to_send && !done)
            kill(command, to_send);
    }
    return stopped > 0 ? 0 : WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool record(const char *path, const struct clf_record_options *options, const char *library,
                   int *status, struct clf_error *error)
{
    bool had_older = access(path, F_OK) == 0;
    if (!clf_set_older_aside(path, error))
        return false;
    pid_t command = 0;
    struct stat file;
    if (start_command(path, options, library, &command, error)) {
        *status = supervise(command, options->duration);
        if (stat(path, &file) == 0 && file.st_size > 0)
            return true;
        clf_fail(error, "command_failed",
                 "the sampler did not start in %s. Unless it said why above, the loader refused "
                 "it, as it does for set-user-ID programs and those of another libc or CPU",
                 options->command[0]);
    }
    if (had_older)
        clf_put_older_back(path);
    else
        unlink(path);
    return false;
}

bool clf_record_with_sampler(const char *path, const struct clf_record_options *options,
                             const char *no_perf, int *status, struct clf_error *error)
{
    bool is_static = false;
    if (options->command && !clf_examine_command(options->command[0], &is_static, error))
        return false;
    char *library = find_library();
    const char *obstacle = find_obstacle(options, library, is_static);
    if (obstacle) {
        clf_fail(error, "no_perf", "%s. The sampler cannot stand in: %s", no_perf, obstacle);
    } else {
        clf_say(no_perf);
        clf_say("recording with the in-process sampler instead, which sees no kernel frames");
        record(path, options, library, status, error);
    }
    free(library);
    return !error->code;
}
