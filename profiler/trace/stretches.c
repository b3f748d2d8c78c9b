#include "trace/stretches.h"

#include "base/memory.h"

#include <stdlib.h>

/* What set a stretch off, at the far end of the spawns and wakes that led to it. */
enum origin {
    NOT_FOUND_YET,
    FROM_CLIENT,
    FROM_OUTSIDE, /* a plain thread, or something unknown */
    FROM_WITHIN,  /* a timer, or the start of a fiber that lives on */
};

struct cutter {
    const struct clf_roles *roles;
    struct clf_stretches *stretches;
    size_t *first_of; /* each fiber's first stretch, and then the count */
    /* For each label: some stretch begins with it. Others name a later phase of a request. */
    bool *opens;
};

static void add(struct clf_stretches *stretches, struct clf_stretch *stretch,
                const struct clf_span *end)
{
    if (stretch->first && stretch->first < end) {
        stretch->end = end;
        stretches->items = clf_grow(stretches->items, stretches->count, sizeof *stretch);
        stretches->items[stretches->count++] = *stretch;
    }
    *stretch = (struct clf_stretch){.fiber = stretch->fiber};
}

/* A label opens requests if a fiber sets it first after a spawn, a client's input or no label. A
 * fiber that shows none of those may begin a request with any label. */
static void find_opening_labels(struct cutter *cutter, uint32_t fiber)
{
    const struct clf_life *life = &cutter->roles->history->lives[fiber];
    bool is_fresh = life->spans[0].event->kind == CLF_FLIGHT_SPAWN;
    uint32_t own_label = 0;
    for (const struct clf_span *span = life->spans; span < life->spans + life->span_count; span++) {
        if (span->event->kind == CLF_FLIGHT_LABEL) {
            uint32_t label = span->event->label;
            cutter->opens[label] |= label && is_fresh;
            own_label = is_fresh || !label ? label : own_label;
            is_fresh = !label;
        } else if (span->event->kind == CLF_FLIGHT_INPUT) {
            is_fresh |= !cutter->roles->is_cleared[own_label];
        } else if (span->state == CLF_SPAN_PARKED && !is_fresh) {
            is_fresh = clf_is_idle(cutter->roles, fiber, span, own_label);
        }
    }
}

/* For a request that follows another with no idle wait between them. Input in a stretch's first
 * turn, or under a label that will be cleared, is more of the same request. */
static bool begins_request(const struct cutter *cutter, const struct clf_stretch *stretch,
                           const struct clf_span *span, uint32_t own_label)
{
    if (span->event->kind == CLF_FLIGHT_LABEL)
        return cutter->opens[span->event->label] && (stretch->has_own_label || stretch->is_cut);
    if (span->event->kind != CLF_FLIGHT_INPUT || !stretch->first ||
        cutter->roles->is_cleared[own_label])
        return false;
    return stretch->has_own_label || stretch->is_cut || stretch->has_waited;
}

static void cut_life(const struct cutter *cutter, uint32_t fiber)
{
    const struct clf_life *life = &cutter->roles->history->lives[fiber];
    const struct clf_span *span = life->spans, *last = span + life->span_count;
    struct clf_stretch stretch = {.fiber = fiber, .is_cut = span->event->kind != CLF_FLIGHT_SPAWN};
    for (uint32_t own_label = 0; span < last; span++) {
        bool is_unseen = span->state >= CLF_SPAN_UNSEEN;
        if (is_unseen || (span->state == CLF_SPAN_PARKED &&
                          clf_is_idle(cutter->roles, fiber, span, own_label))) {
            stretch.is_cut |= is_unseen;
            add(cutter->stretches, &stretch, span);
            stretch.is_cut = is_unseen || span[1].start == cutter->roles->history->from;
            own_label = 0;
            continue;
        }
        uint32_t label = span->event->label;
        bool is_set = span->event->kind == CLF_FLIGHT_LABEL;
        if (begins_request(cutter, &stretch, span, own_label)) {
            add(cutter->stretches, &stretch, span);
            own_label = 0;
        }
        if (!stretch.first) {
            stretch.first = span;
            stretch.label = label;
        } else {
            stretch.has_waited |= span->state != CLF_SPAN_RUNNING;
        }
        if (is_set && label && !stretch.has_own_label &&
            (cutter->opens[label] || cutter->roles->is_cleared[label] || !stretch.is_cut)) {
            stretch.has_own_label = true;
            own_label = stretch.label = label;
        } else if (is_set && !label) {
            own_label = 0;
        }
    }
    stretch.is_going_on = last->state != CLF_SPAN_ENDED;
    add(cutter->stretches, &stretch, last);
}

/* That fiber's last stretch that starts by `time`, or NULL. */
static struct clf_stretch *stretch_at(const struct cutter *cutter, uint64_t id, int64_t time)
{
    uint32_t fiber = clf_history_find(cutter->roles->history, id);
    if (fiber == CLF_NO_INDEX)
        return NULL;
    size_t low = cutter->first_of[fiber];
    for (size_t high = cutter->first_of[fiber + 1]; low < high;) {
        size_t middle = (low + high) / 2;
        if (cutter->stretches->items[middle].first->start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > cutter->first_of[fiber] ? &cutter->stretches->items[low - 1] : NULL;
}

/* Returns the stretch that set this one off; or else NULL, and its origin. */
static struct clf_stretch *source_of(const struct cutter *cutter, struct clf_stretch *stretch,
                                     enum origin *origin)
{
    const struct clf_flight_event *event = stretch->first->event;
    enum clf_role role = cutter->roles->of[stretch->fiber].role;
    *origin = role == CLF_ROLE_CONNECTION ? FROM_CLIENT : FROM_OUTSIDE;
    if (role == CLF_ROLE_CONNECTION || stretch->is_cut)
        return NULL;
    if (event->kind == CLF_FLIGHT_LABEL)
        return stretch > cutter->stretches->items && stretch[-1].fiber == stretch->fiber &&
                       stretch[-1].first->event->kind != CLF_FLIGHT_SPAWN
                   ? stretch - 1
                   : NULL;
    if (event->kind == CLF_FLIGHT_SPAWN && (role == CLF_ROLE_TASK || event->spawner))
        return stretch_at(cutter, event->spawner, event->time);
    if (event->kind == CLF_FLIGHT_WAKE && event->detail == CLF_FLIGHT_BY_FIBER)
        return stretch_at(cutter, event->waker, event->time);
    if (event->kind == CLF_FLIGHT_SPAWN || event->detail == CLF_FLIGHT_BY_TIMER)
        *origin = FROM_WITHIN;
    return NULL;
}

static enum origin origin_of(const struct cutter *cutter, struct clf_stretch *stretch)
{
    enum origin origin = FROM_OUTSIDE, unused;
    size_t length = 0;
    /* Marking each on the way ends a cycle, which damaged events could form. */
    struct clf_stretch *at = stretch;
    for (; at && !at->origin; at = source_of(cutter, at, &origin), length++)
        at->origin = FROM_OUTSIDE;
    origin = at ? at->origin : origin;
    for (at = stretch; at && length-- > 0; at = source_of(cutter, at, &unused))
        at->origin = (uint8_t)origin;
    return origin;
}

/* Whether it is a connection's start, up to its first wait for a request. */
static bool only_sets_up(const struct clf_roles *roles, const struct clf_stretch *stretch)
{
    if (stretch->first->event->kind != CLF_FLIGHT_SPAWN || stretch->end->state != CLF_SPAN_PARKED ||
        !clf_awaits_client(roles, stretch->end))
        return false;
    for (const struct clf_span *span = stretch->first + 1; span < stretch->end; span++)
        if (span->state == CLF_SPAN_PARKED || span->event->kind == CLF_FLIGHT_INPUT)
            return false;
    return true;
}

static bool is_request(const struct cutter *cutter, struct clf_stretch *stretch)
{
    const struct clf_roles *roles = cutter->roles;
    struct clf_fiber_role fiber = roles->of[stretch->fiber];
    if (fiber.role == CLF_ROLE_SERVICE &&
        !(stretch->has_own_label && (fiber.relabels || roles->is_cleared[stretch->label])))
        return false;
    return !only_sets_up(roles, stretch) &&
           (!roles->has_clients || origin_of(cutter, stretch) != FROM_WITHIN);
}

static bool is_handed_on(const struct cutter *cutter, struct clf_stretch *stretch)
{
    return !stretch->is_request && cutter->roles->of[stretch->fiber].role == CLF_ROLE_SERVICE &&
           stretch->first->event->kind == CLF_FLIGHT_WAKE &&
           origin_of(cutter, stretch) == FROM_CLIENT;
}

/* A fiber that a request spawns, that keeps its label and ends before it, is part of it. */
static bool is_helper(const struct cutter *cutter, const struct clf_stretch *stretch)
{
    const struct clf_flight_event *spawn = stretch->first->event;
    const struct clf_stretch *parent =
        spawn->kind == CLF_FLIGHT_SPAWN ? stretch_at(cutter, spawn->spawner, spawn->time) : NULL;
    return parent && parent->is_request && parent->label == stretch->label &&
           parent->end->start >= stretch->end->start;
}

void clf_stretches_init(struct clf_stretches *stretches, const struct clf_roles *roles)
{
    const struct clf_history *history = roles->history;
    *stretches = (struct clf_stretches){0};
    struct cutter cutter = {roles, stretches,
                            clf_alloc(history->life_count + (size_t)1, sizeof(size_t)),
                            clf_alloc(history->flight->label_count, sizeof(bool))};
    for (uint32_t i = 0; i < history->life_count; i++)
        find_opening_labels(&cutter, i);
    for (uint32_t i = 0; i < history->life_count; i++) {
        cut_life(&cutter, i);
        cutter.first_of[i + 1] = stretches->count;
    }
    for (size_t i = 0; i < stretches->count; i++)
        stretches->items[i].is_request = is_request(&cutter, &stretches->items[i]);
    /* Backwards, since a fiber's helpers come after it, and may have their own. */
    for (size_t i = stretches->count; i-- > 0;) {
        struct clf_stretch *stretch = &stretches->items[i];
        stretch->is_request = stretch->is_request && !is_helper(&cutter, stretch);
        stretch->is_handed_on = is_handed_on(&cutter, stretch);
        stretches->request_count += stretch->is_request;
    }
    free(cutter.first_of);
    free(cutter.opens);
}

void clf_stretches_deinit(struct clf_stretches *stretches)
{
    free(stretches->items);
}
