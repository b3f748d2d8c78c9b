/* Forms of perf's output that one machine's perf cannot all produce. */
#include "support/test.h"

#include "check/perf_script.h"

#include <stdlib.h>
#include <string.h>

static struct clf_profile parse_into(struct clf_profile profile, const char *text)
{
    struct clf_event_filter events = {.keeps_named = true};
    clf_event_filter_add(&events, "cpu-clock:u");
    char *copy = strdup(text);
    FILE *stream = fmemopen(copy, strlen(copy), "r");
    free(clf_read_perf_script(stream, &events, &profile));
    fclose(stream);
    free(copy);
    clf_intern_deinit(&events.names);
    return profile;
}

static struct clf_profile parse(enum clf_mode mode, const char *text)
{
    return parse_into((struct clf_profile){.mode = mode, .copy_size = 8192}, text);
}

TEST(a_caller_from_the_link_register_is_the_same_frame)
{
    struct clf_profile profile =
        parse_into((struct clf_profile){.mode = CLF_MODE_FP, .architecture = "aarch64"},
                   "  7 cpu-clock:u: \n\t 1010 f+0x10 (/a)\n\t 2007 g+0x7 (/a)\n\n"
                   "  7 cpu-clock:u: \n\t 1010 f+0x10 (/a)\n\t 2008 g+0x8 (/a)\n\n");
    assert_int_equal(profile.stack_count, 1);
    assert_int_equal(clf_profile_frame(&profile, profile.stacks[0].frames[1])->offset, 0x2007);
    clf_profile_deinit(&profile);
}

/* libdw prints no frame for it, where libunwind prints junk. */
TEST(a_null_return_address_is_noted_without_a_frame)
{
    struct clf_profile profile =
        parse(CLF_MODE_DWARF, "unwind: access_mem addr 0x7f08, val 0, offset 8\n"
                              "  7 cpu-clock:u: \n\t 1010 f+0x10 (/a)\n\n"
                              "unwind: access_mem addr 0x7f00, val 0, offset 0\n"
                              "unwind: access_mem addr 0x7f08, val 402008, offset 8\n"
                              "  7 cpu-clock:u: \n\t 1010 f+0x10 (/a)\n\t 2007 g+0x7 (/a)\n\n");
    assert_int_equal(profile.stack_count, 2);
    assert_int_equal(profile.stacks[0].verdict, CLF_CUT_BAD_ROOT);
    assert_int_equal(profile.stacks[1].verdict, CLF_STACK_UNJUDGED);
    clf_profile_deinit(&profile);
}

TEST(a_copy_of_the_vdso_is_the_vdso)
{
    struct clf_profile profile =
        parse(CLF_MODE_FP, "  7 cpu-clock:u: \n\t f86 [unknown] ([vdso])\n\n"
                           "  7 cpu-clock:u: \n"
                           "\t 7f0f86 [unknown] (/tmp/perf-vdso.so-0nDhXX+0xf86)\n\n");
    assert_int_equal(profile.stack_count, 1);
    clf_profile_deinit(&profile);
}

TEST(both_address_forms_give_one_stack)
{
    struct clf_profile profile =
        parse(CLF_MODE_FP, "  7 cpu-clock:u: \n"
                           "\t 1010 f(int (*)())+0x10 (/a (deleted))\n"
                           "\t 2005 [unknown] (/lib++.so)\n\n"
                           "  7 cpu-clock:u: \n"
                           "\t 401010 f(int (*)())+0x10 (/a (deleted)+0x1010)\n"
                           "\t 7f0000002005 [unknown] (/lib++.so+0x2005)\n\n"
                           "  7 page-faults: \n"
                           "\t 1010 other+0x10 (/a)\n\n");
    assert_int_equal(profile.stack_count, 1);
    assert_int_equal(profile.stacks[0].samples, 2);
    const struct clf_frame *leaf = clf_profile_frame(&profile, profile.stacks[0].frames[0]);
    const struct clf_frame *caller = clf_profile_frame(&profile, profile.stacks[0].frames[1]);
    assert_string_equal(leaf->symbol, "f(int (*)())");
    assert_string_equal(leaf->object, "/a (deleted)");
    assert_int_equal(leaf->offset, 0x1010);
    assert_null(caller->symbol);
    assert_int_equal(caller->offset, 0x2004);
    clf_profile_deinit(&profile);
}

TEST(an_exec_is_told_without_kernel_symbols)
{
    struct clf_profile profile = parse(CLF_MODE_FP, "  7 cpu-clock:u: \n"
                                                    "\tffffffff81000010 [unknown] ([unknown])\n"
                                                    "\t 7f0000001000 [unknown] ([unknown])\n"
                                                    "\tffffffffffffffff [unknown] ([unknown])\n\n");
    assert_int_equal(profile.stacks[0].phase, CLF_PHASE_EXEC);
    assert_int_equal(profile.stacks[0].kernel_depth, 1);
    assert_int_equal(profile.stacks[0].depth, 2);
    clf_profile_deinit(&profile);
}

TEST(a_failed_read_belongs_to_the_next_sample_only)
{
#define MISS(address, end) "unwind: access_mem " address " not inside range 0x10000-" end "\n"
#define SAMPLE "  7 cpu-clock:u: \n\t 1010 f+0x10 (/a)\n\n"
    struct clf_profile profile =
        parse(CLF_MODE_DWARF, MISS("0x12008", "0x12000") SAMPLE MISS("0x15000", "0x10800")
                                  SAMPLE MISS("0x10800", "0x10800") SAMPLE MISS("0x8", "0x12000")
                                      MISS("0x12008", "0x12000") SAMPLE SAMPLE);
    assert_int_equal(profile.stack_count, 4);
    assert_int_equal(profile.stacks[0].overrun, CLF_OVERRUN_FULL_COPY);
    assert_int_equal(profile.stacks[0].bytes_wanted, 0x2010);
    assert_int_equal(profile.stacks[1].overrun, CLF_OVERRUN_HOLE);
    assert_int_equal(profile.stacks[2].overrun, CLF_OVERRUN_TOP);
    assert_int_equal(profile.stacks[3].overrun, CLF_OVERRUN_NONE);
    assert_int_equal(profile.stacks[3].samples, 2);
    clf_profile_deinit(&profile);
}

TEST(no_name_passes_for_syntax)
{
    struct clf_profile profile =
        parse(CLF_MODE_FP, "    7 PERF_RECORD_COMM: \n1 cpu-clock:u:7/7\n"
                           "    7 cpu-clock:u: \n"
                           "\t 1010 [unknown] (a)+0x1 (/b)+0x10 (/tmp/perf-7.map)\n\n");
    assert_int_equal(profile.stack_count, 1);
    const struct clf_frame *leaf = clf_profile_frame(&profile, profile.stacks[0].frames[0]);
    assert_string_equal(leaf->symbol, "[unknown] (a)+0x1 (/b)");
    assert_string_equal(leaf->object, "/tmp/perf-7.map");
    clf_profile_deinit(&profile);

    char text[] =
        "    7 PERF_RECORD_COMM exec: \n1 e:\n\n2 e:\n:7/7\n    7 e: \n\t 1 f+0x1 (/a)\n\n";
    FILE *stream = fmemopen(text, strlen(text), "r");
    free(clf_read_perf_script(stream, &(struct clf_event_filter){0}, &profile));
    fclose(stream);
    assert_int_equal(profile.execs, 1);
    assert_int_equal(profile.stack_count, 1);
    assert_int_equal(profile.stacks[0].depth, 1);
    clf_profile_deinit(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_caller_from_the_link_register_is_the_same_frame),
        cmocka_unit_test(a_null_return_address_is_noted_without_a_frame),
        cmocka_unit_test(a_copy_of_the_vdso_is_the_vdso),
        cmocka_unit_test(both_address_forms_give_one_stack),
        cmocka_unit_test(no_name_passes_for_syntax),
        cmocka_unit_test(an_exec_is_told_without_kernel_symbols),
        cmocka_unit_test(a_failed_read_belongs_to_the_next_sample_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
