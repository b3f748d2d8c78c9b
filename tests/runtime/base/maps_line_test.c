/* The parser of a line of /proc/PID/maps. */
#include "base/maps_line.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELDS "7f00a000-7f00c000 r-xp 0001f000 fd:1a 1234"

static struct clf_maps_line parse(const char *text)
{
    struct clf_maps_line line;
    assert_true(clf__parse_maps_line(text, &line));
    return line;
}

TEST(each_field_is_read)
{
    struct clf_maps_line line = parse(FIELDS "      /lib/libc.so.6");
    assert_int_equal(line.start, 0x7f00a000);
    assert_int_equal(line.end, 0x7f00c000);
    assert_int_equal(line.offset, 0x1f000);
    assert_int_equal(line.inode, 1234);
    assert_true(line.is_executable);
    assert_string_equal(line.name, "/lib/libc.so.6");
    assert_int_equal(line.path_length, strlen(line.name));
    assert_false(line.is_deleted);

    line = parse("ffffffffff600000-FFFFFFFFFF601000\trw-p 00000000 00:00 0\t[stack]");
    assert_int_equal(line.end, 0xffffffffff601000);
    assert_false(line.is_executable);
    assert_string_equal(line.name, "[stack]");
}

TEST(anonymous_memory_has_an_empty_name)
{
    assert_string_equal(parse(FIELDS).name, "");
    assert_string_equal(parse(FIELDS " ").name, "");
}

TEST(a_path_keeps_its_spaces)
{
    assert_string_equal(parse(FIELDS "  /my app/a  b ").name, "/my app/a  b ");
}

TEST(only_a_final_mark_means_deleted)
{
    struct clf_maps_line line = parse(FIELDS " /my app (deleted)");
    assert_true(line.is_deleted);
    assert_string_equal(line.name, "/my app (deleted)");
    assert_int_equal(line.path_length, strlen("/my app"));
    assert_int_equal(parse(FIELDS " /a (deleted) (deleted)").path_length, strlen("/a (deleted)"));
    assert_false(parse(FIELDS " /a (deleted)/b").is_deleted);
    assert_false(parse(FIELDS " (deleted)").is_deleted);
}

TEST(a_line_cut_before_its_inode_is_refused)
{
    for (size_t length = 0; length <= strlen(FIELDS); length++) {
        char *text = strndup(FIELDS, length); /* so that a sanitizer sees a read past the end */
        assert_int_equal(clf__parse_maps_line(text, &(struct clf_maps_line){0}),
                         length > strlen(FIELDS) - strlen("1234"));
        free(text);
    }
}

TEST(malformed_fields_are_refused)
{
    static const char *const texts[] = {
        "1000 2000 r-xp 0 00:00 0 /a",
        "-2000 r-xp 0 00:00 0 /a",
        "1000-2000 r-xp g 00:00 0 /a",
        "1000-2000 r-xp 0 0000 0 /a",
        "1000-2000 r-xp 0 00:00 1f /a",
        "1000-2000 r-xp 0 00:00 /a",
        "1000-10000000000000000 r-xp 0 00:00 0 /a",
        "1-2 r-xp 0 00:00 18446744073709551616 /a",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(clf__parse_maps_line(texts[i], &(struct clf_maps_line){0}));
}

TEST(the_kernels_own_lines_are_read)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    char *text = NULL;
    int found = 0;
    for (size_t size = 0; getline(&text, &size, maps) > 0;) {
        text[strcspn(text, "\n")] = '\0';
        struct clf_maps_line line = parse(text);
        found += (uintptr_t)parse - line.start < line.end - line.start &&
                 strstr(line.name, "test_base_maps_line");
    }
    free(text);
    fclose(maps);
    assert_int_equal(found, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_is_read),
        cmocka_unit_test(anonymous_memory_has_an_empty_name),
        cmocka_unit_test(a_path_keeps_its_spaces),
        cmocka_unit_test(only_a_final_mark_means_deleted),
        cmocka_unit_test(a_line_cut_before_its_inode_is_refused),
        cmocka_unit_test(malformed_fields_are_refused),
        cmocka_unit_test(the_kernels_own_lines_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
