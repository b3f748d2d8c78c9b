/* Wait profiles. A fiber's life is a sequence of *spans*, in each of which it is parked, queued or
 * running. `accounted_to` is the time up to which its spans have been counted.
 *
 * The fiber's worker counts the spans since then just before and just after each turn, while the
 * stack is not changing. The thread that stops the profile counts what is left. The fiber's lock
 * keeps those two from counting a span twice, and keeps the fiber from resuming while its stack is
 * read.
 *
 * The program may take one profile, and a command another at the same time. They share
 * `accounted_to`: whoever advances it gives each profile the part that lies within its time. */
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

struct profile {
    /* It counts the time between these. The first is 0 while it is not being taken. */
    _Atomic int64_t started_at, stopped_at;
    _Atomic int64_t frequency;
    _Atomic bool counts_running;
    struct clf_tally *tally;
};

enum {
    PROGRAMS,
    OUTSIDERS,
    PROFILES
};

static struct profile profiles[PROFILES];

/* Guards the tallies, and the next two variables, which are of the program's profile. */
static pthread_mutex_t profile_lock = PTHREAD_MUTEX_INITIALIZER;
static int output;
/* A profile goes through these in turn. Whoever moves it out of OFF or ON does the starting or the
 * stopping, partly without the lock. */
static enum {
    OFF,
    STARTING,
    ON,
    STOPPING
} stage;

/* A lock of its own, since workers need the other, and subscribing may have to wait for a dump. */
static pthread_mutex_t subscription_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned subscriptions;

/* Each worker samples by itself, so this is per thread. */
static CLF_THREAD_LOCAL struct clf_wait_sampling workers_sampling[PROFILES];

/* What a fiber did since it was last counted: it ran, or it was parked and then queued. */
struct spans {
    int64_t from, woken_at, to;
    bool is_running;
    uint8_t reason;
};

/* One profile's part of that. */
struct account {
    int64_t parked, queued, running;
};

struct stack {
    const struct clf_label *label;
    bool is_whole;
    size_t depth;
    uintptr_t frames[DEPTH_MAX];
};

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

static struct spans advance(clf_fiber *fiber, int64_t to, bool is_running)
{
    struct clf_observed_fiber *observed = clf__observed(fiber);
    struct spans spans = {.from = observed->accounted_to, .is_running = is_running};
    spans.to = observed->accounted_to = clamp(to, spans.from, CLF_NEVER);
    if (is_running)
        return spans;
    uint8_t reason = CLF_PEEK(fiber->task.reason);
    atomic_thread_fence(memory_order_acquire); /* pairs with note_wake */
    spans.woken_at = reason ? spans.to : CLF_PEEK(observed->woken_at);
    /* A busy worker fires timers late. The time after the deadline counts as queued, and not as
     * parked. */
    int64_t due = CLF_PEEK(fiber->timer.due);
    if ((reason || fiber->task.result == -ETIMEDOUT) && due != 0 && due < spans.woken_at)
        spans.woken_at = due;
    spans.reason = reason ? reason : CLF_PEEK(observed->woken_from);
    return spans;
}

static struct account account_for(const struct profile *profile, const struct spans *spans)
{
    int64_t started_at = profile->started_at;
    if (!started_at)
        return (struct account){0};
    int64_t from = clamp(spans->from, started_at, CLF_NEVER);
    int64_t to = clamp(clamp(spans->to, 0, profile->stopped_at), from, CLF_NEVER);
    if (spans->is_running)
        return (struct account){.running = profile->counts_running ? to - from : 0};
    int64_t woken_at = clamp(spans->woken_at, from, to);
    return (struct account){.parked = woken_at - from, .queued = to - woken_at};
}

static void take_stack(const clf_fiber *fiber, bool is_running, struct stack *stack)
{
    stack->label = fiber->label;
    if (!is_running && fiber->coro && !clf__block_is_new(&fiber->coro->block)) {
        stack->depth = clf__walk_suspended(fiber->coro, stack->frames, DEPTH_MAX, &stack->is_whole);
        for (size_t i = 0; i < stack->depth; i++)
            stack->frames[i]--;
        return;
    }
    const uintptr_t outermost[] = {(uintptr_t)fiber->fn, (uintptr_t)clf_fiber_main,
                                   (uintptr_t)clf__root_addresses.start,
                                   (uintptr_t)clf__root_addresses.root - 1};
    memcpy(stack->frames, outermost, sizeof outermost);
    stack->depth = sizeof outermost / sizeof *outermost;
    stack->is_whole = true;
}

static void add_span(struct clf_tally *tally, const struct stack *stack, const char *reason,
                     int64_t nanoseconds)
{
    if (tally && nanoseconds > 0)
        clf__tally_add(tally, &(struct clf_tally_sample){
                                  .frames = stack->frames,
                                  .depth = stack->depth,
                                  .is_cut = !stack->is_whole,
                                  .cut_by = stack->depth == DEPTH_MAX ? CLF_TALLY_DEPTH_LIMIT
                                                                      : CLF_TALLY_NO_CFI,
                                  .reason = reason,
                                  .label = stack->label ? stack->label->text : NULL,
                                  .count = 1,
                                  .nanoseconds = (uint64_t)nanoseconds,
                              });
}

static void add_accounts(const struct account *accounts, const struct stack *stack, uint8_t reason)
{
    int callers_errno = errno;
    clf__control_unsafe_depth++;
    clf__own_lock(&profile_lock);
    for (size_t i = 0; i < PROFILES; i++) {
        struct clf_tally *tally = profiles[i].tally;
        if (accounts[i].parked)
            add_span(tally, stack, clf__wait_reason_texts[reason], accounts[i].parked);
        add_span(tally, stack, "queued", accounts[i].queued);
        add_span(tally, stack, "running", accounts[i].running);
    }
    pthread_mutex_unlock(&profile_lock);
    clf__control_unsafe_depth--;
    errno = callers_errno;
}

static int64_t total_of(const struct account *account)
{
    return account->parked + account->queued + account->running;
}

/* Either empties the account, or raises its weight to make up for those that were emptied. */
static void sample(struct clf_worker *worker, size_t profile, int64_t now, struct account *account)
{
    struct clf_wait_sampling *sampling = &workers_sampling[profile];
    int64_t total = total_of(account), point = 0;
    if (sampling->credited_at < profiles[profile].started_at)
        *sampling = (struct clf_wait_sampling){0};
    int64_t weight = clf__wait_sampling_weigh(sampling, profiles[profile].frequency, now, total,
                                              clf__worker_random(worker), &point);
    if (weight != total) { /* the span that contains the point gets all the weight */
        bool is_parked = point < account->parked;
        account->parked = is_parked ? weight : 0;
        account->queued = !is_parked && account->queued ? weight : 0;
        account->running = account->running ? weight : 0;
    }
}

/* Counts the fiber's time up to `to`, and releases its lock, which the caller holds. Without a
 * worker, nothing is left out by sampling. */
static void count_and_unlock(struct clf_worker *worker, clf_fiber *fiber, int64_t to,
                             bool is_running)
{
    struct spans spans = advance(fiber, to, is_running);
    struct account accounts[PROFILES];
    bool is_taken = false;
    for (size_t i = 0; i < PROFILES; i++) {
        accounts[i] = account_for(&profiles[i], &spans);
        if (worker && total_of(&accounts[i]) > 0)
            sample(worker, i, to, &accounts[i]);
        is_taken |= total_of(&accounts[i]) > 0;
    }
    struct stack stack;
    if (is_taken)
        take_stack(fiber, is_running, &stack);
    clf__unlock(&fiber->lock);
    if (is_taken)
        add_accounts(accounts, &stack, spans.reason);
}

static void count_turn(struct clf_worker *worker, clf_fiber *fiber, bool is_running)
{
    int64_t now = clf__now();
    clf__lock(&fiber->lock);
    count_and_unlock(worker, fiber, now, is_running);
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
        count_turn(event->worker, event->fiber, false);
        break;
    default: /* the turn has ended, or the rest of it will have another label */
        count_turn(event->worker, event->fiber, true);
    }
}

const struct clf_observer clf__wait_profile_observer = {
    .events = CLF_TURN_EVENTS | CLF_EVENT_SET(CLF_EVENT_SPAWN) | CLF_EVENT_SET(CLF_EVENT_WAKE) |
              CLF_EVENT_SET(CLF_EVENT_BEFORE_LABEL),
    .handle = handle_event,
};

/* The observer stays subscribed meanwhile, or a fiber that woke before it was visited would lose
 * its wait. */
static void count_at_stop(clf_fiber *fiber, void *context)
{
    const struct profile *profile = context;
    clf__lock(&fiber->lock);
    if (fiber->id != 0 && !fiber->ended)
        count_and_unlock(NULL, fiber, profile->stopped_at,
                         fiber->coro && clf__block_state(&fiber->coro->block) != CLF_SUSPENDED);
    else
        clf__unlock(&fiber->lock);
}

/* The profiles belong to the parent. Another thread may have been changing a tally at the fork, so
 * they are not even freed. */
static void reset_in_child(void)
{
    profile_lock = subscription_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (stage != OFF)
        CLF_OWN_CALL(close(output));
    clf__unsubscribe(&clf__wait_profile_observer);
    subscriptions = 0;
    stage = OFF;
    memset(profiles, 0, sizeof profiles);
}

static void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

static struct clf_tally *create_tally(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, prepare_for_fork);
    return clf__tally_create("wait", 0);
}

static struct clf_tally *exchange_tally(struct profile *profile, struct clf_tally *next)
{
    clf__own_lock(&profile_lock);
    struct clf_tally *last = profile->tally;
    if (last && next)
        clf__tally_inherit(next, last);
    profile->tally = next;
    pthread_mutex_unlock(&profile_lock);
    return last;
}

static void begin(struct profile *profile, struct clf_tally *tally,
                  const clf_wait_profile_options *options)
{
    exchange_tally(profile, tally);
    profile->frequency = options->frequency ? options->frequency : FREQUENCY_DEFAULT;
    profile->counts_running = options->flags & CLF_WAIT_PROFILE_RUNNING;
    clf__own_lock(&subscription_lock);
    if (subscriptions++ == 0)
        clf__subscribe(&clf__wait_profile_observer);
    pthread_mutex_unlock(&subscription_lock);
    profile->stopped_at = CLF_NEVER;
    profile->started_at = clf__now();
}

/* Returns its tally. */
static struct clf_tally *finish(struct profile *profile)
{
    profile->started_at = 0;
    clf__own_lock(&subscription_lock);
    if (--subscriptions == 0)
        clf__unsubscribe(&clf__wait_profile_observer);
    pthread_mutex_unlock(&subscription_lock);
    return exchange_tally(profile, NULL);
}

/* The program's profile. */

static void stop_at_exit(void)
{
    clf_wait_profile_stop();
}

static void prepare_for_exit(void)
{
    atexit(stop_at_exit);
}

static int open_output(const char *path)
{
    output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if ((output = output < 0 ? -errno : clf__own_fd(output)) < 0)
        return output;
    stage = STARTING;
    return 0;
}

int clf_wait_profile_start_sized(const char *path, const clf_wait_profile_options *options,
                                 size_t options_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, prepare_for_exit);
    clf_wait_profile_options chosen;
    int error = clf__options_read(&chosen, sizeof chosen, options, options_size);
    if (error)
        return error;
    if (!path || chosen.frequency > FREQUENCY_MAX ||
        (chosen.flags & ~(uint32_t)CLF_WAIT_PROFILE_RUNNING))
        return -EINVAL;
    struct clf_tally *tally = create_tally();
    clf__own_lock(&profile_lock);
    error = stage != OFF ? -EALREADY : !tally ? -ENOMEM : open_output(path);
    pthread_mutex_unlock(&profile_lock);
    if (error) {
        clf__tally_destroy(tally);
        return error;
    }

    begin(&profiles[PROGRAMS], tally, &chosen);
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

    profiles[PROGRAMS].stopped_at = clf__now();
    clf__records_visit(count_at_stop, &profiles[PROGRAMS]);
    struct clf_tally *finished = finish(&profiles[PROGRAMS]);
    clf__own_lock(&profile_lock);
    int fd = output;
    stage = OFF;
    pthread_mutex_unlock(&profile_lock);

    int error = clf__tally_write(finished, fd);
    if (CLF_OWN_CALL(close(fd)) != 0 && !error)
        error = -errno;
    clf__tally_destroy(finished);
    return error;
}

/* A command's profile. */

static int start_from_outside(uint32_t frequency)
{
    if (frequency > FREQUENCY_MAX)
        return -EINVAL;
    struct clf_tally *tally = create_tally();
    if (!tally)
        return -ENOMEM;
    begin(&profiles[OUTSIDERS], tally, &(clf_wait_profile_options){.frequency = frequency});
    return 0;
}

static void stop_from_outside(void)
{
    profiles[OUTSIDERS].stopped_at = clf__now();
}

static void count_for_outsider(clf_fiber *fiber)
{
    count_at_stop(fiber, &profiles[OUTSIDERS]);
}

static int save_for_outsider(int fd, bool is_last)
{
    struct profile *profile = &profiles[OUTSIDERS];
    struct clf_tally *next = is_last ? NULL : create_tally();
    if (!is_last && !next)
        return 0; /* a later save will have it all */
    struct clf_tally *gathered = is_last ? finish(profile) : exchange_tally(profile, next);
    int error = clf__tally_append(gathered, fd);
    clf__tally_destroy(gathered);
    return error;
}

const struct clf_controlled clf__wait_profile_controlled = {
    .on = start_from_outside,
    .off = stop_from_outside,
    .visit_after_off = count_for_outsider,
    .save = save_for_outsider,
};
