/* --fix-stacks, and the remedies that lead to it. Each remedy is followed as it was printed. */
#include "../support/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUILD COMPILER " -O2 -fno-omit-frame-pointer -o program " SOURCES
#define WITH_BOOST BUILD "/boost_fiber.c "
#define WITH_UCONTEXT BUILD "/ucontext_fiber.c "

static void build(const char *command, const char *options, const char *libraries)
{
    char *script;
    assert_true(asprintf(&script, "%s %s %s", command, options, libraries) > 0);
    struct outcome outcome = shell(script);
    if (outcome.status != 0)
        fail_msg("%s\n%s", script, outcome.err);
    free(script);
}

/* The linker's options in a message, for the caller to free. */
static char *link_options_in(const char *text)
{
    assert_contains(text, "`-L");
    const char *start = strstr(text, "`-L") + 1;
    return strndup(start, strcspn(start, "`"));
}

static const char *remedy_of(struct outcome outcome, const char *mode, const char *cause)
{
    return string(expect_cause(mode_of(outcome, mode), cause, ""), "remedy");
}

static void expect_mended(struct outcome outcome, const char *name)
{
    json_t *mode = mode_of(outcome, name);
    assert_string_equal(string(mode, "verdict"), "sound");
    assert_in_range(root_samples(mode, "clf_fiber_root"), number(mode, "samples") / 10, INT32_MAX);
}

static void expect_link_line_mends(const char *message, const char *command, const char *libraries)
{
    char *options = link_options_in(message);
    build(command, options, libraries);
    free(options);
    expect_mended(check(0, "--call-graph dwarf -- ./program"), "dwarf");
}

TEST(boost_gets_the_option_as_its_remedy_and_is_mended)
{
    struct outcome outcome = check(1, "-- $FIXTURES/boost_fiber");
    const char *remedy = remedy_of(outcome, "fp", "unterminated_fiber_stack");
    assert_contains(remedy, "This is Boost.Context");
    assert_contains(remedy, "the option --fix-stacks");
    assert_string_equal(remedy_of(outcome, "dwarf", "no_cfi"), remedy);
    expect_link_line_mends(remedy, WITH_BOOST, "-lboost_context");

    outcome = check(0, "--fix-stacks -- $FIXTURES/boost_fiber");
    expect_mended(outcome, "fp");
    expect_mended(outcome, "dwarf");
    assert_null(strstr(outcome.err, "--fix-stacks"));
}

TEST(so_does_ucontext)
{
    struct outcome outcome = check(1, "--call-graph fp -- $FIXTURES/ucontext_fiber");
    const char *remedy = remedy_of(outcome, "fp", "unterminated_fiber_stack");
    assert_contains(remedy, "This is glibc's ucontext");
    assert_contains(remedy, "the option --fix-stacks");
    expect_mended(check(0, "--call-graph fp --fix-stacks -- $FIXTURES/ucontext_fiber"), "fp");
}

TEST(a_record_is_mended_too)
{
    struct outcome outcome = shell("clearfiber record --fix-stacks -- $FIXTURES/boost_fiber && "
                                   "clearfiber report --format folded");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "clf_fiber_root;clf_context_start;fiber_main");
}

TEST(the_sampler_and_the_library_are_preloaded_together)
{
    struct outcome outcome = shell("PATH=/nonexistent $(command -v clearfiber) record --fix-stacks "
                                   "-o sampled -- $FIXTURES/ucontext_fiber && "
                                   "clearfiber report --format folded sampled");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "clf_fiber_root;clf_context_start;fiber_main");
}

TEST(the_users_preload_stays_first)
{
    struct outcome outcome =
        shell("LD_PRELOAD=libm.so.6 clearfiber record --fix-stacks -- printenv LD_PRELOAD");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "libm.so.6:/");
    assert_contains(outcome.out, "/libclearfiber-context.so");
}

TEST(a_static_boost_is_found_even_when_stripped)
{
    build(WITH_BOOST, "-s", "-l:libboost_context.a");
    struct outcome outcome = check(1, "--call-graph dwarf --fix-stacks -- ./program");
    assert_contains(outcome.err, "Boost.Context is linked statically into ./program");
    const char *remedy = remedy_of(outcome, "dwarf", "unterminated_fiber_stack");
    assert_contains(remedy, "so --fix-stacks cannot replace it");
    assert_string_equal(remedy_of(outcome, "dwarf", "no_cfi"), remedy);
    expect_link_line_mends(remedy, WITH_BOOST, "-l:libboost_context.a");
}

TEST(a_static_program_is_refused_until_it_has_the_library)
{
    build(WITH_UCONTEXT, "-static", "");
    assert_contains(
        remedy_of(check(1, "--call-graph fp -- ./program"), "fp", "unterminated_fiber_stack"),
        "so --fix-stacks cannot replace it");
    struct outcome outcome = check(2, "--fix-stacks -- ./program");
    expect_unjudged(outcome, "cannot_preload", "which is linked statically");
    expect_link_line_mends(string(outcome.json, "reason"), WITH_UCONTEXT "-static", "");
    assert_int_equal(shell("clearfiber record --fix-stacks -- ./program").status, 0);
}

/* Only root can give a file away. The scratch directory may be mounted nosuid. */
TEST(a_setuid_program_is_refused)
{
    struct outcome outcome =
        shell("program=/usr/bin/passwd own=$FIXTURES/setuid.$$; trap 'rm -f $own' EXIT\n"
              "if [ $(id -u) = 0 ]; then\n"
              "    program=$own && cp /bin/true $own && chown 65534 $own && chmod u+s $own\n"
              "fi\n"
              "clearfiber record --fix-stacks -o refused -- $program --help");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "which is set-user-ID");
    assert_contains(outcome.err, "-lclearfiber-context");
    assert_int_not_equal(shell("test -e refused").status, 0);
}

TEST(a_running_process_and_a_recording_are_refused)
{
    expect_unjudged(check(2, "--fix-stacks -p $$"), "cannot_preload", "already running");
    struct outcome outcome = shell("clearfiber record --fix-stacks -p $$");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "LD_PRELOAD=");
    assert_contains(outcome.err, "-lclearfiber-context");
    expect_unjudged(check(2, "--fix-stacks perf.data"), "bad_usage", "not a recording");
}

TEST(a_command_that_drops_the_preload_is_pointed_out)
{
    struct outcome outcome =
        check(1, "--call-graph fp --fix-stacks -- env -u LD_PRELOAD $FIXTURES/ucontext_fiber");
    assert_contains(outcome.err, "--fix-stacks did not reach those stacks");
}

TEST(the_library_is_found_beside_the_command)
{
    struct outcome outcome = shell("mkdir -p \"it's here/bin\" \"it's here/lib\" && "
                                   "cp $(command -v clearfiber) \"it's here/bin\" && "
                                   "\"it's here/bin/clearfiber\" record --fix-stacks -- true");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "which is not installed with this command");

    outcome = shell("cp " LIBRARY " \"it's here/lib\" && "
                    "\"it's here/bin/clearfiber\" record --fix-stacks -- cat /proc/self/maps");
    assert_contains(outcome.out, "/it's here/lib/libclearfiber-context.so.1");
    outcome = shell("\"it's here/bin/clearfiber\" record --fix-stacks -p $$");
    assert_contains(outcome.err, "/it'\\''s here/lib' -lclearfiber-context");
}

#ifdef __x86_64__
TEST(another_librarys_fault_keeps_its_own_remedy)
{
    struct outcome outcome = check(1, "--call-graph fp -- $FIXTURES/fiber_code_in_rbp");
    assert_null(strstr(outcome.out, "--fix-stacks"));
}
#endif

static int set_up(void **state)
{
    if (enter_scratch(state) != 0)
        return -1;
    if (shell("test -x $FIXTURES/boost_fiber").status == 0)
        return 0;
    print_message("Skipped: Boost.Context is not installed\n");
    leave_scratch(state);
    exit(TEST_SKIPPED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boost_gets_the_option_as_its_remedy_and_is_mended),
        cmocka_unit_test(so_does_ucontext),
        cmocka_unit_test(a_record_is_mended_too),
        cmocka_unit_test(the_sampler_and_the_library_are_preloaded_together),
        cmocka_unit_test(the_users_preload_stays_first),
        cmocka_unit_test(a_static_boost_is_found_even_when_stripped),
        cmocka_unit_test(a_static_program_is_refused_until_it_has_the_library),
        cmocka_unit_test(a_setuid_program_is_refused),
        cmocka_unit_test(a_running_process_and_a_recording_are_refused),
        cmocka_unit_test(a_command_that_drops_the_preload_is_pointed_out),
        cmocka_unit_test(the_library_is_found_beside_the_command),
#ifdef __x86_64__
        cmocka_unit_test(another_librarys_fault_keeps_its_own_remedy),
#endif
    };
    if (!perf_works())
        return TEST_SKIPPED;
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
