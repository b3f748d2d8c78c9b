/* The sampler in real programs, read back by `clearfiber report`. */
#include "profiler/support/command.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUBJECT "$FIXTURES/sampler_subject "
#define PRELOAD "CLEARFIBER_SAMPLER_OUTPUT=out LD_PRELOAD=$SAMPLER "
#define FAST "CLEARFIBER_SAMPLER_FREQUENCY=1000 "
#define FOLDED "clearfiber report --format folded "
#define WITHOUT_PERF "PATH=/absent $(command -v clearfiber) record --call-graph dwarf -o out "

/* The weight of the folded stacks that have `part`, and also `other` unless that is NULL. */
static double weight(const char *folded, const char *part, const char *other)
{
    double sum = 0;
    char *copy = strdup(folded), *rest = copy;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        if (strstr(line, part) && (!other || strstr(line, other)))
            sum += strtod(strrchr(line, ' '), NULL);
    free(copy);
    return sum;
}

static struct outcome succeed(const char *script)
{
    struct outcome outcome = shell(script);
    if (outcome.status != 0)
        fail_msg("status %d from %s\n%s", outcome.status, script, outcome.err);
    return outcome;
}

#define expect(folded, condition) ((condition) ? (void)0 : fail_with(#condition, folded, __LINE__))
static void fail_with(const char *condition, const char *folded, int line)
{
    fprintf(stderr, "%s", folded);
    fail_msg("line %d: %s", line, condition);
}

/* Every stack with `part` has `caller`, and there is one. */
static void expect_only_under(const char *folded, const char *part, const char *caller)
{
    assert_contains(folded, part);
    expect(folded, weight(folded, part, caller) == weight(folded, part, NULL));
}

static double samples_in(json_t *report)
{
    return (double)number(json_array_get(json_object_get(report, "events"), 0), "samples");
}

TEST(shares_agree_with_perf)
{
    if (!perf_works())
        skip();
    succeed("perf record -q --no-bpf-event -N -e cpu-clock:u -F 997 -o by_perf env " FAST PRELOAD
                SUBJECT "shares");
    const char *folded = succeed(FOLDED "by_perf").out;
    double perfs = weight(folded, "heavy", NULL);
    perfs /= perfs + weight(folded, "light", NULL);
    folded = succeed(FOLDED "out").out;
    double heavy = weight(folded, "heavy", NULL), both = heavy + weight(folded, "light", NULL);
    expect_only_under(folded, "heavy", "main;shares;heavy");
    /* The scene takes 1.12 s, and more periods than there are ticks: overruns must count. */
    expect(folded, both > 0.8e9);

    double ours = samples_in(succeed("clearfiber report --format json out").json);
    double theirs = samples_in(succeed("clearfiber report --format json by_perf").json);
    double bound = 6 * sqrt(perfs * (1 - perfs) * (1 / ours + 1 / theirs));
    print_message("heavy: %.3f by perf, %.3f by the sampler, bound %.3f\n", perfs, heavy / both,
                  bound);
    assert_true(fabs(heavy / both - perfs) < bound);
}

TEST(threads_forks_and_execs_share_one_file)
{
    const char *folded =
        succeed("echo older >out; " FAST PRELOAD SUBJECT "family && " FOLDED "out").out;
    expect_only_under(folded, "in_thread", "start_thread;");
    expect_only_under(folded, "in_child", "main;family;in_child");
    expect_only_under(folded, "before_exec", "main;family;before_exec");
    expect_only_under(folded, "after_exec", "main;after_exec");
    if (shell("command -v go").status == 0)
        assert_contains(succeed("go tool pprof -symbolize=none -raw out").out, "sampler_subject");
}

TEST(the_api_finds_older_and_newer_threads)
{
    const char *folded = succeed("echo mine >notes; " SUBJECT "api && " FOLDED "out").out;
    assert_contains(folded, "older_thread");
    assert_contains(folded, "newer_thread");
    assert_contains(folded, "second_time");
    assert_null(strstr(folded, "while_off"));
    assert_string_equal(shell("cat notes").out, "mine\n");
}

TEST(cut_stacks_are_marked_with_their_cause)
{
    struct outcome outcome = succeed(FAST PRELOAD SUBJECT "deep && " FOLDED "out");
    assert_contains(outcome.out, "[truncated];recurse;recurse");
    assert_contains(outcome.err, "raise CLEARFIBER_SAMPLER_DEPTH");
    outcome = succeed("CLEARFIBER_SAMPLER_DEPTH=2000 " PRELOAD SUBJECT "deep && " FOLDED "out");
    expect_only_under(outcome.out, "recurse", "main;deep;recurse");
    outcome = succeed(FAST PRELOAD SUBJECT "no_cfi && " FOLDED "out");
    expect_only_under(outcome.out, "in_child", "[truncated];without_cfi;in_child");
    assert_contains(outcome.err, "no unwind tables");
}

TEST(a_handler_is_seen_above_what_it_interrupted)
{
    expect_only_under(succeed(FAST PRELOAD SUBJECT "handler && " FOLDED "out").out, "in_handler",
                      "main;handler;");
}

TEST(time_that_cannot_be_sampled_is_shown)
{
    assert_contains(succeed(PRELOAD SUBJECT "blocked && " FOLDED "out").out, "[unsampled]");
}

TEST(sanitizers_are_served_or_refused)
{
    assert_contains(succeed("ASAN_OPTIONS=verbosity=0 " WITHOUT_PERF "-- /usr/bin/env").out,
                    "ASAN_OPTIONS=verify_asan_link_order=0:verbosity=0\n");
    assert_contains(succeed("echo 'void __tsan_init(void) {} int main(void) {}' | "
                            "cc -rdynamic -o like_tsan -xc - && " PRELOAD "./like_tsan")
                        .err,
                    "does not work under ThreadSanitizer");
}

TEST(a_program_that_blocks_everything_is_sampled_and_undisturbed)
{
    assert_contains(succeed(FAST PRELOAD SUBJECT "masked && " FOLDED "out").out, "main;masked");
}

TEST(frames_keep_their_names_at_the_descriptor_limit)
{
    const char *folded = succeed(FAST PRELOAD SUBJECT "no_descriptors && " FOLDED "out").out;
    assert_contains(folded, "main;no_descriptors;before_exec");
    assert_contains(folded, "main;no_descriptors;after_exec");
}

TEST(a_walk_that_ends_in_junk_keeps_only_its_innermost_object)
{
    expect_only_under(succeed(FAST PRELOAD SUBJECT "junk && " FOLDED "out").out, "comparing",
                      "[truncated];comparing");
}

TEST(a_fatal_signal_still_gives_a_profile)
{
    assert_int_equal(shell(FAST PRELOAD SUBJECT "terminated").status, 143);
    assert_contains(succeed(FOLDED "out").out, "main;terminated");
}

TEST(fibers_have_labels_and_end_at_their_root)
{
    const char *folded = succeed("strip -o stripped " SUBJECT "; " FAST PRELOAD
                                 "./stripped fibers && " FOLDED "--by label out")
                             .out;
    assert_contains(folded, "tight");
    assert_contains(folded, "ping");
    assert_contains(folded, "pong");

    folded = succeed("CLEARFIBER_PERF_MAP=1 " FAST PRELOAD SUBJECT "fibers & wait $! && "
                     "rm /tmp/perf-$!.map && " FOLDED "out")
                 .out;
    expect_only_under(folded, "switcher", "clf_fiber_root;");
    expect_only_under(folded, "cramped", "clf_fiber_root;");
    expect(folded, !strstr(folded, ";clf_fiber_root"));
    expect(folded, weight(folded, "[truncated]", "clf_") == 0);
}

TEST(an_unloaded_library_keeps_its_own_names)
{
    const char *folded = succeed(FAST PRELOAD SUBJECT "plugins && " FOLDED "out").out;
    expect_only_under(folded, "first_work", "use_first;");
    expect_only_under(folded, "second_work", "use_second;");
}

TEST(it_is_safe_in_malloc_the_loader_and_fork)
{
    const char *folded = succeed("timeout -s KILL 120 env MALLOC_ARENA_MAX=1 " FAST PRELOAD SUBJECT
                                 "stress && " FOLDED "out")
                             .out;
    assert_contains(folded, "beside_the_lock");
    expect(folded, weight(folded, "loading;", "dlopen") > 0);
    expect(folded,
           weight(folded, "allocating;", "malloc") + weight(folded, "allocating;", "free") > 0);
}

TEST(exceptions_are_left_alone)
{
    assert_contains(succeed(FAST PRELOAD SUBJECT "exceptions && " FOLDED "out").out, "__cxa_throw");
}

TEST(bad_settings_are_named_and_the_program_runs)
{
    assert_contains(succeed("CLEARFIBER_SAMPLER_DEPTH=deep " PRELOAD "/bin/true").err,
                    "CLEARFIBER_SAMPLER_DEPTH must be a number");
    assert_contains(succeed(PRELOAD "CLEARFIBER_SAMPLER_OUTPUT=absent/out /bin/true").err,
                    "absent/out: No such file");
}

TEST(record_falls_back_and_says_so)
{
    struct outcome outcome = shell(WITHOUT_PERF "-- /bin/sh -c '" SUBJECT "after_exec; exit 7'");
    assert_int_equal(outcome.status, 7);
    assert_contains(outcome.err, "cannot run perf");
    assert_contains(outcome.err, "with the in-process sampler instead");
    assert_contains(succeed(FOLDED "out").out, "main;after_exec");
    /* On a stalled machine the command may be ended before the sampler has started. */
    outcome = shell(WITHOUT_PERF "--duration 0.3 -- /bin/sleep 1000");
    assert_true(outcome.status == 0 || strstr(outcome.err, "did not start"));
}

TEST(record_falls_back_where_perf_is_forbidden)
{
    if (!perf_works())
        skip();
    struct outcome outcome = shell(SUBJECT "contained");
    if (outcome.status == TEST_SKIPPED)
        skip();
    assert_contains(outcome.err, "perf is not permitted");
    assert_int_equal(outcome.status, 0);
    assert_contains(succeed(FOLDED "out").out, "main;after_exec");
}

TEST(record_names_what_the_sampler_cannot_do)
{
    static const char *const cases[][2] = {
        {WITHOUT_PERF "-p $$", "cannot attach"},
        {WITHOUT_PERF "--event cycles -- /bin/true", "only CPU time"},
        {"echo 'int main(void) {}' | cc -static -xc -; " WITHOUT_PERF "-- ./a.out",
         "statically linked"},
        {"CLEARFIBER_SAMPLER_DEPTH=0 " WITHOUT_PERF "-- /bin/true", "did not start in /bin/true"},
    };
    succeed("echo older >out");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct outcome outcome = shell(cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
        assert_int_equal(outcome.status, 2);
    }
    assert_string_equal(shell("cat out").out, "older\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_agree_with_perf),
        cmocka_unit_test(threads_forks_and_execs_share_one_file),
        cmocka_unit_test(the_api_finds_older_and_newer_threads),
        cmocka_unit_test(cut_stacks_are_marked_with_their_cause),
        cmocka_unit_test(a_handler_is_seen_above_what_it_interrupted),
        cmocka_unit_test(time_that_cannot_be_sampled_is_shown),
        cmocka_unit_test(sanitizers_are_served_or_refused),
        cmocka_unit_test(a_program_that_blocks_everything_is_sampled_and_undisturbed),
        cmocka_unit_test(frames_keep_their_names_at_the_descriptor_limit),
        cmocka_unit_test(a_walk_that_ends_in_junk_keeps_only_its_innermost_object),
        cmocka_unit_test(a_fatal_signal_still_gives_a_profile),
        cmocka_unit_test(fibers_have_labels_and_end_at_their_root),
        cmocka_unit_test(an_unloaded_library_keeps_its_own_names),
        cmocka_unit_test(it_is_safe_in_malloc_the_loader_and_fork),
        cmocka_unit_test(exceptions_are_left_alone),
        cmocka_unit_test(bad_settings_are_named_and_the_program_runs),
        cmocka_unit_test(record_falls_back_and_says_so),
        cmocka_unit_test(record_falls_back_where_perf_is_forbidden),
        cmocka_unit_test(record_names_what_the_sampler_cannot_do),
    };
    setenv("SAMPLER", SAMPLER, 1);
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
