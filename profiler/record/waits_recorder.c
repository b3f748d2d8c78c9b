/* `record --waits`: the processes take the profile themselves, for as long as we hold a lease (see
 * formats/control.h). A running process is asked for one, and a command inherits ours.
 *
 * A process can count the waits that are still going on only while it lives. So a command gets a
 * signal that may end it only after it has saved, and it runs in a session of its own, where the
 * terminal's Ctrl-C does not reach it first. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/say.h"
#include "record/follow.h"
#include "record/recorder.h"
#include "record/scratch.h"
#include "record/target.h"
#include "record/wait_merge.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    struct clf_wait_merge merge;
    int64_t began_at, ended_at;
    struct clf_follower *follower; /* of running processes */
    int lease;                     /* of a command */
} recording;

static bool prepare(struct clf_session *session, struct clf_error *error)
{
    return clf_find_target(session->options, error);
}

static void collect(pid_t pid, int result)
{
    clf_wait_merge_add(&recording.merge, result, pid);
}

static bool attach(struct clf_session *session, struct clf_error *error)
{
    struct clf_follow_options options = {.observer = CLF_CONTROL_WAITS,
                                         .argument = session->options->frequency,
                                         .patience = CLF_CONTROL_PATIENCE,
                                         .consequence = "waits are missing until this changes",
                                         .is_required = true,
                                         .collect = collect};
    recording.follower = clf_follow(&session->options->pids, &options, error);
    if (recording.follower)
        session->ended = clf_follower_ended(recording.follower);
    return recording.follower;
}

static bool make_lease(unsigned frequency, struct clf_error *error)
{
    char *path = clf_scratch_path("waits", error);
    if (!path)
        return false;
    recording.lease = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* The command may change its directory. */
    char *absolute = recording.lease >= 0 ? realpath(path, NULL) : NULL;
    bool is_made = absolute && clf__lease_lock(recording.lease, CLF_LEASE_WANTED, F_WRLCK);
    if (is_made) {
        char *value = clf_format("%d:%u:%s", CLF_CONTROL_VERSION, frequency, absolute);
        setenv(CLF_WAIT_LEASE_VARIABLE, value, 1);
        free(value);
    } else {
        clf_fail(error, "system_error", "cannot lock %s: %s", path, strerror(errno));
    }
    free(absolute);
    free(path);
    return is_made;
}

static bool run_command(struct clf_session *session, struct clf_error *error)
{
    char *const *words = session->options->command;
    if (!make_lease(session->options->frequency, error))
        return false;
    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the exit status would be lost */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int number = posix_spawnp(&session->child, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return !number ||
           clf_fail(error, "command_failed", "cannot run %s: %s", words[0], strerror(number));
}

static bool start(struct clf_session *session, struct clf_error *error)
{
    int fd = open(session->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !(recording.merge.output = fdopen(fd, "w")))
        return clf_fail(error, "bad_input", "cannot write %s: %s", session->path, strerror(errno));
    if (session->options->command ? run_command(session, error) : attach(session, error)) {
        recording.began_at = clf__now();
        return true;
    }
    fclose(recording.merge.output);
    unlink(session->path);
    return false;
}

/* Only the first call does anything. */
static void end_profile(void)
{
    if (recording.ended_at)
        return;
    recording.ended_at = clf__now();
    if (recording.follower)
        clf_follower_stop(recording.follower);
    else if (!clf_control_release(recording.lease, CLF_CONTROL_PATIENCE))
        clf_say("warning: the profile lacks the latest waits of a process that does not answer: it "
                "is stopped, or each of its workers is in a long turn");
}

static bool signal_command(const struct clf_session *session, int signal)
{
    if (session->child && (signal == SIGINT || signal == SIGTERM))
        end_profile();
    return clf_signal_child(session, signal);
}

static void stop(const struct clf_session *session)
{
    end_profile();
    if (session->child && session->signal == SIGINT)
        kill(-session->child, SIGINT); /* as the terminal would have */
    else
        clf_signal_child(session, SIGTERM);
}

static bool finish(struct clf_session *session, struct clf_error *error)
{
    struct clf_wait_merge *merge = &recording.merge;
    if (session->child && !recording.ended_at && WIFSIGNALED(session->wait_status))
        clf_say("warning: the profile lacks the waits that were still going on, and the latest of "
                "the others: the command was killed");
    end_profile();
    struct clf_error why_not = {0};
    clf_follower_destroy(recording.follower, &why_not);
    if (session->child)
        collect(0, recording.lease);
    clf_wait_merge_end(merge, recording.ended_at - recording.began_at);
    bool is_written = !ferror(merge->output);
    is_written &= fclose(merge->output) == 0;
    if (is_written && merge->profiles > 0) {
        session->why_empty = merge->samples ? NULL : "no fiber waited";
        return true;
    }
    int number = errno;
    unlink(session->path);
    if (!is_written)
        return clf_fail(error, "bad_input", "cannot write %s: %s", session->path, strerror(number));
    if (why_not.code && strcmp(why_not.code, "no_answer") == 0)
        return clf_fail(error, why_not.code, "there is no wait profile: %s", why_not.message);
    return clf_fail(error, "no_fibers", "%s",
                    session->child
                        ? "the command saved no wait profile. It must start a runtime of release "
                          "1.1 or later, keep " CLF_WAIT_LEASE_VARIABLE
                          " in its environment, and not forbid control from outside"
                        : "the process saved no wait profile");
}

const struct clf_recorder clf_waits_recorder = {
    .prepare = prepare,
    .start = start,
    .is_sampling = clf_samples_at_once,
    .signal_command = signal_command,
    .stop = stop,
    .finish = finish,
};
