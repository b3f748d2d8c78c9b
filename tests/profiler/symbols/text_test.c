/* kallsyms, perf map files, line tables and the spelling of names. */
#include "support/seed.h"

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/kernel.h"
#include "symbols/line_table.h"
#include "symbols/text.h"

#include <stdio.h>
#include <stdlib.h>

/* Also leaves the bytes as a seed for the fuzz target of that name. */
static struct clf_cursor input(const char *target, const void *bytes, size_t size)
{
    leave_seed(target, bytes, size);
    return clf_cursor_over(bytes, size, 0);
}

static void newest_jit_code_wins(void **state)
{
    (void)state;
    struct clf_intern strings = {0};
    struct clf_query queries[] = {{.address = 0x1000}, {.address = 0x1010}, {.address = 0x1020}};
    const char *text = "\xef\xbb\xbf"
                       "1000 20 old code\r\n\n# note\n0x1010  0X8\tnew (code) \nnonsense\n1020 8";
    assert_int_equal(
        clf_perf_map_parse(input("perf_map", text, strlen(text)), &strings, queries, 3), 2);
    assert_string_equal(queries[0].name, "old code");
    assert_string_equal(queries[1].name, "new (code)");
    assert_null(queries[2].name);
    clf_intern_deinit(&strings);
}

static void kallsyms_is_sorted_and_anchored(void **state)
{
    (void)state;
    struct clf_table table = {0};
    uint64_t anchor;
    const char *text =
        "ffffffffc0000000 t probe\t[snd]\r\nffffffff81000000 T _text\n"
        "ffffffff81000000 T startup\nffffffff81000040 D data\n1ffffffff81000000 T long\n";
    assert_int_equal(
        clf_kallsyms_parse(input("kallsyms", text, strlen(text)), "_text", &table, &anchor), 1);
    assert_int_equal(anchor, 0xffffffff81000000);
    assert_string_equal(clf_table_find(&table, anchor + 0x3f)->name, "startup");
    assert_int_equal(clf_table_find(&table, anchor)->end, anchor + 0x40);
    assert_string_equal(clf_table_find(&table, 0xffffffffc0000001)->module, "[snd]");
    assert_null(clf_table_find(&table, 0xffffffffd0000000));
    clf_table_deinit(&table);
}

static void expect_no_caller_after(const char *stub, bool is_expected)
{
    struct clf_kernel kernel = {0};
    struct clf_profile profile = {0};
    uint64_t anchor;
    char text[128];
    snprintf(text, sizeof text,
             "1000 t handler\n1010 t %s\n1020 t before\n1030 t stopped\n1040 t caller\n", stub);
    clf_kallsyms_parse(clf_cursor_over(text, strlen(text), 0), NULL, &kernel.table, &anchor);
    static const uint64_t chain[] = {0x1004, 0x1018 - 1, 0x1030 - 1, 0x1048 - 1};
    uint32_t frames[4];
    for (size_t i = 0; i < 4; i++)
        frames[i] = clf_profile_add_frame(&profile, &(struct clf_frame){.object = CLF_KERNEL,
                                                                        .offset = chain[i],
                                                                        .is_caller = i > 0,
                                                                        .is_kernel = true});
    clf_profile_add_stack(&profile, &(struct clf_stack){.frames = frames,
                                                        .kernel_frames = frames,
                                                        .kernel_depth = 4,
                                                        .samples = 1,
                                                        .period = 1});
    bool *is_interrupted = clf_kernel_find_interrupted(&kernel, &profile);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(is_interrupted[frames[i]], is_expected && i == 2);
    free(is_interrupted);
    clf_profile_deinit(&profile);
    clf_table_deinit(&kernel.table);
}

static void the_frame_after_an_interrupts_entry_or_a_retpoline_is_no_caller(void **state)
{
    (void)state;
    expect_no_caller_after("asm_common_interrupt", true);
    expect_no_caller_after("el1h_64_irq", true);
    expect_no_caller_after("__x86_indirect_thunk_r11", true);
    expect_no_caller_after("panic", false);
}

static void a_cut_line_table_gives_no_lines(void **state)
{
    (void)state;
    static const char bytes[] = "\x2d\0\0\0\4\0\x12\0\0\0"    /* length, version, header's length */
                                "\1\1\1\xfb\x0e\4\0\1\1"      /* three standard opcodes */
                                "\0a.c\0\0\0\0\0"             /* no directories, and one file */
                                "\0\x09\2\0\x10\0\0\0\0\0\0"  /* at 0x1000 */
                                "\3\x29\1\2\x20\3\x7f\0\1\1"; /* is line 42, for 0x20 bytes */
    for (size_t size = 0; size < sizeof bytes; size++) {
        struct clf_intern paths = {0};
        struct clf_line_sections sections = {.line = input("line_table", bytes, size),
                                             .paths = &paths};
        struct clf_query queries[] = {{.address = 0x101f}, {.address = 0x1020}};
        struct clf_line_table table;
        clf_line_table_init(&table, &sections, 0, "/unit");
        clf_line_table_answer(&table, queries, 2);
        assert_int_equal(queries[0].line, size == sizeof bytes - 1 ? 42 : 0);
        assert_null(queries[1].file);
        clf_line_table_deinit(&table);
        clf_intern_deinit(&paths);
    }
}

static void symbols_nest_and_end(void **state)
{
    (void)state;
    const struct clf_symbol symbols[] = {
        {.start = 10, .end = 50, .name = "__libc_malloc"},
        {.start = 10, .end = 50, .name = "malloc@@GLIBC_2.2.5"},
        {.start = 20, .end = 30, .name = "nested"},
        {.start = 35, .end = 99, .name = "label", .is_label = true},
        {.start = 60, .end = 70, .name = "__libc_malloc.cold"}};
    struct clf_table table = {0};
    for (size_t i = 0; i < CLF_COUNT_OF(symbols); i++)
        clf_table_add(&table, symbols[i]);
    clf_table_sort(&table);
    assert_string_equal(clf_table_name(&table, clf_table_find(&table, 29)), "nested");
    assert_string_equal(clf_table_name(&table, clf_table_find(&table, 40)), "malloc");
    assert_string_equal(clf_table_name(&table, clf_table_find(&table, 60)), "malloc");
    assert_null(clf_table_find(&table, 50));
    assert_string_equal(clf_table_show(&table, "__libc_malloc", false), "malloc");
    assert_string_equal(clf_table_show(&table, "_Znwm@plt", true),
                        "operator new(unsigned long)@plt");
    clf_table_deinit(&table);
}

static void names_are_demangled(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"work.part.0.constprop.3.cold", "work"},
        {"main.run.func1.2", "main.run.func1.2"},
        {"_Z1fi.isra.0", "f(int)"},
        {"_Z1fIdET_S0_", "f<double>(double)"},
        {"_Znonsense", "_Znonsense"},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123", "core::ptr::drop_in_place"},
        {"_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
         "app::main::{{closure}}"},
        {"_RINvCs1234_3app4workmEB2_", "app::work::<u32>"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        char *name = clf_demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

/* Each parameter is a pair of the one before, so the name would run to gigabytes. */
static void an_explosive_name_stays_mangled(void **state)
{
    (void)state;
    char raw[512] = "_Z1f1pIiiE";
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
        snprintf(raw + strlen(raw), sizeof raw - strlen(raw), "S_IS%c_S%c_E", *digit, *digit);
    char *name = clf_demangle(raw);
    assert_string_equal(name, raw);
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(newest_jit_code_wins),
        cmocka_unit_test(kallsyms_is_sorted_and_anchored),
        cmocka_unit_test(the_frame_after_an_interrupts_entry_or_a_retpoline_is_no_caller),
        cmocka_unit_test(a_cut_line_table_gives_no_lines),
        cmocka_unit_test(symbols_nest_and_end),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(an_explosive_name_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
