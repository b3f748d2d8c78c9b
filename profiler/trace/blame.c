#include "trace/blame.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Wakes can fan out at each step. This bounds the work on one delay, whose rest is then unknown. */
#define EFFORT_MAX UINT64_C(20000000)

enum {
    EVENTS_SEARCHED = 256 /* of all workers, for what a fiber did just before it parked */
};

/* An unlock that woke a waiter. While a fiber waits, every unlock wakes one. So these list a lock's
 * holders in order, though taking a lock is no event. */
struct clf_release {
    uint64_t lock;
    int64_t time;
    uint64_t holder;
    struct clf_step woken; /* with its parked span */
};

struct walk {
    struct clf_blame *blame;
    const struct clf_history *history;
    uint64_t effort_limit;
    uint32_t locks;    /* among the steps */
    bool has_returned; /* see return_from_client */
    uint32_t step_count;
    struct clf_step steps[CLF_STEPS_MAX];
};

static void follow(struct walk *walk, uint32_t fiber, int64_t from, int64_t until);

static bool is_on_the_way(const struct walk *walk, uint32_t fiber)
{
    for (uint32_t i = 0; i < walk->step_count; i++)
        if (walk->steps[i].fiber == fiber)
            return true;
    return false;
}

static void charge(struct walk *walk, struct clf_culprit cause, int64_t time, int64_t descheduled,
                   const struct clf_hold *hold)
{
    struct clf_blame *blame = walk->blame;
    if (time + descheduled <= 0)
        return;
    size_t index = 0;
    while (index < blame->share_count &&
           memcmp(&blame->shares[index].cause, &cause, sizeof cause) != 0)
        index++;
    blame->effort += 1 + index / 8;
    if (index == blame->share_count) {
        blame->shares = clf_grow(blame->shares, blame->share_count++, sizeof *blame->shares);
        blame->shares[index] = (struct clf_share){.cause = cause, .longest = -1};
    }
    struct clf_share *share = &blame->shares[index];
    share->time += time;
    share->descheduled += descheduled;
    if (time > share->longest) {
        share->longest = time;
        share->hold = hold;
        share->step_count = walk->step_count;
        memcpy(share->steps, walk->steps, walk->step_count * sizeof *walk->steps);
    }
}

static void charge_plainly(struct walk *walk, enum clf_culprit_kind kind, int64_t time)
{
    charge(walk, (struct clf_culprit){.kind = (uint8_t)kind}, time, 0, NULL);
}

/* Takes, out of what is left of an overlap with a hold, the share of one of the hold's parts. */
static int64_t take(int64_t *left, int64_t *whole, int64_t part)
{
    int64_t taken =
        part >= *whole ? *left : (int64_t)((double)*left * (double)part / (double)*whole);
    taken = clf_clamp(taken, 0, *left);
    *left -= taken;
    *whole -= part;
    return taken;
}

/* `ordinary` is the cause of time that is no particular turn's fault. */
static void charge_hold(struct walk *walk, const struct clf_hold *hold, int64_t overlap,
                        struct clf_culprit ordinary)
{
    int64_t whole = hold->end - hold->start;
    int64_t computed = take(&overlap, &whole, hold->computed);
    int64_t blocked = take(&overlap, &whole, hold->blocked);
    int64_t descheduled = take(&overlap, &whole, hold->descheduled), unexplained = overlap;
    if (hold->fiber == CLF_NO_INDEX) {
        charge(walk, ordinary, computed, 0, NULL);
        charge(walk, (struct clf_culprit){.kind = CLF_CULPRIT_MACHINE}, descheduled, 0, hold);
        return;
    }
    struct clf_culprit cause = {
        .is_under_lock = ordinary.kind == CLF_CULPRIT_WORK && ordinary.is_under_lock,
        .label = hold->label,
        .entry = walk->history->lives[hold->fiber].entry,
    };
    cause.kind = CLF_CULPRIT_HOG;
    if (hold->computed >= walk->blame->hog_least && hold->blocked == 0) {
        /* It was preempted often enough to account for what is unexplained. */
        charge(walk, cause, computed, descheduled + unexplained, hold);
        return;
    }
    charge(walk, hold->computed >= walk->blame->hog_least ? cause : ordinary, computed, descheduled,
           hold);
    cause.kind = CLF_CULPRIT_BLOCKED;
    bool mostly_blocked = hold->blocked >= hold->unexplained;
    charge(walk, cause, blocked + (mostly_blocked ? unexplained : 0), 0, hold);
    cause.kind = CLF_CULPRIT_HELD;
    charge(walk, cause, mostly_blocked ? 0 : unexplained, 0, hold);
}

/* For a span in which the fiber has its worker, or waits for it. */
static void follow_worker(struct walk *walk, struct clf_step step, int64_t from, int64_t until)
{
    if (step.span->worker == CLF_NO_INDEX) {
        charge_plainly(walk, CLF_CULPRIT_UNKNOWN, until - from);
        return;
    }
    const struct clf_lane *lane = &walk->history->lanes[step.span->worker];
    struct clf_culprit ordinary = {.is_under_lock = walk->locks > 0};
    if (step.span->state != CLF_SPAN_RUNNING) {
        ordinary.kind = CLF_CULPRIT_QUEUE;
        ordinary.worker = step.span->worker;
    } else {
        ordinary.kind = CLF_CULPRIT_WORK;
        ordinary.label = step.span->event->label;
        ordinary.entry = walk->history->lives[step.fiber].entry;
    }
    int64_t known = clf_clamp(lane->from, from, until), rest = until - known;
    charge_plainly(walk, CLF_CULPRIT_UNKNOWN, known - from);
    for (size_t i = clf_lane_hold_after(lane, known);
         i < lane->hold_count && lane->holds[i].start < until; i++) {
        const struct clf_hold *hold = &lane->holds[i];
        int64_t overlap = clf_earlier(hold->end, until) - clf_later(hold->start, known);
        charge_hold(walk, hold, overlap, ordinary);
        rest -= overlap;
    }
    charge(walk, ordinary, rest, 0, NULL);
}

static void charge_wait(struct walk *walk, const struct clf_span *parked, int64_t time)
{
    const struct clf_flight_event *wake = clf_span_wake(parked);
    struct clf_culprit cause = {
        .kind = CLF_CULPRIT_WAIT,
        .reason = parked->event->reason,
        .awaited = (uint8_t)clf_span_awaited(parked),
        .timed_out = wake && wake->detail == CLF_FLIGHT_BY_TIMER &&
                     clf_wait_class_of(walk->blame->roles, parked) != CLF_WAITS_FOR_TIME,
        .is_under_lock = walk->locks > 0,
        .site = walk->blame->sites[parked->event->place],
    };
    charge(walk, cause, time, 0, NULL);
}

static uint32_t joined_fiber(const struct walk *walk, const struct clf_span *parked)
{
    const struct clf_flight_event *park = parked->event;
    return park->kind == CLF_FLIGHT_PARK && park->awaits == CLF_FLIGHT_AWAITS_FIBER
               ? clf_history_find(walk->history, park->awaited)
               : CLF_NO_INDEX;
}

static size_t first_release_after(const struct clf_blame *blame, uint64_t lock, int64_t time)
{
    size_t low = 0;
    for (size_t high = blame->release_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct clf_release *release = &blame->releases[middle];
        if (release->lock > lock || (release->lock == lock && release->time > time))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Who holds a lock that has not been released again; or CLF_NO_INDEX if that is unknown. It is the
 * fiber that was woken last, unless that one was overtaken and waits again. */
static uint32_t last_holder(const struct walk *walk, const struct clf_span *parked,
                            const struct clf_release *last)
{
    if (!last || last->time < parked->start || last->woken.span[2].state != CLF_SPAN_RUNNING)
        return CLF_NO_INDEX;
    const struct clf_flight_event *next = last->woken.span[3].event;
    bool waits_again = next && next->kind == CLF_FLIGHT_PARK && next->awaited == last->lock;
    return waits_again || is_on_the_way(walk, last->woken.fiber) ? CLF_NO_INDEX : last->woken.fiber;
}

static void follow_lock(struct walk *walk, const struct clf_span *parked, int64_t from,
                        int64_t until)
{
    struct clf_blame *blame = walk->blame;
    uint64_t lock = parked->event->awaited;
    for (size_t i = first_release_after(blame, lock, from); from < until; i++) {
        const struct clf_release *last =
            i > 0 && blame->releases[i - 1].lock == lock ? &blame->releases[i - 1] : NULL;
        const struct clf_release *next = i < blame->release_count && blame->releases[i].lock == lock
                                             ? &blame->releases[i]
                                             : NULL;
        /* A release after this wait had given up may be a later holder's. */
        if (next && next->time > parked[1].start)
            next = NULL;
        int64_t end = next ? clf_earlier(next->time, until) : until;
        uint32_t holder =
            next ? clf_history_find(walk->history, next->holder) : last_holder(walk, parked, last);
        walk->locks++;
        /* The others are not woken until the last that was has run. */
        if (last && clf_span_wake(last->woken.span) && last->woken.span[2].start > from) {
            int64_t ran = clf_earlier(last->woken.span[2].start, end);
            follow(walk, last->woken.fiber, from, ran);
            from = ran;
        }
        if (holder != CLF_NO_INDEX)
            follow(walk, holder, from, end);
        walk->locks--;
        if (holder == CLF_NO_INDEX)
            charge_wait(walk, parked, end - from);
        blame->handovers += next && walk->locks == 0;
        from = end;
    }
}

static bool is_lock_wait(const struct clf_roles *roles, const struct clf_span *span)
{
    if (span->state != CLF_SPAN_PARKED || span->event->kind != CLF_FLIGHT_PARK)
        return false;
    enum clf_wait_class class = clf_wait_class_of(roles, span);
    return class == CLF_WAITS_FOR_LOCK || class == CLF_WAITS_FOR_PERMIT;
}

/* Only a fiber's worker notices its timer or its I/O. If that worker is in a long turn at the
 * flight's end, the wait may be over for all we know. Returns since when, or INT64_MAX. */
static int64_t unnoticed_from(const struct walk *walk, const struct clf_span *parked)
{
    if (parked[1].event || parked->worker == CLF_NO_INDEX ||
        (clf_span_awaited(parked) < CLF_FLIGHT_AWAITS_DESCRIPTOR &&
         clf_wait_class_of(walk->blame->roles, parked) != CLF_WAITS_FOR_TIME))
        return INT64_MAX;
    const struct clf_lane *lane = &walk->history->lanes[parked->worker];
    const struct clf_hold *last = lane->hold_count ? &lane->holds[lane->hold_count - 1] : NULL;
    return last && last->is_going_on ? last->start : INT64_MAX;
}

/* The fiber that this one woke last before it parked, from a wait for work; or CLF_NO_INDEX. */
static struct clf_step find_delegate(const struct walk *walk, const struct clf_span *parked)
{
    const struct clf_flight_event *park = parked->event, *event = park;
    const struct clf_flight_event *first = walk->history->flight->events;
    for (int i = 0; park->kind == CLF_FLIGHT_PARK && event > first && i < EVENTS_SEARCHED; i++) {
        walk->blame->effort++;
        if ((--event)->kind == CLF_FLIGHT_RUN && event->fiber == park->fiber)
            break;
        bool is_its_wake = event->kind == CLF_FLIGHT_WAKE && event->detail == CLF_FLIGHT_BY_FIBER &&
                           event->waker == park->fiber;
        uint32_t fiber = is_its_wake ? clf_history_find(walk->history, event->fiber) : CLF_NO_INDEX;
        if (fiber != CLF_NO_INDEX && walk->blame->roles->of[fiber].role == CLF_ROLE_SERVICE &&
            walk->blame->roles->classes[event->reason] == CLF_WAITS_FOR_EVENT)
            return (struct clf_step){fiber,
                                     clf_life_span_at(&walk->history->lives[fiber], event->time)};
    }
    return (struct clf_step){.fiber = CLF_NO_INDEX};
}

/* For a wait that no waker explains. If the waiter had just handed out work, it waits for that,
 * until the fiber that took it is idle again. Returns up to when that accounts for the wait. */
static int64_t follow_delegate(struct walk *walk, const struct clf_span *parked, int64_t from,
                               int64_t until)
{
    const struct clf_roles *roles = walk->blame->roles;
    if (clf_wait_class_of(roles, parked) != CLF_WAITS_FOR_EVENT)
        return from;
    struct clf_step step = find_delegate(walk, parked);
    if (step.fiber == CLF_NO_INDEX || is_on_the_way(walk, step.fiber))
        return from;
    while (step.span->state < CLF_SPAN_UNSEEN && step.span->start < until &&
           !(step.span->state == CLF_SPAN_PARKED && clf_is_idle(roles, step.fiber, step.span, 0))) {
        step.span++;
        walk->blame->effort++;
    }
    int64_t end = clf_clamp(step.span->start, from, until);
    follow(walk, step.fiber, from, end);
    return end;
}

/* The wakes have led to a fiber that waited for some client. That one is not slow: its request only
 * happened to set the waker going. So the delayed fiber's own wait is all that is known. */
static void return_from_client(const struct walk *walk, int64_t from, int64_t until)
{
    struct walk first = *walk;
    first.step_count = 1;
    first.has_returned = true;
    const struct clf_span *parked = first.steps[0].span;
    charge_wait(&first, parked, until - follow_delegate(&first, parked, from, until));
}

static void follow_wait(struct walk *walk, const struct clf_span *parked, int64_t from,
                        int64_t until)
{
    if (is_lock_wait(walk->blame->roles, parked)) {
        follow_lock(walk, parked, from, until);
        return;
    }
    if (walk->step_count > 1 && !walk->locks && !walk->has_returned &&
        clf_awaits_client(walk->blame->roles, parked)) {
        return_from_client(walk, from, until);
        return;
    }
    const struct clf_flight_event *wake = clf_span_wake(parked);
    uint32_t waker = wake && wake->detail == CLF_FLIGHT_BY_FIBER
                         ? clf_history_find(walk->history, wake->waker)
                         : joined_fiber(walk, parked);
    if (waker != CLF_NO_INDEX && !is_on_the_way(walk, waker)) {
        follow(walk, waker, from, until);
        return;
    }
    from = follow_delegate(walk, parked, from, until);
    int64_t held = clf_clamp(unnoticed_from(walk, parked), from, until);
    charge_wait(walk, parked, held - from);
    if (held < until)
        follow_worker(walk, walk->steps[walk->step_count - 1], held, until);
}

static void follow(struct walk *walk, uint32_t fiber, int64_t from, int64_t until)
{
    if (from >= until)
        return;
    if (walk->step_count == CLF_STEPS_MAX || is_on_the_way(walk, fiber) ||
        walk->blame->effort > walk->effort_limit) {
        charge_plainly(walk, CLF_CULPRIT_UNKNOWN, until - from);
        return;
    }
    const struct clf_life *life = &walk->history->lives[fiber];
    const struct clf_span *span = clf_life_span_at(life, from);
    struct clf_step *step = &walk->steps[walk->step_count++];
    *step = (struct clf_step){fiber, span};
    /* Before a fiber was spawned, it waited for its spawner. That one held no lock for it. */
    int64_t born = clf_clamp(span->start, from, until);
    uint32_t spawner = born > from && span->event->kind == CLF_FLIGHT_SPAWN && !walk->locks
                           ? clf_history_find(walk->history, span->event->spawner)
                           : CLF_NO_INDEX;
    if (spawner != CLF_NO_INDEX)
        follow(walk, spawner, from, born);
    else
        charge_plainly(walk, CLF_CULPRIT_UNKNOWN, born - from);
    for (from = born; from < until; span++) {
        int64_t end =
            span < life->spans + life->span_count ? clf_earlier(span[1].start, until) : until;
        step->span = span;
        walk->blame->effort++;
        if (span->state >= CLF_SPAN_UNSEEN)
            charge_plainly(walk, CLF_CULPRIT_UNKNOWN, end - from);
        else if (span->state == CLF_SPAN_PARKED)
            follow_wait(walk, span, from, end);
        else
            follow_worker(walk, *step, from, end);
        from = end;
    }
    walk->step_count--;
}

void clf_blame_share_out(struct clf_blame *blame, uint32_t fiber, int64_t from, int64_t until)
{
    struct walk walk = {.blame = blame,
                        .history = blame->roles->history,
                        .effort_limit = blame->effort + EFFORT_MAX};
    free(blame->shares);
    blame->shares = NULL;
    blame->share_count = blame->handovers = 0;
    follow(&walk, fiber, from, until);
}

static int by_lock_and_time(const void *left, const void *right)
{
    const struct clf_release *a = left, *b = right;
    if (a->lock != b->lock)
        return a->lock < b->lock ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->woken.span > b->woken.span) - (a->woken.span < b->woken.span);
}

static void list_releases(struct clf_blame *blame)
{
    const struct clf_history *history = blame->roles->history;
    for (uint32_t fiber = 0; fiber < history->life_count; fiber++) {
        const struct clf_life *life = &history->lives[fiber];
        for (const struct clf_span *span = life->spans; span < life->spans + life->span_count;
             span++) {
            const struct clf_flight_event *wake =
                is_lock_wait(blame->roles, span) ? clf_span_wake(span) : NULL;
            if (!wake || wake->detail == CLF_FLIGHT_BY_CANCEL ||
                wake->detail >= CLF_FLIGHT_BY_TIMER)
                continue;
            blame->releases =
                clf_grow(blame->releases, blame->release_count, sizeof *blame->releases);
            blame->releases[blame->release_count++] =
                (struct clf_release){span->event->awaited,
                                     wake->time,
                                     wake->detail == CLF_FLIGHT_BY_FIBER ? wake->waker : 0,
                                     {fiber, span}};
        }
    }
    if (blame->release_count)
        qsort(blame->releases, blame->release_count, sizeof *blame->releases, by_lock_and_time);
}

static void number_sites(struct clf_blame *blame)
{
    const struct clf_flight *flight = blame->roles->history->flight;
    struct clf_intern sites = {0};
    blame->sites = clf_alloc(flight->place_count, sizeof *blame->sites);
    for (size_t i = 0; i < flight->place_count; i++) {
        const struct clf_flight_place *place = &flight->places[i];
        const struct clf_flight_frame *own =
            place->own < place->depth ? &place->frames[place->own] : NULL;
        char *key = !own        ? clf_format("%zu", i)
                    : own->file ? clf_format("%s:%u", own->file, own->line)
                                : clf_format("%s+%llx", own->object ? own->object : "",
                                             (unsigned long long)own->offset);
        blame->sites[i] = clf_intern(&sites, key, strlen(key));
        free(key);
    }
    clf_intern_deinit(&sites);
}

void clf_blame_init(struct clf_blame *blame, const struct clf_roles *roles, int64_t hog_least)
{
    *blame = (struct clf_blame){.roles = roles, .hog_least = hog_least};
    list_releases(blame);
    number_sites(blame);
}

void clf_blame_deinit(struct clf_blame *blame)
{
    free(blame->releases);
    free(blame->sites);
    free(blame->shares);
}
