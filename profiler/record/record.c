/* Chooses a recorder and a file for each purpose, and interprets how the recording ended. */
#include "record/record.h"

#include "base/memory.h"
#include "record/native/plan.h"
#include "record/recorder.h"
#include "record/scratch.h"
#include "record/stop_signals.h"
#include "record/target.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Renames any file at `path` to `aside`, and fails if `path` cannot be written. perf would rename
 * it too, but until then its bytes would look like the sign that perf has started. */
static bool set_older_aside(const char *path, const char *aside, struct clf_error *error)
{
    struct stat older;
    char *copy = clf_format("%s", path);
    bool exists = stat(path, &older) == 0;
    bool done = exists ? S_ISREG(older.st_mode) && rename(path, aside) == 0
                       : access(dirname(copy), W_OK) == 0;
    if (!done)
        clf_fail(error, "bad_input", "cannot write %s: %s", path,
                 exists && !S_ISREG(older.st_mode) ? "it is not a regular file" : strerror(errno));
    free(copy);
    return done;
}

/* A recording that fails leaves the older one where it was. */
static bool record_over_older(const struct clf_recorder *recorder, struct clf_session *session,
                              struct clf_error *error)
{
    char *aside = clf_format("%s.old", session->path);
    bool had_older = access(session->path, F_OK) == 0;
    bool is_clear = set_older_aside(session->path, aside, error);
    bool recorded = is_clear && clf_supervise(recorder, session, error);
    if (is_clear && !recorded && had_older && !session->is_worth_keeping)
        rename(aside, session->path);
    free(aside);
    return recorded;
}

/* Frame pointers cost far less to record than copies of the stack. */
static enum clf_mode choose_mode(const struct clf_record_options *options)
{
    const char *name = options->command ? options->command[0] : NULL;
    pid_t pid = options->pids.count == 1 ? options->pids.items[0] : 0;
    return !options->all_cpus && clf_target_keeps_frame_pointers(name, pid) ? CLF_MODE_FP
                                                                            : CLF_MODE_DWARF;
}

bool clf_suits_own_recorder(const struct clf_record_options *options, enum clf_mode mode)
{
    return mode == CLF_MODE_ANY && clf_events_are_known(options);
}

/* Where we may not open events, perf still might: it can have capabilities of its own. `why_not`
 * gets the reason if it comes to the sampler. */
static const struct clf_recorder *choose_recorder(struct clf_session *session,
                                                  struct clf_error *why_not)
{
    bool suits_us = clf_suits_own_recorder(session->options, session->mode);
    if (suits_us && clf_events_are_permitted(why_not))
        return &clf_native_recorder;
    struct clf_error no_perf = {0};
    if (!clf_perf_is_usable(suits_us ? &no_perf : why_not)) {
        session->why_not_perf = why_not->message;
        return &clf_sampler_recorder;
    }
    if (session->mode == CLF_MODE_ANY)
        session->mode = choose_mode(session->options);
    return &clf_perf_recorder;
}

bool clf_record_for_user(const char *path, const struct clf_record_options *options,
                         enum clf_mode mode, struct clf_record_result *result,
                         struct clf_error *error)
{
    struct clf_session session = {
        .options = options, .purpose = CLF_FOR_USER, .mode = mode, .path = path};
    struct clf_error why_not = {0};
    if (!options->waits)
        setenv("CLEARFIBER_PERF_MAP", "1", 0);
    const struct clf_recorder *recorder =
        options->waits ? &clf_waits_recorder : choose_recorder(&session, &why_not);
    if (!recorder->prepare(&session, error))
        return false;
    clf_catch_signals();
    if (!record_over_older(recorder, &session, error))
        return false;
    result->why_empty = session.why_empty;
    result->status = session.was_stopped                ? 0
                     : WIFSIGNALED(session.wait_status) ? 128 + WTERMSIG(session.wait_status)
                                                        : WEXITSTATUS(session.wait_status);
    return true;
}

static char *path_for_check(const char *keep, enum clf_mode mode, struct clf_error *error)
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

static bool ended_well(const struct clf_session *session, struct clf_error *error)
{
    int status = session->wait_status;
    if (session->signal && session->signal != SIGINT)
        return clf_fail(error, "interrupted", "stopped by signal %d (%s)", session->signal,
                        strsignal(session->signal));
    if (session->was_stopped || status == 0)
        return true;
    /* There is a command: without one, the recorder has taken the failure as its own. */
    const char *name = session->options->command[0];
    if (WIFSIGNALED(status))
        return clf_fail(error, "command_failed", "%s was ended by signal %d (%s)", name,
                        WTERMSIG(status), strsignal(WTERMSIG(status)));
    return clf_fail(error, "command_failed", "%s failed with exit status %d", name,
                    WEXITSTATUS(status));
}

char *clf_record_for_check(const char *keep, const struct clf_record_options *options,
                           enum clf_mode mode, bool *interrupted, struct clf_error *error)
{
    struct clf_session session = {
        .options = options, .purpose = keep ? CLF_FOR_CHECK_KEPT : CLF_FOR_CHECK, .mode = mode};
    if (!clf_perf_recorder.prepare(&session, error))
        return NULL;
    char *path = path_for_check(keep, mode, error);
    session.path = path;
    bool recorded =
        path && clf_supervise(&clf_perf_recorder, &session, error) && ended_well(&session, error);
    *interrupted = session.signal != 0;
    if (recorded)
        return path;
    free(path);
    return NULL;
}
