/* Labels. */
#include "runtime/sched/fibers.h"

#include <stdio.h>
#include <string.h>

static bool is_labelled(const char *text)
{
    return strcmp(clf_label(), text) == 0;
}

static void *expect_label(void *text)
{
    clf_yield();
    REQUIRE(is_labelled(text) && clf_set_label("the child's own") == 0);
    return NULL;
}

FIBER_TEST(a_label_is_copied_and_inherited_at_the_spawn)
{
    static char none[] = "", first[] = "first", given[] = "given";
    char text[] = "first";
    clf_fiber *before = spawn(expect_label, none);
    REQUIRE(clf_set_label(text) == 0);
    const char *kept = clf_label();
    clf_fiber *after = spawn(expect_label, first);
    memcpy(text, given, sizeof text);
    clf_fiber *named = spawn_with(expect_label, given, (clf_spawn_options){.label = text});
    text[0] = '?';
    join(spawn_with(expect_label, none, (clf_spawn_options){.label = ""}));
    REQUIRE(is_labelled("first") && clf_set_label("second") == 0);
    join(before);
    join(after);
    join(named);
    REQUIRE(is_labelled("second") && strcmp(kept, "first") == 0);
    REQUIRE(clf_set_label(NULL) == 0 && is_labelled(""));
}

FIBER_TEST_ON(a_long_label_is_cut_between_characters, 1)
{
    char text[2 * CLF_LABEL_LENGTH_MAX] = "";
    memset(text, 'x', sizeof text - 1);
    REQUIRE(clf_set_label(text) == 0 && strlen(clf_label()) == CLF_LABEL_LENGTH_MAX);
    memcpy(text + CLF_LABEL_LENGTH_MAX - 2, "\xe2\x82\xac", sizeof "\xe2\x82\xac");
    REQUIRE(clf_set_label(text) == 0 && strlen(clf_label()) == CLF_LABEL_LENGTH_MAX - 2);
}

TEST(a_plain_thread_has_no_label)
{
    assert_int_equal(clf_set_label("thread"), -EPERM);
    assert_string_equal(clf_label(), "");
}

static void *use_every_label(void *arg)
{
    for (unsigned i = 0; i < CLF_LABELS_MAX + 10; i++) {
        char text[16];
        snprintf(text, sizeof text, "%u", i);
        REQUIRE(clf_set_label(text) == 0 && is_labelled(i < CLF_LABELS_MAX ? text : "[overflow]"));
    }
    REQUIRE(clf_set_label("7") == 0 && is_labelled("7"));
    return arg;
}

static void overflow_labels(void)
{
    run_on(1, use_every_label, NULL);
}

/* First, while the process has no label. */
TEST(labels_past_the_limit_overflow)
{
    child_must_succeed(overflow_labels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_past_the_limit_overflow),
        cmocka_unit_test(a_label_is_copied_and_inherited_at_the_spawn),
        cmocka_unit_test(a_long_label_is_cut_between_characters),
        cmocka_unit_test(a_plain_thread_has_no_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
