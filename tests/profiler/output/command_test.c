/* `clearfiber report` and `clearfiber diff`, as a user runs them. */
#include "read_back.h"

#include "base/memory.h"
#include "output/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REPORT "clearfiber report "
#define FOLDED REPORT "--format folded "
#define DIFF "clearfiber diff "

static const char inputs[] =
    "printf 'main;b 2\\nmain;b;a 1\\nmain;b;a;b 2\\nmain;b;a;b;a 1\\n' >nist\n"
    "printf 'main;gone 1\\nmain;same 5\\nmain;slow 4\\n' >old\n"
    "printf 'main;new 5\\nmain;same 50\\nmain;slow 45\\n' >new\n"
    "printf 'main;<b>\\033[2J\\377 1\\n' >odd\n"
    "seq -f 'main;f%g 1' 3000 >wide\n"
    "cat >script <<END\n"
    "server 10/11 100.0: 100 cycles:\n"
    "\tffffffff81000010 sys_read ([kernel.kallsyms])\n"
    "\t7f10 read (/lib/libc.so.6)\n"
    "\t7f20 fread (/lib/libc.so.6)\n"
    "\t20 main (/bin/app)\n\n"
    "worker 10/12 101.0: 200 cycles:\n"
    "\t30 hash (/lib/libcrypto.so.3)\n"
    "\t24 main (/bin/app)\n\n"
    "other 20/20 102.0: 700 cycles:\n"
    "\t28 main (/bin/app)\n\n"
    "other 20/20 103.0: 5 page-faults:\n"
    "\t28 main (/bin/app)\n\n"
    "END";

/* What text cannot carry: lines, inline frames and labels. */
static void write_pprof_input(void)
{
    struct clf_profile profile = {0};
    static const struct clf_frame leaf_first[] = {
        {.symbol = "mix", .file = "mix.h", .line = 3, .is_inlined = true},
        {.symbol = "walk", .file = "app.c", .line = 9},
        {.symbol = "walk", .file = "app.c", .line = 7},
        {.symbol = "walk", .file = "app.c", .line = 7},
    };
    static const struct clf_thread threads[] = {{"a;b [1] 2\n\xff", "login", 1, 2},
                                                {"t", NULL, 1, 3}};
    uint32_t frames[CLF_COUNT_OF(leaf_first)];
    for (size_t i = 0; i < CLF_COUNT_OF(frames); i++)
        frames[i] = clf_profile_add_frame(&profile, &leaf_first[i]);
    clf_profile_add_event(&profile, "cpu", "nanoseconds");
    for (uint32_t i = 0; i < 2; i++)
        clf_profile_add_stack(
            &profile, &(struct clf_stack){.frames = frames + 2 * i,
                                          .depth = 4 - 2 * i,
                                          .thread = clf_profile_add_thread(&profile, &threads[i]),
                                          .samples = 1,
                                          .period = i ? 30 : 10});
    struct clf_view view;
    struct clf_view_options options = {0};
    clf_view_init(&view, &profile, &options);
    FILE *file = fopen("lines", "we");
    assert_non_null(file);
    clf_write_pprof(&(struct clf_report){.view = &view, .notes = &(struct clf_notes){0}}, file);
    fclose(file);
    clf_view_deinit(&view);
    clf_profile_deinit(&profile);
}

static int write_inputs(void **state)
{
    (void)state;
    write_pprof_input();
    return shell(inputs).status;
}

static void expect_refusal(const char *script, const char *words)
{
    struct outcome outcome = shell(script);
    assert_contains(outcome.err, words);
    assert_int_equal(outcome.status, 2);
    assert_string_equal(outcome.out, "");
}

TEST(the_reference_case_from_folded_text)
{
    const char *text = output_of(REPORT "nist | tr -s ' '");
    assert_contains(text, " 66.67% 4 100.00% 6 b\n 33.33% 2 66.67% 4 a\n 0.00% 0 100.00% 6 main\n");
    assert_null(strstr(text, "truncated"));
    assert_contains(output_of(REPORT "nist --calls a | tr -s ' '"),
                    "called by\n 66.67% 4 b\n\n share samples calls\n 33.33% 2 b\n"
                    " 33.33% 2 (nothing: its self)\n");
    assert_contains(output_of(REPORT "nist --format dot"), "f2 -> f1 [label=\"33.33%\"");
    assert_contains(output_of(REPORT "nist --tree"), " 50.00%       3   33.33%       2     b\n");
}

TEST(filters_and_groupings)
{
    static const char *const cases[][2] = {
        {"script", "main 700\nmain;fread;read;sys_read 100\nmain;hash 200\n"},
        {"script --pid 20", "main 700\n"},
        {"script --thread 12 --thread other", "main 700\nmain;hash 200\n"},
        {"script --pid 10 --thread worker --thread other", "main;hash 200\n"},
        {"script --time 0.5,1.5", "main;hash 200\n"},
        {"script --time 1.5,", "main 700\n"},
        {"script --time ,0.5", "main;fread;read;sys_read 100\n"},
        {"script --focus '^sys_' --no-kernel", "main;fread;read 100\n"},
        {"script --ignore read --ignore hash", "main 700\n"},
        {"script --focus main --ignore 'read|hash'", "main 700\n"},
        {"script --hide libc", "main 700\nmain;hash 200\nmain;sys_read 100\n"},
        {"script --pid 10 --collapse libc", "main;[libc.so.6];sys_read 100\nmain;hash 200\n"},
        {"script --pid 20 --hide /bin/app", "[no frames] 700\n"},
        {"script --event page-faults", "main 5\n"},
        {"script --weight samples", "main 1\nmain;fread;read;sys_read 1\nmain;hash 1\n"},
        {"script --by thread", "other [20] 700\nserver [11] 100\nworker [12] 200\n"},
        {"script --by object --thread 11", "/bin/app;/lib/libc.so.6;[kernel.kallsyms] 100\n"},
        {"script --threads --pid 20", "other [20];main 700\n"},
        {"script script --pid 20", "main 1400\n"},
        {"old - <new", "main;gone 1\nmain;new 5\nmain;same 55\nmain;slow 49\n"},
        {"lines --label login", "walk;walk;walk;mix 10\n"},
        {"lines --no-inline", "walk;walk 30\nwalk;walk;walk 10\n"},
        {"lines --by line", "app.c:7;app.c:7 30\napp.c:7;app.c:7;app.c:9;mix.h:3 10\n"},
        {"lines --by file", "app.c 30\napp.c;mix.h 10\n"},
        {"lines --by label", "[no label] 30\nlogin 10\n"},
        {"lines --by thread", "a\\x3bb [1] 2\\x0a\\xff [2] 10\nt [3] 30\n"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        char *script = clf_format(FOLDED "%s", cases[i][0]);
        assert_string_equal(output_of(script), cases[i][1]);
        free(script);
    }
    assert_contains(output_of(REPORT "lines --by line | tr -s ' '"), "100.00% 40 ns 2 app.c:7");
    assert_contains(shell(FOLDED "script --pid 20").err, "keep 1 of 3 samples");
    assert_contains(output_of(REPORT "wide --limit 2"), "... and 2999 more");
    assert_string_equal(output_of(REPORT "new --format dot --node-threshold 6 --edge-threshold 46% "
                                         "| grep -c '^  f'"),
                        "4\n");
}

TEST(every_format_obeys_the_filters)
{
    static const struct {
        const char *file;
        reader *read;
    } formats[] = {{"f.txt", read_text},
                   {"f.json", read_json},
                   {"f.svg", read_svg},
                   {"callgrind.out.1", read_callgrind},
                   {"f.dot", read_dot}};
    static struct totals expected, found;
    count_stack(&expected, (const char *[]){"main", "[libc.so.6]"}, 2, 100);
    count_stack(&expected, (const char *[]){"main", "hash"}, 2, 200);
    for (size_t i = 0; i < CLF_COUNT_OF(formats); i++) {
        char *script =
            clf_format(REPORT "script --pid 10 --no-kernel --collapse libc -o %s && cat %s",
                       formats[i].file, formats[i].file);
        char *text = clf_format("%s", output_of(script));
        formats[i].read(text, memset(&found, 0, sizeof found));
        assert_true(totals_agree(&expected, &found, true));
        free(script);
        free(text);
    }
    assert_string_equal(output_of(REPORT "script --pid 20 -o f.pb.gz && " FOLDED "f.pb.gz"),
                        "main 700\n");
}

TEST(diff_compares_shares)
{
    assert_contains(output_of(DIFF "old new | tr -s ' '"),
                    " 10.00% 0.00% -10.00 - -1 10.00% 0.00% -10.00 - -1 gone\n"
                    " 0.00% 5.00% +5.00 - +5 0.00% 5.00% +5.00 - +5 new\n"
                    " 40.00% 45.00% +5.00 - +41 40.00% 45.00% +5.00 - +41 slow\n");
    json_t *first =
        json_array_get(json_object_get(shell(DIFF "old new --format json").json, "functions"), 0);
    assert_string_equal(string(first, "name"), "gone");
    assert_true(
        json_real_value(json_object_get(json_object_get(first, "self_percent"), "change")) == -10);
    assert_string_equal(
        output_of(DIFF
                  "old new -o d.svg && sed -En "
                  "'s/<g><title>([a-z]+) .*; (.*) points.*fill=.#(......).*/\\1 \\2 \\3/p' d.svg"),
        "all +0.00 e4e4e4\nmain +0.00 e4e4e4\ngone -10.00 6880ff\nsame +0.00 e4e4e4\nslow +5.00 "
        "ff9c9c\n"
        "all +0.00 e4e4e4\nmain +0.00 e4e4e4\nnew +5.00 ff9c9c\nsame +0.00 e4e4e4\nslow +5.00 "
        "ff9c9c\n");
    assert_contains(shell(DIFF "script script --pid 10").err, "script: The filters keep");
}

TEST(diff_fails_past_a_threshold)
{
    output_of(DIFF "old new --fail-above 5 && cat nist nist nist | " DIFF "nist - --fail-above 0");
    struct outcome outcome = shell(DIFF "new old --fail-above 9.9");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "gone grew by 10.00 points");
    assert_contains(outcome.out, "gone");
}

TEST(names_stay_text_on_the_terminal)
{
    static const char *const commands[] = {REPORT "odd",
                                           REPORT "odd --tree",
                                           REPORT "odd --calls main",
                                           REPORT "odd --calls '<b'",
                                           REPORT "nist --title \"$(cat odd)\"",
                                           REPORT "\"$(cat odd)\"",
                                           DIFF "old odd --fail-above 1",
                                           DIFF "old odd --format json",
                                           DIFF "old odd --format svg"};
    for (size_t i = 0; i < CLF_COUNT_OF(commands); i++) {
        char *script = clf_format("%s 2>&1", commands[i]);
        const char *text = shell(script).out;
        free(script);
        assert_contains(text, "x1b[2J\\");
        assert_null(strpbrk(text, "\033\377"));
    }
    assert_null(strstr(output_of(DIFF "old odd --format svg"), "<b>"));
}

TEST(an_output_is_replaced_only_when_complete)
{
    output_of("mkdir d && echo kept >d/out.svg && chmod 640 d/out.svg && ln -s d/out.svg link.svg");
    expect_refusal("ulimit -f 8; " REPORT "wide -o d/out.svg", "File too large");
    expect_refusal("ulimit -f 8; " DIFF "wide wide -o d/out.svg", "File too large");
    expect_refusal(REPORT "absent -o d/out.svg", "absent");
    assert_string_equal(output_of("ls d; cat d/out.svg"), "out.svg\nkept\n");
    assert_string_equal(output_of(REPORT "nist -o link.svg && test -L link.svg && ls d && "
                                         "stat -c %a d/out.svg && tail -n 1 d/out.svg"),
                        "out.svg\n640\n</svg>\n");
    assert_string_equal(
        output_of("echo first >log; " FOLDED "script --pid 20 -o /dev/stdout >>log; cat log"),
        "first\nmain 700\n");
    expect_refusal(FOLDED "nist -o nist", "would replace the input");
    if (geteuid() != 0)
        expect_refusal("chmod 444 d/out.svg; " REPORT "nist -o d/out.svg", "Permission denied");
}

TEST(a_failed_write_is_an_error)
{
    expect_refusal(REPORT "nist >/dev/full", "No space left");
    expect_refusal(REPORT "wide --format json >/dev/full", "No space left");
    expect_refusal(DIFF "old new --fail-above 0 >/dev/full", "No space left");
    expect_refusal(REPORT "nist -o absent/out.svg", "No such file");
    expect_refusal(REPORT "nist -o .", "Is a directory");
}

/* The limit rises until the command succeeds, so it runs out of memory at many points on the way.
 */
TEST(json_is_whole_or_an_error_under_a_memory_limit)
{
    static const char *const commands[] = {REPORT "many", DIFF "many old"};
    output_of("mkdir limited; seq 20000 | awk '{ print \"main;f\" $1 % 99 \";g\" $1, 1 }' >many");
    if (shell("ulimit -v 1000000; clearfiber --version").status != 0)
        skip(); /* a sanitizer or an emulator needs more address space than that */
    for (size_t i = 0; i < CLF_COUNT_OF(commands); i++) {
        char *script =
            clf_format("%s -o whole.json || exit\n"
                       "for limit in $(seq 4000 1500 1000000); do\n"
                       "  (ulimit -v $limit; exec %s -o limited/out.json) 2>>complaints && break\n"
                       "  ls limited\n"
                       "done\n"
                       "cmp whole.json limited/out.json && grep -q 'out of memory' complaints &&\n"
                       "  rm limited/out.json complaints",
                       commands[i], commands[i]);
        assert_string_equal(output_of(script), "");
        free(script);
    }
}

TEST(bad_options_are_explained)
{
    static const char *const cases[][2] = {
        {"report nist --colour", "unknown option '--colour'"},
        {"report nist -xy", "unknown option '-x'"},
        {"report nist --by", "a value must follow '--by'"},
        {"report nist --by colour", "function line file"},
        {"report nist --weight 1", "period samples"},
        {"report nist --format png", "--format takes one of"},
        {"report nist -o out.png", "tells no format"},
        {"report nist --limit 0.5", "whole number"},
        {"report nist --limit -1", "whole number"},
        {"report nist --pid 1.5", "whole number"},
        {"report nist --node-threshold nan", "from 0 to 100"},
        {"report nist --time 2,1", "FROM,UNTIL"},
        {"report nist --time 2", "FROM,UNTIL"},
        {"report nist --focus '('", "not a regular expression"},
        {"report nist --focus nothing", "keep none of the 6 samples"},
        {"report nist --calls AI", "one has: main"},
        {"report nist --tree --format svg", "for the text format"},
        {"report nist --tree --calls a", "not both"},
        {"report nist --fail-above 1", "clearfiber diff"},
        {"report nist --sysroot nist", "takes a directory"},
        {"report script --event cache", "cycles page-faults"},
        {"diff old", "two recordings"},
        {"diff old new --tree", "clearfiber report"},
        {"diff old new --title t", "clearfiber report"},
        {"diff old new --format dot", "--format takes one of"},
        {"diff old absent", "absent"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        char *script = clf_format("clearfiber %s", cases[i][0]);
        expect_refusal(script, cases[i][1]);
        free(script);
    }
    assert_contains(output_of(REPORT "--help"), "--collapse");
    assert_contains(output_of(DIFF "-h"), "--fail-above");
}

int run_command_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_case_from_folded_text),
        cmocka_unit_test(filters_and_groupings),
        cmocka_unit_test(every_format_obeys_the_filters),
        cmocka_unit_test(diff_compares_shares),
        cmocka_unit_test(diff_fails_past_a_threshold),
        cmocka_unit_test(names_stay_text_on_the_terminal),
        cmocka_unit_test(an_output_is_replaced_only_when_complete),
        cmocka_unit_test(a_failed_write_is_an_error),
        cmocka_unit_test(json_is_whole_or_an_error_under_a_memory_limit),
        cmocka_unit_test(bad_options_are_explained),
    };
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
