/* Events that are one quantity, and those whose samples are not where they usually are. */
#include "generate.h"

#include "base/memory.h"
#include "profile/events.h"

#include <stdlib.h>

static void name_event(uint64_t id, const char *name)
{
    struct {
        uint64_t kind, id;
        char name[32];
    } update = {2, id, ""};
    strncpy(update.name, name, sizeof update.name - 1);
    add_record(RECORD_EVENT_UPDATE, 0, &update, sizeof update);
}

static void expect_chosen(const char *arguments, const char *event, json_int_t samples)
{
    char *script = clf_format("clearfiber report --format json in %s", arguments);
    struct outcome outcome = shell(script);
    assert_int_equal(outcome.status, 0);
    assert_string_equal(string(outcome.json, "event"), event);
    assert_int_equal(number(json_object_get(outcome.json, "total"), "samples"), samples);
    free(script);
}

/* Cycles on a small core and on a large one, which has three samples. */
static void save_hybrid(const char *small, const char *large, bool small_has_sample)
{
    begin();
    draft.event_count = 0;
    add_event(PERF_TYPE_HARDWARE, PAIR(PERF_COUNT_HW_CPU_CYCLES, 10));
    add_event(PERF_TYPE_HARDWARE, PAIR(PERF_COUNT_HW_CPU_CYCLES, 4));
    name_event(1, small);
    name_event(2, large);
    for (uint64_t time = small_has_sample ? 1 : 2; time <= 4; time++)
        add_chain(time > 1, time, 7, WORDS(PERF_CONTEXT_USER, 0x1001));
    save(as_pipe());
}

TEST(kinds_of_core_are_summed_and_each_can_be_chosen)
{
    static const char *const cases[][4] = {
        /* The recording's two names, the sum's, and the second kind's. */
        {"cpu_atom/cycles/", "cpu_core/cycles/", "cycles", "cpu_core/cycles/"},
        {"cpu_atom/cycles/P", "cpu_core/cycles/P", "cycles:P", "cpu_core/cycles/P"},
        {"cpu_atom/cycles:u/", "cpu_core/cycles:u/", "cycles:u", "cpu_core/cycles:u/"},
        {"armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/", "cycles",
         "armv8_cortex_a72/cycles/"},
        {"", "", "cycles", "cpu_type4/cycles/"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        save_hybrid(cases[i][0], cases[i][1], true);
        expect_chosen("", cases[i][2], 4);
        expect_chosen("--event cycles", cases[i][2], 4);
        char *kind = clf_format("--event %.*s", (int)strcspn(cases[i][3], "/"), cases[i][3]);
        expect_chosen(kind, cases[i][3], 3);
        free(kind);
    }
    const json_t *events =
        json_object_get(shell("clearfiber report --format json in").json, "events");
    assert_string_equal(string(json_array_get(events, 0), "part_of"), "cycles");

    save_hybrid("cpu_atom/cycles/", "cpu_core/cycles/", false);
    expect_chosen("--event cycles", "cpu_core/cycles/", 3);
}

TEST(different_events_of_two_cores_are_not_summed)
{
    static const char *const cases[][2] = {{"cpu_atom/cycles/u", "cpu_core/cycles/k"},
                                           {"cpu_atom/event=0x3c/", "cpu_core/event=0x3c/"},
                                           {"cpu_atom/r1a/", "cpu_core/r1a/"},
                                           {"uncore_0/cycles/", "uncore_1/cycles/"}};
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        save_hybrid(cases[i][0], cases[i][1], true);
        expect_chosen("", cases[i][0], 1);
    }
}

static void add_weight(const char *event, const char *unit, uint64_t period)
{
    clf_profile_add_stack(&profile,
                          &(struct clf_stack){.event = clf_profile_add_event(&profile, event, unit),
                                              .samples = 1,
                                              .period = period});
}

static void expect_event(const char *name, uint64_t period, const char *unit)
{
    uint32_t event;
    assert_true(clf_choose_event(&profile, name, &event, &error));
    assert_int_equal(profile.events[event].period, period);
    assert_string_equal(profile.events[event].unit, unit);
    for (size_t i = 0; i < profile.stack_count; i++)
        period -=
            clf_event_has_stack(&profile, event, &profile.stacks[i]) ? profile.stacks[i].period : 0;
    assert_int_equal(period, 0);
}

TEST(an_event_is_merged_in_its_finest_unit)
{
    for (int in_base_units = 0; in_base_units <= 1; in_base_units++) {
        clf_profile_deinit(&profile);
        add_weight("cpu", "milliseconds", 3);
        add_weight("space", "bytes", 1);
        add_weight("cpu", "microseconds", 5);
        add_weight("space", "kilobytes", 2);
        add_weight("cpu", "furlongs", 7);
        add_weight("samples", "samples", 1);
        add_weight("samples", "count", 2);
        add_weight("wall", "hours", UINT64_C(1) << 40);
        add_weight("wall", "nanoseconds", 1);
        clf_reconcile_events(&profile, in_base_units);
        assert_int_equal(profile.event_count, 5);
        expect_event("cpu", in_base_units ? 3005000 : 3005,
                     in_base_units ? "nanoseconds" : "microseconds");
        expect_event("space", 2049, "bytes");
        expect_event("cpu#3", 7, "furlongs");
        expect_event("samples", 3, "samples");
        expect_event("wall", INT64_MAX, "nanoseconds");
        assert_contains(warnings(), "more than 2^63");
    }
}

/* `raw` is the thread, the time asleep, and a callchain with its length. */
static void add_off_cpu(uint16_t misc, const uint64_t *raw, size_t size)
{
    struct bytes body = {0};
    put(&body, WORDS(1, 0xffffffff81000000, PAIR(99, 99), 5, 1));
    put(&body, &(uint32_t){(uint32_t)size + 12}, 4);
    put(&body, raw, size);
    put(&body, NULL, 12); /* the cgroup, and padding */
    add_record(PERF_RECORD_SAMPLE, misc, body.at, body.size);
    free(body.at);
}

TEST(an_off_cpu_sample_is_read_from_its_raw_data)
{
    begin();
    draft.attrs[0].config = PERF_COUNT_SW_BPF_OUTPUT;
    draft.attrs[0].sample_type ^= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    name_event(1, "offcpu-time");
    add_comm(0, 7, "app", 0);
    add_timed(0, 7, PERF_RECORD_COMM, 0, "worker", WORDS(PAIR(7, 8)));
    add_mmap(0, 7, 0x1000, 0x3000, "/app");
    add_off_cpu(PERF_RECORD_MISC_USER,
                WORDS(PAIR(7, 7), 900, 3, PERF_CONTEXT_USER, 0x1001, 0x1011));
    add_off_cpu(PERF_RECORD_MISC_KERNEL, WORDS(PAIR(7, 8), 5, 2, PERF_CONTEXT_USER, 0x1002));
    add_off_cpu(PERF_RECORD_MISC_KERNEL, WORDS(PAIR(8, 7), 6, 2, PERF_CONTEXT_USER, 0x1002));
    expect_stacks("offcpu-time app: /app+1 /app+10 x1/900\noffcpu-time worker: /app+2 x2/11\n");
    assert_string_equal(profile.events->unit, "nanoseconds");

    add_off_cpu(PERF_RECORD_MISC_USER, WORDS(PAIR(7, 7), 900, 50, PERF_CONTEXT_USER));
    expect_failure(as_pipe(), "overrun");
}

/* With USUAL_FIELDS and raw data, for thread 7 at 0x1001. The raw data is padded to 8 bytes. */
static void add_with_raw(uint64_t id, uint64_t time, uint64_t period, const void *raw,
                         uint32_t size)
{
    struct bytes body = {0};
    put(&body, WORDS(id, 0x1001, PAIR(7, 7), time, period, 3, PERF_CONTEXT_USER, 0x1001, 0x1011));
    put(&body, &size, sizeof size);
    put(&body, raw, size);
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body.at, body.size);
    free(body.at);
}

static void add_switch(uint64_t time, uint16_t misc)
{
    add_record(PERF_RECORD_SWITCH, misc, WORDS(PAIR(7, 7), time, 1));
}

TEST(a_sleep_lasts_from_a_sampled_switch_until_the_thread_runs)
{
    const uint32_t sleeps[17] = {[8] = 1}, can_run[17] = {0}; /* sched_switch's fields */
    begin();
    draft.attrs[0].type = PERF_TYPE_TRACEPOINT;
    draft.attrs[0].sample_period = 1;
    draft.attrs[0].sample_type |= PERF_SAMPLE_RAW;
    name_event(1, "sched:sched_switch");
    add_comm(0, 7, "app", 0);
    add_mmap(0, 7, 0x1000, 0x3000, "/app");
    add_with_raw(1, 100, 1, sleeps, sizeof sleeps);
    add_switch(101, PERF_RECORD_MISC_SWITCH_OUT);
    add_switch(400, 0);
    add_with_raw(1, 500, 1, can_run, sizeof can_run);
    add_switch(501, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    add_switch(900, 0);
    expect_stacks("sched:sched_switch app: /app+1 /app+10 x2/2\n"
                  "off-cpu app: /app+1 /app+10 x1/300\n");
}

TEST(our_recorder_s_verdicts_sleeps_and_names_are_read)
{
    const uint32_t whole_to_a_thread_s_root = 0x0102;
    begin();
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    for (size_t i = 0; i < draft.event_count; i++) {
        draft.attrs[i].config2 = 0x0172656269666c63; /* "clfiber", and version 1 */
        draft.attrs[i].sample_type |= PERF_SAMPLE_RAW;
        draft.attrs[i].sample_stack_user = 8192;
    }
    put(&draft.features[FEATURE_EVENT_DESC], WORDS(0)); /* which shows that it was finished */
    name_event(2, "off-cpu");
    add_comm(0, 7, "app", 0);
    add_mmap(0, 7, 0x1000, 0x3000, "//anon");
    add_record(RECORD_EVENT_UPDATE, 0, WORDS(0x656d616e666c63, 1, 0x1001, 7, 'f')); /* "clfname" */
    add_with_raw(1, 100, 10, &whole_to_a_thread_s_root, sizeof(uint32_t));
    add_with_raw(2, 200, 700, &whole_to_a_thread_s_root, sizeof(uint32_t));
    expect_stacks("cpu-clock app: /tmp/perf-7.map+1001 /tmp/perf-7.map+1010 x1/10\n"
                  "off-cpu app: /tmp/perf-7.map+1001 /tmp/perf-7.map+1010 x1/700\n");
    assert_true(profile.is_unwound_by_recorder);
    assert_int_equal(profile.stacks->verdict, CLF_STACK_WHOLE);
    assert_int_equal(profile.stacks->root, CLF_ROOT_THREAD);
    assert_int_equal(profile.kept_name_count, 1);
    assert_string_equal(profile.kept_names->name, "f");

    draft.attrs[0].config2 += UINT64_C(1) << 56;
    expect_failure(as_file(), "a newer clearfiber, in version 2");
}

TEST(an_event_without_samples_is_written_in_every_format)
{
    begin();
    add_comm(0, 7, "app", 0);
    expect_stacks("");
    assert_int_equal(shell("for format in text json folded svg html callgrind dot pprof; do "
                           "clearfiber report --format $format -o out in || exit; done")
                         .status,
                     0);
}

int run_event_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_of_core_are_summed_and_each_can_be_chosen),
        cmocka_unit_test(different_events_of_two_cores_are_not_summed),
        cmocka_unit_test(an_event_is_merged_in_its_finest_unit),
        cmocka_unit_test(an_off_cpu_sample_is_read_from_its_raw_data),
        cmocka_unit_test(a_sleep_lasts_from_a_sampled_switch_until_the_thread_runs),
        cmocka_unit_test(our_recorder_s_verdicts_sleeps_and_names_are_read),
        cmocka_unit_test(an_event_without_samples_is_written_in_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
