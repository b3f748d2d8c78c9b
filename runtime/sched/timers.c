#include "sched/timers.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/invariant.h"

#define DIGIT_BITS 6
#define NO_EVENT UINT64_MAX

struct place {
    unsigned level, slot;
};

/* It changes only when the wheel reaches that slot, so a timer need not store it. */
static struct place place_of(const struct clf_timers *timers, uint64_t tick)
{
    CLF_ASSERT(tick > timers->now);
    unsigned level = (63 - (unsigned)__builtin_clzl(tick ^ timers->now)) / DIGIT_BITS;
    return (struct place){level, (tick >> level * DIGIT_BITS) % CLF_WHEEL_SLOTS};
}

static void insert(struct clf_timers *timers, struct clf_timer *timer)
{
    struct place place = place_of(timers, timer->tick);
    clf__list_append(&timers->slots[place.level][place.slot], &timer->link);
    timers->occupied[place.level] |= UINT64_C(1) << place.slot;
}

static void count_out(struct clf_timers *timers, struct clf_timer *timer)
{
    timer->tick = 0;
    CLF_POKE(timers->count, CLF_PEEK(timers->count) - 1);
}

void clf__timers_add(struct clf_timers *timers, struct clf_timer *timer, int64_t instant)
{
    uint64_t tick = (((uint64_t)instant - 1) >> CLF_TICK_SHIFT) + 1;
    timer->tick = tick > timers->now ? tick : timers->now + 1;
    insert(timers, timer);
    CLF_POKE(timers->count, CLF_PEEK(timers->count) + 1);
}

void clf__timers_remove(struct clf_timers *timers, struct clf_timer *timer)
{
    if (timer->tick == 0)
        return;
    struct place place = place_of(timers, timer->tick);
    struct clf_list *list = &timers->slots[place.level][place.slot];
    clf__list_remove(list, &timer->link);
    if (!list->first)
        timers->occupied[place.level] &= ~(UINT64_C(1) << place.slot);
    count_out(timers, timer);
}

/* The tick at which the first occupied slot begins. Lower levels come before higher ones. */
static uint64_t next_event(const struct clf_timers *timers)
{
    for (unsigned level = 0; level < CLF_WHEEL_LEVELS; level++) {
        if (timers->occupied[level]) {
            uint64_t higher_digits = timers->now >> (level + 1) * DIGIT_BITS << DIGIT_BITS;
            unsigned slot = (unsigned)__builtin_ctzl(timers->occupied[level]);
            return (higher_digits | slot) << level * DIGIT_BITS;
        }
    }
    return NO_EVENT;
}

int64_t clf__timers_next(const struct clf_timers *timers)
{
    uint64_t tick = next_event(timers);
    return tick > CLF_NEVER >> CLF_TICK_SHIFT ? CLF_NEVER : (int64_t)(tick << CLF_TICK_SHIFT);
}

void clf__timers_advance(struct clf_timers *timers, int64_t instant, struct clf_list *fired)
{
    uint64_t target = (uint64_t)instant >> CLF_TICK_SHIFT;
    for (uint64_t event; (event = next_event(timers)) <= target;) {
        struct place place = place_of(timers, event);
        struct clf_link *link = timers->slots[place.level][place.slot].first;
        timers->slots[place.level][place.slot] = (struct clf_list){0};
        timers->occupied[place.level] &= ~(UINT64_C(1) << place.slot);
        timers->now = event;
        while (link) {
            struct clf_timer *timer = CLF_CONTAINER(link, struct clf_timer, link);
            link = link->next;
            if (timer->tick > event) {
                insert(timers, timer);
            } else {
                count_out(timers, timer);
                clf__list_append(fired, &timer->link);
            }
        }
    }
    if (target > timers->now)
        timers->now = target;
}
