#include "sched/load.h"

#include "sched/worker.h"

#define ONE_SHIFT 20
#define ONE (INT64_C(1) << ONE_SHIFT)
#define MEMORY_SHIFT 27
#define MEMORY_NS (INT64_C(1) << MEMORY_SHIFT) /* 134 ms: the averages' time constant */

#define AVERAGING_INTERVAL_NS CLF_MILLISECOND
#define REVIEW_INTERVAL_NS (8 * CLF_MILLISECOND)
#define SETTLING_NS (2 * MEMORY_NS)            /* how long a fiber that has moved stays */
#define FULL_DEMAND_QUEUE_NS CLF_MILLISECOND   /* yielders that take this long fill a worker */
#define UNRESPONSIVE_NS (20 * CLF_MILLISECOND) /* a worker held this long is dealt nothing */

#define SAME_DEMAND (ONE / 4) /* below this difference, the count of connections decides */
#define NEWCOMERS_DEMAND (ONE / 256)
#define SATURATED (ONE * 9 / 10)

enum {
    RUNNABLE_MAX = 1 << 14 /* keeps the products below in range */
};

/* An average after `elapsed`, in which the measure's integral was `sum`. */
static int64_t advance(int64_t average, int64_t elapsed, int64_t sum)
{
    if (elapsed >= MEMORY_NS)
        return sum / (elapsed >> ONE_SHIFT);
    int64_t forgotten = average * (elapsed >> (MEMORY_SHIFT - ONE_SHIFT)) / ONE;
    return average - forgotten + sum / (MEMORY_NS >> ONE_SHIFT);
}

/* A worker that is asleep or held takes no samples, so this supplies them. */
static int64_t estimate(const struct clf_worker *worker, enum clf_measure measure, int64_t now)
{
    int64_t average = CLF_PEEK(worker->load.averages[measure]);
    int64_t elapsed = now - CLF_PEEK(worker->load.averaged_at);
    int64_t held = CLF_PEEK(worker->is_busy) ? now - CLF_PEEK(worker->polled_at) : 0;
    if (elapsed > 0)
        average = advance(average, elapsed, held > 0 ? clf__min(held, elapsed) : 0);
    return average > 0 ? average : 0;
}

struct weight {
    int64_t busy, runnable;
};

static struct weight weigh(const struct clf_worker *worker, int64_t now)
{
    return (struct weight){estimate(worker, CLF_BUSY, now), estimate(worker, CLF_RUNNABLE, now)};
}

/* Whether to move a fiber of that weight. The gap must be more than noise, and be much narrower
 * afterwards, or fibers would go to and fro. A saturated worker's load shows only in its queue. */
static bool move_would_help(struct weight from, struct weight to, struct weight fiber)
{
    int64_t gap = from.busy - to.busy;
    if (gap > (from.busy + to.busy) / 10 + ONE / 64 && fiber.busy < gap * 3 / 4)
        return true;
    gap = from.runnable - to.runnable;
    return from.busy > SATURATED && gap > to.runnable / 8 + ONE * 3 / 2 &&
           fiber.runnable < gap * 3 / 4;
}

static struct clf_worker *find_lighter(const struct clf_worker *here, int64_t now)
{
    clf_runtime *runtime = here->runtime;
    struct clf_worker *best = NULL;
    struct weight own = weigh(here, now);
    int64_t least = INT64_MAX;
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        struct weight other = weigh(&runtime->workers[i], now);
        if (other.runnable < least && move_would_help(own, other, (struct weight){0})) {
            least = other.runnable;
            best = &runtime->workers[i];
        }
    }
    return best;
}

static void update_averages(struct clf_worker *worker, int64_t now)
{
    struct clf_load *load = &worker->load;
    int64_t elapsed = now - CLF_PEEK(load->averaged_at);
    for (unsigned i = 0; i < CLF_MEASURES; i++) {
        int64_t average = CLF_PEEK(load->averages[i]);
        /* An addition, so that another thread's adjustment is kept. */
        atomic_fetch_add_explicit(&load->averages[i],
                                  advance(average, elapsed, load->sums[i]) - average,
                                  memory_order_relaxed);
        load->sums[i] = 0;
    }
    CLF_POKE(load->averaged_at, now);
    if (load->wants_review && now - load->reviewed_at >= REVIEW_INTERVAL_NS) {
        load->wants_review = false;
        load->reviewed_at = now;
        load->lighter = find_lighter(worker, now);
    }
}

static void charge(clf_fiber *fiber, int64_t now, int64_t busy)
{
    fiber->load = (int32_t)clf__min(advance(fiber->load, now - fiber->load_at, busy), ONE);
    fiber->load_at = now;
}

void clf__load_sample(struct clf_worker *worker, int64_t now, clf_fiber *last, bool has_yielded)
{
    struct clf_load *load = &worker->load;
    int64_t busy = now - CLF_PEEK(worker->polled_at), demand = busy;
    int64_t runnable = clf__min(1 + (int64_t)clf__runq_length(&worker->queue), RUNNABLE_MAX);
    int64_t turns = (int64_t)(CLF_PEEK(worker->switches) - load->sampled_after);
    load->sampled_after = CLF_PEEK(worker->switches);
    if (last && last->balances_children) /* accepting would repel the very burst that it takes in */
        demand = 0;
    else if (has_yielded && turns > 0)
        demand =
            busy * clf__min(busy / turns * runnable, FULL_DEMAND_QUEUE_NS) / FULL_DEMAND_QUEUE_NS;
    load->sums[CLF_BUSY] += busy;
    load->sums[CLF_RUNNABLE] += busy * runnable;
    load->sums[CLF_DEMAND] += demand;
    if (last) {
        if (last->load_at == 0)
            last->load_at = now - busy;
        charge(last, now, busy);
    }
    if (now - CLF_PEEK(load->averaged_at) >= AVERAGING_INTERVAL_NS)
        update_averages(worker, now);
}

static void adjust(struct clf_worker *worker, enum clf_measure measure, int64_t change)
{
    atomic_fetch_add_explicit(&worker->load.averages[measure], change, memory_order_relaxed);
}

static int64_t demand_on(const struct clf_worker *worker, const struct clf_worker *here,
                         int64_t now)
{
    bool is_unresponsive = worker != here && clf__worker_is_held(worker, now - UNRESPONSIVE_NS);
    return is_unresponsive ? INT64_MAX : estimate(worker, CLF_DEMAND, now);
}

/* A connection's fiber usually parks as soon as it starts, too quickly to be stolen. Left alone,
 * all of them would start on the accepting fiber's worker, and be pinned there when they get busy.
 */
void clf__deal(struct clf_worker *here, clf_fiber *fiber)
{
    clf_runtime *runtime = here->runtime;
    if (runtime->worker_count == 1) {
        clf__runq_push_any(&here->queue, fiber);
        return;
    }
    int64_t now = clf__now(), least = INT64_MAX;
    for (unsigned i = 0; i < runtime->worker_count; i++)
        least = clf__min(least, demand_on(&runtime->workers[i], here, now));
    struct clf_worker *best = NULL;
    /* Break ties at random. In rotation, a pattern such as every second connection being busy would
     * load one worker. */
    uint64_t first = clf__worker_random(here);
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        struct clf_worker *worker = &runtime->workers[(first + i) % runtime->worker_count];
        if (demand_on(worker, here, now) - least <= SAME_DEMAND &&
            (!best || CLF_PEEK(worker->load.assigned) < CLF_PEEK(best->load.assigned)))
            best = worker;
    }
    best = best ? best : here;
    fiber->was_assigned = true;
    best->load.assigned++;
    adjust(best, CLF_DEMAND, NEWCOMERS_DEMAND);
    clf__worker_gain(here, best, -1);
    clf__runq_deal(&best->queue, fiber);
    atomic_thread_fence(memory_order_seq_cst); /* the producer's fence: see idle.c */
    clf__worker_wake(best);
    clf__worker_announce_ward(best);
}

void clf__reassign(const clf_fiber *fiber, struct clf_worker *from, struct clf_worker *to)
{
    if (fiber->was_assigned) {
        from->load.assigned--;
        to->load.assigned++;
    }
}

struct clf_worker *clf__load_choose_move(clf_fiber *self)
{
    struct clf_worker *here = self->task.worker, *there = here->load.lighter;
    here->load.wants_review = true;
    if (CLF_LIKELY(!there) || self->load_at == 0)
        return NULL;
    int64_t now = clf__now();
    if (now < self->settles_until || clf__worker_is_held(there, now))
        return NULL;
    charge(self, now, 0);
    struct weight from = weigh(here, now);
    struct weight fiber = {self->load, from.runnable * self->load / (from.busy + 1)};
    if (fiber.busy == 0 || !move_would_help(from, weigh(there, now), fiber))
        return NULL;
    self->settles_until = now + SETTLING_NS;
    adjust(here, CLF_BUSY, -fiber.busy);
    adjust(here, CLF_RUNNABLE, -fiber.runnable);
    adjust(there, CLF_BUSY, fiber.busy);
    adjust(there, CLF_RUNNABLE, fiber.runnable);
    return there;
}
