/* The parts of the flight recorder that depend on the CPU: its clock and its stacks. The rest is
 * tested through its readers, in tests/profiler/flight. */
#include "observe/trace/rings.h"
#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>

#define NOINLINE __attribute__((noinline))
#define RETURN_ADDRESS clf__strip_signature((uintptr_t)__builtin_return_address(0))

static void expect_right_for(struct clf_fast_clock *clock, int64_t duration, int64_t tolerance)
{
    for (int64_t end = clf__now() + duration, before; (before = clf__now()) < end;) {
        int64_t reading = clf__fast_clock_read(clock);
        assert_in_range(reading, before - tolerance, clf__now() + tolerance);
    }
}

TEST(the_clock_keeps_to_the_kernels_even_if_the_counter_jumps)
{
    struct clf_fast_clock clock = {0};
    expect_right_for(&clock, 50 * CLF_MILLISECOND, 5 * CLF_MICROSECOND);
    for (int direction = -1; direction <= 1; direction += 2) {
        uint64_t jump = (uint64_t)direction * clf__ticks_in(CLF_SECOND);
        clock.base_ticks += jump;
        clock.measured_from_ticks += jump;
        expect_right_for(&clock, 25 * CLF_MILLISECOND, 5 * CLF_MICROSECOND);
    }
}

static uintptr_t callers[3];

static const uint64_t *frames_of_last_yield(void)
{
    const struct clf_trace_ring *ring = clf_self()->task.worker->observer_data;
    const struct clf_flight_record *record =
        (const struct clf_flight_record *)ring->header.records + ring->header.head;
    while ((--record)->kind != CLF_FLIGHT_YIELD)
        continue;
    return ((const struct clf_flight_stack *)clf__flight.places)[record->place].frames;
}

static NOINLINE void inner(void)
{
    callers[0] = RETURN_ADDRESS;
    clf_yield();
    __asm__ volatile("");
}

static NOINLINE void middle(size_t size)
{
    char room[size];
    callers[1] = RETURN_ADDRESS;
    inner();
    __asm__ volatile("" : : "r"(room) : "memory");
}

static NOINLINE void outer(size_t size)
{
    char room[9000];
    callers[2] = RETURN_ADDRESS;
    middle(size);
    __asm__ volatile("" : : "r"(room) : "memory");
}

static void *yield_from_known_callers(void *unused)
{
    for (size_t size = 1; size < 10000; size *= 7) {
        outer(size);
        const uint64_t *frames = frames_of_last_yield();
        size_t first = 0;
        while (first < CLF_FLIGHT_DEPTH - 4 && frames[first] != callers[0])
            first++;
        for (size_t i = 0; i < 3; i++)
            REQUIRE(frames[first + i] == callers[i]);
    }
    return unused;
}

TEST(a_place_has_every_caller_down_to_the_fibers_function)
{
    assert_int_equal(clf_flight_start(NULL), 0);
    assert_int_equal(clf_run(yield_from_known_callers, NULL, NULL, &(clf_options){.workers = 1}),
                     0);
    assert_int_equal(clf_flight_stop(), 0);
}

/* Last, since the process's table stays full. */
TEST(places_keep_their_numbers_until_the_table_is_full)
{
    static struct clf_place_cache cache;
    assert_int_equal(clf__places_set_up(&clf__flight), 0);
    uintptr_t first = clf__flight.place_count;
    for (int round = 0; round < 2; round++)
        for (uintptr_t i = first; i < CLF_FLIGHT_PLACES + 100; i++)
            assert_int_equal(clf__place_of_frames(&cache, (uintptr_t[]){1, i}, 2),
                             i < CLF_FLIGHT_PLACES ? i : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clock_keeps_to_the_kernels_even_if_the_counter_jumps),
        cmocka_unit_test(a_place_has_every_caller_down_to_the_fibers_function),
        cmocka_unit_test(places_keep_their_numbers_until_the_table_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
