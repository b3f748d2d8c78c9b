#include "sched/lanes.h"

_Atomic unsigned clf__high_mutex_waiters;

static void count(struct clf_lanes *lanes, unsigned rank, enum clf_hold hold, uint32_t change)
{
    CLF_POKE(lanes->count, CLF_PEEK(lanes->count) + change);
    CLF_POKE(lanes->by_priority[rank], CLF_PEEK(lanes->by_priority[rank]) + change);
    if (hold == CLF_DEALT)
        CLF_POKE(lanes->dealt, CLF_PEEK(lanes->dealt) + change);
}

void clf__lanes_add(struct clf_lanes *lanes, clf_fiber *fiber, unsigned rank, enum clf_hold hold)
{
    clf__list_append(&lanes->lists[rank][hold], &fiber->task.link);
    count(lanes, rank, hold, 1);
}

clf_fiber *clf__lanes_remove(struct clf_lanes *lanes, unsigned rank, enum clf_hold hold)
{
    struct clf_link *link = lanes->lists[rank][hold].first;
    CLF_ASSERT(link);
    clf__list_remove(&lanes->lists[rank][hold], link);
    count(lanes, rank, hold, (uint32_t)-1);
    return clf__fiber_at(link);
}

enum clf_hold clf__lanes_oldest(const struct clf_lanes *lanes, unsigned rank, enum clf_hold first)
{
    enum clf_hold oldest = CLF_HOLDS;
    uint64_t ticket = UINT64_MAX;
    for (enum clf_hold hold = first; hold < CLF_HOLDS; hold++) {
        const clf_fiber *head = clf__fiber_at(lanes->lists[rank][hold].first);
        if (head && head->ticket < ticket) {
            ticket = head->ticket;
            oldest = hold;
        }
    }
    return oldest;
}

unsigned clf__lanes_choose(struct clf_lanes *lanes, bool has_normal, uint64_t switches)
{
    bool has_low = CLF_PEEK(lanes->by_priority[CLF_PRIORITY_LOW]);
    if (switches != lanes->after_high_turn || !(has_normal || has_low))
        lanes->high_streak = 0;
    if (CLF_PEEK(lanes->by_priority[CLF_PRIORITY_HIGH]) && lanes->high_streak < CLF_SHARE - 1) {
        lanes->high_streak += has_normal || has_low;
        lanes->high_turns++;
        lanes->after_high_turn = switches + 1;
        return CLF_PRIORITY_HIGH;
    }
    bool is_lows_turn = has_low && (lanes->low_is_due || !has_normal);
    lanes->low_is_due = false;
    return is_lows_turn ? CLF_PRIORITY_LOW : CLF_PRIORITY_NORMAL;
}
