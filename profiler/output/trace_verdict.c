/* Says what a finding means. Its figures are of the one delay that stands for it. */
#include "output/trace_words.h"

#include "base/memory.h"

#include <string.h>

#define SAY(...) clf_words_format(words, __VA_ARGS__)

enum {
    CONVOY_LEAST = 2, /* holders that one waiter had to let go first */
    STEPS_TOLD = 3,
};

static const char *fiber_in(struct clf_words *words, const struct clf_step *step)
{
    return clf_words_fiber(words, step->fiber, step->span->event->label);
}

static const char *at(struct clf_words *words, const char *place)
{
    return place ? SAY(" at %s", place) : "";
}

/* The title of a wait, and what it was for. */
struct wait_words {
    const char *title, *object;
};

static struct wait_words describe_wait(struct clf_words *words, const struct clf_span *parked)
{
    static const struct {
        const char *reason;
        int awaited; /* or -1 for any */
        struct wait_words words;
    } known[] = {
        {"read", CLF_FLIGHT_AWAITS_CONNECTED, {"Slow back end", "a back end's reply"}},
        {"write", CLF_FLIGHT_AWAITS_CONNECTED, {"Slow back end", "a back end to connect or read"}},
        {"poll", CLF_FLIGHT_AWAITS_CONNECTED, {"Slow back end", "a back end, in a poll"}},
        {"read", CLF_FLIGHT_AWAITS_ACCEPTED, {"Slow client", "a client to send"}},
        {"write", CLF_FLIGHT_AWAITS_ACCEPTED, {"Slow client", "a client to read"}},
        {"read", CLF_FLIGHT_AWAITS_LISTENER, {"Long wait", "a client to connect"}},
        {"read", -1, {"Slow I/O", "input"}},
        {"write", -1, {"Slow I/O", "room to write"}},
        {"poll", -1, {"Slow I/O", "a poll"}},
        {"close", -1, {"Slow I/O", "a close"}},
        {"file", -1, {"Slow I/O", "a file"}},
        {"blocking call", -1, {"Slow call in a pool", "a blocking pool's thread"}},
        {"sleep", -1, {"Sleep", "a sleep to end"}},
        {"join", -1, {"Long wait", "a fiber to end"}},
        {"channel send", -1, {"Long wait", "room in a channel"}},
        {"channel receive", -1, {"Long wait", "an item from a channel"}},
        {"once", -1, {"Long wait", "a call that is made once"}},
        {"", -1, {"Long wait", "something unknown"}},
    };
    const char *reason = words->flight->reasons[parked->event->reason];
    for (size_t i = 0; i < CLF_COUNT_OF(known); i++)
        if (strcmp(reason, known[i].reason) == 0 &&
            (known[i].awaited < 0 || known[i].awaited == (int)clf_span_awaited(parked)))
            return known[i].words;
    return (struct wait_words){"Long wait", SAY("a %s", reason)};
}

static const char *how_it_ended(struct clf_words *words, const struct clf_span *parked)
{
    const struct clf_flight_event *wake = clf_span_wake(parked);
    enum clf_wait_class class = clf_wait_class_of(&words->trace->roles, parked);
    if (!wake)
        return class == CLF_WAITS_FOR_LOCK ? ", and still does. `clearfiber dump` names its holder"
                                           : ", and still does";
    switch (wake->detail) {
    case CLF_FLIGHT_BY_TIMER:
        return class == CLF_WAITS_FOR_TIME ? "" : ", and timed out";
    case CLF_FLIGHT_BY_CANCEL:
        return ", and was cancelled";
    case CLF_FLIGHT_BY_THREAD:
        return SAY(", until thread %llu woke it", (unsigned long long)wake->waker);
    case CLF_FLIGHT_BY_FIBER:
        return ", until a fiber woke it whose own events are missing";
    default:
        return "";
    }
}

static const char *locate_wait(struct clf_words *words, const struct clf_step *step)
{
    const struct clf_flight_event *park = step->span->event;
    bool has_descriptor =
        park->kind == CLF_FLIGHT_PARK && park->awaits >= CLF_FLIGHT_AWAITS_DESCRIPTOR;
    const char *place = clf_words_place_and_caller(words, park->place);
    return SAY("%s%s%s", fiber_in(words, step), place ? at(words, place) : ", at an unknown place",
               has_descriptor ? SAY(", descriptor %d", (int)park->awaited) : "");
}

/* Nothing is recorded inside a turn, unless someone looked. So its two ends must locate it. */
static const char *locate_turn(struct clf_words *words, const struct clf_hold *hold)
{
    const struct clf_life *life = &words->trace->history.lives[hold->fiber];
    const char *fiber = SAY("fiber %llu", (unsigned long long)life->id);
    const char *seen = clf_words_place_and_caller(words, hold->seen_at);
    const char *began = clf_words_place(words, hold->began_at);
    const char *ended = clf_words_place(words, hold->ended_at);
    if (seen)
        return SAY("%s, seen in %s", fiber, seen);
    if (began && ended)
        return began == ended ? SAY("%s, between two waits at %s", fiber, began)
                              : SAY("%s, between %s and %s", fiber, began, ended);
    if (began)
        return SAY("%s, after %s", fiber, began);
    return SAY("%s, in %s%s", fiber, clf_words_work(words, 0, life->entry),
               ended ? SAY(", before %s", ended) : "");
}

static const char *added_by_os(struct clf_words *words, int64_t descheduled, int64_t length)
{
    return descheduled > length / 10 ? SAY("; the OS added %s", clf_words_time(words, descheduled))
                                     : "";
}

static void judge_turn(struct clf_words *words, const struct clf_trace_finding *finding,
                       struct clf_verdict *verdict)
{
    const struct clf_hold *hold = finding->share.hold;
    int64_t length = hold->end - hold->start;
    const char *how = "; whether it computed or blocked is unknown";
    verdict->title = "Held worker";
    if (finding->cause.kind == CLF_CULPRIT_HOG) {
        verdict->title = "Hog";
        how = hold->computed > length / 10 * 9
                  ? ", computing with no yield"
                  : SAY(", computing for %s with no yield", clf_words_time(words, hold->computed));
    } else if (finding->cause.kind == CLF_CULPRIT_BLOCKED) {
        verdict->title = "Blocking call";
        how = hold->blocked > length / 10 * 9
                  ? ", blocked in the kernel"
                  : SAY(", blocked in the kernel for %s%s", hold->unexplained ? "at least " : "",
                        clf_words_time(words, hold->blocked));
    } else if (hold->is_measured) {
        how = ", off the CPU; whether it blocked or the OS preempted it is unknown";
    }
    how = SAY("%s%s", how, added_by_os(words, hold->descheduled, length));
    verdict->what = SAY(
        "%s %s %s for %s%s%s", clf_words_work(words, finding->cause.label, finding->cause.entry),
        hold->is_going_on ? "has held" : "held", clf_words_worker(words, hold->worker),
        clf_words_time(words, length), hold->is_going_on ? " so far" : "", how);
    verdict->where = locate_turn(words, hold);
}

static void judge_batch(struct clf_words *words, const struct clf_trace_finding *finding,
                        struct clf_verdict *verdict)
{
    const struct clf_hold *hold = finding->share.hold;
    const struct clf_crowd *crowd = &finding->crowd;
    bool is_uneven = finding->cause.kind == CLF_CULPRIT_UNEVEN;
    verdict->title = is_uneven ? "Uneven load" : "Overload";
    verdict->what =
        SAY("%s did many short jobs in one turn of %s%s", clf_words_worker(words, hold->worker),
            clf_words_time(words, hold->end - hold->start),
            is_uneven ? SAY(", while %s was %.0f%% idle", clf_words_worker(words, crowd->idlest),
                            100 * (1 - crowd->idlest_load))
                      : "");
    verdict->where =
        SAY("%s never yielded: %s", clf_words_work(words, hold->label, finding->share.cause.entry),
            locate_turn(words, hold));
}

static void judge_queue(struct clf_words *words, const struct clf_trace_finding *finding,
                        struct clf_verdict *verdict)
{
    const struct clf_crowd *crowd = &finding->crowd;
    const char *worker = clf_words_worker(words, finding->share.cause.worker);
    const char *time = clf_words_time(words, finding->share.time);
    if (finding->cause.kind == CLF_CULPRIT_UNEVEN) {
        verdict->title = "Uneven load";
        verdict->what = SAY("%s had %s of work queued, while %s was %.0f%% idle", worker, time,
                            clf_words_worker(words, crowd->idlest), 100 * (1 - crowd->idlest_load));
    } else {
        verdict->title = "Overload";
        verdict->what = SAY("%s had %s of work queued%s", worker, time,
                            crowd->idlest == CLF_NO_INDEX ? "" : ", and the others were busy too");
    }
    verdict->what = SAY("%s%s", verdict->what,
                        added_by_os(words, finding->share.descheduled, finding->share.time));
    if (crowd->turns)
        verdict->where = SAY(
            "it ran %s meanwhile, chiefly of %s",
            clf_words_count(words, crowd->turns, "short turn"),
            clf_words_work(words, crowd->label, words->trace->history.lives[crowd->fiber].entry));
}

static const struct clf_step *first_lock_step(const struct clf_words *words,
                                              const struct clf_share *share)
{
    const struct clf_step *step = share->steps;
    for (; step < clf_last_step(share); step++) {
        enum clf_wait_class class = clf_wait_class_of(&words->trace->roles, step->span);
        if (step->span->state == CLF_SPAN_PARKED &&
            (class == CLF_WAITS_FOR_LOCK || class == CLF_WAITS_FOR_PERMIT))
            break;
    }
    return step;
}

/* What the holders did with the lock, and where. */
static void judge_lock(struct clf_words *words, const struct clf_trace_finding *finding,
                       struct clf_verdict *verdict)
{
    const struct clf_share *share = &finding->share;
    const struct clf_step *waiter = first_lock_step(words, share), *root = clf_last_step(share);
    const char *time = clf_words_time(words, share->time), *did;
    switch (finding->cause.kind) {
    case CLF_CULPRIT_WAIT:
        did = SAY("waiting for %s", describe_wait(words, root->span).object);
        verdict->where = locate_wait(words, root);
        break;
    case CLF_CULPRIT_QUEUE:
        did = SAY("queued for %s", clf_words_worker(words, share->cause.worker));
        verdict->where = fiber_in(words, root);
        break;
    default:
        did = finding->cause.kind == CLF_CULPRIT_BLOCKED ? "blocked in the kernel"
              : finding->cause.kind == CLF_CULPRIT_HELD  ? "in a long turn"
                                                         : "computing";
        verdict->where = fiber_in(words, root);
    }
    bool is_convoy = finding->handovers >= CONVOY_LEAST;
    const char *lock = SAY("the %s%s", words->flight->reasons[waiter->span->event->reason],
                           at(words, clf_words_place(words, waiter->span->event->place)));
    verdict->title = is_convoy ? "Lock convoy" : "Long-held lock";
    verdict->what = is_convoy ? SAY("%s went to %s in turn", lock,
                                    clf_words_count(words, finding->handovers, "holder"))
                              : SAY("%s was not released", lock);
    verdict->what = SAY("%s%s", verdict->what, added_by_os(words, share->descheduled, share->time));
    /* Permits are there to be held over such calls, so one that is slow by itself is the cause. */
    if (finding->cause.kind == CLF_CULPRIT_WAIT &&
        finding->cause.awaited == CLF_FLIGHT_AWAITS_CONNECTED &&
        clf_wait_class_of(&words->trace->roles, waiter->span) == CLF_WAITS_FOR_PERMIT &&
        root->span[1].start - root->span->start >= words->trace->threshold) {
        verdict->title = "Slow back end";
        verdict->what = SAY("calls such as one of %s used up %s",
                            clf_words_time(words, root->span[1].start - root->span->start), lock);
        is_convoy = true;
    }
    verdict->where =
        SAY("%s spent %s %s: %s", is_convoy ? "they" : "its holder", time, did, verdict->where);
}

/* Who waited for whom, from the delayed fiber to the last one. */
static const char *tell_path(struct clf_words *words, const struct clf_share *share)
{
    const char *path = "it";
    uint32_t waits = share->step_count - 1;
    for (uint32_t i = 0; i < waits; i++) {
        const struct clf_span *span = share->steps[i].span;
        if (i == STEPS_TOLD - 1 && waits > STEPS_TOLD) {
            path = SAY("%s, which waited through %s for", path,
                       clf_words_count(words, waits - STEPS_TOLD + 1, "more step"));
            i = waits - 1;
        } else if (span->state == CLF_SPAN_PARKED) {
            path = SAY("%s%s waited (%s%s) for", path, i ? ", which" : "",
                       words->flight->reasons[span->event->reason],
                       at(words, clf_words_place(words, span->event->place)));
        } else {
            path = SAY("%s%s was yet to be spawned by", path, i ? ", which" : "");
        }
        path = SAY("%s %s", path, fiber_in(words, &share->steps[i + 1]));
    }
    return path;
}

struct clf_verdict clf_words_verdict(struct clf_words *words,
                                     const struct clf_trace_finding *finding)
{
    const struct clf_share *share = &finding->share;
    const char *time = clf_words_time(words, share->time);
    struct clf_verdict verdict = {0};
    enum clf_culprit_kind kind = finding->cause.kind;
    if (finding->cause.is_under_lock) {
        judge_lock(words, finding, &verdict);
    } else if (clf_holds_worker(kind)) {
        judge_turn(words, finding, &verdict);
    } else if (share->cause.kind == CLF_CULPRIT_HOG) {
        judge_batch(words, finding, &verdict);
    } else if (kind == CLF_CULPRIT_QUEUE || kind == CLF_CULPRIT_UNEVEN) {
        judge_queue(words, finding, &verdict);
    } else if (kind == CLF_CULPRIT_WAIT) {
        const struct clf_step *step = clf_last_step(share);
        struct wait_words wait = describe_wait(words, step->span);
        verdict.title = wait.title;
        verdict.what = SAY("%s waited %s for %s%s",
                           clf_words_work(words, step->span->event->label,
                                          words->trace->history.lives[step->fiber].entry),
                           time, wait.object, how_it_ended(words, step->span));
        verdict.where = locate_wait(words, step);
    } else if (kind == CLF_CULPRIT_WORK) {
        verdict.title = "Much work";
        verdict.what = SAY("%s ran for %s in all, in short turns%s",
                           clf_words_work(words, finding->cause.label, finding->cause.entry), time,
                           added_by_os(words, share->descheduled, share->time));
        verdict.where = "`clearfiber record` shows where its CPU time goes";
    } else if (kind == CLF_CULPRIT_MACHINE) {
        verdict.title = "Not the program";
        verdict.what = SAY("the OS kept a worker that had work off the CPU for %s", time);
        verdict.where = "look for other busy processes, a CPU quota, or a stop by a debugger";
    } else {
        verdict.title = "Unknown";
        verdict.what = share->time ? "the events that would tell are missing"
                                   : "no one cause makes up a third of the time";
    }
    bool is_told = finding->cause.is_under_lock && share->step_count == 2;
    if (share->step_count > 1 && !is_told && kind != CLF_CULPRIT_UNKNOWN)
        verdict.path = tell_path(words, share);
    return verdict;
}
