/* Who shares a read-write lock, and in what order. */
#include "runtime/sync/scene.h"

static clf_rwlock lock;
static int turns;

/* Returns its turn, or an error. */
static int take_turn(int error)
{
    if (error)
        return error;
    int turn = turns++;
    clf_rwlock_unlock(&lock);
    return turn;
}
CALLER(reader, take_turn(clf_rwlock_read(&lock, CLF_FOREVER)))
CALLER(writer, take_turn(clf_rwlock_write(&lock, CLF_FOREVER)))

SCENE(readers_share)
{
    REQUIRE(clf_rwlock_read(&lock, CLF_NO_WAIT) == 0 && clf_rwlock_read(&lock, CLF_NO_WAIT) == 0);
    REQUIRE(on_another_fiber(reader, NULL) >= 0);
    clf_fiber *waiting = park(writer, NULL);
    clf_rwlock_unlock(&lock);
    REQUIRE(still_waits(waiting));
    clf_rwlock_unlock(&lock);
    REQUIRE(result_of(waiting) >= 0);
}

SCENE(the_writer_cannot_lock_again)
{
    REQUIRE(clf_rwlock_write(&lock, CLF_NO_WAIT) == 0);
    REQUIRE(clf_rwlock_write(&lock, CLF_FOREVER) == -EDEADLK);
    REQUIRE(clf_rwlock_read(&lock, CLF_FOREVER) == -EDEADLK);
    clf_rwlock_unlock(&lock);
}

SCENE(waiters_are_served_in_order_and_readers_together)
{
    turns = 0;
    REQUIRE(clf_rwlock_write(&lock, CLF_NO_WAIT) == 0);
    clf_fn *const kinds[] = {reader, reader, writer, reader, writer};
    clf_fiber *fibers[5];
    for (int i = 0; i < 5; i++)
        fibers[i] = park(kinds[i], NULL);
    clf_rwlock_unlock(&lock);
    for (int i = 0; i < 5; i++)
        REQUIRE((clf_wait_reason(fibers[i]) == NULL) == (i < 2));
    for (int i = 0; i < 5; i++)
        REQUIRE(result_of(fibers[i]) == i);
}

SCENE(a_writer_that_gives_up_lets_in_the_readers_behind_it)
{
    REQUIRE(clf_rwlock_read(&lock, CLF_NO_WAIT) == 0);
    clf_fiber *leaver = park(writer, NULL), *behind = park(reader, NULL);
    REQUIRE(clf_rwlock_read(&lock, SOON) == -ETIMEDOUT);
    clf_cancel(leaver);
    REQUIRE(result_of(leaver) == -ECANCELED && result_of(behind) >= 0);
    clf_rwlock_unlock(&lock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_share),
        cmocka_unit_test(the_writer_cannot_lock_again),
        cmocka_unit_test(waiters_are_served_in_order_and_readers_together),
        cmocka_unit_test(a_writer_that_gives_up_lets_in_the_readers_behind_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
