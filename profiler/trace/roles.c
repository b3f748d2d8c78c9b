#include "trace/roles.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* So many waits at one place, with no request begun between them, are a loop that waits for
     * work. A connection is allowed more, since a request may retry or gather replies. */
    TASK_LOOP = 3,
    CONNECTION_LOOP = 8,
    WAKER_SPANS_SEARCHED = 16,
};

enum site_trait {
    LOOPS = 1,
    IS_WORK = 2, /* a wait there has ended, and was part of a request */
};

static enum clf_wait_class class_of(const char *reason)
{
    static const struct {
        const char *reason;
        enum clf_wait_class class;
    } classes[] = {
        {"sleep", CLF_WAITS_FOR_TIME},
        {"mutex", CLF_WAITS_FOR_LOCK},
        {"read-write lock", CLF_WAITS_FOR_LOCK},
        {"semaphore", CLF_WAITS_FOR_PERMIT},
        {"read", CLF_WAITS_FOR_INPUT},
        {"poll", CLF_WAITS_FOR_INPUT},
        {"write", CLF_WAITS_FOR_OWN_CALL},
        {"file", CLF_WAITS_FOR_OWN_CALL},
        {"close", CLF_WAITS_FOR_OWN_CALL},
        {"once", CLF_WAITS_FOR_OWN_CALL},
        {"blocking call", CLF_WAITS_FOR_OWN_CALL},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(classes); i++)
        if (strcmp(reason, classes[i].reason) == 0)
            return classes[i].class;
    return CLF_WAITS_FOR_EVENT;
}

bool clf_awaits_client(const struct clf_roles *roles, const struct clf_span *span)
{
    if (span->event->kind == CLF_FLIGHT_INPUT)
        return true;
    return span->state == CLF_SPAN_PARKED &&
           clf_wait_class_of(roles, span) == CLF_WAITS_FOR_INPUT &&
           (clf_span_awaited(span) == CLF_FLIGHT_AWAITS_LISTENER ||
            clf_span_awaited(span) == CLF_FLIGHT_AWAITS_ACCEPTED);
}

static const struct clf_flight_event *spawn_of(const struct clf_life *life)
{
    const struct clf_flight_event *first = life->spans[0].event;
    return first->kind == CLF_FLIGHT_SPAWN ? first : NULL;
}

static bool has_ended(const struct clf_life *life)
{
    return life->spans[life->span_count].state == CLF_SPAN_ENDED;
}

static void read_own_events(struct clf_roles *roles, uint32_t fiber)
{
    const struct clf_life *life = &roles->history->lives[fiber];
    uint32_t labels_set = 0, opened = 0;
    for (const struct clf_span *span = life->spans; span < life->spans + life->span_count; span++) {
        if (clf_awaits_client(roles, span)) {
            roles->has_clients = true;
            opened = 0;
            if (clf_span_awaited(span) != CLF_FLIGHT_AWAITS_LISTENER)
                roles->of[fiber].role = CLF_ROLE_CONNECTION;
        } else if (span->event->kind == CLF_FLIGHT_LABEL) {
            uint32_t label = span->event->label;
            labels_set++;
            if (!label && opened)
                roles->is_cleared[opened] = true;
            opened = label && opened ? opened : label;
        }
    }
    roles->of[fiber].relabels = labels_set > 1;
}

/* Fibers that run one function, and were spawned from one place. */
struct family {
    uint32_t born, ended;
};

static struct family *family_of(struct clf_intern *keys, struct family *families,
                                const struct clf_life *life, uint32_t spawn_place)
{
    return &families[clf_intern(keys, (uint32_t[]){life->entry, spawn_place},
                                2 * sizeof(uint32_t))];
}

/* A task has siblings, of which one was seen from its spawn to its end. So is a lone fiber that was
 * seen whole, unless it is the program's first or spawns others, as one that drives a test does. */
static void find_tasks(struct clf_roles *roles)
{
    const struct clf_history *history = roles->history;
    struct clf_intern keys = {0};
    struct family *families = clf_alloc(2 * (size_t)history->life_count, sizeof *families);
    bool *spawns = clf_alloc(history->life_count, sizeof *spawns);
    for (uint32_t i = 0; i < history->life_count; i++) {
        const struct clf_life *life = &history->lives[i];
        const struct clf_flight_event *spawn = spawn_of(life);
        if (!spawn)
            continue;
        struct family *family = family_of(&keys, families, life, spawn->place);
        family->born++;
        family->ended += has_ended(life);
        if (has_ended(life))
            family_of(&keys, families, life, CLF_NO_INDEX)->ended++;
        uint32_t spawner = clf_history_find(history, spawn->spawner);
        if (spawner != CLF_NO_INDEX)
            spawns[spawner] = true;
    }
    for (uint32_t i = 0; i < history->life_count; i++) {
        const struct clf_life *life = &history->lives[i];
        const struct clf_flight_event *spawn = spawn_of(life);
        const struct family *family =
            family_of(&keys, families, life, spawn ? spawn->place : CLF_NO_INDEX);
        bool is_task = spawn ? family->born > 1 || (spawn->spawner && !spawns[i]) : has_ended(life);
        if (is_task && family->ended && roles->of[i].role == CLF_ROLE_SERVICE)
            roles->of[i].role = CLF_ROLE_TASK;
    }
    free(spawns);
    free(families);
    clf_intern_deinit(&keys);
}

/* Whether the waker heard from a client after the wait began, and so is passing on new work. */
static bool was_handed_work(const struct clf_roles *roles, const struct clf_span *parked,
                            const struct clf_flight_event *wake)
{
    uint32_t waker = wake->detail == CLF_FLIGHT_BY_FIBER
                         ? clf_history_find(roles->history, wake->waker)
                         : CLF_NO_INDEX;
    if (waker == CLF_NO_INDEX)
        return false;
    const struct clf_life *life = &roles->history->lives[waker];
    const struct clf_span *span = clf_life_span_at(life, wake->time);
    for (int i = 0; i < WAKER_SPANS_SEARCHED && span > life->spans && span->start > parked->start;
         i++)
        if (clf_awaits_client(roles, --span))
            return true;
    return false;
}

/* Whether a wait of a task or a connection is of a kind that its surroundings must decide. */
static bool is_ambiguous(const struct clf_roles *roles, const struct clf_span *span)
{
    enum clf_wait_class class = clf_wait_class_of(roles, span);
    return class == CLF_WAITS_FOR_EVENT || class == CLF_WAITS_FOR_TIME;
}

static bool ended_as_work(const struct clf_roles *roles, const struct clf_span *parked)
{
    const struct clf_flight_event *wake = clf_span_wake(parked);
    return wake && wake->detail != CLF_FLIGHT_BY_CANCEL && !was_handed_work(roles, parked, wake);
}

static void read_waits(struct clf_roles *roles, uint32_t fiber)
{
    const struct clf_life *life = &roles->history->lives[fiber];
    uint32_t limit = roles->of[fiber].role == CLF_ROLE_TASK ? TASK_LOOP : CONNECTION_LOOP;
    uint32_t last_site = CLF_NO_INDEX, repeats = 0;
    for (const struct clf_span *span = life->spans; span < life->spans + life->span_count; span++) {
        if (clf_awaits_client(roles, span) || span->event->kind == CLF_FLIGHT_LABEL)
            repeats = 0;
        if (span->state != CLF_SPAN_PARKED || !is_ambiguous(roles, span))
            continue;
        uint32_t key[] = {life->entry, span->event->place, span->event->reason};
        uint32_t known = roles->sites.count, site = clf_intern(&roles->sites, key, sizeof key);
        if (site == known) {
            roles->site_traits = clf_grow(roles->site_traits, site, 1);
            roles->site_traits[site] = 0;
        }
        repeats = site == last_site ? repeats + 1 : 1;
        last_site = site;
        const char *reason = roles->history->flight->reasons[span->event->reason];
        /* A loop over joins or futures gathers results. */
        if (repeats >= limit && strcmp(reason, "join") != 0 && strcmp(reason, "future") != 0)
            roles->site_traits[site] |= LOOPS;
        if (!(roles->site_traits[site] & IS_WORK) && ended_as_work(roles, span))
            roles->site_traits[site] |= IS_WORK;
    }
}

void clf_roles_init(struct clf_roles *roles, const struct clf_history *history)
{
    const struct clf_flight *flight = history->flight;
    *roles = (struct clf_roles){
        .history = history,
        .of = clf_alloc(history->life_count, sizeof *roles->of),
        .classes = clf_alloc(flight->reason_count, sizeof *roles->classes),
        .is_cleared = clf_alloc(flight->label_count, sizeof *roles->is_cleared),
    };
    for (size_t i = 0; i < flight->reason_count; i++)
        roles->classes[i] = (uint8_t)class_of(flight->reasons[i]);
    for (uint32_t i = 0; i < history->life_count; i++)
        read_own_events(roles, i);
    find_tasks(roles);
    for (uint32_t i = 0; i < history->life_count; i++)
        if (roles->of[i].role != CLF_ROLE_SERVICE)
            read_waits(roles, i);
}

void clf_roles_deinit(struct clf_roles *roles)
{
    free(roles->of);
    free(roles->classes);
    free(roles->is_cleared);
    free(roles->site_traits);
    clf_intern_deinit(&roles->sites);
}

bool clf_is_idle(const struct clf_roles *roles, uint32_t fiber, const struct clf_span *parked,
                 uint32_t own_label)
{
    enum clf_role role = roles->of[fiber].role;
    enum clf_wait_class class = clf_wait_class_of(roles, parked);
    if (clf_awaits_client(roles, parked))
        return true;
    if (class == CLF_WAITS_FOR_LOCK || class == CLF_WAITS_FOR_OWN_CALL ||
        clf_span_awaited(parked) == CLF_FLIGHT_AWAITS_CONNECTED || roles->is_cleared[own_label])
        return false;
    if (role == CLF_ROLE_SERVICE)
        return true;
    if (class == CLF_WAITS_FOR_PERMIT)
        return false;
    /* A poll, or a read of an unknown kind of descriptor, may well be for the client. */
    if (class == CLF_WAITS_FOR_INPUT)
        return role == CLF_ROLE_TASK || clf_span_awaited(parked) != CLF_FLIGHT_AWAITS_DESCRIPTOR;

    uint32_t key[] = {roles->history->lives[fiber].entry, parked->event->place,
                      parked->event->reason};
    uint32_t site;
    uint8_t traits =
        clf_intern_find(&roles->sites, key, sizeof key, &site) ? roles->site_traits[site] : 0;
    if (traits & LOOPS)
        return true;
    if (clf_span_wake(parked))
        return !ended_as_work(roles, parked);
    /* A connection waits on a future for a reply, even in a wedged server where none has come. */
    const char *reason = roles->history->flight->reasons[parked->event->reason];
    return !(traits & IS_WORK) && !(role == CLF_ROLE_CONNECTION && strcmp(reason, "future") == 0);
}
