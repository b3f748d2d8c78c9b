/* Records by preloading libclearfiber-sampler into the command, for where perf cannot be used. */
#include "base/memory.h"
#include "base/say.h"
#include "record/recorder.h"
#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Looks for the sampler from where this program is: installed, or in its build tree. Returns NULL
 * if it is absent. */
static const char *find_library(void)
{
    static const char *const directories[] = {CLF_TO_LIBRARIES, "../lib", "../sampler"};
    static char *found;
    char *self = realpath("/proc/self/exe", NULL);
    const char *directory = self ? dirname(self) : NULL;
    for (size_t i = 0; directory && !found && i < CLF_COUNT_OF(directories); i++) {
        char *path = clf_format("%s/%s/" CLF_SAMPLER_NAME, directory, directories[i]);
        found = realpath(path, NULL);
        free(path);
    }
    free(self);
    return found;
}

/* Returns why the sampler cannot be used either, or NULL. */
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

static bool start(struct clf_session *session, struct clf_error *error)
{
    const struct clf_record_options *options = session->options;
    const char *path = session->path;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    char *full_path = fd >= 0 && close(fd) == 0 ? realpath(path, NULL) : NULL;
    if (!full_path)
        return clf_fail(error, "bad_input", "cannot write %s: %s", path, strerror(errno));
    preload(find_library());
    /* gcc's AddressSanitizer refuses to run behind a preloaded library, unless told not to check.
     * The user's own options come last, and so override ours. */
    const char *asan = getenv("ASAN_OPTIONS");
    set_variable("ASAN_OPTIONS", clf_format("verify_asan_link_order=0:%s", asan ? asan : ""));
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

/* The sampler starts with the command, before its main function. */
static bool is_sampling(const struct clf_session *session)
{
    (void)session;
    return true;
}

/* A signal that comes just after the command's end is dropped, which keeps its exit status. */
static bool signal_command(const struct clf_session *session, int signal)
{
    if (!session->has_ended)
        kill(session->child, signal);
    return true;
}

/* Ends the command as perf would. */
static void stop(const struct clf_session *session)
{
    kill(session->child, SIGTERM);
}

static bool finish(const struct clf_session *session, struct clf_error *error)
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

const struct clf_recorder clf_sampler_recorder = {prepare,        start, is_sampling,
                                                  signal_command, stop,  finish};
