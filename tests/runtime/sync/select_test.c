/* Select carries out one case alone. Destroying a channel checks that no waiter stayed on it. */
#include "runtime/sync/scene.h"

enum {
    MANY = 40
};

static clf_case cases[MANY];
static int items[MANY];
static size_t count;

CALLER(selector, clf_select(cases, count, CLF_FOREVER))

static void create(size_t how_many, size_t capacity, int operation)
{
    count = how_many;
    for (size_t i = 0; i < count; i++) {
        items[i] = (int)i;
        cases[i] = (clf_case){.item = &items[i], .operation = operation};
        REQUIRE(clf_channel_create(&cases[i].channel, sizeof(int), capacity) == 0);
    }
}

static void destroy(void)
{
    for (size_t i = 0; i < count; i++)
        clf_channel_destroy(cases[i].channel);
}

TEST(bad_cases_are_refused_before_any_goes_ahead)
{
    assert_int_equal(clf_select(NULL, 1, CLF_FOREVER), -EINVAL);
    create(2, 1, CLF_SEND);
    assert_int_equal(clf_select(cases, SIZE_MAX, CLF_FOREVER), -EINVAL);
    cases[1].operation = 2;
    assert_int_equal(clf_select(cases, 2, CLF_FOREVER), -EINVAL);
    cases[1].operation = CLF_SEND;
    cases[1].item = NULL;
    assert_int_equal(clf_select(cases, 2, CLF_FOREVER), -EINVAL);
    assert_int_equal(clf_channel_length(cases[0].channel), 0);
    destroy();
}

SCENE(no_channel_is_never_ready)
{
    REQUIRE(clf_select(NULL, 0, SOON) == -ETIMEDOUT);
    REQUIRE(clf_select(&(clf_case){.operation = CLF_SEND}, 1, SOON) == -ETIMEDOUT);
}

static void choose_among_ready_cases(void)
{
    size_t chosen[4] = {0};
    create(4, 400, CLF_SEND);
    for (int i = 0; i < 400; i++) {
        int index = clf_select(cases, count, CLF_NO_WAIT);
        REQUIRE(index >= 0 && index < 4 && cases[index].result == 0);
        chosen[index]++;
    }
    for (int i = 0; i < 4; i++)
        REQUIRE(chosen[i] > 0 && clf_channel_length(cases[i].channel) == chosen[i]);
    destroy();
}

SCENE(a_fiber_chooses_at_random)
{
    choose_among_ready_cases();
}

TEST(a_thread_chooses_at_random)
{
    choose_among_ready_cases();
}

SCENE(only_the_first_peer_is_served)
{
    for (size_t size = 2; size <= MANY; size++) {
        create(size, 0, CLF_RECEIVE);
        cases[0].operation = CLF_SEND;
        clf_fiber *fiber = park(selector, NULL);
        size_t chosen = size / 2;
        REQUIRE(clf_channel_send(cases[chosen].channel, &(int){-1}, CLF_NO_WAIT) == 0);
        REQUIRE(clf_channel_receive(cases[0].channel, NULL, CLF_NO_WAIT) == -ETIMEDOUT);
        REQUIRE(result_of(fiber) == (intptr_t)chosen && cases[chosen].result == 0);
        for (size_t i = 0; i < size; i++)
            REQUIRE(items[i] == (i == chosen ? -1 : (int)i));
        destroy();
    }
}

SCENE(a_close_is_chosen)
{
    for (int operation = CLF_RECEIVE; operation <= CLF_SEND; operation++) {
        create(3, 0, operation);
        clf_fiber *fiber = park(selector, NULL);
        REQUIRE(clf_channel_close(cases[2].channel) == 0);
        REQUIRE(result_of(fiber) == 2 && cases[2].result == -EPIPE);
        REQUIRE(clf_select(cases, count, CLF_FOREVER) == 2 && cases[2].result == -EPIPE);
        destroy();
    }
}

SCENE(a_select_meets_another_but_not_itself)
{
    create(2, 0, CLF_SEND);
    int item = -1;
    clf_case both[] = {{.channel = cases[1].channel, .item = &item, .operation = CLF_SEND},
                       {.channel = cases[1].channel, .item = &item, .operation = CLF_RECEIVE}};
    REQUIRE(clf_select(both, 2, SOON) == -ETIMEDOUT);
    clf_fiber *fiber = park(selector, NULL);
    REQUIRE(clf_select(both, 2, CLF_NO_WAIT) == 1 && item == 1 && result_of(fiber) == 1);
    destroy();
}

SCENE(a_failed_select_leaves_every_channel)
{
    create(MANY, 0, CLF_SEND);
    REQUIRE(clf_select(cases, count, SOON) == -ETIMEDOUT);
    clf_fiber *fiber = park(selector, NULL);
    clf_cancel(fiber);
    REQUIRE(result_of(fiber) == -ECANCELED);
    destroy();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_cases_are_refused_before_any_goes_ahead),
        cmocka_unit_test(no_channel_is_never_ready),
        cmocka_unit_test(a_fiber_chooses_at_random),
        cmocka_unit_test(a_thread_chooses_at_random),
        cmocka_unit_test(only_the_first_peer_is_served),
        cmocka_unit_test(a_close_is_chosen),
        cmocka_unit_test(a_select_meets_another_but_not_itself),
        cmocka_unit_test(a_failed_select_leaves_every_channel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
