#include "sched/worker.h"

enum {
    SHORT_TURNS_PER_PERIOD = 100, /* with more, a reading would take over 3% of each */
    LOW_TIME_SHARE = 16,
    LOW_TURN_SHARE_MIN = 4096,
};

void clf__pace_note_poll(struct clf_worker *worker)
{
    struct clf_pace *pace = &worker->pace;
    uint64_t ticks = clf__ticks(), switches = CLF_PEEK(worker->switches);
    pace->period = clf__ticks_in(CLF_POLL_PERIOD_NS);
    pace->turns_are_short = (ticks - pace->polled_at) < (switches - pace->polled_after) *
                                                            (pace->period / SHORT_TURNS_PER_PERIOD);
    pace->polled_at = ticks;
    pace->polled_after = switches;
}

static unsigned choose_stride(const struct clf_worker *worker)
{
    const struct clf_pace *pace = &worker->pace;
    if (CLF_PEEK(worker->timers.count) || CLF_PEEK(worker->migratable_timers.count) ||
        CLF_PEEK(worker->poller))
        return pace->turns_are_short && !pace->serves_high ? 2 : 1;
    /* A poll also ends a tree's long quantum, and looks for held workers. */
    const clf_runtime *runtime = worker->runtime;
    if (CLF_PEEK(worker->queue.stealable) || CLF_PEEK(runtime->has_had_wards))
        return pace->turns_are_short ? 4 : 1;
    /* Other workers judge this one by its polls. */
    return runtime->worker_count > 1 && !pace->turns_are_short ? 1 : CLF_STOP_INTERVAL;
}

/* Gives low fibers one turn in CLF_SHARE. Their turns may be far longer than the others', so after
 * each they also rest, until it has been only their share of the time. Returns after how many turns
 * to call it again. */
static unsigned share_with_low(struct clf_worker *worker, uint64_t switches)
{
    struct clf_pace *pace = &worker->pace;
    const struct clf_lanes *lanes = &worker->queue.lanes;
    uint64_t ticks = clf__ticks(), turns = switches - lanes->high_turns;
    if (pace->low_granted_at && !lanes->low_is_due)
        pace->low_rests_until = ticks + (ticks - pace->low_granted_at) * (LOW_TIME_SHARE - 1);
    pace->low_granted_at = 0;
    if (!CLF_PEEK(lanes->by_priority[CLF_PRIORITY_LOW]))
        return CLF_SHARE;
    if (!lanes->low_is_due) {
        if (turns < pace->low_due_after)
            return (unsigned)(pace->low_due_after - turns);
        pace->low_due_after = turns + CLF_SHARE;
        if (ticks < pace->low_rests_until && pace->low_due_after <= pace->low_overdue_after)
            return CLF_SHARE;
        pace->low_overdue_after = turns + LOW_TURN_SHARE_MIN;
        clf__runq_give_low_a_turn(&worker->queue);
    }
    pace->low_granted_at = ticks;
    return 1;
}

bool clf__pace_plan(struct clf_worker *worker)
{
    struct clf_pace *pace = &worker->pace;
    const struct clf_lanes *lanes = &worker->queue.lanes;
    uint64_t switches = CLF_PEEK(worker->switches);
    /* An extra stop does not shift the regular ones to other fibers, whose data is not cached. */
    unsigned interval = CLF_STOP_INTERVAL - switches % CLF_STOP_INTERVAL;
    if (CLF_UNLIKELY(CLF_PEEK(lanes->by_priority[CLF_PRIORITY_LOW]) || pace->low_granted_at))
        interval = share_with_low(worker, switches);
    if (CLF_UNLIKELY(worker->relief.held))
        interval = 1;
    if (CLF_UNLIKELY(worker->delays.timed_turn - switches < interval))
        interval = (unsigned)(worker->delays.timed_turn - switches);
    pace->serves_high |= lanes->high_turns > 0;
    pace->stride = choose_stride(worker);
    pace->next_stop = switches + interval;
    clf__park_clock_expire(&worker->park_clock);
    return !clf__pace_set_limit(pace,
                                switches + (pace->stride < interval ? pace->stride : interval));
}
