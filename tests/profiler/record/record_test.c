/* `clearfiber record`, with real perf. */
#include "profiler/support/command.h"

/* Starts recording a shell loop as process $!, and waits until it has used CPU time to sample. */
#define RECORD_A_LOOP(traps)                               \
    "rm -f up; clearfiber record -o loop -- sh -c '" traps \
    "$FIXTURES/shapes; touch up; while :; do :; done' & "  \
    "until [ -e up ] && [ -s loop ]; do sleep 0.05; done; "

static json_int_t samples_in(const char *script)
{
    struct outcome outcome = shell(script);
    assert_int_equal(outcome.status, 0);
    return number(json_array_get(json_object_get(outcome.json, "events"), 0), "samples");
}

TEST(it_records_and_says_what_next)
{
    struct outcome outcome = shell("clearfiber record -- $FIXTURES/shapes");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "at 997 Hz");
    assert_contains(outcome.err, "clearfiber report -o flame.html");
    assert_true(samples_in("clearfiber report --format json") > 20);
    assert_contains(shell("clearfiber report --format folded").out, "main;");
}

TEST(the_commands_output_and_status_are_passed_on)
{
    struct outcome outcome =
        shell("echo older >out; clearfiber record -o out -- sh -c 'echo mine; exit 7'");
    assert_int_equal(outcome.status, 7);
    assert_string_equal(outcome.out, "mine\n");
    assert_string_equal(shell("cat out.old").out, "older\n");
    assert_int_equal(shell("clearfiber record -o out -- sh -c 'kill -TERM $$'").status, 143);
}

TEST(labels_are_on_unless_the_user_chose)
{
    assert_string_equal(shell("unset CLEARFIBER_PERF_MAP; "
                              "show='clearfiber record -o out -- printenv CLEARFIBER_PERF_MAP'; "
                              "$show; CLEARFIBER_PERF_MAP=0 $show")
                            .out,
                        "1\n0\n");
}

TEST(signals_reach_the_command)
{
    assert_int_equal(shell(RECORD_A_LOOP("trap \"exit 9\" TERM; ") "kill -TERM $!; wait $!").status,
                     9);
    assert_true(samples_in("clearfiber report --format json loop") > 0);
}

TEST(a_duration_ends_an_attachment_and_leaves_the_process)
{
    assert_true(
        samples_in(
            "sh -c 'while :; do :; done' & busy=$!; "
            "clearfiber record --call-graph fp --duration 0.5 -o attached -p $busy; status=$?; "
            "kill $busy && [ $status = 0 ] && clearfiber report --format json attached") > 0);
}

TEST(a_rebuilt_program_is_refused_or_doubted)
{
    shell("cp $FIXTURES/shapes program; clearfiber record -o ours -- ./program; "
          "perf record -q --no-bpf-event -B -N --no-buildid-mmap -e cpu-clock:u -o bare ./program; "
          "sleep 0.1; rm -rf program .debug; cp $FIXTURES/ordinary program");
    assert_contains(shell("clearfiber report ours").err, "build-id");
    assert_contains(shell("clearfiber report bare").err, "is newer than the recording");
}

TEST(a_failed_start_keeps_the_older_recording)
{
    assert_string_equal(
        shell("echo older >kept; clearfiber record --event none -o kept -- true; cat kept").out,
        "older\n");
}

TEST(static_namesakes_stay_apart)
{
    struct outcome outcome =
        shell("for n in 1 3; do echo \"static void work(void) { "
              "for (clock_t end = clock() + $n * CLOCKS_PER_SEC / 40; clock() < end;) "
              "for (volatile int i = 0; i < 100000; i++); }"
              "void run$n(void) { work(); }\" >part$n.c; done; "
              "echo 'void run1(void), run3(void); int main(void) { run1(); run3(); }' >main.c; "
              "cc -g -include time.h part1.c part3.c main.c && "
              "clearfiber record --call-graph fp -o two -- ./a.out && "
              "clearfiber report --format folded --no-kernel two");
    assert_contains(outcome.out, ";work [part");
    assert_contains(outcome.out, ";work ");
    assert_int_equal(shell("clearfiber report --time 100, two").status, 2);
}

TEST(what_cannot_be_recorded_is_named)
{
    static const char *const cases[][2] = {
        {"clearfiber record", "either -p PID or"},
        {"clearfiber record -a -p $$", "either -p PID or"},
        {"clearfiber record -p $$,", "--pid takes"},
        {"clearfiber record -p $$,2147483647", "there is no process 2147483647"},
        {"clearfiber record -- ./absent", "cannot run ./absent"},
        {"clearfiber record -o absent/file -- true", "cannot write absent/file"},
        {"clearfiber record --frequency fast -- true", "--frequency takes"},
        {"clearfiber record --event no-such-event -- true", "perf cannot record"},
        {"PATH=/absent $(command -v clearfiber) record --call-graph fp -p $$", "cannot run perf"},
        {"echo '#!/absent/sh' >script; chmod +x script; clearfiber record -- ./script",
         "its interpreter /absent/sh: No such file"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct outcome outcome = shell(cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
        assert_int_equal(outcome.status, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_records_and_says_what_next),
        cmocka_unit_test(the_commands_output_and_status_are_passed_on),
        cmocka_unit_test(labels_are_on_unless_the_user_chose),
        cmocka_unit_test(signals_reach_the_command),
        cmocka_unit_test(a_duration_ends_an_attachment_and_leaves_the_process),
        cmocka_unit_test(a_rebuilt_program_is_refused_or_doubted),
        cmocka_unit_test(a_failed_start_keeps_the_older_recording),
        cmocka_unit_test(static_namesakes_stay_apart),
        cmocka_unit_test(what_cannot_be_recorded_is_named),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
