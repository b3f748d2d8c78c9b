/* Fills profiles directly, and reads every format back. */
#include "read_back.h"

#include "base/memory.h"
#include "input/reader.h"
#include "output/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PPROF_TOP "go tool pprof -top -nodefraction=0 -nodecount=1000 -unit=ns "
#define ANNOTATE "callgrind_annotate --threshold=100 --auto=no --show=Weight --show-percs=no "

/* With our own reader, which has its own tests; `go tool pprof` is among the real readers. */
static void read_pprof(char *text, struct totals *totals)
{
    (void)text;
    struct clf_profile read = {0};
    struct clf_error error = {0};
    assert_true(clf_read_input("out.pb.gz", (struct clf_reading){.profile = &read}, false, &error));
    for (const struct clf_stack *stack = read.stacks; stack < read.stacks + read.stack_count;
         stack++) {
        if (strcmp(read.events[stack->event].name, "cpu-clock") != 0)
            continue;
        char *path[513] = {clf_format(CLF_TRUNCATED)};
        size_t first = !clf_stack_is_cut(stack), length = 1;
        for (uint32_t i = stack->depth; i-- > 0;)
            path[length++] =
                unescape(clf_format("%s", clf_profile_frame(&read, stack->frames[i])->symbol));
        count_stack(totals, (const char *const *)path + first, length - first, stack->period);
        while (length > 0)
            free(path[--length]);
    }
    clf_profile_deinit(&read);
}

static const struct format {
    const char *file;
    clf_writer *write;
    reader *read;
    const char *script; /* which prints what `read` takes */
} formats[] =
    {
        {"out.txt", clf_write_text, read_text, NULL},
        {"out.json", clf_write_json, read_json, NULL},
        {"out.folded", clf_write_folded, read_folded, NULL},
        {"out.svg", clf_write_svg, read_svg, NULL},
        {"out.callgrind", clf_write_callgrind, read_callgrind, NULL},
        {"out.dot", clf_write_dot, read_dot, NULL},
        {"out.pb.gz", clf_write_pprof, read_pprof, NULL},
},
  real_readers[] = {
      {"out.callgrind", clf_write_callgrind, read_annotation,
       ANNOTATE "out.callgrind && " ANNOTATE "--inclusive=yes out.callgrind"},
      {"out.dot", clf_write_dot, read_drawing, "dot -Tjson -Gnslimit=1 -Gsplines=line out.dot"},
      {"out.pb.gz", clf_write_pprof, read_pprof_top, PPROF_TOP "out.pb.gz"},
      {"out.svg", clf_write_svg, read_svg, "xmllint --noout out.svg && cat out.svg"},
};

static const char *const names[] = {
    "main",
    "a",
    "b",
    "<script>alert(1)</script>",
    "say \"it's\" \\n \\N \\",
    "semi;colon",
    "two\nlines\r\t",
    "bad\xff\xc3",
    "\033[2J\xc2\x9b",
    "#hash",
    " padded 12 ",
    "(7) fn=(1)",
    "]]>&amp;%s",
    "na\xc3\xafve \xe2\x80\xae\xe2\x80\xac",
    "std::function<void (int)>::operator()(int) const",
    "std::function<void (long)>::operator()(long) const",
    "main::{lambda()#1}::operator()() const",
    "operator<<(std::ostream&, point const&)",
};

static struct clf_profile profile;
static struct clf_view_options options;
static struct totals expected;

static int reset(void **state)
{
    (void)state;
    clf_profile_deinit(&profile);
    memset(&expected, 0, sizeof expected);
    options = (struct clf_view_options){.full_names = true};
    return 0;
}

/* `frames` are root first. */
static void add_stack(const struct clf_frame *frames, uint32_t depth, struct clf_stack stack)
{
    uint32_t numbers[512];
    const char *path[513] = {CLF_TRUNCATED};
    size_t length = clf_stack_is_cut(&stack);
    for (uint32_t i = 0; i < depth; i++) {
        numbers[depth - 1 - i] = clf_profile_add_frame(&profile, &frames[i]);
        if (!(frames[i].is_inlined && options.filter.without_inlines))
            path[length++] = frames[i].symbol;
    }
    stack.frames = numbers;
    stack.depth = depth;
    stack.event = clf_profile_add_event(&profile, "cpu-clock", "nanoseconds");
    clf_profile_add_stack(&profile, &stack);
    count_stack(&expected, path, length, stack.period);
}

/* Each letter is a function. */
static void add_chain(const char *letters, uint64_t samples, uint64_t period,
                      enum clf_stack_verdict verdict)
{
    struct clf_frame frames[512];
    char symbols[512][2] = {0};
    uint32_t depth = 0;
    for (; letters[depth]; depth++) {
        symbols[depth][0] = letters[depth];
        frames[depth] = (struct clf_frame){.symbol = symbols[depth], .object = "/bin/app"};
    }
    add_stack(frames, depth,
              (struct clf_stack){.samples = samples, .period = period, .verdict = verdict});
}

static uint32_t below(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 33) % bound);
}

/* Few names make for much recursion. No stack is too light for a flame graph to draw. */
static void make_random_profile(uint64_t seed, size_t name_count)
{
    static const char *const files[] = {"/src/a.c", "/src/b \"<\n\xff.h", NULL};
    static const char *const objects[] = {"/bin/app", "/lib/lib\"<\n\xff.so", NULL};
    reset(NULL);
    options.filter.without_inlines = seed % 5 == 4;
    uint32_t first_object = below(&seed, 3);
    for (uint32_t stacks = 1 + below(&seed, 40); stacks > 0; stacks--) {
        struct clf_frame frames[12];
        uint32_t depth = 1 + below(&seed, CLF_COUNT_OF(frames));
        for (uint32_t i = 0; i < depth; i++) {
            uint32_t function = below(&seed, name_count);
            frames[i] = (struct clf_frame){.symbol = names[function]};
            frames[i].object = objects[(first_object + function) % 3];
            frames[i].file = files[below(&seed, 3)];
            frames[i].line = below(&seed, 4);
            frames[i].is_inlined = i > 0 && below(&seed, 4) == 0;
        }
        struct clf_stack stack = {.samples = 1 + below(&seed, 9)};
        stack.period = 50 + below(&seed, 2000);
        stack.verdict = below(&seed, 8) ? CLF_STACK_WHOLE : CLF_CUT_NO_CFI;
        const char *name = names[below(&seed, name_count)];
        stack.thread = clf_profile_add_thread(&profile, &(struct clf_thread){name, name, 1, 2});
        add_stack(frames, depth, stack);
    }
}

/* Returns the text, for the caller to free, and leaves it in the format's file. */
static char *write_format(const struct format *format)
{
    struct clf_view view;
    struct clf_notes notes;
    char *text;
    size_t size;
    clf_view_init(&view, &profile, &options);
    if (format->read == read_text || format->read == read_svg)
        view.unit = "cycles"; /* since these round a time */
    clf_notes_init(&notes, &view);
    FILE *memory = open_memstream(&text, &size), *file = fopen(format->file, "we");
    assert_true(memory && file);
    struct clf_report_layout layout = {.title = "<title> \"\n\xff\\"};
    format->write(&(struct clf_report){.view = &view, .notes = &notes, .layout = &layout}, memory);
    fclose(memory);
    fwrite(text, 1, size, file);
    assert_int_equal(fclose(file), 0);
    clf_notes_deinit(&notes);
    clf_view_deinit(&view);
    return text;
}

static void write_file(const struct format *format)
{
    free(write_format(format));
}

static bool reads_back(const struct format *format, bool explain)
{
    char *text = write_format(format);
    if (format->script) {
        free(text);
        text = clf_format("%s", output_of(format->script));
    }
    struct totals *found = clf_alloc(1, sizeof *found);
    format->read(text, found);
    bool agrees = totals_agree(&expected, found, explain);
    free(found);
    free(text);
    return agrees;
}

static void expect_all(const struct format *list, size_t count, unsigned seed)
{
    for (size_t i = 0; i < count; i++)
        if (!reads_back(&list[i], true))
            fail_msg("%s differs, with seed %u", list[i].file, seed);
}

static void expect_formats(unsigned seed)
{
    expect_all(formats, CLF_COUNT_OF(formats), seed);
}

static void need_real_readers(void)
{
    if (shell("for t in go dot callgrind_annotate xmllint; do command -v $t || exit; done").status)
        skip();
}

static void expect_real_readers(unsigned seed)
{
    need_real_readers();
    expect_all(real_readers, CLF_COUNT_OF(real_readers), seed);
}

TEST(random_profiles_read_back)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        make_random_profile(seed, 1 + seed % CLF_COUNT_OF(names));
        expect_formats(seed);
    }
}

TEST(real_readers_show_our_totals)
{
    for (unsigned seed = 0; seed < 4; seed++) {
        make_random_profile(seed, seed < 2 ? 1 + 2 * seed : CLF_COUNT_OF(names));
        expect_real_readers(seed);
    }
}

static void add_reference_case(void)
{
    add_chain("mb", 2, 200, CLF_STACK_WHOLE);
    add_chain("mba", 1, 100, CLF_STACK_WHOLE);
    add_chain("mbab", 2, 200, CLF_STACK_WHOLE);
    add_chain("mbaba", 1, 100, CLF_STACK_WHOLE);
}

TEST(the_reference_case_reads_back)
{
    add_reference_case();
    assert_int_equal(totals_of(&expected, "b")->total, 600);
    assert_int_equal(totals_of(&expected, "b")->self, 400);
    assert_int_equal(totals_of(&expected, "a")->total, 400);
    expect_formats(0);
    expect_real_readers(0);
}

TEST(namesakes_stay_apart_in_every_format)
{
    static const struct clf_frame namesakes[] = {
        {.symbol = "init", .object = "/bin/app", .file = "/src/main.c", .line = 1},
        {.symbol = "init", .object = "/bin/app", .file = "/src/cache.c", .line = 1},
        {.symbol = "init", .object = "/lib/libz.so"},
    };
    static const char *const shown[] = {"init", "init [cache.c]", "init [libz.so]"};
    for (uint32_t depth = 1; depth <= 3; depth++)
        add_stack(namesakes, depth, (struct clf_stack){.samples = 1, .period = 100});
    memset(&expected, 0, sizeof expected);
    for (uint32_t depth = 1; depth <= 3; depth++)
        count_stack(&expected, shown, depth, 100);
    expect_formats(0);
    expect_real_readers(0);
}

/* One unit moves to another leaf, which keeps the grand total; or to another caller, which also
 * keeps every self weight. */
static void expect_faults_caught(const struct format *list, size_t count)
{
    static const char *const faults[][2] = {{"mba", "mbab"}, {"mb", "mbab"}};
    for (size_t fault = 0; fault < CLF_COUNT_OF(faults); fault++) {
        reset(NULL);
        add_reference_case();
        struct totals *truth = clf_alloc(1, sizeof *truth);
        add_chain(faults[fault][0], 1, 1, CLF_STACK_WHOLE);
        *truth = expected;
        reset(NULL);
        add_reference_case();
        add_chain(faults[fault][1], 1, 1, CLF_STACK_WHOLE);
        expected = *truth;
        free(truth);
        for (size_t i = 0; i < count; i++)
            assert_false(reads_back(&list[i], false));
    }
}

TEST(reading_back_catches_a_planted_fault)
{
    expect_faults_caught(formats, CLF_COUNT_OF(formats));
    need_real_readers();
    expect_faults_caught(real_readers, CLF_COUNT_OF(real_readers));
}

TEST(a_shared_helper_among_cycles)
{
    add_chain("mxh", 1, 100, CLF_STACK_WHOLE);
    add_chain("myxyh", 99, 9900, CLF_STACK_WHOLE);
    add_chain("mrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr", 3, 300, CLF_STACK_WHOLE);
    add_chain("mxmx", 3, 300, CLF_STACK_WHOLE);
    expect_formats(0);
    expect_real_readers(0);
}

TEST(periods_weigh_and_units_show)
{
    add_chain("A", 10, 10, CLF_STACK_WHOLE);
    add_chain("B", 1, 90, CLF_STACK_WHOLE);
    expect_formats(0);
    assert_contains(output_of("cat out.txt"), "cpu-clock: 11 samples, 100 cycles\n");
    assert_contains(output_of("cat out.txt"), " 90.00%     90       1  B");
    assert_contains(output_of("cat out.svg"), "all (11 samples, 100 cycles, 100.00%)");
    assert_contains(output_of("cat out.svg"), "A (10 samples, 10 cycles, 10.00%)");
    assert_contains(output_of("cat out.dot"), "B\\n90.00%");
    expect_real_readers(0);
    assert_contains(output_of("go tool pprof -raw out.pb.gz"),
                    "samples/count cpu-clock/nanoseconds");
}

static void expect_cut_recursion(enum clf_stack_verdict verdict, const char *cure)
{
    char deep[501] = {0};
    reset(NULL);
    profile.copy_size = 8192;
    add_chain(memset(deep, 'r', 500), 3, 300, verdict);
    add_chain("mr", 1, 100, CLF_STACK_WHOLE);
    expect_formats(0);
    assert_contains(output_of("cat out.folded"), "[truncated];r;r;");
    for (size_t i = 0; i < CLF_COUNT_OF(formats); i++) {
        if (formats[i].write == clf_write_folded) /* the command puts its notes on stderr */
            continue;
        /* dot's notes are wrapped. */
        char *script =
            clf_format("gzip -dcf %s | tr -d '\\000' | sed 's/ \\\\n/ /g'", formats[i].file);
        const char *text = output_of(script);
        free(script);
        assert_contains(text, "75.00% of the weight (3 of 4 samples) has cut stacks");
        assert_contains(text, "lower bounds");
        assert_contains(text, cure);
    }
}

TEST(cut_stacks_show_their_share_and_cure)
{
    expect_cut_recursion(CLF_CUT_STACK_COPY, "--call-graph dwarf,16384");
    expect_cut_recursion(CLF_CUT_DEPTH_LIMIT, "kernel.perf_event_max_stack");
    expect_real_readers(0);
    assert_contains(output_of(ANNOTATE "out.callgrind"), "lower bounds");
    assert_contains(output_of("go tool pprof -comments out.pb.gz"), "lower bounds");
}

TEST(each_call_line_has_its_share)
{
    need_real_readers();
    for (uint32_t line = 2; line <= 3; line++) {
        struct clf_frame frames[] = {{.symbol = "main", .file = "calls.c", .line = line},
                                     {.symbol = "helper", .file = "calls.c", .line = 1}};
        add_stack(frames, 2, (struct clf_stack){.samples = 1, .period = line == 2 ? 100 : 300});
    }
    write_file(&real_readers[0]);
    assert_contains(output_of("printf 'helper\\nfirst\\nsecond\\n' >calls.c; " ANNOTATE
                              "out.callgrind calls.c | tr -s ' '"),
                    "400 helper\n . first\n 100 => calls.c:helper (1x)\n"
                    " . second\n 300 => calls.c:helper (1x)\n");
}

TEST(sources_may_lie_under_the_working_directory)
{
    char *directory = getcwd(NULL, 0), *file = clf_format("%s/here.c", directory);
    struct clf_frame a = {.symbol = "a", .file = file, .line = 1}, b = a;
    b.symbol = "b";
    add_stack((struct clf_frame[]){a, b, a, b}, 4, (struct clf_stack){.samples = 1, .period = 100});
    free(directory);
    free(file);
    need_real_readers();
    expect_all(real_readers, 1, 0);
    assert_contains(output_of("echo source >here.c; callgrind_annotate out.callgrind"),
                    "  source\n");
}

TEST(many_small_gaps_get_a_note)
{
    static const char *const objects[] = {"/a", "/b", "/c", "/d", "/e", "/f", "/g", "/h"};
    add_stack((struct clf_frame[]){{.symbol = "main"}}, 1,
              (struct clf_stack){.samples = 1, .period = 968});
    for (size_t i = 0; i < CLF_COUNT_OF(objects); i++) {
        uint32_t frame = clf_profile_add_frame(&profile, &(struct clf_frame){.object = objects[i]});
        clf_profile_add_stack(
            &profile, &(struct clf_stack){.frames = &frame, .depth = 1, .samples = 1, .period = 4});
        clf_profile_add_gap(&profile, &(struct clf_symbol_gap){objects[i], "stripped", "", NULL});
    }
    write_file(&formats[0]);
    assert_contains(output_of("cat out.txt"), "  * 8 objects lack symbols");
}

TEST(the_causes_of_cuts_crowd_out_no_other_note)
{
    static const enum clf_stack_verdict causes[] = {
        CLF_CUT_DEPTH_LIMIT, CLF_CUT_NO_OBJECT, CLF_CUT_NO_VDSO,  CLF_CUT_NO_USER_STACK,
        CLF_CUT_OTHER_STACK, CLF_CUT_BAD_ROOT,  CLF_CUT_IN_THROW, CLF_CUT_NO_CFI};
    for (size_t i = 0; i < CLF_COUNT_OF(causes); i++)
        add_stack((struct clf_frame[]){{.symbol = "main"}}, 1,
                  (struct clf_stack){.samples = 1, .period = 1, .verdict = causes[i]});
    profile.lost = 100;
    write_file(&formats[0]);
    assert_contains(output_of("cat out.txt"), "lost 100 samples");
    assert_string_equal(output_of("grep -c 'are cut because' out.txt"), "6\n");
}

TEST(people_are_told_where_symbols_were_sought_on_request)
{
    add_stack((struct clf_frame[]){{.symbol = "main"}}, 1,
              (struct clf_stack){.samples = 1, .period = 1});
    uint32_t nameless = clf_profile_add_frame(&profile, &(struct clf_frame){.object = "/bin/bare"});
    clf_profile_add_stack(
        &profile, &(struct clf_stack){.frames = &nameless, .depth = 1, .samples = 1, .period = 3});
    clf_profile_add_gap(&profile,
                        &(struct clf_symbol_gap){"/bin/bare", "stripped", "/one\n/two\n", NULL});
    for (size_t i = 0; i < CLF_COUNT_OF(formats); i++)
        write_file(&formats[i]);
    assert_contains(output_of("cat out.txt"), "75.00% have a nameless frame in bare: stripped.\n");
    assert_contains(output_of("cat out.svg"), "bare: stripped.<");
    assert_contains(output_of("cat out.dot"), "bare: stripped.\"");
    const char *whole =
        "75.00% have frames without names in /bin/bare: stripped; looked in /one /two.";
    assert_contains(output_of("cat out.json"), whole);
    options.whole_notes = true;
    write_file(&formats[0]);
    assert_contains(output_of("cat out.txt"), whole);
}

TEST(a_note_on_few_samples_is_shown_only_on_request)
{
    add_chain("r", 1, 100, CLF_CUT_DEPTH_LIMIT);
    add_chain("mr", 999, 99900, CLF_STACK_WHOLE);
    profile.lost = 1;
    write_file(&formats[0]);
    assert_null(strstr(output_of("cat out.txt"), "  * "));
    options.whole_notes = true;
    write_file(&formats[0]);
    assert_string_equal(output_of("grep -c '^  [*] ' out.txt"), "3\n");
}

TEST(a_huge_name_can_be_drawn)
{
    static char name[40000];
    need_real_readers();
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = "&\"\xff\\"[i % 4];
    add_stack(&(struct clf_frame){.symbol = name}, 1,
              (struct clf_stack){.samples = 1, .period = 1});
    write_file(&real_readers[1]);
    write_file(&real_readers[3]);
    output_of("dot -Tsvg out.dot | xmllint --nonet --noout - out.svg");
}

int run_format_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_profiles_read_back, reset),
        cmocka_unit_test_teardown(real_readers_show_our_totals, reset),
        cmocka_unit_test_teardown(the_reference_case_reads_back, reset),
        cmocka_unit_test_teardown(namesakes_stay_apart_in_every_format, reset),
        cmocka_unit_test_teardown(reading_back_catches_a_planted_fault, reset),
        cmocka_unit_test_teardown(a_shared_helper_among_cycles, reset),
        cmocka_unit_test_teardown(periods_weigh_and_units_show, reset),
        cmocka_unit_test_teardown(cut_stacks_show_their_share_and_cure, reset),
        cmocka_unit_test_teardown(each_call_line_has_its_share, reset),
        cmocka_unit_test_teardown(sources_may_lie_under_the_working_directory, reset),
        cmocka_unit_test_teardown(many_small_gaps_get_a_note, reset),
        cmocka_unit_test_teardown(the_causes_of_cuts_crowd_out_no_other_note, reset),
        cmocka_unit_test_teardown(people_are_told_where_symbols_were_sought_on_request, reset),
        cmocka_unit_test_teardown(a_note_on_few_samples_is_shown_only_on_request, reset),
        cmocka_unit_test_teardown(a_huge_name_can_be_drawn, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
