#include "trace/findings.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Tracing stops after about a second. The delays that are left are the shortest. */
#define EFFORT_MAX UINT64_C(40000000)
#define HOG_LEAST (5 * CLF_TRACE_MILLISECOND)

enum {
    /* A busy machine slows all computing. Up to this factor, that is the computing's cost. */
    SLOWDOWN_MAX = 30,
};

struct judge {
    struct clf_findings *findings;
    const struct clf_history *history;
    int64_t threshold;
    bool has_requests;
    struct clf_blame blame;
    struct clf_intern causes; /* numbered as the findings are */
};

static struct clf_delay measure(struct clf_stretch stretch)
{
    struct clf_delay delay = {.stretch = stretch, .finding = CLF_NO_INDEX};
    for (const struct clf_span *span = stretch.first; span < stretch.end; span++)
        *(span->state == CLF_SPAN_RUNNING  ? &delay.running
          : span->state == CLF_SPAN_QUEUED ? &delay.queued
                                           : &delay.parked) += span[1].start - span->start;
    delay.may_be_shorter = stretch.first->may_start_later;
    return delay;
}

static void consider(struct judge *judge, struct clf_stretch stretch)
{
    struct clf_findings *findings = judge->findings;
    if (clf_stretch_length(&stretch) < judge->threshold)
        return;
    findings->delays = clf_grow(findings->delays, findings->delay_count, sizeof *findings->delays);
    findings->delays[findings->delay_count++] = measure(stretch);
    findings->slow_requests += stretch.is_request;
}

/* Outside requests, work may take as long as it likes. What matters is a wait for a worker or a
 * lock; and a turn that has not ended, since those whom it keeps waiting cannot be seen yet.
 * In work that a request handed on, any one wait delays that request. */
static void consider_spans(struct judge *judge, const struct clf_stretch *stretch)
{
    for (const struct clf_span *span = stretch->first; span < stretch->end; span++) {
        bool is_last = span + 1 == stretch->end && stretch->is_going_on;
        if (span->state == CLF_SPAN_QUEUED || (span->state == CLF_SPAN_RUNNING && is_last) ||
            (span->state == CLF_SPAN_PARKED &&
             (stretch->is_handed_on ||
              clf_wait_class_of(judge->blame.roles, span) == CLF_WAITS_FOR_LOCK)))
            consider(judge,
                     (struct clf_stretch){.first = span,
                                          .end = span + 1,
                                          .fiber = stretch->fiber,
                                          .label = span->event->label,
                                          .is_handed_on = stretch->is_handed_on,
                                          .is_cut = span == stretch->first && stretch->is_cut,
                                          .is_going_on = is_last});
    }
}

static int longest_first(const void *left, const void *right)
{
    const struct clf_stretch *a = &((const struct clf_delay *)left)->stretch;
    const struct clf_stretch *b = &((const struct clf_delay *)right)->stretch;
    if (clf_stretch_length(a) != clf_stretch_length(b))
        return clf_stretch_length(a) > clf_stretch_length(b) ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

/* The largest share, if it is a third of the delay. The time that the OS took from a cause counts
 * for that cause only if it would have made a delay on an idle machine too. */
static struct clf_share main_share(const struct judge *judge, int64_t length)
{
    const struct clf_blame *blame = &judge->blame;
    const struct clf_share *best = NULL;
    int64_t best_weight = 0, machine = 0;
    for (size_t i = 0; i < blame->share_count; i++) {
        const struct clf_share *share = &blame->shares[i];
        bool bears_it =
            share->time >= judge->threshold && share->descheduled / SLOWDOWN_MAX <= share->time;
        int64_t weight = share->time + (bears_it ? share->descheduled : 0);
        machine += bears_it ? 0 : share->descheduled;
        if (share->cause.kind == CLF_CULPRIT_MACHINE) {
            machine += weight;
        } else if (weight > best_weight) {
            best = share;
            best_weight = weight;
        }
    }
    /* A lock passes each of its holders' lateness on to all its waiters. */
    if (best && best->cause.is_under_lock && best->time >= judge->threshold &&
        machine / SLOWDOWN_MAX <= best->time && best_weight + machine >= length / 3) {
        struct clf_share share = *best;
        share.descheduled = best_weight - best->time + machine;
        return share;
    }
    /* Without the OS, it would not have been slow at all. */
    bool tips_it = length - machine < judge->threshold && machine >= length / 3;
    if (tips_it || (machine > best_weight && machine >= length / 3))
        return (struct clf_share){.cause.kind = CLF_CULPRIT_MACHINE, .time = machine};
    if (best && best_weight >= length / 3)
        return *best;
    return (struct clf_share){.cause.kind = CLF_CULPRIT_UNKNOWN};
}

static void find_idlest(const struct clf_history *history, uint32_t busy, int64_t from,
                        int64_t until, struct clf_crowd *crowd)
{
    const struct clf_flight_ring *rings = history->flight->rings;
    crowd->idlest = CLF_NO_INDEX;
    for (uint32_t i = 0; i < history->flight->ring_count; i++) {
        if (i == busy || !rings[i].is_worker || rings[i].runtime != rings[busy].runtime ||
            history->lanes[i].from > from)
            continue;
        double load =
            (double)clf_lane_busy(&history->lanes[i], from, until) / (double)(until - from);
        if (crowd->idlest == CLF_NO_INDEX || load < crowd->idlest_load) {
            crowd->idlest = i;
            crowd->idlest_load = load;
        }
    }
}

/* Counts the turns of other fibers, and finds the label, or else the function, that had most. */
static void describe_crowd(struct judge *judge, uint32_t worker, const struct clf_stretch *stretch,
                           struct clf_crowd *crowd)
{
    const struct clf_history *history = judge->history;
    const struct clf_lane *lane = &history->lanes[worker];
    size_t label_count = history->flight->label_count;
    int64_t *times = clf_alloc(label_count + history->flight->place_count, sizeof *times),
            most = -1;
    for (size_t i = clf_lane_turn_after(lane, stretch->first->start);
         i < lane->turn_count && lane->turns[i].start < stretch->end->start; i++) {
        const struct clf_turn *turn = &lane->turns[i];
        if (turn->fiber == stretch->fiber)
            continue;
        int64_t *time =
            &times[turn->label ? turn->label : label_count + history->lives[turn->fiber].entry];
        crowd->turns++;
        if ((*time += turn->end - turn->start) > most) {
            most = *time;
            crowd->fiber = turn->fiber;
            crowd->label = turn->label;
        }
    }
    judge->blame.effort += crowd->turns;
    free(times);
}

static bool is_worth_telling(const struct judge *judge, const struct clf_delay *delay,
                             enum clf_culprit_kind kind)
{
    return delay->stretch.is_request || clf_holds_worker(kind) ||
           ((!judge->has_requests || delay->stretch.is_handed_on) && kind != CLF_CULPRIT_UNKNOWN);
}

/* A request that suffered from another fiber shows a cause best, as does a turn with a stack. */
static int merit(const struct clf_findings *findings, const struct clf_trace_finding *finding)
{
    const struct clf_share *share = &finding->share;
    bool is_own_doing = share->step_count == 1 && share->steps[0].span->state == CLF_SPAN_RUNNING;
    return 4 * findings->delays[finding->delay].stretch.is_request +
           2 * (share->hold && share->hold->seen_at) + !is_own_doing;
}

/* The only finding that is of a like wait by a fiber of the same function; or CLF_NO_INDEX. */
static uint32_t find_like_wait(const struct judge *judge, const struct clf_share *share)
{
    const struct clf_life *lives = judge->history->lives;
    uint32_t number = CLF_NO_INDEX;
    for (uint32_t i = 0; i < judge->findings->count; i++) {
        const struct clf_share *other = &judge->findings->items[i].share;
        struct clf_culprit cause = other->cause;
        cause.site = share->cause.site;
        if (memcmp(&cause, &share->cause, sizeof cause) != 0 ||
            lives[clf_last_step(other)->fiber].entry != lives[clf_last_step(share)->fiber].entry)
            continue;
        if (number != CLF_NO_INDEX)
            return CLF_NO_INDEX;
        number = i;
    }
    return number;
}

/* A holder's own wait belongs with the delays of those who wanted its lock. So does a wait at the
 * same place whose holder is unknown. One that began before the flight has no place, and belongs
 * with its like. */
static uint32_t number_of(struct judge *judge, const struct clf_trace_finding *found)
{
    struct clf_culprit cause = found->cause;
    struct clf_culprit under_lock = cause;
    uint32_t number;
    under_lock.is_under_lock = true;
    if (cause.kind == CLF_CULPRIT_WAIT && !clf_last_step(&found->share)->span->event->place &&
        (number = find_like_wait(judge, &found->share)) != CLF_NO_INDEX)
        return number;
    if (cause.kind == CLF_CULPRIT_WAIT &&
        clf_intern_find(&judge->causes, &under_lock, sizeof cause, &number))
        return number;
    for (number = 0;
         cause.kind == CLF_CULPRIT_WAIT && !cause.is_under_lock && number < judge->findings->count;
         number++) {
        const struct clf_trace_finding *finding = &judge->findings->items[number];
        const struct clf_flight_event *park =
            finding->cause.is_under_lock ? finding->share.steps[0].span->event : NULL;
        if (park && park->place && park->reason == cause.reason &&
            judge->blame.sites[park->place] == cause.site)
            return number;
    }
    return clf_intern(&judge->causes, &cause, sizeof cause);
}

static bool has_free_worker(const struct clf_crowd *crowd)
{
    return crowd->idlest != CLF_NO_INDEX && crowd->idlest_load < 0.5;
}

/* A pool's member that always finds another job never waits. Its jobs were queued all the same. */
static bool is_batch(const struct clf_trace_finding *found)
{
    return found->cause.kind == CLF_CULPRIT_HOG && !found->cause.is_under_lock &&
           found->share.hold->is_batch;
}

/* Files the delay under a finding. Returns false if it should be dropped. */
static bool trace_delay(struct judge *judge, size_t index)
{
    struct clf_findings *findings = judge->findings;
    struct clf_delay *delay = &findings->delays[index];
    int64_t from = delay->stretch.first->start, until = delay->stretch.end->start;
    clf_blame_share_out(&judge->blame, delay->stretch.fiber, from, until);
    struct clf_trace_finding found = {.delay = index,
                                      .share = main_share(judge, until - from),
                                      .handovers = judge->blame.handovers};
    found.cause = found.share.cause;
    if (!is_worth_telling(judge, delay, found.cause.kind))
        return false;
    bool is_queue = found.cause.kind == CLF_CULPRIT_QUEUE;
    if (is_queue) {
        find_idlest(judge->history, found.cause.worker, from, until, &found.crowd);
        judge->blame.effort += judge->history->flight->ring_count;
        if (has_free_worker(&found.crowd) && !found.cause.is_under_lock)
            found.cause.kind = CLF_CULPRIT_UNEVEN;
        else
            found.cause.worker = 0;
    }
    if (is_batch(&found)) {
        const struct clf_hold *turn = found.share.hold;
        find_idlest(judge->history, turn->worker, turn->start, turn->end, &found.crowd);
        found.cause = has_free_worker(&found.crowd)
                          ? (struct clf_culprit){.kind = CLF_CULPRIT_UNEVEN, .worker = turn->worker}
                          : (struct clf_culprit){.kind = CLF_CULPRIT_QUEUE};
    }
    delay->finding = number_of(judge, &found);
    if (delay->finding == findings->count) {
        if (is_queue)
            describe_crowd(judge, found.share.cause.worker, &delay->stretch, &found.crowd);
        findings->items = clf_grow(findings->items, findings->count, sizeof found);
        findings->items[findings->count++] = found;
    }
    struct clf_trace_finding *finding = &findings->items[delay->finding];
    if (clf_holds_worker(finding->cause.kind) && !finding->cause.is_under_lock &&
        merit(findings, &found) > merit(findings, finding)) {
        finding->delay = index;
        finding->share = found.share;
    }
    /* The requests that waited for this work have told of it already. */
    if (delay->stretch.is_handed_on && finding->requests)
        return false;
    ++*(delay->stretch.is_request ? &finding->requests : &finding->others);
    return true;
}

void clf_findings_init(struct clf_findings *findings, const struct clf_roles *roles,
                       const struct clf_stretches *stretches, int64_t threshold)
{
    *findings = (struct clf_findings){0};
    struct judge judge = {.findings = findings,
                          .history = roles->history,
                          .threshold = clf_later(threshold, 1),
                          .has_requests = stretches->request_count > 0};
    clf_blame_init(&judge.blame, roles, clf_earlier(threshold / 2, HOG_LEAST));
    const struct clf_stretch *longest = NULL;
    for (size_t i = 0; i < stretches->count; i++) {
        const struct clf_stretch *stretch = &stretches->items[i];
        if (!stretch->is_request) {
            consider_spans(&judge, stretch);
            continue;
        }
        consider(&judge, *stretch);
        if (!longest || clf_stretch_length(stretch) > clf_stretch_length(longest))
            longest = stretch;
    }
    if (longest)
        findings->longest = measure(*longest);
    if (findings->delay_count)
        qsort(findings->delays, findings->delay_count, sizeof *findings->delays, longest_first);

    size_t kept = 0;
    for (size_t i = 0; i < findings->delay_count; i++) {
        findings->delays[kept] = findings->delays[i];
        bool is_traced = judge.blame.effort < EFFORT_MAX;
        bool stays =
            is_traced ? trace_delay(&judge, kept) : findings->delays[kept].stretch.is_request;
        findings->untraced += stays && !is_traced;
        kept += stays;
    }
    findings->delay_count = kept;
    clf_blame_deinit(&judge.blame);
    clf_intern_deinit(&judge.causes);
}

void clf_findings_deinit(struct clf_findings *findings)
{
    free(findings->delays);
    free(findings->items);
}
