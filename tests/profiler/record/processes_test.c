/* Our own recorder, on processes as they are found in production, and when things go wrong. */
#include "recordings.h"

#include "record/native/plan.h"

#include <stdlib.h>
#include <string.h>

#define SERVE "CLEARFIBER_PERF_MAP=1 "
#define SERVED "^fiber:GET /users;clf_fiber_root;.*;labelled_fiber;burn$"

TEST(a_master_brings_its_workers_each_with_its_own_labels)
{
    succeed(START(SERVE SUBJECT "prefork") RECORD "-p $subject & " UNTIL_RECORDED("first worker")
                UNTIL_RECORDED("second worker") STOP_BOTH);
    expect_stacks(succeed(COUNTED "out").out, ";burn$", "^fiber:(first|second) worker;");

    succeed("rm -f stop; " RECORD "-- " SUBJECT "prefork & " UNTIL_RECORDED("first worker")
                UNTIL_RECORDED("second worker") "touch stop; wait $!");
    assert_string_equal(succeed(COUNTED
                                "--threads --focus '^burn$' out | cut -d';' -f1,2 | sort -u | "
                                "cut -d';' -f2 | sort")
                            .out,
                        "fiber:first worker\nfiber:master\nfiber:second worker\n");
}

TEST(several_processes_are_all_recorded)
{
    succeed(
        "$FIXTURES/shapes serve other & other=$!; trap 'kill $other' EXIT; " UNTIL("[ -d other ]")
            START(SERVE SUBJECT "serve") RECORD
        "-p $other -p $subject,$other & " UNTIL_RECORDED("GET /users")
            UNTIL_RECORDED("main;serve ") "kill -INT $!; wait $! && touch stop && wait $subject");
}

TEST(an_attachment_ends_with_its_process_and_misses_no_thread)
{
    succeed(START(SUBJECT "threads") "ulimit -Sn 64; " RECORD
                                     "-p $subject & " UNTIL("[ -s out ]") "touch go; wait $!");
    assert_string_equal(
        succeed(COUNTED "--threads --focus one_of_many out | cut -d';' -f1 | sort -u | wc -l").out,
        "60\n");
}

/* The first round, with its 200 threads' names, is written once /proc has been read. */
TEST(programs_that_start_during_the_attaching_have_their_own_mappings)
{
    succeed(START(SUBJECT "spawns") RECORD "-p $subject & " UNTIL(
        "[ -d settled ] && [ $(stat -c %s out) -gt 4096 ]") "touch go; wait $!");
    assert_string_equal(
        succeed(COUNTED "--threads --focus '^late$' out | grep ';main;late;burn' | cut -d';' -f1 | "
                        "sort -u | wc -l")
            .out,
        "30\n");
}

TEST(the_id_of_a_thread_stands_for_its_process)
{
    succeed(START(SUBJECT "threads") RECORD
            "-p $(ls /proc/$subject/task | grep -vx $subject | head -n 1) & " UNTIL(
                "[ -s out ] && [ $(stat -c %s out) -gt 2048 ]") "touch go; wait $!");
    expect_stacks(succeed(COUNTED "out").out, ";burn$", ";one_of_many;burn$");
}

/* An object of over 16 MiB is copied only at the end. */
TEST(a_library_that_is_overwritten_is_not_kept_under_its_old_build_id)
{
    succeed("echo 'char large[17 << 20] = {1}; void work(void (*burn)(int)) { burn(30); }' | "
            "cc -shared -fPIC -Wl,--build-id=0xabcdef0123456789 -xc - -o large.so; "
            "rm -rf out stop; " RECORD "-- sh -c '" SUBJECT "plugins ./large.so; "
            "until [ -e stop ]; do " SUBJECT "brief; sleep 0.05; done' & " UNTIL_RECORDED(
                ";work;burn") "cp $FIXTURES/shapes large.so; touch stop; wait $!");
    assert_contains(succeed("perf buildid-list -i out").out, "abcdef0123456789");
    succeed("test ! -e .debug/.build-id/ab/cdef0123456789");
}

/* Stops the recorder $! while the subject does the rest of its work. Nothing drains the rings then,
 * so the subject first comes to rest, and the copies of its stack are small. */
#define WITH_ROOM "--stack-size 4096 "
#define FINISH_UNWATCHED                                            \
    "touch stop; " UNTIL("[ -d resting ]") "kill -STOP $!; " UNTIL( \
        "! grep -qv ') T' /proc/$!/task/*/stat") "touch go; wait $subject; rmdir resting; "

/* The recorder is stopped while the library's second function runs, and while it is overwritten. */
TEST(nor_does_it_harm_the_recorder_that_has_it_mapped)
{
    succeed("echo 'char large[17 << 20] = {1}; "
            "int access(const char *, int), mkdir(const char *, int), usleep(unsigned); "
            "void second(void (*burn)(int)) { burn(30); } "
            "void work(void (*burn)(int)) { mkdir(\"ready\", 0777); "
            "while (access(\"stop\", 0)) burn(5); mkdir(\"resting\", 0777); "
            "while (access(\"go\", 0)) usleep(10000); second(burn); }' | "
            "cc -shared -fPIC -Wl,--build-id -xc - -o original.so; : >empty; "
            "yes | head -c 18M >noise; cp original.so large.so");
    for (int is_truncated = 0; is_truncated < 2; is_truncated++) {
        setenv("OTHER", is_truncated ? "empty" : "noise", 1);
        struct outcome outcome =
            succeed(START(SUBJECT "plugins ./large.so") RECORD WITH_ROOM
                    "-p $subject & " UNTIL_RECORDED(";work;burn") FINISH_UNWATCHED
                    "cp $OTHER large.so; kill -CONT $!; wait $!");
        assert_contains(outcome.err, "large.so was overwritten");
        succeed("cp original.so large.so");
        expect_stacks(succeed(COUNTED "out").out, ";second;",
                      "^.truncated.;second;|;main;plugins;work[^;]*;second;");
    }
}

TEST(a_label_outlives_a_map_file_that_is_deleted_at_once)
{
    succeed(START(SERVE SUBJECT "relabel") RECORD WITH_ROOM "-p $subject & " UNTIL_RECORDED("early")
                UNTIL("ls -l /proc/$!/fd | grep -q perf-$subject.map") FINISH_UNWATCHED
            "kill -CONT $!; wait $!");
    expect_stacks(succeed(COUNTED "out").out, ";burn$", "^fiber:(early|fleeting);");
    assert_contains(succeed(COUNTED "out").out, "fiber:fleeting;");

    succeed(START(SERVE SUBJECT "mapless") RECORD "-p $subject & " UNTIL_RECORDED(";burn")
                STOP_BOTH);
    expect_stacks(succeed(COUNTED "out").out, ";burn$", "^fiber:mapless;");
}

TEST(a_deleted_program_is_remembered_when_other_files_are_forgotten)
{
    succeed("cp " SUBJECT "program; echo >code; " START("./program churn 5000") RECORD
            "-p $subject & " UNTIL_RECORDED(";burn") "rm program; touch go; " UNTIL_RECORDED(
                ";compare") STOP_BOTH);
    expect_stacks(succeed(COUNTED "out").out, ";compare", ";main;churn;sort_texts;");
}

TEST(names_outlive_a_rebuild_and_can_be_carried_away)
{
    succeed("cp $FIXTURES/shapes program; " RECORD "-- ./program; "
            "clearfiber record --call-graph dwarf -o by_perf -- ./program; "
            "cp $FIXTURES/ordinary program");
    assert_contains(succeed(FOLDED "out").out, "main;recurse;");
    assert_contains(succeed("perf script -i out").out, " recurse+");
    assert_contains(
        succeed("mkdir -p away/.debug; perf buildid-list -i out | while read -r id path; do "
                "link=.build-id/${id%${id#??}}/${id#??}; "
                "tar -C .debug -ch $link | tar -C away/.debug -x; done; HOME=away " FOLDED "out")
            .out,
        "main;recurse;");
    assert_null(strstr(shell("HOME=absent " FOLDED "out").out, "main;recurse;"));

    succeed("rm -r .debug; cp $FIXTURES/shapes program; "
            "clearfiber record --call-graph dwarf -o by_perf -- ./program; rm program");
    assert_contains(succeed(FOLDED "by_perf").out, "main;recurse;");
}

TEST(an_ordinary_user_records_a_program_that_a_deploy_replaced)
{
    share_scratch();
    succeed(START(SERVE AS_USER
                  "./subject serve") "cp $FIXTURES/shapes new; mv new subject; " AS_USER
                                     "./clearfiber record -o out -p $subject & " UNTIL_RECORDED(
                                         ";burn") STOP_BOTH);
    expect_stacks(succeed(COUNTED "out").out, ";burn$", SERVED);
}

TEST(so_too_without_a_build_id)
{
    succeed("objcopy -R .note.gnu.build-id " SUBJECT "bare 2>/dev/null; " START(
        SERVE "./bare serve") "cp $FIXTURES/shapes new; mv new bare; " RECORD
                              "-p $subject & " UNTIL_RECORDED(";burn") STOP_BOTH);
    expect_stacks(succeed(COUNTED "out").out, ";burn$", SERVED);
}

TEST(a_deleted_library_names_the_privilege_that_it_needs)
{
    share_scratch();
    struct outcome outcome =
        succeed("echo 'int mkdir(const char *, int), access(const char *, int); "
                "void work(void (*burn)(int)) { mkdir(\"ready\", 0777); while (access(\"stop\", "
                "0)) burn(5); }' | "
                "cc -shared -fPIC -xc - -o gone.so; " START(
                    AS_USER "./subject plugins ./gone.so") "rm gone.so; " AS_USER
                                                           "./clearfiber record -o out -p $subject "
                                                           "& " UNTIL_RECORDED(";burn") STOP_BOTH);
    assert_contains(outcome.err, "gone.so (deleted)");
    assert_contains(outcome.err, "CAP_CHECKPOINT_RESTORE");
    expect_stacks(succeed(COUNTED "out").out, ";burn$", ";gone.so .deleted.[+]0x[^;]*;burn$");
}

TEST(no_locked_memory_of_ones_own_is_enough)
{
    share_scratch();
    succeed("ulimit -l 0; " AS_USER "./clearfiber record -o out -- ./subject known");
    expect_stacks(succeed(COUNTED "out").out, ";compare", ";main;known;sort_texts;");
}

TEST(too_few_descriptors_are_an_error_and_never_a_missing_thread)
{
    share_scratch();
    struct outcome outcome = shell(START(
        AS_USER "./subject threads") "(ulimit -n 128; " AS_USER
                                     "./clearfiber record -o out --duration 0.01 -p $subject); "
                                     "status=$?; kill $subject; exit $status");
    if (clf_kernel_setting("perf_event_paranoid", 2) <= 0)
        return; /* everyone may open whole CPUs, which privileged_test.c covers */
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "61 threads");
    assert_contains(outcome.err, "ulimit -Hn");
}

/* The command stops the recorder, its parent, so the rings must overflow. */
TEST(what_was_lost_is_counted)
{
    struct outcome outcome = succeed(
        RECORD "--event cpu-clock --frequency 4000 -- sh -c 'kill -STOP $PPID; $FIXTURES/shapes; "
               "kill -CONT $PPID; $FIXTURES/shapes'");
    assert_contains(outcome.err, "records were lost");
    json_t *report = succeed("clearfiber report --format json out").json;
    json_int_t lost = number(report, "lost");
    assert_true(lost > 100);
    assert_true(lost + number(json_object_get(report, "total"), "samples") > 1000);
}

TEST(a_killed_recorder_leaves_a_file_that_can_be_read)
{
    succeed(START(SERVE SUBJECT "serve") RECORD
            "-p $subject & " UNTIL_RECORDED("GET /users") "kill -KILL $!; touch stop; wait");
    struct outcome outcome = succeed(COUNTED "out");
    assert_true(weight_of(outcome.out, ";labelled_fiber;burn$") > 0);
    assert_contains(outcome.err, "out is unfinished");
    assert_contains(succeed("perf script -i out").out, " labelled_fiber+");
}

TEST(a_file_that_cannot_grow_ends_the_recording_and_not_the_program)
{
    struct outcome outcome =
        shell("ulimit -f 64; " RECORD
              "--frequency 4000 -- sh -c 'until grep -q stopped stderr; do " SUBJECT
              "brief; done; echo finished'");
    assert_string_equal(outcome.out, "finished\n");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "cannot write out: File too large");
    assert_null(strstr(outcome.err, "wrote"));
}

TEST(an_empty_recording_says_why)
{
    struct outcome outcome = succeed("sleep 300 & " UNTIL("grep -q '(sleep) S' /proc/$!/stat")
                                         RECORD "--duration 0.1 -p $!; kill $!");
    assert_contains(outcome.err, "out has no samples: no thread ran");
    assert_null(strstr(outcome.err, "wrote"));
}

TEST(a_privilege_that_is_missing_is_named)
{
    share_scratch();
    long paranoia = clf_kernel_setting("perf_event_paranoid", 2);
    struct outcome outcome = shell(AS_USER "./clearfiber record -o out --off-cpu -- true");
    assert_int_equal(outcome.status, paranoia > 1 ? 2 : 0);
    assert_contains(outcome.err, paranoia > 1 ? "CAP_PERFMON" : "off-cpu");
    if (paranoia > 0)
        assert_contains(shell(AS_USER "./clearfiber record -o out -a -- true").err,
                        "-a needs CAP_PERFMON");
}

TEST(each_kind_of_core_gets_its_own_pmu)
{
    succeed("mkdir -p pmus/cpu_core pmus/software; cd pmus; echo 0-3,8 >cpu_core/cpus; "
            "echo 4 >cpu_core/type; echo 1 >software/type");
    assert_int_equal(clf_core_kind("pmus", 0), 0);
    succeed("cd pmus; mkdir cpu_atom; echo 4-7,9-11 >cpu_atom/cpus; echo 10 >cpu_atom/type");
    for (int cpu = 0; cpu < 12; cpu++)
        assert_int_equal(clf_core_kind("pmus", cpu), cpu < 4 || cpu == 8 ? 4 : 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_master_brings_its_workers_each_with_its_own_labels),
        cmocka_unit_test(several_processes_are_all_recorded),
        cmocka_unit_test(an_attachment_ends_with_its_process_and_misses_no_thread),
        cmocka_unit_test(programs_that_start_during_the_attaching_have_their_own_mappings),
        cmocka_unit_test(the_id_of_a_thread_stands_for_its_process),
        cmocka_unit_test(a_library_that_is_overwritten_is_not_kept_under_its_old_build_id),
        cmocka_unit_test(nor_does_it_harm_the_recorder_that_has_it_mapped),
        cmocka_unit_test(a_label_outlives_a_map_file_that_is_deleted_at_once),
        cmocka_unit_test(a_deleted_program_is_remembered_when_other_files_are_forgotten),
        cmocka_unit_test(names_outlive_a_rebuild_and_can_be_carried_away),
        cmocka_unit_test(an_ordinary_user_records_a_program_that_a_deploy_replaced),
        cmocka_unit_test(so_too_without_a_build_id),
        cmocka_unit_test(a_deleted_library_names_the_privilege_that_it_needs),
        cmocka_unit_test(no_locked_memory_of_ones_own_is_enough),
        cmocka_unit_test(too_few_descriptors_are_an_error_and_never_a_missing_thread),
        cmocka_unit_test(what_was_lost_is_counted),
        cmocka_unit_test(a_killed_recorder_leaves_a_file_that_can_be_read),
        cmocka_unit_test(a_file_that_cannot_grow_ends_the_recording_and_not_the_program),
        cmocka_unit_test(an_empty_recording_says_why),
        cmocka_unit_test(a_privilege_that_is_missing_is_named),
        cmocka_unit_test(each_kind_of_core_gets_its_own_pmu),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
