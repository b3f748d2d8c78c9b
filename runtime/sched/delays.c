#include "sched/delays.h"

#include "base/scramble.h"
#include "sched/worker.h"

#define WINDOW_NS (32 * CLF_MILLISECOND)

enum {
    SAMPLES_PER_WINDOW = 32,
    /* A burst does not wait for the window's end: this many readings make samples 4 times rarer. */
    READINGS_MAX = 128,
    SHIFT_MAX = 20,
    SHIFT_MASK = 31, /* the bits of a fiber's `timed_since` that hold the shift */
};

static const int64_t bounds[CLF_DELAY_BUCKETS - 1] = {
    2500,      5000,      10000,     25000,      50000,      100000,   250000,
    500000,    1000000,   2500000,   5000000,    10000000,   25000000, 50000000,
    100000000, 250000000, 500000000, 1000000000, 2500000000,
};

int64_t clf_delay_bound(unsigned bucket)
{
    return bucket < CLF_DELAY_BUCKETS - 1 ? bounds[bucket] : CLF_NEVER;
}

/* The number of trials up to the first success, if each has a chance of 1 in 2^shift. It inverts
 * the distribution bit by bit, in 32-bit fixed point, since a logarithm would need libm and would
 * change the fibers' floating-point flags. */
static uint64_t draw_gap(struct clf_delays *delays, unsigned shift)
{
    uint64_t all_fail[SHIFT_MAX + 6]; /* the chance that 2^i trials all fail */
    unsigned count = 0;
    for (uint64_t chance = (UINT64_C(1) << 32) - (UINT64_C(1) << (32 - shift));
         chance > 0 && count < shift + 6; chance = chance * chance >> 32)
        all_fail[count++] = chance;
    uint64_t uniform = clf__scramble(++delays->random) >> 32, gap = 1, survival = UINT64_C(1) << 32;
    while (count-- > 0) {
        uint64_t further = survival * all_fail[count] >> 32;
        bool fails = further > uniform;
        survival = fails ? further : survival;
        gap += (uint64_t)fails << count;
    }
    return gap;
}

static unsigned shift_of(const struct clf_worker *worker)
{
    return CLF_PEEK(worker->delay_shift);
}

static void set_shift(struct clf_worker *worker, unsigned shift)
{
    struct clf_delays *delays = &worker->delays;
    shift = shift < SHIFT_MAX ? shift : SHIFT_MAX;
    CLF_POKE(worker->delay_shift, shift);
    delays->readings = 0;
    clf__meter_set_countdown(&worker->meter, draw_gap(delays, shift));
    delays->timed_turn = CLF_PEEK(worker->switches) + draw_gap(delays, shift);
    if (delays->timed_turn < worker->pace.next_stop)
        clf__pace_stop_soon(&worker->pace);
}

void clf__delays_start(struct clf_worker *worker, int64_t now)
{
    worker->delays.random = (uint64_t)worker->index << 48;
    worker->delays.window_began_at = now;
    set_shift(worker, CLF_DELAY_SHIFT_AT_START);
}

void clf__delays_review(struct clf_worker *worker, int64_t now)
{
    struct clf_delays *delays = &worker->delays;
    int64_t elapsed = now - delays->window_began_at;
    if (CLF_LIKELY(elapsed < WINDOW_NS))
        return;
    uint64_t switches = CLF_PEEK(worker->switches);
    uint64_t gap = (switches - delays->window_began_after) / SAMPLES_PER_WINDOW /
                   (uint64_t)(elapsed / WINDOW_NS);
    delays->window_began_at = now;
    delays->window_began_after = switches;
    set_shift(worker, gap ? 63 - (unsigned)__builtin_clzl(gap) : 0);
}

static void count_reading(struct clf_worker *worker)
{
    if (++worker->delays.readings >= READINGS_MAX)
        set_shift(worker, shift_of(worker) + 2);
}

/* A fiber whose wait timed out has been runnable since its deadline, however late its worker came
 * to notice. A new or yielding fiber has no deadline. */
static void begin_timing(clf_fiber *fiber, unsigned shift)
{
    int64_t now = clf__now(), due = CLF_PEEK(fiber->timer.due);
    bool timed_out = due != 0 && due < now && fiber->task.result == -ETIMEDOUT;
    fiber->timed_since = ((uint64_t)(timed_out ? due : now) | SHIFT_MASK) + 1 + shift;
}

void clf__delays_time_chosen(struct clf_worker *here, clf_fiber *fiber)
{
    clf__meter_set_countdown(&here->meter, draw_gap(&here->delays, shift_of(here)));
    begin_timing(fiber, shift_of(here));
    count_reading(here);
}

void clf__delays_consider_remote(const struct clf_worker *worker, clf_fiber *fiber, uint64_t serial)
{
    unsigned shift = shift_of(worker);
    if (clf__scramble(serial) % (UINT64_C(1) << shift) == 0)
        begin_timing(fiber, shift);
}

void clf__delays_end_timed_turn(struct clf_worker *worker, clf_fiber *yielder)
{
    struct clf_delays *delays = &worker->delays;
    delays->timed_turn = CLF_PEEK(worker->switches) + draw_gap(delays, shift_of(worker));
    delays->timed_yield = CLF_PEEK(worker->switches);
    if (yielder)
        begin_timing(yielder, shift_of(worker));
    count_reading(worker);
}

static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    CLF_POKE(*counter, CLF_PEEK(*counter) + amount);
}

void clf__delays_record(struct clf_worker *worker, clf_fiber *fiber)
{
    struct clf_delays *delays = &worker->delays;
    unsigned shift = fiber->timed_since & SHIFT_MASK, bucket = 0;
    int64_t delay = clf__max(clf__now() - (int64_t)(fiber->timed_since - shift), 0);
    fiber->timed_since = 0;
    while (bucket < CLF_DELAY_BUCKETS - 1 && delay > bounds[bucket])
        bucket++;
    delays->sum_remainder += (uint64_t)(delay % CLF_MICROSECOND) << shift;
    add(&delays->sum,
        ((uint64_t)(delay / CLF_MICROSECOND) << shift) + delays->sum_remainder / CLF_MICROSECOND);
    delays->sum_remainder %= CLF_MICROSECOND;
    add(&delays->buckets[bucket], UINT64_C(1) << shift);
    add(&delays->samples, 1);
    count_reading(worker);
}
