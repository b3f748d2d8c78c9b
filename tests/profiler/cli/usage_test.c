/* What the command says before, or instead of, running real perf. */
#include "profiler/support/command.h"

#include <string.h>

TEST(help_and_version)
{
    assert_contains(shell("clearfiber --help").out, "check");
    assert_contains(shell("clearfiber check --help").out, "Examples:");
    assert_contains(shell("clearfiber --version").out, "clearfiber 1.");
    assert_int_equal(shell("clearfiber").status, 2);
    assert_contains(shell("clearfiber chekc").err, "unknown command 'chekc'");
    assert_int_equal(shell("clearfiber --help >/dev/full").status, 2);
}

TEST(mistakes_name_the_option)
{
    static const char *const cases[][2] = {
        {"--tolerance 101", "--tolerance takes a number from 0 to 100"},
        {"--tolerance nan", "not 'nan'"},
        {"--tolerance 0,5", "not '0,5'"},
        {"--stack-size 70000 -- true", "8 to 65528"},
        {"--min-samples -1", "not '-1'"},
        {"--call-graph lbr", "fp, dwarf or both"},
        {"--duration", "--duration needs a value"},
        {"--colour", "unknown option '--colour'"},
        {"-p 1 file", "only one of"},
        {"./server run", "put -- before it"},
        {"--", "a command must follow"},
        {"--keep here file", "--keep needs"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        expect_unjudged(check(2, cases[i][0]), "bad_usage", cases[i][1]);
}

TEST(every_command_takes_an_unambiguous_prefix)
{
    static const char *const cases[][2] = {
        {"clearfiber check --tol 101", "--tolerance takes"},
        {"clearfiber check --m 1", "unknown option '--m'"},
        {"clearfiber record --freq=0 -- true", "--frequency takes"},
        {"clearfiber report --lim x", "--limit takes"},
        {"clearfiber diff --fail 101", "--fail-above takes"},
        {"clearfiber dump --sys absent", "--sysroot takes"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        assert_contains(shell(cases[i][0]).err, cases[i][1]);
}

/* The shortest that 1.0 took for each option. If one is refused, a new row lacks its `since`. */
TEST(released_abbreviations_still_work)
{
#define VIEWS                                                                                    \
    "b ca co debug- debugi ed ev fa foc for he hi i k la li no-i no-k nod o p s thread tim tit " \
    "tr w"
    struct outcome outcome =
        shell("try() { for word in $2; do clearfiber $1 --$word; done; }; "
              "try check 'c d f h j k ma mi p r sta str t'; try record 'c d e f h o p s'; "
              "try report '" VIEWS "'; try diff '" VIEWS "'");
    assert_contains(outcome.err, "--w");
    assert_null(strstr(outcome.err, "unknown option"));
}

TEST(bad_files_are_refused_by_cause)
{
    shell(": >empty; echo 'main;work 12' >folded; printf PERFILE2 >stub");
    expect_unjudged(check(2, ""), "bad_input", "cannot read perf.data");
    expect_unjudged(check(2, "empty"), "bad_input", "is empty");
    expect_unjudged(check(2, "folded"), "bad_input", "not a perf.data file");
    expect_unjudged(check(2, "- <folded"), "bad_input", "standard input is not");
    expect_unjudged(check(2, "stub"), "bad_input", "cut short");
    expect_unjudged(check(2, "."), "bad_input", "a directory");
    expect_unjudged(check(2, "\"$(printf 'a\\033[2J\\377')\""), "bad_input", "a\\x1b[2J\\xff");
}

TEST(missing_targets)
{
    expect_unjudged(check(2, "-- ./absent"), "command_failed", "cannot run ./absent");
    expect_unjudged(check(2, "-p 2147483647"), "bad_input", "no process");
}

TEST(dump_explains_itself)
{
    static const char *const cases[][2] = {
        {"clearfiber dump", "a process id or a core file"},
        {"clearfiber dump --jsno 1", "unknown option '--jsno'"},
        {"clearfiber dump 0", "not a process id"},
        {"clearfiber dump 12 ./server", "goes with a core file"},
        {"clearfiber dump a b c", "one argument too many"},
        {"clearfiber dump 2147483647", "there is no process"},
        {"clearfiber dump absent", "cannot read absent"},
        {"clearfiber dump .", "not a regular file"},
        {"echo text >words; clearfiber dump words", "not a core file"},
        {"clearfiber dump /bin/sh", "the core comes first"},
    };
    assert_contains(shell("clearfiber dump --help").out, "Examples:");
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct outcome outcome = shell(cases[i][0]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, cases[i][1]);
    }
}

TEST(no_perf)
{
    expect_unjudged(shell("c=$(command -v clearfiber); PATH=$PWD/tmp $c check --json -- /bin/true"),
                    "no_perf", "linux-perf");
}

TEST(no_permission_names_the_settings)
{
    struct outcome outcome =
        shell("mkdir fake && printf '#!/bin/sh\\necho No permission to enable cpu-clock event. >&2"
              "\\nexit 255\\n' >fake/perf && chmod +x fake/perf && "
              "PATH=$PWD/fake:$PATH clearfiber check --json -- true");
    expect_unjudged(outcome, "no_permission", "kernel.perf_event_paranoid");
    assert_contains(outcome.err, "--cap-add PERFMON");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_and_version),
        cmocka_unit_test(mistakes_name_the_option),
        cmocka_unit_test(every_command_takes_an_unambiguous_prefix),
        cmocka_unit_test(released_abbreviations_still_work),
        cmocka_unit_test(bad_files_are_refused_by_cause),
        cmocka_unit_test(missing_targets),
        cmocka_unit_test(dump_explains_itself),
        cmocka_unit_test(no_perf),
        cmocka_unit_test(no_permission_names_the_settings),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
