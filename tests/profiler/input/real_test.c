/* What the installed perf and gperftools write. */
#include "profiler/support/command.h"
#include "reading.h"

#include "base/memory.h"

#include <stdlib.h>

static void read_layout(const char *recording, const char *layout, const char *expected)
{
    char *script = clf_format("perf script -i %s %s >text", recording, layout);
    assert_int_equal(shell(script).status, 0);
    if (!read_path("text") || profile.partial || profile.warnings.count > 0 ||
        !strstr(stacks(), expected))
        fail_msg("%s: %s\n%s", script, failure.message, stacks());
    assert_int_equal(profile.event_count, 1);
    free(script);
    script = clf_format("perf script -G -F tid -i %s | wc -l", recording);
    assert_int_equal(profile.events->samples, strtoull(shell(script).out, NULL, 10));
    free(script);
}

TEST(perf_script_layouts)
{
    assert_int_equal(shell("cp " SPIN " 'my spin 2' && record='perf record -qN -F 200 "
                           "--no-bpf-event --sample-cpu -e cpu-clock:u' && "
                           "$record -o flat './my spin 2' && "
                           "$record -o graph --call-graph dwarf --user-callchains './my spin 2'")
                         .status,
                     0);
    static const char *const layouts[] = {"--header --show-task-events --show-mmap-events",
                                          "-F +pid --ns",
                                          "-F ip,sym",
                                          "-F comm,tid,event,ip,sym,dso",
                                          "-F comm,period,ip,sym,symoff",
                                          "-F +srcline"};
    for (size_t i = 0; i < CLF_COUNT_OF(layouts); i++) {
        read_layout("flat", layouts[i], " work ");
        read_layout("graph", layouts[i], "main;work;add_up[i] ");
    }
    assert_contains(stacks(), "cpu-clock:u my spin 2 -1/");
}

TEST(perf_script_s_other_fields_and_an_awkward_thread)
{
    assert_int_equal(shell("cp " SPIN " '# 1 2.5: e:' && record='perf record -qN -F 200 -d -W -k "
                           "monotonic --no-bpf-event --user-regs=ip,sp --code-page-size "
                           "--data-page-size -e cpu-clock:u' && "
                           "$record -o flat './# 1 2.5: e:' && "
                           "$record -o graph -g --user-callchains './# 1 2.5: e:'")
                         .status,
                     0);
    static const char *const layouts[] = {
        "-F +insn,+insnlen,+uregs,+addr,+weight,+data_src,+tod,+misc,+flags",
        "-F +code_page_size,+data_page_size,+srccode", "-F comm,tid,event,ip,sym,insn,uregs"};
    for (size_t i = 0; i < CLF_COUNT_OF(layouts); i++) {
        read_layout("flat", layouts[i], " work ");
        assert_int_equal(profile.threads.count, 1);
        assert_contains(stacks(), "cpu-clock:u # 1 2.5: e: -1/");
        read_layout("graph --no-inline", layouts[i], "main;work ");
        assert_int_equal(profile.threads.count, 1);
    }
}

TEST(folded_stacks_are_read_as_they_were_written)
{
    struct outcome outcome =
        shell("printf '#a;shard 1\\t50\\n' >in && clearfiber report --format folded in >out && "
              "clearfiber report --format folded out | cmp - out && cat out");
    assert_string_equal(outcome.out, "\\x23a;shard 1 50\n");
}

TEST(gperftools_profile)
{
    shell("CPUPROFILE=cpu.prof CPUPROFILE_FREQUENCY=500 LD_PRELOAD=libprofiler.so.0 " SPIN);
    if (shell("test -s cpu.prof").status != 0)
        skip();
    assert_true(read_path("cpu.prof"));
    assert_null(profile.partial);
    assert_int_equal(profile.events->period, profile.events->samples * 2000000);
    assert_contains(stacks(), "inputs_spin@");
    assert_int_equal(shell("clearfiber report --format folded cpu.prof").status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_script_layouts),
        cmocka_unit_test(perf_script_s_other_fields_and_an_awkward_thread),
        cmocka_unit_test(folded_stacks_are_read_as_they_were_written),
        cmocka_unit_test(gperftools_profile),
    };
    if (!perf_works())
        return TEST_SKIPPED;
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
