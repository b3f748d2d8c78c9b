/* Plays random schedules while it keeps each request's true split, and compares the analysis. */
#include "profiler/trace/story.h"

#include "output/trace_output.h"
#include "support/random.h"

#include <jansson.h>
#include <stdlib.h>

enum {
    SEEDS = 150,
    STEPS = 1200,
    FIBERS = 9,
};

enum state {
    RUNNING = CLF_SPAN_RUNNING,
    QUEUED = CLF_SPAN_QUEUED,
    PARKED = CLF_SPAN_PARKED,
    IDLE,
};

/* In microseconds. */
struct request {
    uint64_t fiber;
    int64_t start, spent[IDLE + 1];
};

static struct world {
    uint64_t seed;
    int64_t now;
    struct actor {
        enum state state;
        int64_t since;
        struct request request;
    } actors[FIBERS + 1];
    uint64_t running[WORKERS];
    int64_t sampled[WORKERS];
    struct request done[STEPS];
    size_t done_count;
} world;

static unsigned roll(unsigned bound)
{
    return random_below(&world.seed, bound);
}

static double ms(int64_t microseconds)
{
    return (double)microseconds / 1000;
}

static void become(uint64_t fiber, enum state state, int64_t time)
{
    struct actor *actor = &world.actors[fiber];
    actor->request.spent[actor->state] += time - actor->since;
    if (actor->state == IDLE)
        actor->request = (struct request){.fiber = fiber, .start = time};
    else if (state == IDLE)
        world.done[world.done_count++] = actor->request;
    actor->state = state;
    actor->since = time;
}

static void sample_usage(uint32_t worker)
{
    use(ms(world.now), worker, ms(world.now - world.sampled[worker]) * roll(5) / 4, roll(2),
        roll(2));
    world.sampled[worker] = world.now;
}

static void end_turn(uint64_t fiber)
{
    double now = ms(world.now);
    unsigned how = roll(5);
    if (how == 0)
        tell(now, CLF_FLIGHT_YIELD, fiber);
    else if (how == 1)
        park(now, fiber, MUTEX, UPDATE + roll(2));
    else
        park_on(now, fiber, how == 2 ? CLF_FLIGHT_AWAITS_CONNECTED : CLF_FLIGHT_AWAITS_ACCEPTED,
                QUERY);
    become(fiber, how == 0 ? QUEUED : how <= 2 ? PARKED : IDLE, world.now);
    world.running[story.fibers[fiber].worker] = 0;
    sample_usage(story.fibers[fiber].worker);
}

static void act(uint64_t fiber)
{
    struct actor *actor = &world.actors[fiber];
    uint32_t worker = story.fibers[fiber].worker;
    uint64_t waker = world.running[roll(WORKERS)];
    if (actor->state == RUNNING) {
        end_turn(fiber);
    } else if (actor->state == QUEUED && !world.running[worker]) {
        sample_usage(worker);
        run(ms(world.now), world.running[worker] = fiber);
        become(fiber, RUNNING, world.now);
    } else if (actor->state == PARKED && story.fibers[fiber].reason == MUTEX && waker) {
        wake_by(ms(world.now), fiber, waker);
        become(fiber, QUEUED, world.now);
    } else if (actor->state != QUEUED && !world.running[worker]) {
        int64_t due = actor->since + roll((unsigned)(world.now - actor->since) + 1);
        wake_due(ms(world.now), fiber, CLF_FLIGHT_BY_DATA, ms(due));
        become(fiber, QUEUED, due);
    }
}

static void play(uint64_t seed)
{
    forget_story(NULL);
    world = (struct world){.seed = seed, .now = 1};
    for (uint64_t fiber = 1; fiber <= FIBERS; fiber++) {
        cast(fiber, roll(WORKERS), SERVE);
        story.fibers[fiber].label = roll(LABELS);
        run(ms(fiber > 1), fiber);
        park_on(ms(1), fiber, CLF_FLIGHT_AWAITS_ACCEPTED, READ_REQUEST);
        world.actors[fiber] = (struct actor){.state = IDLE, .since = 1};
    }
    for (int step = 0; step < STEPS; step++) {
        world.now += roll(20) ? roll(300) : roll(9000);
        act(1 + roll(FIBERS));
    }
}

/* Every stretch's shares add up to it, and so does every delay's split. */
static void check_sums(void)
{
    const struct clf_trace *trace = &story.trace;
    struct clf_blame blame;
    clf_blame_init(&blame, &trace->roles, nanoseconds(5));
    for (size_t i = 0; i < trace->stretches.count; i++) {
        const struct clf_stretch *stretch = &trace->stretches.items[i];
        clf_blame_share_out(&blame, stretch->fiber, stretch->first->start, stretch->end->start);
        int64_t sum = 0;
        for (size_t j = 0; j < blame.share_count; j++) {
            assert_true(blame.shares[j].time >= 0 && blame.shares[j].descheduled >= 0);
            sum += blame.shares[j].time + blame.shares[j].descheduled;
        }
        assert_int_equal(sum, clf_stretch_length(stretch));
    }
    clf_blame_deinit(&blame);
    size_t grouped = 0;
    for (size_t i = 0; i < trace->findings.count; i++)
        grouped += trace->findings.items[i].requests + trace->findings.items[i].others;
    assert_int_equal(grouped, trace->findings.delay_count);
    for (size_t i = 0; i < trace->findings.delay_count; i++) {
        const struct clf_delay *delay = &trace->findings.delays[i];
        assert_int_equal(delay->running + delay->queued + delay->parked,
                         clf_stretch_length(&delay->stretch));
    }
}

static int64_t length_of(const struct request *request)
{
    return request->spent[RUNNING] + request->spent[QUEUED] + request->spent[PARKED];
}

static bool lies_in_a_request(const struct clf_stretch *stretch)
{
    uint64_t fiber = story.trace.history.lives[stretch->fiber].id;
    int64_t from = (stretch->first->start - EPOCH) / 1000,
            until = (stretch->end->start - EPOCH) / 1000;
    for (const struct request *done = world.done; done < world.done + world.done_count; done++)
        if (done->fiber == fiber && done->start <= from && until <= done->start + length_of(done))
            return true;
    return world.actors[fiber].state != IDLE && world.actors[fiber].request.start <= from;
}

/* Returns how many delays were seen whole. Each must be a request that took place. */
static size_t check_splits(void)
{
    size_t whole = 0;
    for (size_t i = 0; i < story.trace.findings.delay_count; i++) {
        const struct clf_delay *delay = &story.trace.findings.delays[i];
        if (delay->stretch.is_request && !lies_in_a_request(&delay->stretch))
            fail_msg("delay %zu is made up in: %s", i, story.text);
        if (delay->stretch.is_cut || delay->stretch.is_going_on || !delay->stretch.is_request)
            continue;
        bool took_place = false;
        for (const struct request *true_one = world.done; true_one < world.done + world.done_count;
             true_one++)
            took_place |= true_one->fiber == story.trace.history.lives[delay->stretch.fiber].id &&
                          EPOCH + 1000 * true_one->start == delay->stretch.first->start &&
                          1000 * true_one->spent[RUNNING] == delay->running &&
                          1000 * true_one->spent[QUEUED] == delay->queued &&
                          1000 * true_one->spent[PARKED] == delay->parked;
        if (!took_place)
            fail_msg("delay %zu is wrong in: %s", i, story.text);
        whole++;
    }
    return whole;
}

static void check_json(void)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_non_null(stream);
    clf_trace_write_json(&story.trace, false, stream);
    assert_int_equal(fclose(stream), 0);
    json_t *document = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL);
    assert_non_null(document);
    json_decref(document);
    free(text);
}

TEST(every_slow_request_is_found_with_its_true_split)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        play(seed);
        analyse(ms(world.now));
        size_t slow = 0;
        for (const struct request *done = world.done; done < world.done + world.done_count; done++)
            slow += length_of(done) >= 10000;
        assert_true(slow > 0);
        assert_int_equal(check_splits(), slow);
        check_sums();
    }
}

TEST(overwritten_rings_make_up_no_request)
{
    size_t whole = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        play(seed);
        struct clf_flight *flight = &story.flight;
        for (uint32_t i = 0; i < WORKERS; i++) {
            flight->rings[i].from = EPOCH + 1000 * (int64_t)roll((unsigned)world.now / 2);
            flight->rings[i].overwritten = ++flight->overwritten;
            flight->whole_from = clf_later(flight->whole_from, flight->rings[i].from);
        }
        size_t kept = 0;
        for (size_t i = 0; i < flight->event_count; i++)
            if (flight->events[i].time >= flight->rings[flight->events[i].ring].from)
                flight->events[kept++] = flight->events[i];
        flight->event_count = kept;
        analyse(ms(world.now));
        whole += check_splits();
        check_sums();
    }
    assert_true(whole > SEEDS);
}

TEST(damaged_events_still_add_up)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        play(seed);
        for (unsigned left = 1 + roll(400); left > 0; left--) {
            struct clf_flight_event *event =
                &story.flight.events[roll((unsigned)story.flight.event_count)];
            event->kind = (uint8_t)roll(CLF_FLIGHT_KINDS);
            event->fiber = roll(FIBERS + 30);
            event->ring = roll(WORKERS);
            event->label = roll(LABELS);
            event->reason = (uint8_t)roll(REASONS);
            event->detail = (uint8_t)roll(CLF_FLIGHT_WAKERS);
            event->awaits = (uint8_t)roll(CLF_FLIGHT_AWAITEDS);
            event->waker = roll(4) ? roll(FIBERS + 30) : world.seed;
        }
        analyse(ms(world.now));
        check_sums();
        if (seed % 5 == 0)
            check_json();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_slow_request_is_found_with_its_true_split),
        cmocka_unit_test(overwritten_rings_make_up_no_request),
        cmocka_unit_test(damaged_events_still_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, forget_story);
}
