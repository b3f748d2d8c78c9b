/* Records by preloading libclearfiber-sampler into the command, for where perf cannot be used. */
#include "base/memory.h"
#include "base/say.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL if it is absent. */
static const char *find_library(void)
{
    static char *found;
    if (!found)
        found = clf_find_own_library(CLF_SAMPLER_NAME);
    return found;
}

/* Returns why the sampler cannot be used either, or NULL. */
static const char *find_obstacle(const struct clf_record_options *options, const char *library,
                                 bool is_static)
{
    if (!options->command)
        return "it cannot attach to a running process. Start the program under `clearfiber "
               "record`, or have it call clf_sampler_start";
    if (options->all_cpus || options->off_cpu)
        return "it sees only the command's time on a CPU, so leave out -a and --off-cpu";
    if (options->events.count > 0)
        return "it measures only CPU time, so leave out --event";
    if (is_static)
        return "it cannot be loaded into a statically linked program";
    if (!library)
        return CLF_SAMPLER_NAME " is not installed with this command; building it needs libunwind";
    return strchr(library, ':') ? "the loader cannot take its path, which has a colon" : NULL;
}

static bool prepare(struct clf_session *session, struct clf_error *error)
{
    const struct clf_record_options *options = session->options;
    bool is_static = false;
    if (options->command && !clf_examine_command(options->command[0], &is_static, error))
        return false;
    const char *obstacle = find_obstacle(options, find_library(), is_static);
    if (obstacle)
        return clf_fail(error, "no_perf", "%s. The sampler cannot stand in: %s",
                        session->why_not_perf, obstacle);
    clf_say("%s", session->why_not_perf);
    clf_say("recording with the in-process sampler instead, which sees no kernel frames");
    return true;
}

static void set_variable(const char *name, char *value)
{
    setenv(name, value, 1);
    free(value);
}

static bool start(struct clf_session *session, struct clf_error *error)
{
    const struct clf_record_options *options = session->options;
    const char *path = session->path;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    char *full_path = fd >= 0 && close(fd) == 0 ? realpath(path, NULL) : NULL;
    if (!full_path)
        return clf_fail(error, "bad_input", "cannot write %s: %s", path, strerror(errno));
    clf_preload(find_library());
    /* The plus makes every process of the command append to the one file. */
    set_variable("CLEARFIBER_SAMPLER_OUTPUT", clf_format("+%s", full_path));
    set_variable("CLEARFIBER_SAMPLER_FREQUENCY", clf_format("%u", options->frequency));
    free(full_path);

    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the exit status would be lost */
    int failure =
        posix_spawnp(&session->child, options->command[0], NULL, NULL, options->command, environ);
    if (!failure)
        return true;
    unlink(path);
    return clf_fail(error, "command_failed", "cannot run %s: %s", options->command[0],
                    strerror(failure));
}

/* Ends the command as perf would. */
static void stop(const struct clf_session *session)
{
    kill(session->child, SIGTERM);
}

static bool finish(struct clf_session *session, struct clf_error *error)
{
    struct stat file;
    if (stat(session->path, &file) == 0 && file.st_size > 0)
        return true;
    unlink(session->path);
    return clf_fail(error, "command_failed",
                    "the sampler did not start in %s. Unless it said why above, the loader refused "
                    "it, as it does for set-user-ID programs and those of another libc or CPU",
                    session->options->command[0]);
}

const struct clf_recorder clf_sampler_recorder = {
    prepare, start, clf_samples_at_once, clf_signal_child, stop, finish, NULL};
