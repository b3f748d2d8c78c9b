/* Wait profiles. A fiber's life is a sequence of *spans*, in each of which it is parked, queued or
 * running. `accounted_to` is the time up to which its spans have been counted.
 *
 * The fiber's worker counts the spans since then just before and just after each turn, while the
 * stack is not changing. The thread that stops the profile counts what is left. The fiber's lock
 * keeps those two from counting a span twice, and keeps the fiber from resuming while its stack is
 * read. */
#include "base/clock.h"
#include "base/compiler.h"
#include "base/options.h"
#include "base/own_call.h"
#include "base/own_fd.h"
#include "formats/tally/tally.h"
#include "observe/observers.h"
#include "observe/waits/wait_sampling.h"
#include "observe/walk.h"
#include "sched/wait.h"

#include <clearfiber/observe.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FREQUENCY_DEFAULT = 1000,
    FREQUENCY_MAX = 10000000,
    DEPTH_MAX = 256,
};

static _Atomic int64_t started_at, stopped_at, frequency;
static _Atomic bool counts_running;

/* Guards the next three variables. */
static pthread_mutex_t profile_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_tally *tally;
static int output;
/* A profile goes through these in turn. Whoever moves it out of OFF or ON does the starting or the
 * stopping, partly without the lock. */
static enum {
    OFF,
    STARTING,
    ON,
    STOPPING
} stage;

/* Each worker samples by itself, so this is per thread. */
static CLF_THREAD_LOCAL struct clf_wait_sampling workers_sampling;

/* What a fiber did since it was last counted. */
struct account {
    int64_t parked, queued, running;
    uint8_t reason;
    const struct clf_label *label;
    bool is_whole;
    size_t depth;
    uintptr_t frames[DEPTH_MAX];
};

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

/* Advances `accounted_to` to now, or to the end of the profile, and stores that in *to. Returns the
 * time from which counting starts. */
static int64_t advance(clf_fiber *fiber, int64_t now, int64_t *to)
{
    struct clf_observed_fiber *observed = clf__observed(fiber);
    int64_t from = observed->accounted_to > started_at ? observed->accounted_to : started_at;
    *to = clamp(now < stopped_at ? now : stopped_at, from, CLF_NEVER);
    observed->accounted_to = *to;
    return from;
}

static void count_waiting(clf_fiber *fiber, int64_t now, struct account *account)
{
    int64_t to, from = advance(fiber, now, &to);
    uint8_t reason = CLF_PEEK(fiber->task.reason);
    atomic_thread_fence(memory_order_acquire); /* pairs with note_wake */
    int64_t woken_at = reason ? to : CLF_PEEK(clf__observed(fiber)->woken_at);
    /* A busy worker fires timers late. The time after the deadline counts as queued, and not as
     * parked. */
    int64_t due = CLF_PEEK(fiber->timer.due);
    if ((reason || fiber->task.result == -ETIMEDOUT) && due != 0 && due < woken_at)
        woken_at = due;
    woken_at = clamp(woken_at, from, to);
    account->reason = reason ? reason : CLF_PEEK(clf__observed(fiber)->woken_from);
    account->parked = woken_at - from;
    account->queued = to - woken_at;
    account->running = 0;
}

static void count_running(clf_fiber *fiber, int64_t now, struct account *account)
{
    int64_t to, from = advance(fiber, now, &to);
    account->parked = account->queued = 0;
    account->running = counts_running ? to - from : 0;
}

static void take_stack(const clf_fiber *fiber, struct account *account)
{
    account->label = fiber->label;
    if (account->running == 0 && fiber->coro && !clf__block_is_new(&fiber->coro->block)) {
        account->depth =
            clf__walk_suspended(fiber->coro, account->frames, DEPTH_MAX, &account->is_whole);
        for (size_t i = 0; i < account->depth; i++)
            account->frames[i]--;
        return;
    }
    const uintptr_t outermost[] = {(uintptr_t)fiber->fn, (uintptr_t)clf_fiber_main,
                                   (uintptr_t)clf__root_addresses.start,
                                   (uintptr_t)clf__root_addresses.root - 1};
    memcpy(account->frames, outermost, sizeof outermost);
    account->depth = sizeof outermost / sizeof *outermost;
    account->is_whole = true;
}

static void add_span(const struct account *account, const char *reason, int64_t nanoseconds)
{
    if (tally && nanoseconds > 0)
        clf__tally_add(tally, &(struct clf_tally_sample){
                                  .frames = account->frames,
                                  .depth = account->depth,
                                  .is_cut = !account->is_whole,
                                  .cut_by = account->depth == DEPTH_MAX ? CLF_TALLY_DEPTH_LIMIT
                                                                        : CLF_TALLY_NO_CFI,
                                  .reason = reason,
                                  .label = account->label ? account->label->text : NULL,
                                  .count = 1,
                                  .nanoseconds = (uint64_t)nanoseconds,
                              });
}

static void add_account(const struct account *account)
{
    int callers_errno = errno;
    clf__own_lock(&profile_lock);
    if (account->parked)
        add_span(account, clf__wait_reason_texts[account->reason], account->parked);
    add_span(account, "queued", account->queued);
    add_span(account, "running", account->running);
    pthread_mutex_unlock(&profile_lock);
    errno = callers_errno;
}

/* Decides whether to record this account. If so, its weight is raised to make up for those that
 * were skipped. */
static bool is_sampled(struct clf_worker *worker, int64_t now, struct account *account)
{
    struct clf_wait_sampling *sampling = &workers_sampling;
    int64_t total = account->parked + account->queued + account->running, point = 0;
    if (total == 0)
        return false;
    if (sampling->credited_at < started_at)
        *sampling = (struct clf_wait_sampling){0};
    int64_t weight = clf__wait_sampling_weigh(sampling, frequency, now, total,
                                              clf__worker_random(worker), &point);
    if (weight > total) { /* the span that contains the point gets all the weight */
        bool is_parked = point < account->parked;
        account->parked = is_parked ? weight : 0;
        account->queued = !is_parked && account->queued ? weight : 0;
        account->running = account->running ? weight : 0;
    }
    return weight > 0;
}

static void count_turn(struct clf_worker *worker, clf_fiber *fiber,
                       void (*count)(clf_fiber *, int64_t, struct account *))
{
    struct account account;
    int64_t now = clf__now();
    clf__lock(&fiber->lock);
    count(fiber, now, &account);
    bool is_taken = is_sampled(worker, now, &account);
    if (is_taken)
        take_stack(fiber, &account);
    clf__unlock(&fiber->lock);
    if (is_taken)
        add_account(&account);
}

static void note_wake(clf_fiber *fiber)
{
    CLF_POKE(clf__observed(fiber)->woken_from, CLF_PEEK(fiber->task.reason));
    CLF_POKE(clf__observed(fiber)->woken_at, clf__now());
    atomic_thread_fence(memory_order_release); /* the waker clears the reason next */
}

static void handle_event(const struct clf_event *event)
{
    switch (event->kind) {
    case CLF_EVENT_SPAWN:
        clf__observed(event->fiber)->accounted_to = clf__now();
        break;
    case CLF_EVENT_WAKE:
        note_wake(event->fiber);
        break;
    case CLF_EVENT_RUN:
        count_turn(event->worker, event->fiber, count_waiting);
        break;
    default: /* the turn has ended, or the rest of it will have another label */
        count_turn(event->worker, event->fiber, count_running);
    }
}

const struct clf_observer clf__wait_profile_observer = {
    .events = CLF_TURN_EVENTS | CLF_EVENT_SET(CLF_EVENT_SPAWN) | CLF_EVENT_SET(CLF_EVENT_WAKE) |
              CLF_EVENT_SET(CLF_EVENT_BEFORE_LABEL),
    .handle = handle_event,
};

static void count_at_stop(clf_fiber *fiber, void *context)
{
    (void)context;
    struct account account;
    clf__lock(&fiber->lock);
    bool is_live = fiber->id != 0 && !fiber->ended;
    if (is_live) {
        bool runs = fiber->coro && clf__block_state(&fiber->coro->block) != CLF_SUSPENDED;
        (runs ? count_running : count_waiting)(fiber, stopped_at, &account);
        take_stack(fiber, &account);
    }
    clf__unlock(&fiber->lock);
    if (is_live)
        add_account(&account);
}

/* The profile belongs to the parent. Another thread may have been changing the tally at the fork,
 * so it is not even freed. */
static void reset_in_child(void)
{
    profile_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (stage != OFF)
        CLF_OWN_CALL(close(output));
    clf__unsubscribe(&clf__wait_profile_observer);
    stage = OFF;
    tally = NULL;
}

static void stop_at_exit(void)
{
    clf_wait_profile_stop();
}

static void set_up_process(void)
{
    atexit(stop_at_exit);
    pthread_atfork(NULL, NULL, reset_in_child);
}

static int begin(const char *path, const clf_wait_profile_options *options)
{
    struct clf_tally *created = clf__tally_create("wait", 0);
    if (!created)
        return -ENOMEM;
    output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if ((output = output < 0 ? -errno : clf__own_fd(output)) < 0) {
        clf__tally_destroy(created);
        return output;
    }
    tally = created;
    frequency = options->frequency ? options->frequency : FREQUENCY_DEFAULT;
    counts_running = options->flags & CLF_WAIT_PROFILE_RUNNING;
    started_at = clf__now();
    stopped_at = CLF_NEVER;
    stage = STARTING;
    return 0;
}

int clf_wait_profile_start_sized(const char *path, const clf_wait_profile_options *options,
                                 size_t options_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, set_up_process);
    clf_wait_profile_options chosen;
    int error = clf__options_read(&chosen, sizeof chosen, options, options_size);
    if (error)
        return error;
    if (!path || chosen.frequency > FREQUENCY_MAX ||
        (chosen.flags & ~(uint32_t)CLF_WAIT_PROFILE_RUNNING))
        return -EINVAL;
    clf__own_lock(&profile_lock);
    error = stage != OFF ? -EALREADY : begin(path, &chosen);
    pthread_mutex_unlock(&profile_lock);
    if (error)
        return error;

    /* Without the lock, which workers need: subscribing may have to wait for a dump. */
    clf__subscribe(&clf__wait_profile_observer);
    clf__own_lock(&profile_lock);
    stage = ON;
    pthread_mutex_unlock(&profile_lock);
    return 0;
}

int clf_wait_profile_stop(void)
{
    clf__own_lock(&profile_lock);
    bool is_ours = stage == ON;
    if (is_ours)
        stage = STOPPING;
    pthread_mutex_unlock(&profile_lock);
    if (!is_ours)
        return -ESRCH;

    /* Stay subscribed during the visit, or a fiber that woke before it was visited would lose its
     * wait. */
    stopped_at = clf__now();
    clf__records_visit(count_at_stop, NULL);

    clf__own_lock(&profile_lock);
    struct clf_tally *finished = tally;
    int fd = output;
    clf__unsubscribe(&clf__wait_profile_observer);
    stage = OFF;
    tally = NULL;
    pthread_mutex_unlock(&profile_lock);

    int error = clf__tally_write(finished, fd);
    if (CLF_OWN_CALL(close(fd)) != 0 && !error)
        error = -errno;
    clf__tally_destroy(finished);
    return error;
}
