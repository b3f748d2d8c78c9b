/* The walker of ELF notes. */
#include "base/elf_notes.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define WORD(byte) byte "\0\0\0"

/* The same two notes at either alignment. Each is the sizes of its owner and description, its type,
 * and then those two, each padded. */
// clang-format off
static const char by_four[] = WORD("\5") WORD("\3") WORD("\1") "CORE\0..." "abc."
                              WORD("\4") WORD("\5") WORD("\3") "GNU\0" "vwxyz...";
static const char by_eight[] = WORD("\5") WORD("\3") WORD("\1") "CORE\0......." "abc....."
                               WORD("\4") WORD("\5") WORD("\3") "GNU\0" "vwxyz...";
// clang-format on

static void expect_note(struct clf_notes *notes, const char *owner, uint32_t type, const char *text)
{
    struct clf_note note;
    assert_true(clf__notes_next(notes, &note));
    assert_string_equal(note.owner, owner);
    assert_int_equal(note.type, type);
    assert_int_equal(note.size, strlen(text));
    assert_memory_equal(note.description, text, note.size);
}

static void expect_both(const void *bytes, size_t size, uint64_t alignment)
{
    struct clf_notes notes = {.bytes = bytes, .size = size, .alignment = alignment};
    expect_note(&notes, "CORE", 1, "abc");
    expect_note(&notes, "GNU", 3, "vwxyz");
    assert_false(clf__notes_next(&notes, &(struct clf_note){0}));
}

static size_t count_notes(const void *bytes, size_t size)
{
    void *copy = malloc(size + !size); /* so that a sanitizer sees a read past the end */
    assert_non_null(copy);
    struct clf_notes notes = {.bytes = memcpy(copy, bytes, size), .size = size};
    size_t count = 0;
    while (clf__notes_next(&notes, &(struct clf_note){0}))
        count++;
    free(copy);
    return count;
}

TEST(padding_is_to_eight_bytes_only_if_the_segment_says_so)
{
    expect_both(by_eight, sizeof by_eight - 1, 8);
    expect_both(by_four, sizeof by_four - 1, 4);
    expect_both(by_four, sizeof by_four - 1, 0);
    expect_both(by_four, sizeof by_four - 1, 4096);
}

TEST(the_bytes_may_lie_at_any_address)
{
    char buffer[sizeof by_eight + 8];
    for (size_t shift = 0; shift < 8; shift++)
        expect_both(memcpy(buffer + shift, by_eight, sizeof by_eight), sizeof by_eight - 1, 8);
}

TEST(a_cut_note_ends_the_walk_but_cut_padding_does_not)
{
    const size_t first_end = 12 + 8 + 3, second_end = 24 + 12 + 4 + 5;
    for (size_t size = 0; size < sizeof by_four; size++)
        assert_int_equal(count_notes(by_four, size), (size >= first_end) + (size >= second_end));
    assert_false(clf__notes_next(&(struct clf_notes){0}, &(struct clf_note){0}));
}

TEST(huge_sizes_do_not_wrap_around)
{
    assert_int_equal(count_notes((uint32_t[]){4, 4, 1, 0, 0}, 20), 1);
    assert_int_equal(count_notes((uint32_t[]){UINT32_MAX, 4, 1, 0, 0}, 20), 0);
    assert_int_equal(count_notes((uint32_t[]){4, UINT32_MAX, 1, 0, 0}, 20), 0);
}

TEST(a_missing_or_unterminated_owner_is_empty)
{
    // clang-format off
    static const char bytes[] = WORD("\0") WORD("\4") WORD("\1") "data"
                                WORD("\3") WORD("\1") WORD("\2") "GNU\0" "x";
    // clang-format on
    struct clf_notes notes = {.bytes = bytes, .size = sizeof bytes - 1};
    expect_note(&notes, "", 1, "data");
    expect_note(&notes, "", 2, "x");
}

static bool find(const char *owner, uint32_t type, struct clf_note *note)
{
    return clf__notes_find(&(struct clf_notes){.bytes = by_four, .size = sizeof by_four - 1}, owner,
                           type, note);
}

TEST(finding_matches_both_owner_and_type)
{
    struct clf_note note;
    assert_true(find("GNU", 3, &note));
    assert_memory_equal(note.description, "vwxyz", 5);
    assert_false(find("GNU", 1, &note));
    assert_false(find("CORE", 3, &note));
    assert_false(find("GN", 3, &note));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_is_to_eight_bytes_only_if_the_segment_says_so),
        cmocka_unit_test(the_bytes_may_lie_at_any_address),
        cmocka_unit_test(a_cut_note_ends_the_walk_but_cut_padding_does_not),
        cmocka_unit_test(huge_sizes_do_not_wrap_around),
        cmocka_unit_test(a_missing_or_unterminated_owner_is_empty),
        cmocka_unit_test(finding_matches_both_owner_and_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
