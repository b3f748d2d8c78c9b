/* What counts as one function, in a report and across a diff, and what the gate then decides. */
#include "profiler/support/command.h"

#include "base/memory.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* `script` turns lines of "COUNT THREAD/TID FRAME..." into perf's text. Frames are leaf first, as
 * SYMBOL@OBJECT or SYMBOL@OBJECT@FILE:LINE. `moved` lists a diff's rows whose self share changed.
 */
static const char tools[] =
    "script() {\n"
    "  tr '|' '\\n' | awk '{ split($2, thread, \"/\")\n"
    "    for (n = 0; n < $1; n++) {\n"
    "      printf \"%s %d %d.0: 1000 cpu-clock:\\n\", thread[1], thread[2], ++time\n"
    "      for (i = 3; i <= NF; i++) {\n"
    "        parts = split($i, frame, \"@\")\n"
    "        printf \"\\t%x %s (%s)\\n\", parts == 4 ? frame[4] : i, frame[1], frame[2]\n"
    "        if (frame[3] != \"\") print \"  \" frame[3]\n"
    "      }\n"
    "      print \"\"\n"
    "    } }'\n"
    "}\n"
    "moved() {\n"
    "  clearfiber diff \"$@\" | tr -d '*' | awk '$1 ~ /%$/ && $3 != 0 { printf \"%d\", $3\n"
    "    sub(/.*   /, \"\"); print \" \" $0 }' | LC_ALL=C sort | paste -sd '|' -\n"
    "}\n";

static struct outcome with_sides(const char *before, const char *after, const char *command)
{
    char *script = clf_format("%s echo '%s' | script >a; echo '%s' | script >b; %s", tools, before,
                              after, command);
    struct outcome outcome = shell(script);
    free(script);
    return outcome;
}

static void expect_moves(const char *before, const char *after, const char *options,
                         const char *moves)
{
    char *command = clf_format("moved a b %s", options), *line = clf_format("%s\n", moves);
    assert_string_equal(with_sides(before, after, command).out, line);
    free(command);
    free(line);
}

TEST(paths_are_cleaned_and_compared_by_their_ends)
{
    static const char *const cases[][2] = {{"/a/./b//../c", "/a/c"},
                                           {"../../a/../b", "../../b"},
                                           {"./a/..", ""},
                                           {"/", "/"},
                                           {"a/.b/..c", "a/.b/..c"}};
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        char *clean = clf_path_clean(cases[i][0]);
        assert_string_equal(clean, cases[i][1]);
        free(clean);
    }
    assert_string_equal(clf_path_tail("/a/b/c", 2), "b/c");
    assert_string_equal(clf_path_tail("/a/b/c", 9), "/a/b/c");
    assert_int_equal(clf_path_common_parts("/x/src/a.c", "/y/mysrc/a.c"), 1);
    assert_int_equal(clf_path_common_parts("src/a.c", "/y/src/a.c"), 2);
}

TEST(namesakes_are_not_matched_by_rank)
{
    const char *before = "51 t/1 init@/liba.so main@/app|49 t/1 init@/libb.so main@/app";
    const char *after = "49 t/1 init@/liba.so main@/app|51 t/1 init@/libb.so main@/app";
    expect_moves(before, after, "", "-2 init [liba.so]|2 init");
    expect_moves(before, after, "--by line", "-2 init [liba.so]|2 init");
    expect_moves(before, after, "--by object", "-2 /liba.so|2 /libb.so");
    expect_moves(before, "100 t/1 init@/libb.so main@/app", "", "-51 init [liba.so]|51 init");
    expect_moves("9 t/1 init@/liba.so main@/app", "9 t/1 init@/libb.so main@/app", "",
                 "-100 init [liba.so]|100 init");
    assert_contains(
        with_sides(before, after, "clearfiber diff a b --format svg | grep -c '2.00 points'").out,
        "4\n");

    /* Files that we wrote have only the names as they were shown. */
    assert_string_equal(
        with_sides(before, after,
                   "for f in folded pprof; do for s in a b; do clearfiber report $s -o $s.$f; "
                   "done; moved a.$f b.$f; moved a b.$f; done")
            .out,
        "\n\n-2 init [liba.so]|2 init\n-2 init [liba.so]|2 init\n");
}

TEST(two_checkouts_match_for_every_grouping)
{
    const char *before =
        "30 t/1 init@/old/out/app@/old/net/util.c:5|20 t/1 init@/old/out/app@/old/util.c:5|"
        "40 u/2 run@/old/libx.so.1.2@/old/out/../x.c:9|10 u/3 jit@/tmp/perf-1.map";
    const char *after =
        "20 t/7 init@/ci/new/app2@/ci/new/net/util.c:5|30 t/7 init@/ci/new/app2@/ci/new/util.c:5|"
        "40 u/8 run@/ci/libx.so.1.3@/ci/new/x.c:9|10 u/9 jit@/tmp/perf-7.map";
    expect_moves(before, after, "", "-10 init [net/util.c]|10 init");
    expect_moves(before, after, "--threads", "-10 init [net/util.c]|10 init");
    expect_moves(before, after, "--by line", "-10 /ci/new/net/util.c:5|10 /ci/new/util.c:5");
    expect_moves(before, after, "--by file", "-10 /ci/new/net/util.c|10 /ci/new/util.c");
    expect_moves(before, after, "--by object", "");
    expect_moves(before, after, "--by thread", "");
    expect_moves(before, after, "--collapse libx", "-10 init [net/util.c]|10 init");
    assert_int_equal(
        with_sides(before, after, "clearfiber diff a b --threads --fail-above 10").status, 0);
}

TEST(labels_match_across_builds_and_formats)
{
    /* Labels are frames in each process's own map, at addresses in the order of first use. */
    const char *before = "60 t/1 clf_fiber_root@/old/app fiber:get;v1@/tmp/perf-1.map@@16|"
                         "30 t/1 clf_fiber_root@/old/app fiber:put@/tmp/perf-1.map@@32|"
                         "10 t/1 f@/old/app";
    const char *after = "55 t/7 clf_fiber_root@/new/app2 fiber:put@/tmp/perf-7.map@@16|"
                        "35 t/7 clf_fiber_root@/new/app2 fiber:get;v1@/tmp/perf-7.map@@32|"
                        "10 t/7 f@/new/app2";
    expect_moves(before, after, "--by label", "-25 get;v1|25 put");
    assert_string_equal(with_sides(before, after,
                                   "for f in folded pprof; do clearfiber report a -o a.$f; "
                                   "moved a.$f b --by label; done")
                            .out,
                        "-25 get;v1|25 put\n-25 get;v1|25 put\n");
    assert_int_equal(
        with_sides(before, after, "clearfiber diff a b --by label --fail-above 2").status, 1);
    struct outcome outcome =
        with_sides(before, "100 t/7 g@/new/app2", "clearfiber diff a b --by label --fail-above 2");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "b lacks the labels");
    assert_int_equal(with_sides("90 t/1 clf_fiber_root@/old/app|10 t/1 f@/old/app", after,
                                "clearfiber diff a b --fail-above 2")
                         .status,
                     0);
}

TEST(names_as_release_1_0_stored_them_still_match)
{
    const char *recording = "50 t/1 time@[vdso] time@/libc.so|10 t/1 time@/libc.so|"
                            "20 t/1 f::{lambda#1}::g@/app|15 t/1 f::{lambda#2}::g@/app|"
                            "5 t/1 f::{lambda()#3}::g@/app";
    assert_string_equal(
        with_sides("", recording,
                   "printf '%s\\n' 'time;time [[vdso]] 50' 'time 10' 'f::{unnamed at 3:9}::g 20' "
                   "'f::{unnamed at 4:9}::g 14' 'f::{lambda()#3}::g 6' >old; clearfiber report b "
                   "-o b.folded; moved old b; moved old b.folded; moved b old")
            .out,
        "-1 f::{lambda#3}::g|1 f::{unnamed}::g\n-1 f::{lambda#3}::g|1 f::{unnamed}::g\n"
        "-1 f::{unnamed}::g|1 f::{lambda#3}::g\n");
}

TEST(a_stored_baseline_matches_a_recording)
{
    static const char *const both = "60 t/1 work@/app@/r/a.c:1|40 t/1 work@/app@/r/b.c:1";
    static const char *const baselines[] = {both, "100 t/1 work@/app@/r/a.c:1"};
    for (size_t i = 0; i < CLF_COUNT_OF(baselines); i++)
        assert_string_equal(
            with_sides(baselines[i], both,
                       "for f in folded pprof; do clearfiber report a -o a.$f; for pair in "
                       "\"a.$f b\" \"b a.$f\"; do clearfiber diff $pair --fail-above 2 >out; "
                       "printf $?; done; done")
                .out,
            "0000");
    assert_string_equal(
        shell(
            "echo '[truncated];f 3' | clearfiber report - -o cut.pprof; for by in object file; do "
            "clearfiber report cut.pprof --by $by --format folded; done")
            .out,
        "[truncated];[unknown] 3\n[truncated];[no source] [unknown] 3\n");
}

TEST(a_name_matches_its_escaped_form)
{
    const char *samples = "6 t/1 Lx;::run@/app|4 t/1 f\\\\x00\\\\xz@/app";
    assert_string_equal(
        with_sides(samples, samples,
                   "clearfiber report a -o a.folded; moved a.folded b; moved b a.folded")
            .out,
        "\n\n");
}

TEST(files_of_one_name_are_not_confused)
{
    expect_moves("5 t/1 f@/app@/r/a/mod.c:1|5 t/1 g@/app@/r/b/mod.c:1",
                 "5 t/1 f@/app@/r/a/mod.c:1|5 t/1 h@/app@/r/c/mod.c:1", "--by file",
                 "-50 /r/b/mod.c|50 /r/c/mod.c");
    expect_moves("6 t/1 f@/1/a/lib.so|4 t/1 f@/1/b/lib.so",
                 "4 t/1 f@/2/a/lib.so|6 t/1 f@/2/b/lib.so", "", "-20 f [a/lib.so]|20 f");
    expect_moves("9 t/1 parse@/app@/r/main.c:1", "9 t/1 parse@/app@/r/parse.c:1", "", "");
}

TEST(addresses_match_only_within_a_build)
{
    const char *before = "60 t/1 [unknown]@/libz.so@@16|40 t/1 [unknown]@/libz.so@@32";
    const char *rebuilt = "60 t/1 [unknown]@/libz.so@@48|40 t/1 [unknown]@/libz.so@@64";
    expect_moves(before, "30 t/1 [unknown]@/libz.so@@16|70 t/1 [unknown]@/libz.so@@32", "",
                 "-30 libz.so+0x10|30 libz.so+0x20");
    struct outcome outcome = with_sides(before, rebuilt, "clearfiber diff a b --fail-above 2");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "[no name] libz.so");
    assert_contains(outcome.err, "compared only by object");
}

TEST(lost_symbols_leave_the_gate_unjudged)
{
    static const char *const named =
        "150 t/1 parse@/app@p.c:1 main@/app@m.c:1|50 t/1 read@/libc.so main@/app@m.c:1";
    static const char *const cases[][2] = {
        {"150 t/1 [unknown]@/app [unknown]@/app|50 t/1 read@/libc.so [unknown]@/app", "a b"},
        {"150 t/1 [unknown]@/stripped [unknown]@/stripped|50 t/1 read@/libc.so [unknown]@/stripped",
         "b a"},
        {"150 t/1 [unknown]@[unknown] main@/app|50 t/1 read@/libc.so main@/app", "a b"},
        {"150 t/1 parse@/app main@/app|50 t/1 [unknown]@/libc.so main@/app",
         "a b --fail-above 100"},
        {"150 t/1 [unknown]@/app main@/app|50 t/1 read@/libc.so main@/app", "a.folded b.folded"},
        {"150 t/1 parse@/app main@/app|50 t/1 read@/libc.so main@/app", "a b --by file"},
        {"150 t/1 parse@/app main@/app|50 t/1 read@/libc.so main@/app", "b a --by line"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        char *command =
            clf_format("clearfiber report a -o a.folded; clearfiber report b -o b.folded; "
                       "clearfiber diff --format json --fail-above 2 %s",
                       cases[i][1]);
        struct outcome outcome = with_sides(named, cases[i][0], command);
        free(command);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, strstr(cases[i][1], "folded") ? "b.folded lacks the symbols"
                                                                   : "b lacks the symbols");
        assert_string_equal(string(json_object_get(outcome.json, "gate"), "verdict"), "unjudged");
    }
    struct outcome outcome =
        with_sides(named, cases[0][0],
                   "clearfiber diff a b && clearfiber diff a b --by object --fail-above 2");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "warning: b lacks the symbols of /app");

    /* Nameless code that is new has lost nothing. */
    assert_int_equal(with_sides(named,
                                "100 t/1 parse@/app main@/app|30 t/1 read@/libc.so main@/app|"
                                "70 t/1 [unknown]@/libc.so main@/app",
                                "clearfiber diff a b --fail-above 2")
                         .status,
                     1);
}

TEST(the_gate_needs_both_the_threshold_and_the_noise)
{
    const char *before = "400 t/1 slow@/app|600 t/1 rest@/app";
    struct outcome outcome = with_sides(before, "430 t/1 slow@/app|570 t/1 rest@/app",
                                        "clearfiber diff a b --fail-above 2 --format json");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "smallest change");
    json_t *shares = json_object_get(json_array_get(json_object_get(outcome.json, "functions"), 0),
                                     "self_percent");
    /* 100 * sqrt(0.415 * 0.585 * 2 / 1000), and 2.596 of those for a chance of 0.47%. */
    assert_float_equal(json_real_value(json_object_get(shares, "standard_error")), 2.2035, 0.001);
    assert_float_equal(json_real_value(json_object_get(shares, "noise")), 5.720, 0.005);
    assert_false(flag(shares, "beyond_noise"));

    const char *after = "500 t/1 slow@/app|500 t/1 rest@/app";
    outcome = with_sides(before, after, "clearfiber diff a b --fail-above 2");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "slow grew by 10.00 points");
    assert_contains(outcome.out, "+10.00*");
    assert_null(strstr(outcome.err, "warning"));
    assert_int_equal(with_sides(before, after, "clearfiber diff a b --fail-above 10").status, 0);
}

/* A pprof of two stacks with 100 samples each, whose time is in microseconds. */
TEST(a_change_of_unit_leaves_the_noise_as_it_was)
{
    struct outcome outcome = shell(
        "printf '\\012\\004\\010\\001\\020\\002\\012\\004\\010\\003\\020\\004'"
        "'\\062\\000\\062\\007samples\\062\\005count\\062\\003cpu\\062\\002us\\062\\001f\\052\\004"
        "\\010\\001\\020\\005'"
        "'\\042\\006\\010\\001\\042\\002\\010\\001\\042\\002\\010\\002'"
        "'\\022\\006\\010\\001\\020\\144\\020\\144\\022\\006\\010\\002\\020\\144\\020\\144' >a; "
        "for weight in period samples; do clearfiber diff a a --weight $weight | grep smallest; "
        "done | uniq -c");
    assert_contains(outcome.out, "2 The smallest change");
}

TEST(without_enough_samples_the_threshold_alone_decides)
{
    const char *before = "50 t/1 slow@/app|50 t/1 rest@/app";
    struct outcome outcome = with_sides(before, "53 t/1 slow@/app|46 t/1 rest@/app",
                                        "clearfiber diff a b --fail-above 2");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "warning: b has only 99 of the 100 samples");
    assert_int_equal(with_sides(before, "54 t/1 slow@/app|46 t/1 rest@/app",
                                "clearfiber diff a b --fail-above 2")
                         .status,
                     0);

    outcome = shell("printf 'a 50000000\\nb 50000000\\n' >a; printf 'a 50001000\\nb 49999000\\n' "
                    ">b; clearfiber diff a b --fail-above 0");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "warning: a has no sample counts");

    /* A pprof whose one type is "cpu", with 200 samples of one location. */
    outcome = shell(
        "{ printf '\\012\\002\\010\\001\\062\\000\\062\\003cpu\\042\\002\\010\\001'; for i in "
        "$(seq 200); do "
        "printf '\\022\\004\\010\\001\\020\\011'; done; } >a; clearfiber diff a a --fail-above 0");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "warning: a has no sample counts");
}

TEST(a_program_that_is_slower_everywhere_shows_in_the_weights)
{
    const char *before = "400 t/1 f@/app|600 t/1 g@/app", *after = "600 t/1 f@/app|900 t/1 g@/app";
    const char *text = with_sides(before, after, "clearfiber diff a b | tr -s ' '").out;
    assert_contains(text, "changed by +500 us (+50.00%)");
    assert_contains(text, "+200 us f\n");
    json_t *json = with_sides(before, after, "clearfiber diff a b --format json").json;
    assert_int_equal(number(json_object_get(json, "total"), "change"), 500000);
    assert_int_equal(
        number(json_object_get(json_array_get(json_object_get(json, "functions"), 1), "self"),
               "change"),
        300000);
}

static void expect_folded(const char *samples, const char *options, const char *folded)
{
    char *command = clf_format("clearfiber report a --format folded --weight samples %s", options);
    assert_string_equal(with_sides(samples, "", command).out, folded);
    free(command);
}

TEST(a_frame_without_an_object_joins_its_function)
{
    const char *samples = "1 t/1 cmp@inlined@@7 main@/app@@7|2 t/1 cmp@inlined@@8 main@/app@@9";
    expect_folded(samples, "", "main;cmp 3\n");
    expect_folded(samples, "--by object", "/app 3\n");
}

TEST(lines_from_several_files_are_one_function_by_its_address)
{
    expect_folded(
        "1 t/1 f+0x1@/app@eval.c:1@17|2 t/1 f+0x2@/app@cases.c:1@18|4 t/1 f+0x3@/app@cases.h:1@19|"
        "3 t/1 f+0x1@/app@other.c:1@33|2 t/1 f+0x2@/app@cases.h:1@34",
        "", "f 7\nf [other.c] 5\n");
}

TEST(whatever_a_report_shows_can_be_chosen)
{
    const char *samples = "1 sh/5 init@/liba.so main@/app|2 server/5 init@/libb.so main@/app|"
                          "4 a;b/6 operator[](int)@/app|8 a;b/6 [unknown]@/libz.so@@16";
    static const char *const cases[][2] = {
        {"--by thread", "a\\x3bb [6] 12\nserver [5] 3\n"},
        {"--by thread --thread server", "server [5] 3\n"},
        {"--by thread --thread 'server [5]'", "server [5] 3\n"},
        {"--by thread --thread sh", "server [5] 1\n"},
        {"--by thread --thread 'a\\x3bb [6]'", "a\\x3bb [6] 12\n"},
        {"--by label --label '[no label]'", "[no label] 15\n"},
        {"--focus 'init [liba.so]'", "main;init 1\n"},
        {"--focus 'operator[](int)'", "operator[](int) 4\n"},
        {"--focus libz.so+0x10", "libz.so+0x10 8\n"},
        {"--by object --focus /liba.so", "/app;/liba.so 1\n"},
        {"--by label --ignore '[truncated]'", "[no label] 15\n"},
        {"--thread sh --collapse '[liba.so]'", "main;[liba.so] 1\n"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++)
        expect_folded(samples, cases[i][0], cases[i][1]);
    assert_string_equal(
        shell("echo 'f 3' | clearfiber report - --thread '[unknown thread]' --format folded").out,
        "f 3\n");
    /* Ids recur in another recording, for other threads. */
    assert_string_equal(
        with_sides("1 x/1 f@/a", "1 y/1 f@/a", "clearfiber report a b --by thread --format folded")
            .out,
        "x [1] 1000\ny [1] 1000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_cleaned_and_compared_by_their_ends),
        cmocka_unit_test(namesakes_are_not_matched_by_rank),
        cmocka_unit_test(two_checkouts_match_for_every_grouping),
        cmocka_unit_test(labels_match_across_builds_and_formats),
        cmocka_unit_test(names_as_release_1_0_stored_them_still_match),
        cmocka_unit_test(a_stored_baseline_matches_a_recording),
        cmocka_unit_test(a_name_matches_its_escaped_form),
        cmocka_unit_test(files_of_one_name_are_not_confused),
        cmocka_unit_test(addresses_match_only_within_a_build),
        cmocka_unit_test(lost_symbols_leave_the_gate_unjudged),
        cmocka_unit_test(the_gate_needs_both_the_threshold_and_the_noise),
        cmocka_unit_test(a_change_of_unit_leaves_the_noise_as_it_was),
        cmocka_unit_test(without_enough_samples_the_threshold_alone_decides),
        cmocka_unit_test(a_program_that_is_slower_everywhere_shows_in_the_weights),
        cmocka_unit_test(a_frame_without_an_object_joins_its_function),
        cmocka_unit_test(lines_from_several_files_are_one_function_by_its_address),
        cmocka_unit_test(whatever_a_report_shows_can_be_chosen),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
