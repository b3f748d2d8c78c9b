#include "sched/timers.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/list_validate.h"
#include "block.h"

#define DIGIT_BITS 6
#define NO_EVENT UINT64_MAX
#define WHEEL "timer wheel"

struct position {
    unsigned level, slot;
};

/* The result changes only when `now` reaches that slot, so a timer need not store its position. */
static struct position position_of(const struct clf_timers *timers, uint64_t tick)
{
    CLF_INVARIANT(tick > timers->now, WHEEL, "a timer that is due has not fired");
    unsigned level = (63 - (unsigned)__builtin_clzl(tick ^ timers->now)) / DIGIT_BITS;
    return (struct position){level, (tick >> level * DIGIT_BITS) % CLF_WHEEL_SLOTS};
}

static size_t walk_slot(const struct clf_timers *timers, unsigned level, unsigned slot)
{
    const struct clf_list *list = &timers->slots[level][slot];
    size_t length = 0;
    CLF_INVARIANT(list->first, WHEEL, "an empty slot is marked occupied");
    for (struct clf_link *link = NULL; (link = clf__list_validated_next(list, link, WHEEL));
         length++) {
        struct position position =
            position_of(timers, CLF_CONTAINER(link, struct clf_timer, link)->tick);
        CLF_INVARIANT(position.level == level && position.slot == slot, WHEEL,
                      "a timer is in the wrong slot");
    }
    return length;
}

/* The validator: see base/invariant.h. Every operation calls it on entry, and again after a
 * change. */
CLF_USES_THREAD_LOCALS static void validate(const struct clf_timers *timers)
{
    static CLF_THREAD_LOCAL size_t debt;
    CLF_INVARIANT(CLF_PEEK(timers->lock.held), WHEEL, "its lock is not held");
    uint64_t any_occupied = 0;
    for (unsigned level = 0; level < CLF_WHEEL_LEVELS; level++) {
        unsigned digit = (timers->now >> level * DIGIT_BITS) % CLF_WHEEL_SLOTS;
        CLF_INVARIANT(timers->occupied[level] << (CLF_WHEEL_SLOTS - 1 - digit) == 0, WHEEL,
                      "a slot that the wheel has reached is still occupied");
        any_occupied |= timers->occupied[level];
    }
    CLF_INVARIANT(!any_occupied == !CLF_PEEK(timers->count), WHEEL,
                  "the count and the slots disagree on whether it is empty");
    CLF_INVARIANT(CLF_PEEK(timers->enabled) <= CLF_PEEK(timers->count), WHEEL,
                  "more timers are enabled than it has");
    if (!clf__walk_is_due(&debt))
        return;
    for (unsigned level = 0; level < CLF_WHEEL_LEVELS; level++)
        for (uint64_t left = timers->occupied[level]; left; left &= left - 1)
            debt += walk_slot(timers, level, (unsigned)__builtin_ctzl(left));
    CLF_INVARIANT(debt == CLF_PEEK(timers->count), WHEEL,
                  "the count is not the number of timers in occupied slots");
}

static void insert(struct clf_timers *timers, struct clf_timer *timer)
{
    struct position position = position_of(timers, timer->tick);
    clf__list_append(&timers->slots[position.level][position.slot], &timer->link);
    timers->occupied[position.level] |= UINT64_C(1) << position.slot;
}

static void mark_removed(struct clf_timers *timers, struct clf_timer *timer)
{
    timer->tick = 0;
    CLF_POKE(timers->count, CLF_PEEK(timers->count) - 1);
}

void clf__timers_add(struct clf_timers *timers, struct clf_timer *timer, int64_t instant)
{
    CLF_VALIDATE(validate(timers));
    CLF_INVARIANT(timer->tick == 0, WHEEL, "a timer is added twice");
    uint64_t tick = clf__tick_of(instant);
    CLF_POKE(timer->due, instant);
    timer->tick = tick > timers->now ? tick : timers->now + 1;
    insert(timers, timer);
    CLF_POKE(timers->count, CLF_PEEK(timers->count) + 1);
    CLF_POKE(timers->enabled, CLF_PEEK(timers->enabled) + 1);
    CLF_VALIDATE(validate(timers));
}

void clf__timers_remove(struct clf_timers *timers, struct clf_timer *timer)
{
    CLF_VALIDATE(validate(timers));
    clf__timer_disable(timers, timer);
    if (timer->tick == 0)
        return;
    struct position position = position_of(timers, timer->tick);
    struct clf_list *list = &timers->slots[position.level][position.slot];
    CLF_VALIDATE(clf__list_validate_member(list, &timer->link, WHEEL));
    clf__list_remove(list, &timer->link);
    if (!list->first)
        timers->occupied[position.level] &= ~(UINT64_C(1) << position.slot);
    mark_removed(timers, timer);
    CLF_VALIDATE(validate(timers));
}

static uint64_t start_of(const struct clf_timers *timers, unsigned level, unsigned slot)
{
    uint64_t higher_digits = timers->now >> (level + 1) * DIGIT_BITS << DIGIT_BITS;
    return (higher_digits | slot) << level * DIGIT_BITS;
}

/* The tick at which the first occupied slot begins. A lower level's slots all begin earlier. */
static uint64_t next_event(const struct clf_timers *timers)
{
    for (unsigned level = 0; level < CLF_WHEEL_LEVELS; level++)
        if (timers->occupied[level])
            return start_of(timers, level, (unsigned)__builtin_ctzl(timers->occupied[level]));
    return NO_EVENT;
}

int64_t clf__timers_next(const struct clf_timers *timers)
{
    CLF_VALIDATE(validate(timers));
    uint64_t tick = next_event(timers);
    return tick > CLF_NEVER >> CLF_TICK_SHIFT ? CLF_NEVER : (int64_t)(tick << CLF_TICK_SHIFT);
}

void clf__timers_visit_overdue(const struct clf_timers *timers, int64_t instant,
                               void (*visit)(const struct clf_timer *timer, void *context),
                               void *context)
{
    /* A timer that was overdue when it was added is at the tick after `now`. */
    uint64_t last = clf__tick_of(instant) > timers->now ? clf__tick_of(instant) : timers->now + 1;
    for (unsigned level = 0; level < CLF_WHEEL_LEVELS; level++) {
        for (uint64_t left = timers->occupied[level]; left; left &= left - 1) {
            unsigned slot = (unsigned)__builtin_ctzl(left);
            if (start_of(timers, level, slot) > last)
                return;
            for (struct clf_link *link = timers->slots[level][slot].first; link;
                 link = link->next) {
                const struct clf_timer *timer = CLF_CONTAINER(link, struct clf_timer, link);
                int64_t due = CLF_PEEK(timer->due);
                if (due != 0 && due < instant)
                    visit(timer, context);
            }
        }
    }
}

void clf__timers_advance(struct clf_timers *timers, int64_t instant, struct clf_list *fired)
{
    CLF_VALIDATE(validate(timers));
    uint64_t target = (uint64_t)instant >> CLF_TICK_SHIFT;
    for (uint64_t event; (event = next_event(timers)) <= target;) {
        struct position position = position_of(timers, event);
        struct clf_link *link = timers->slots[position.level][position.slot].first;
        timers->slots[position.level][position.slot] = (struct clf_list){0};
        timers->occupied[position.level] &= ~(UINT64_C(1) << position.slot);
        timers->now = event;
        while (link) {
            struct clf_timer *timer = CLF_CONTAINER(link, struct clf_timer, link);
            link = link->next;
            int64_t due = CLF_PEEK(timer->due);
            if (due == 0) {
                mark_removed(timers, timer);
            } else if (clf__tick_of(due) > event) {
                timer->tick = clf__tick_of(due);
                insert(timers, timer);
            } else {
                mark_removed(timers, timer);
                CLF_POKE(timers->enabled, CLF_PEEK(timers->enabled) - 1);
                clf__list_append(fired, &timer->link);
            }
        }
    }
    if (target > timers->now)
        timers->now = target;
    CLF_VALIDATE(validate(timers));
}
