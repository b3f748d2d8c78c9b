/* Feeds the converter records made by hand, as a live recorder would: no file, no bytes. */
#include "input/perf/convert/converter.h"
#include "profiler/support/command.h"

#include <inttypes.h>

#define CHAIN(...) \
    clf_cursor_over((const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}), 0)
#define FEED(...) \
    assert_true(sink.take(sink.context, &(struct clf_perf_record){.kind = __VA_ARGS__}))
#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

static struct clf_perf_event all_events[2];
static struct clf_perf_events events;
static struct clf_profile profile;
static struct clf_error error;
static struct clf_perf_conversion conversion;
static struct clf_perf_converter *converter;
static struct clf_perf_sink sink;

static void add_event(const char *name, uint64_t fields)
{
    all_events[events.count++] = (struct clf_perf_event){.name = name, .sample_type = fields};
    FEED(CLF_PERF_EVENT);
}

static void map(int32_t pid, uint64_t start, const char *path)
{
    FEED(CLF_PERF_MMAP, .mmap = {pid, pid, CLF_MISC_USER, .is_executable = true, .start = start,
                                 .end = start + 0x1000, .path = path});
}

static void sample(int32_t pid, uint64_t time, struct clf_cursor chain)
{
    FEED(CLF_PERF_SAMPLE, .sample = {.mode = CLF_MISC_USER,
                                     .pid = pid,
                                     .tid = pid,
                                     .time = time,
                                     .period = 10,
                                     .chain = chain});
}

/* Process 1, called "server", has /app at 0x1000. */
static void start(void)
{
    static const struct clf_search search = {.sysroot = "/nonexistent"};
    conversion.events = &events;
    conversion.profile = &profile;
    conversion.finder = clf_finder_create(&search, &profile);
    conversion.errors = (struct clf_perf_errors){"the feed", &error};
    converter = clf_perf_converter_create(&conversion);
    sink = clf_perf_converter_sink(converter);
    events = (struct clf_perf_events){.all = all_events};
    add_event("cycles", CLF_SAMPLE_TIME | CLF_SAMPLE_CALLCHAIN);
    FEED(CLF_PERF_COMM, .comm = {.pid = 1, .tid = 1, .name = "server"});
    map(1, 0x1000, "/app");
}

static int stop(void **state)
{
    (void)state;
    clf_perf_converter_destroy(converter);
    clf_finder_destroy(conversion.finder);
    clf_profile_deinit(&profile);
    conversion = (struct clf_perf_conversion){0};
    return 0;
}

static void print_frames(FILE *out, const uint32_t *frames, uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++) {
        const struct clf_frame *frame = clf_profile_frame(&profile, frames[i]);
        fprintf(out, " %s+%" PRIx64, frame->object ? frame->object : "?", frame->offset);
    }
}

/* Each line is "THREAD/TID: FRAME... xSAMPLES/PERIOD", leaf first, in order of arrival. */
static void finish_with(const char *lines)
{
    assert_int_equal(clf_perf_converter_finish(converter), 0);
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    for (size_t i = 0; i < profile.stack_count; i++) {
        const struct clf_stack *stack = &profile.stacks[i];
        const struct clf_thread *thread = clf_profile_thread(&profile, stack->thread);
        fprintf(out, "%s/%d:", thread->name, thread->tid);
        print_frames(out, stack->kernel_frames, stack->kernel_depth);
        print_frames(out, stack->frames, stack->depth);
        fprintf(out, " x%" PRIu64 "/%" PRIu64 "\n", stack->samples, stack->period);
    }
    fclose(out);
    assert_string_equal(text, lines);
}

static void follows_fork_and_exec(void **state)
{
    (void)state;
    start();
    sample(1, 1, CHAIN(CLF_CONTEXT_USER, 0x1010, 0x1021));
    sample(1, 2, CHAIN(CLF_CONTEXT_USER, 0x1010, 0x1021));
    FEED(CLF_PERF_FORK, .fork = {.pid = 2, .tid = 2, .parent_pid = 1, .parent_tid = 1});
    sample(2, 3, CHAIN(CLF_CONTEXT_USER, 0x1030));
    FEED(CLF_PERF_COMM, .comm = {2, 2, "tool", .is_exec = true});
    map(2, 0x1000, "/tool");
    sample(2, 4, CHAIN(CLF_CONTEXT_USER, 0x1030));
    sample(1, 5, CHAIN(CLF_CONTEXT_USER, 0x1030));
    finish_with("server/1: /app+10 /app+20 x2/20\n"
                "server/2: /app+30 x1/10\n"
                "tool/2: /tool+30 x1/10\n"
                "server/1: /app+30 x1/10\n");
    assert_int_equal(profile.execs, 1);
}

/* A recorder's ring buffer is overwritten as soon as a record has been handled. */
static void keeps_no_pointer_into_a_record(void **state)
{
    (void)state;
    start();
    char name[] = "worker", path[] = "/plugin";
    uint64_t chain[] = {CLF_CONTEXT_KERNEL, KERNEL_TEXT, CLF_CONTEXT_USER_DEFERRED, 77};
    FEED(CLF_PERF_COMM, .comm = {.pid = 1, .tid = 1, .name = name});
    map(1, 0x5000, path);
    name[0] = path[0] = 'X';
    sample(1, 1, clf_cursor_over(chain, sizeof chain, 0));
    memset(chain, 0, sizeof chain);
    FEED(CLF_PERF_DEFERRED_CHAIN, .deferred_chain = {1, 1, 77, CHAIN(0x5010)});
    finish_with("worker/1: [kernel.kallsyms]+ffffffff81000000 /plugin+10 x1/10\n");
}

static void counts_a_sample_whose_deferred_chain_never_comes(void **state)
{
    (void)state;
    start();
    sample(1, 1, CHAIN(CLF_CONTEXT_KERNEL, KERNEL_TEXT, CLF_CONTEXT_USER_DEFERRED, 77));
    finish_with("server/1: [kernel.kallsyms]+ffffffff81000000 x1/10\n");
    assert_int_equal(profile.stacks[0].verdict, CLF_CUT_NO_USER_STACK);
}

static void waiting_samples_take_bounded_memory(void **state)
{
    (void)state;
    enum {
        SAMPLES = 32
    };
    static const uint8_t megabyte[1 << 20];
    start();
    for (int i = 0; i < SAMPLES; i++)
        FEED(CLF_PERF_SAMPLE, .sample = {.mode = CLF_MISC_KERNEL,
                                         .pid = 1,
                                         .tid = 1,
                                         .period = 10,
                                         .chain = CHAIN(CLF_CONTEXT_KERNEL, KERNEL_TEXT,
                                                        CLF_CONTEXT_USER_DEFERRED, 77),
                                         .stack = clf_cursor_over(megabyte, sizeof megabyte, 0)});
    FEED(CLF_PERF_DEFERRED_CHAIN, .deferred_chain = {1, 1, 77, CHAIN(0x1010)});
    finish_with("server/1: [kernel.kallsyms]+ffffffff81000000 x16/160\n"
                "server/1: [kernel.kallsyms]+ffffffff81000000 /app+10 x16/160\n");
}

static void notes_the_machine_and_the_losses(void **state)
{
    (void)state;
    start();
    FEED(CLF_PERF_ARCHITECTURE, .text = "aarch64");
    FEED(CLF_PERF_KERNEL_RELEASE, .text = "6.1.0");
    FEED(CLF_PERF_BUILD_ID, .build_id = {.path = "/lib", .hex = "abcd"});
    FEED(CLF_PERF_LOST, .lost = {CLF_PERF_LOST_IN_RING, 5});
    FEED(CLF_PERF_LOST, .lost = {CLF_PERF_LOST_IN_SUMMARY, 7});
    FEED(CLF_PERF_LOST, .lost = {CLF_PERF_LOST_IN_HARDWARE, 100});
    FEED(CLF_PERF_THROTTLE);
    FEED(CLF_PERF_SAMPLE, .sample = {.event = CLF_PERF_NO_EVENT});
    map(1, 0x5000, "/lib");
    sample(1, 1, CHAIN(CLF_CONTEXT_USER, 0x5010));
    assert_int_equal(clf_perf_converter_finish(converter), 1);
    assert_string_equal(profile.architecture, "aarch64");
    assert_string_equal(profile.kernel_release, "6.1.0");
    assert_string_equal(clf_profile_frame(&profile, profile.stacks[0].frames[0])->build_id, "abcd");
    assert_int_equal(profile.lost, 107);
    assert_int_equal(profile.throttled, 1);
}

static void keeps_a_range_of_time(void **state)
{
    (void)state;
    conversion = (struct clf_perf_conversion){.by_time = true, .from = 10, .until = 20};
    start();
    for (uint64_t time = 100; time <= 120; time += 10)
        sample(1, time, CHAIN(CLF_CONTEXT_USER, 0x1000 + time));

    add_event("untimed", CLF_SAMPLE_CALLCHAIN);
    struct clf_perf_record untimed = {CLF_PERF_SAMPLE, .sample = {.event = 1}};
    assert_false(sink.take(sink.context, &untimed));
    assert_non_null(strstr(error.message, "the feed has samples without times"));
    finish_with("server/1: /app+6e x1/10\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(follows_fork_and_exec, stop),
        cmocka_unit_test_teardown(keeps_no_pointer_into_a_record, stop),
        cmocka_unit_test_teardown(counts_a_sample_whose_deferred_chain_never_comes, stop),
        cmocka_unit_test_teardown(waiting_samples_take_bounded_memory, stop),
        cmocka_unit_test_teardown(notes_the_machine_and_the_losses, stop),
        cmocka_unit_test_teardown(keeps_a_range_of_time, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
