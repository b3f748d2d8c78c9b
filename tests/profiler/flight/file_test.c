/* Saved flights that are written here by hand, so that races and damage come at will. */
#include "saved.h"

#include "base/memory.h"
#include "formats/flight/export.h"
#include "support/test.h"
#include "trace/flight.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define RECORDS(...) \
    (struct clf_flight_record[]){__VA_ARGS__}, sizeof((struct clf_flight_record[]){__VA_ARGS__})
#define AT(when, id, what, ...)                                               \
    {                                                                         \
        .time = (when), .fiber = (id), .kind = CLF_FLIGHT_##what, __VA_ARGS__ \
    }

static struct clf_flight flight;
static struct clf_error error;

static void begin_file(void)
{
    begin_saved((struct clf_flight_file_header){.started_at = 10});
    put_chunk(CLF_CHUNK_REASON, 1, "mutex", 6, 0);
    put_chunk(CLF_CHUNK_LABEL, 7, "get", 4, 0);
    put_chunk(CLF_CHUNK_PLACE, 3, &(struct clf_flight_stack){{0x1101, 0x9001}},
              sizeof(struct clf_flight_stack), 0);
    put_chunk(CLF_CHUNK_MAPPING, 0, &(struct clf_flight_mapping_chunk){0x1000, 0x2000, 0x30000},
              sizeof(struct clf_flight_mapping_chunk), 16);
    put("/absent\0abcd", 13);
}

static void put_ring(uint32_t worker, uint64_t overwritten, const struct clf_flight_record *records,
                     size_t length)
{
    struct clf_flight_records_chunk ring = {
        worker + 1, {0x5000, (uint16_t)worker, 0, 100 + worker}, overwritten};
    put_chunk(CLF_CHUNK_RECORDS, 0, &ring, sizeof ring, length);
    put(records, length);
}

static void end_file(void)
{
    end_saved(1000000);
}

static int forget(void **state)
{
    (void)state;
    clf_flight_deinit(&flight);
    flight = (struct clf_flight){0};
    error = (struct clf_error){0};
    return 0;
}

static bool read_first(size_t length)
{
    int fd = memfd_create("flight", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    assert_int_equal(write(fd, saved.bytes, length), length);
    forget(NULL);
    bool was_read = clf_flight_read_file(&flight, path, NULL,
                                         (struct clf_search){.sysroot = "/nonexistent"}, &error);
    close(fd);
    return was_read;
}

static void expect_refused(size_t length, const char *words)
{
    assert_false(read_first(length));
    if (!strstr(error.message, words))
        fail_msg("\"%s\" lacks \"%s\"", error.message, words);
}

/* Such as "run1@20/0 ": a kind, a fiber, a time and a ring. */
static const char *story(void)
{
    static const char *const names[] = {"spawn", "run",   "yield", "park",  "end",
                                        "wake",  "label", "stall", "input", "steal",
                                        "sleep", "awake", "usage"};
    static char text[1024];
    end_file();
    assert_true(read_first(saved.size));
    *text = '\0';
    for (const struct clf_flight_event *event = flight.events;
         event < flight.events + flight.event_count; event++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%d@%d/%d ", names[event->kind],
                 (int)event->fiber, (int)event->time, (int)event->ring);
    return text;
}

TEST(an_early_wake_comes_after_its_park)
{
    begin_file();
    put_ring(0, 0,
             RECORDS(AT(20, 1, RUN), AT(40, 1, PARK, .place = 3, .label = 7), AT(50, 1, RUN)));
    put_ring(1, 0, RECORDS(AT(30, 1, WAKE, .reason = 1), AT(35, 0, SLEEP)));
    assert_string_equal(story(), "run1@20/0 sleep0@35/1 park1@40/0 wake1@40/1 run1@50/0 ");
    const struct clf_flight_event *park = &flight.events[2];
    const struct clf_flight_frame *frames = flight.places[park->place].frames;
    assert_string_equal(flight.reasons[park->reason], "mutex");
    assert_string_equal(flight.labels[park->label], "get");
    assert_string_equal(frames[0].object, "/absent");
    assert_int_equal(frames[0].offset, 0x30100);
    assert_null(frames[1].object);
}

TEST(a_cause_precedes_its_run_though_clocks_differ)
{
    begin_file();
    put_ring(0, 0,
             RECORDS(AT(20, 1, RUN), AT(30, 1, PARK, .reason = 1), AT(50, 1, RUN), AT(60, 1, END)));
    put_ring(1, 0, RECORDS(AT(22, 1, SPAWN), AT(55, 1, WAKE, .reason = 1)));
    assert_string_equal(story(),
                        "spawn1@20/1 run1@20/0 park1@30/0 wake1@50/1 run1@50/0 end1@60/0 ");
}

TEST(a_turn_without_a_beginning_is_given_one)
{
    begin_file();
    put_ring(0, 0, RECORDS(AT(500, 1, YIELD)));
    put_ring(1, 9, RECORDS(AT(300, 2, LABEL), AT(400, 2, END)));
    put_chunk(CLF_CHUNK_SIGHTING, 0,
              &(struct clf_flight_sighting){.thread = {0x5000, 2, 0, 102}, .fiber = 3, .cpu = 5},
              sizeof(struct clf_flight_sighting), 0);
    assert_string_equal(story(), "run1@10/0 run3@10/2 run2@300/1 label2@300/1 end2@400/1 "
                                 "yield1@500/0 stall3@1000000/2 usage0@1000000/2 ");
    assert_int_equal(flight.whole_from, 300);
}

static void put_glimpse(int64_t time)
{
    put_chunk(
        CLF_CHUNK_SIGHTING, 0,
        &(struct clf_flight_sighting){.thread = {0x5000, 0, 0, 100}, .time = time, .fiber = 1},
        sizeof(struct clf_flight_sighting), 0);
}

TEST(a_glimpse_joins_its_turn_unless_that_had_ended)
{
    begin_file();
    put_ring(0, 0, RECORDS(AT(20, 1, RUN), AT(90, 1, YIELD)));
    put_glimpse(50);
    put_glimpse(95);
    assert_string_equal(story(), "run1@20/0 stall1@50/0 yield1@90/0 ");
    begin_file();
    put_glimpse(95);
    put_glimpse(50);
    end_file();
    expect_refused(saved.size, "damaged");
}

TEST(nothing_is_kept_from_before_a_gap)
{
    begin_file();
    put_ring(0, 0, RECORDS(AT(20, 1, RUN), AT(30, 1, YIELD)));
    put_ring(0, 5, RECORDS(AT(900, 1, RUN)));
    put_ring(0, 0, RECORDS(AT(950, 1, END)));
    assert_string_equal(story(), "run1@900/0 end1@950/0 ");
    assert_int_equal(flight.overwritten, 7);
}

TEST(every_cut_and_every_changed_byte_is_noticed)
{
    begin_file();
    put_ring(0, 0, RECORDS(AT(20, 1, RUN), AT(30, 1, PARK, .reason = 1, .place = 3)));
    end_file();
    expect_refused(0, "is empty");
    for (size_t length = 1; length < saved.size; length++)
        expect_refused(length, "is cut short");
    expect_refused(saved.size + 3, "3 bytes follow its end");
    for (size_t i = 0; i < saved.size; i++) {
        saved.bytes[i] ^= 4;
        expect_refused(saved.size, i < 8 ? "neither" : i < 12 ? "knows only 1" : "damaged");
        saved.bytes[i] ^= 4;
    }
    assert_true(read_first(saved.size));
}

TEST(impossible_records_are_refused_whatever_the_checksum)
{
    const struct clf_flight_record faults[] = {
        AT(19, 1, END),
        AT(INT64_MAX, 1, END),
        AT(30, 1, KINDS),
        AT(30, 1, PARK, .reason = 2),
        AT(30, 1, PARK, .awaited = CLF_FLIGHT_AWAITEDS),
        AT(30, 1, WAKE, .detail = CLF_FLIGHT_WAKERS),
        AT(30, UINT64_MAX, USAGE),
    };
    for (size_t i = 0; i < CLF_COUNT_OF(faults); i++) {
        begin_file();
        put_ring(0, 0, RECORDS(AT(20, 1, RUN), faults[i]));
        end_file();
        expect_refused(saved.size, "is damaged, in the part that begins at byte 280");
    }
}

enum {
    CAPACITY = 8
};

/* A ring whose writer makes its move just as its records are about to be copied. */
static struct clf_flight_record slots[CAPACITY];
static struct clf_flight_ring_header live_ring;
static unsigned writes_during_copy;
static bool empties_during_copy;

static void write_records(unsigned count)
{
    for (; count > 0; count--, live_ring.head++)
        slots[live_ring.head % CAPACITY] =
            (struct clf_flight_record)AT(100 + (int64_t)live_ring.head, 0, SLEEP);
    slots[live_ring.head % CAPACITY].time = 999; /* the next is half written */
}

static size_t read_racing(void *context, uint64_t address, void *buffer, size_t length)
{
    (void)context;
    if (address - (uintptr_t)slots < sizeof slots) {
        write_records(writes_during_copy);
        live_ring.serial += empties_during_copy;
        writes_during_copy = 0;
    }
    memcpy(buffer, (const void *)address, length);
    return length;
}

static void collect(void *context, const void *part, size_t length)
{
    (void)context;
    put(part, length);
}

static void export_racing(unsigned writes, bool empties)
{
    static struct clf_flight_state state = {.version = CLF_FLIGHT_VERSION};
    static struct clf_census census = {.read = read_racing};
    static struct clf_flight_export export;
    export = (struct clf_flight_export){.census = &census, .write = collect};
    CLF_ENTRY(&census, flight) = (uintptr_t)&state;
    state.rings = (uintptr_t)&live_ring;
    live_ring.records = (uintptr_t)slots;
    live_ring.capacity = CAPACITY;
    live_ring.serial = 1;
    live_ring.head = saved.size = 0;
    write_records(20);
    writes_during_copy = writes;
    empties_during_copy = empties;
    clf__flight_export_begin(&export, &state);
    clf__flight_export_records(&export, 1000);
    clf__flight_export_end(&export, "", 1000);
    clf__flight_export_deinit(&export);
    assert_true(read_first(saved.size));
}

TEST(what_the_writer_reaches_during_a_copy_is_dropped)
{
    for (unsigned writes = 0; writes < 3 * CAPACITY; writes++) {
        export_racing(writes, false);
        size_t kept = writes < CAPACITY ? CAPACITY - 1 - writes : 0;
        assert_int_equal(flight.event_count, kept);
        assert_int_equal(flight.overwritten, 20 - kept);
        for (size_t i = 0; i < kept; i++)
            assert_int_equal(flight.events[i].time, 120 - kept + i);
    }
    export_racing(0, true);
    assert_int_equal(flight.event_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_early_wake_comes_after_its_park),
        cmocka_unit_test(a_cause_precedes_its_run_though_clocks_differ),
        cmocka_unit_test(a_turn_without_a_beginning_is_given_one),
        cmocka_unit_test(a_glimpse_joins_its_turn_unless_that_had_ended),
        cmocka_unit_test(nothing_is_kept_from_before_a_gap),
        cmocka_unit_test(what_the_writer_reaches_during_a_copy_is_dropped),
        cmocka_unit_test(every_cut_and_every_changed_byte_is_noticed),
        cmocka_unit_test(impossible_records_are_refused_whatever_the_checksum),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
