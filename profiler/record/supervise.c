/* Decides when a recording stops: at the end of its command or its duration, or on a signal. */
#include "record/recorder.h"
#include "record/stop_signals.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#define POLL_NANOSECONDS 10000000
#define GRACE_SECONDS 3.0 /* between asking a command to end and killing it */

static double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* `clearfiber record` wraps its command, so a signal sent to it is meant for the command. Ctrl-C
 * has reached the command already, and means that the recording is to end. */
static bool pass_on(const struct clf_recorder *recorder, const struct clf_session *session,
                    int signal)
{
    return session->purpose == CLF_FOR_USER && !clf_signal_was_typed() &&
           recorder->is_sampling(session) && recorder->signal_command(session, signal);
}

static void wait_for_end(const struct clf_recorder *recorder, struct clf_session *session)
{
    double duration = session->options->duration, started_at = 0, stopped_at = 0;
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
        session->has_ended = waitpid(session->child, &session->wait_status, WNOHANG) != 0;
        int signal = clf_take_signal();
        if (signal && !pass_on(recorder, session, signal))
            session->signal = signal;
        if (session->has_ended)
            break;

        double now = seconds_now();
        if (started_at == 0 && recorder->is_sampling(session))
            started_at = now;
        bool is_due = started_at > 0 && duration > 0 && now - started_at >= duration;
        if (stopped_at == 0 && (is_due || session->signal)) {
            recorder->stop(session);
            stopped_at = now;
        } else if (stopped_at > 0 && now - stopped_at > GRACE_SECONDS) {
            /* A command that ignores SIGTERM would be waited for without end. */
            recorder->signal_command(session, SIGKILL);
        }
    }
    session->was_stopped = stopped_at > 0 || session->signal;
}

bool clf_supervise(const struct clf_recorder *recorder, struct clf_session *session,
                   struct clf_error *error)
{
    if (!recorder->start(session, error))
        return false;
    wait_for_end(recorder, session);
    return recorder->finish(session, error);
}
