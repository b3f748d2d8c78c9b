/* Who counts as having arrived at a barrier. */
#include "runtime/sync/scene.h"

static clf_barrier barrier;

CALLER(party, clf_barrier_wait(&barrier, CLF_FOREVER))

TEST(a_barrier_needs_a_party)
{
    assert_int_equal(clf_barrier_init(&barrier, 0), -EINVAL);
    assert_int_equal(clf_barrier_wait(&barrier, CLF_FOREVER), -EINVAL);
    assert_int_equal(clf_barrier_init(&barrier, 1), 0);
    assert_int_equal(clf_barrier_wait(&barrier, CLF_NO_WAIT), CLF_BARRIER_LAST);
}

SCENE(each_round_has_one_last)
{
    REQUIRE(clf_barrier_init(&barrier, 3) == 0);
    for (int round = 0; round < 3; round++) {
        clf_fiber *first = park(party, NULL), *second = park(party, NULL);
        REQUIRE(clf_barrier_wait(&barrier, CLF_NO_WAIT) == CLF_BARRIER_LAST);
        REQUIRE(clf_barrier_wait(&barrier, CLF_NO_WAIT) == -ETIMEDOUT);
        REQUIRE(result_of(first) == 0 && result_of(second) == 0);
    }
}

SCENE(one_that_fails_no_longer_counts)
{
    REQUIRE(clf_barrier_init(&barrier, 2) == 0);
    clf_fiber *leaver = park(party, NULL);
    clf_cancel(leaver);
    REQUIRE(result_of(leaver) == -ECANCELED);
    REQUIRE(clf_barrier_wait(&barrier, SOON) == -ETIMEDOUT);
    REQUIRE(clf_barrier_wait(&barrier, SOON) == -ETIMEDOUT);
}

SCENE(a_round_that_meets_a_cancel_passes_for_all_or_none)
{
    REQUIRE(clf_barrier_init(&barrier, 2) == 0);
    clf_fiber *leaver = park(party, NULL);
    clf_cancel(leaver);
    int ours = clf_barrier_wait(&barrier, CLF_NO_WAIT);
    REQUIRE(result_of(leaver) == (ours == CLF_BARRIER_LAST ? 0 : -ECANCELED));
    REQUIRE(clf_barrier_wait(&barrier, CLF_NO_WAIT) == -ETIMEDOUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_barrier_needs_a_party),
        cmocka_unit_test(each_round_has_one_last),
        cmocka_unit_test(one_that_fails_no_longer_counts),
        cmocka_unit_test(a_round_that_meets_a_cancel_passes_for_all_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
