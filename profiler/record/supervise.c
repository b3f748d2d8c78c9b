/* Decides when a recording stops: at the end of its command or its duration, or on a signal. */
#include "base/clock.h"
#include "record/recorder.h"
#include "record/stop_signals.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#define START_POLL_SECONDS 0.01 /* stock perf does not announce that it has begun to sample */
#define GRACE_SECONDS 3.0       /* between asking a command to end and killing it */

bool clf_samples_at_once(const struct clf_session *session)
{
    (void)session;
    return true;
}

/* A signal that comes just after the command's end is dropped, which keeps its exit status. */
bool clf_signal_child(const struct clf_session *session, int signal)
{
    if (session->child && !session->has_ended)
        kill(session->child, signal);
    return session->child != 0;
}

/* `clearfiber record` wraps its command, so a signal sent to it is meant for the command. Ctrl-C
 * has reached the command already, and means that the recording is to end. */
static bool pass_on(const struct clf_recorder *recorder, const struct clf_session *session,
                    int signal)
{
    return session->purpose == CLF_FOR_USER && !clf_signal_was_typed() &&
           recorder->is_sampling(session) && recorder->signal_command(session, signal);
}

/* Sleeps for that long at most, and lets signals in meanwhile. Returns whether it has ended. */
static bool has_ended_within(struct clf_session *session, double seconds, const sigset_t *mask)
{
    struct pollfd ended = {.fd = session->ended, .events = POLLIN};
    struct timespec limit = {0};
    if (seconds > 0 && isfinite(seconds))
        limit = (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    bool has_hung_up = ppoll(&ended, 1, isfinite(seconds) ? &limit : NULL, mask) > 0;
    return session->child ? waitpid(session->child, &session->wait_status, WNOHANG) != 0
                          : has_hung_up;
}

static void wait_for_end(const struct clf_recorder *recorder, struct clf_session *session,
                         const sigset_t *mask)
{
    double duration = session->options->duration, due = INFINITY, pause = 0;
    bool awaits_start = duration > 0, has_stopped = false;
    for (;;) {
        session->has_ended = has_ended_within(session, pause, mask);
        int signal = clf_take_signal();
        if (signal && !pass_on(recorder, session, signal))
            session->signal = signal;
        if (session->has_ended)
            break;
        if (recorder->notice_exits && !session->signal && !has_stopped)
            recorder->notice_exits(session);

        double now = (double)clf__now() / CLF_SECOND;
        if (awaits_start && recorder->is_sampling(session)) {
            awaits_start = false;
            due = now + duration;
        }
        if (!has_stopped && (now >= due || session->signal)) {
            recorder->stop(session);
            has_stopped = true;
            awaits_start = false;
            due = now + GRACE_SECONDS;
        } else if (now >= due) {
            /* A command that ignores SIGTERM would be waited for without end. */
            recorder->signal_command(session, SIGKILL);
            due = now + GRACE_SECONDS;
        }
        pause = awaits_start ? START_POLL_SECONDS : due - now;
    }
    session->was_stopped = has_stopped || session->signal;
}

static void interrupt_sleep(int signal)
{
    (void)signal;
}

bool clf_supervise(const struct clf_recorder *recorder, struct clf_session *session,
                   struct clf_error *error)
{
    session->ended = -1;
    if (!recorder->start(session, error))
        return false;
    /* Signals are let in only during the sleep, so none can come between a test and that. */
    sigset_t held, before, asleep;
    sigemptyset(&held);
    for (const int *number = (const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0}; *number;
         number++)
        sigaddset(&held, *number);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    asleep = before;
    sigdelset(&asleep, SIGCHLD);
    signal(SIGCHLD, interrupt_sleep);
    wait_for_end(recorder, session, &asleep);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return recorder->finish(session, error);
}
