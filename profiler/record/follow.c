#include "record/follow.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/say.h"
#include "dump/live.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SEARCH_PAUSE_NS (100 * CLF_MILLISECOND)
#define ATTACH_PAUSE_MAX_NS (5 * CLF_SECOND)
#define WARN_AFTER_NS (3 * CLF_SECOND)

enum {
    START_POLL_US = 1000,
    POLL_MS = 20,
    SEARCH_SHARE = 50, /* of our time, where there are many processes to search for children */
};

struct followed {
    pid_t pid;
    struct clf_control *control; /* NULL until it is found to have a scheduler */
    bool is_on, has_ended, was_warned_of;
    struct clf_error why_not; /* while it is not on */
    int64_t silent_since;     /* or 0 */
    int64_t attach_at, attach_pause;
};

struct clf_follower {
    struct clf_follow_options options;
    struct followed *all;
    size_t count;
    pthread_t thread;
    int stop, ended; /* eventfds */
};

static bool is_because(const struct followed *process, const char *code)
{
    return process->why_not.code && strcmp(process->why_not.code, code) == 0;
}

static bool runs_no_fibers(const struct followed *process)
{
    return process->has_ended || is_because(process, "no_fibers") ||
           is_because(process, "no_runtime") || is_because(process, "ended") ||
           is_because(process, "bad_input");
}

static bool has_ended(pid_t pid)
{
    pid_t *tids;
    size_t count = clf_list_threads(pid, &tids), ended = 0;
    while (ended < count && clf_thread_has_ended(clf_thread_status(tids[ended])))
        ended++;
    free(tids);
    return ended == count;
}

/* Forgets the processes that have ended, and adds new descendants. */
static void search(struct clf_follower *follower, const struct clf_pids *more)
{
    struct clf_pids pids = {0};
    size_t kept = 0;
    for (size_t i = 0; i < follower->count; i++) {
        if (follower->all[i].has_ended)
            continue;
        clf_pids_add(&pids, follower->all[i].pid);
        follower->all[kept++] = follower->all[i];
    }
    for (size_t i = 0; i < more->count; i++) {
        pid_t pid = clf_status_number(more->items[i], "Tgid");
        if (!clf_pids_has(&pids, pid > 0 ? pid : more->items[i]))
            clf_pids_add(&pids, pid > 0 ? pid : more->items[i]);
    }
    clf_add_descendants(&pids);
    follower->all = clf_resize(follower->all, pids.count + 1, sizeof *follower->all);
    for (follower->count = kept; follower->count < pids.count; follower->count++)
        follower->all[follower->count] = (struct followed){.pid = pids.items[follower->count]};
    free(pids.items);
}

static void let_go(struct followed *process)
{
    clf_control_detach(process->control);
    process->control = NULL;
    process->is_on = false;
    process->silent_since = 0;
}

static void turn_off(const struct clf_follower *follower, struct followed *process)
{
    struct clf_error error;
    bool is_whole = clf_control_turn_off(process->control, follower->options.patience, &error);
    if (!follower->options.collect)
        return;
    if (!is_whole)
        clf_say("warning: the profile lacks the waits that were still going on, and the latest of "
                "the others: %s",
                error.message);
    follower->options.collect(process->pid, clf_control_result(process->control));
}

/* A process may yet exec or load the library, but the longer it has not, the less likely that is.
 */
static void try_later(struct followed *process)
{
    let_go(process);
    if (is_because(process, "failed")) /* each try disturbs it */
        process->attach_pause = ATTACH_PAUSE_MAX_NS;
    else if (process->attach_pause < ATTACH_PAUSE_MAX_NS)
        process->attach_pause += process->attach_pause / 2 + POLL_MS * CLF_MILLISECOND;
    process->attach_at = clf__now() + process->attach_pause;
}

static void advance(const struct clf_follower *follower, struct followed *process)
{
    const struct clf_follow_options *options = &follower->options;
    if (process->has_ended || (process->is_on && clf_control_is_on(process->control)))
        return;
    if (process->is_on) {
        turn_off(follower, process);
        let_go(process);
        process->attach_at = process->attach_pause = 0;
    }
    if (!process->control && clf__now() >= process->attach_at) {
        process->control = clf_control_attach(process->pid, options->observer, &process->why_not);
        if (!process->control)
            try_later(process);
    }
    if (!process->control) {
        process->has_ended = has_ended(process->pid);
        return;
    }
    process->is_on = clf_control_turn_on(process->control, options->argument, 0, &process->why_not);
    if (process->is_on && process->silent_since && process->was_warned_of)
        clf_say("process %d has answered, after %.1f seconds", process->pid,
                (double)(clf__now() - process->silent_since) / CLF_SECOND);
    if (process->is_on)
        process->why_not.code = NULL;
    if (!is_because(process, "no_answer"))
        process->silent_since = 0;
    else if (!process->silent_since)
        process->silent_since = clf__now();
    if (!process->is_on && !process->silent_since && !is_because(process, "no_runtime"))
        try_later(process);
}

/* `silent_before` spares a process that has not been asked for long. */
static void warn_of(const struct clf_follower *follower, struct followed *process,
                    int64_t silent_before)
{
    if (!process->why_not.code || runs_no_fibers(process) || process->was_warned_of ||
        process->silent_since > silent_before)
        return;
    clf_say("warning: %s: %s", follower->options.consequence, process->why_not.message);
    process->was_warned_of = true;
}

/* Returns whether any process is left. */
static bool advance_all(struct clf_follower *follower)
{
    bool is_any_left = false;
    for (size_t i = 0; i < follower->count; i++) {
        advance(follower, &follower->all[i]);
        warn_of(follower, &follower->all[i], clf__now() - WARN_AFTER_NS);
        is_any_left |= !follower->all[i].has_ended;
    }
    return is_any_left;
}

static void let_all_go(struct clf_follower *follower)
{
    /* First, so that all end at about the same time, however slow one of them is. */
    for (size_t i = 0; i < follower->count; i++)
        if (follower->all[i].is_on)
            clf__lease_lock(clf_control_result(follower->all[i].control), CLF_LEASE_WANTED,
                            F_UNLCK);
    for (size_t i = 0; i < follower->count; i++) {
        if (follower->all[i].is_on)
            turn_off(follower, &follower->all[i]);
        else if (follower->all[i].control) /* it may have come on since we looked */
            clf_control_turn_off(follower->all[i].control, follower->options.patience,
                                 &(struct clf_error){0});
        let_go(&follower->all[i]);
    }
}

static void *follow(void *argument)
{
    struct clf_follower *follower = argument;
    struct pollfd stop = {.fd = follower->stop, .events = POLLIN};
    for (int64_t search_at = 0; advance_all(follower) && poll(&stop, 1, POLL_MS) <= 0;) {
        int64_t began = clf__now();
        if (began < search_at)
            continue;
        search(follower, &(struct clf_pids){0});
        search_at = began + SEARCH_PAUSE_NS + (clf__now() - began) * SEARCH_SHARE;
    }
    int64_t patience = (int64_t)(follower->options.patience * CLF_SECOND);
    for (size_t i = 0; i < follower->count; i++)
        warn_of(follower, &follower->all[i], clf__now() - patience);
    let_all_go(follower);
    eventfd_write(follower->ended, 1);
    return NULL;
}

/* Returns whether the observer is on in any of them, or one that is stuck may yet answer. */
static bool await_answers(struct clf_follower *follower)
{
    const struct clf_follow_options *options = &follower->options;
    int64_t limit = clf__now() + (int64_t)(options->patience * CLF_SECOND);
    for (;; usleep(START_POLL_US)) {
        bool is_any_on = false, is_any_silent = false, is_any_starting = false;
        for (struct followed *process = follower->all; process < follower->all + follower->count;
             process++) {
            advance(follower, process);
            is_any_on |= process->is_on;
            is_any_silent |= process->silent_since != 0;
            is_any_starting |= is_because(process, "no_runtime");
        }
        if (!(is_any_silent || (options->is_required && !is_any_on && is_any_starting)) ||
            clf__now() >= limit + (is_any_silent ? POLL_MS * CLF_MILLISECOND : 0))
            return is_any_on || is_any_silent;
    }
}

/* A wrapper's lack of fibers says less than what is wrong with its child. */
static const struct clf_error *best_reason(const struct clf_follower *follower)
{
    for (size_t i = 0; i < follower->count; i++)
        if ((follower->all[i].why_not.code && !runs_no_fibers(&follower->all[i])) ||
            is_because(&follower->all[i], "no_runtime"))
            return &follower->all[i].why_not;
    return &follower->all[0].why_not;
}

static bool start_thread(struct clf_follower *follower, struct clf_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int number = follower->stop < 0 || follower->ended < 0
                     ? EMFILE
                     : pthread_create(&follower->thread, NULL, follow, follower);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !number ||
           clf_fail(error, "system_error", "cannot start a thread: %s", strerror(number));
}

static void free_follower(struct clf_follower *follower)
{
    close(follower->stop);
    close(follower->ended);
    free(follower->all);
    free(follower);
}

struct clf_follower *clf_follow(const struct clf_pids *pids,
                                const struct clf_follow_options *options, struct clf_error *error)
{
    struct clf_follower *follower = clf_alloc(1, sizeof *follower);
    *follower = (struct clf_follower){
        .options = *options, .stop = eventfd(0, EFD_CLOEXEC), .ended = eventfd(0, EFD_CLOEXEC)};
    search(follower, pids);
    if (!await_answers(follower) && options->is_required)
        *error = *best_reason(follower);
    else if (start_thread(follower, error))
        return follower;
    let_all_go(follower);
    free_follower(follower);
    return NULL;
}

int clf_follower_ended(const struct clf_follower *follower)
{
    return follower->ended;
}

void clf_follower_stop(struct clf_follower *follower)
{
    eventfd_write(follower->stop, 1);
}

void clf_follower_destroy(struct clf_follower *follower, struct clf_error *why_not)
{
    if (!follower)
        return;
    clf_follower_stop(follower);
    pthread_join(follower->thread, NULL);
    if (why_not && follower->count > 0)
        *why_not = *best_reason(follower);
    free_follower(follower);
}
