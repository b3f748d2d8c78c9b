/* The parser of command lines, over a table of its own that spans three releases. */
#include "support/test.h"

#include "base/memory.h"
#include "cli/option_table.h"

#include <getopt.h>
#include <stdlib.h>

/* Each is "for recording" only so that the parser leaves its name in `recording_option`. */
#define ROW(word, release)                                                                  \
    {                                                                                       \
        CLF_CHECK, word, .since = (release), .is_for_recording = true,                      \
                         .offset = offsetof(struct clf_options, json), .size = sizeof(bool) \
    }

const struct clf_option clf_option_table[] = {
    ROW("fixed-rate", 2),  ROW("fix-stacks", 1),   ROW("frequency", 0), ROW("max-lost", 0),
    ROW("min-samples", 0), ROW("min-complete", 1), ROW("thread", 0),    ROW("threads", 0),
};
const size_t clf_option_count = CLF_COUNT_OF(clf_option_table);

static const char *meaning_of(const char *word)
{
    static const struct clf_command command = {.id = CLF_CHECK, .name = "check"};
    char name[] = "check", *argv[] = {name, clf_format("%s", word), NULL};
    struct clf_options options;
    struct clf_error error = {0};
    optind = 0; /* getopt_long starts afresh */
    bool is_valid = clf_options_init(&options, &command, 2, argv, &error);
    const char *meaning = is_valid ? options.recording_option : "nothing";
    clf_options_deinit(&options);
    free(argv[1]);
    return meaning;
}

TEST(an_older_option_keeps_its_abbreviations)
{
    assert_string_equal(meaning_of("--f"), "frequency");
    assert_string_equal(meaning_of("--fix"), "fix-stacks");
    assert_string_equal(meaning_of("--min-"), "min-samples");
}

TEST(a_newer_option_has_the_rest)
{
    assert_string_equal(meaning_of("--fixe"), "fixed-rate");
    assert_string_equal(meaning_of("--min-c"), "min-complete");
}

TEST(options_of_one_release_share_no_abbreviation)
{
    assert_string_equal(meaning_of("--m"), "nothing");
    assert_string_equal(meaning_of("--threa"), "nothing");
    assert_string_equal(meaning_of("--thread"), "thread");
    assert_string_equal(meaning_of("--threads"), "threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_older_option_keeps_its_abbreviations),
        cmocka_unit_test(a_newer_option_has_the_rest),
        cmocka_unit_test(options_of_one_release_share_no_abbreviation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
