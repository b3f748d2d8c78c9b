/* Fiber-local storage. */
#include "runtime/sched/fibers.h"

static clf_key key;
static atomic_uint destroyed;

static void create_key(void (*destructor)(void *))
{
    destroyed = 0;
    REQUIRE(clf_key_create(&key, destructor) == 0);
}

static void add_to_destroyed(void *number)
{
    destroyed += (unsigned)(uintptr_t)number;
}

static void *keep_value(void *value)
{
    REQUIRE(!clf_local_get(key) && clf_local_set(key, &key) == 0 && clf_local_set(key, value) == 0);
    for (int i = 0; i < 3; i++) {
        clf_yield();
        REQUIRE(clf_local_get(key) == value);
    }
    return NULL;
}

FIBER_TEST(each_fiber_has_its_own_value_and_destroys_the_last)
{
    clf_group group = {0};
    create_key(add_to_destroyed);
    REQUIRE(clf_local_set(key, &group) == 0);
    for (unsigned i = 1; i <= 100; i++)
        spawn_into(&group, keep_value, NUMBER(i), i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    join_group(&group);
    REQUIRE(destroyed == 5050 && clf_local_get(key) == &group && clf_key_delete(key) == 0);
}

static void never_called(void *value)
{
    REQUIRE(value == &destroyed);
}

FIBER_TEST(null_values_and_null_destructors_are_skipped)
{
    create_key(never_called);
    join(spawn(keep_value, NULL));
    REQUIRE(clf_key_delete(key) == 0);
    create_key(NULL);
    join(spawn(keep_value, &key));
    REQUIRE(clf_key_delete(key) == 0);
}

static void wait_and_set_again(void *number)
{
    REQUIRE(!clf_cancelled() && clf_sleep(SOON) == 0 && !clf_local_get(key));
    destroyed++;
    REQUIRE(clf_local_set(key, NUMBER((uintptr_t)number - 1)) == 0);
}

FIBER_TEST(destructors_are_shielded_and_may_wait_and_set_values)
{
    create_key(wait_and_set_again);
    clf_fiber *fiber = spawn_on(0, keep_value, NUMBER(2));
    cancel_and_join(fiber);
    REQUIRE(destroyed == 2);
    join(spawn(keep_value, NUMBER(1000))); /* gives up, rather than go on for ever */
    REQUIRE(destroyed < 100 && clf_key_delete(key) == 0);
}

static void *replace_key(void *arg)
{
    clf_key deleted = key;
    REQUIRE(clf_local_set(deleted, &key) == 0 && clf_key_delete(deleted) == 0);
    create_key(never_called);
    REQUIRE(!clf_local_get(deleted) && !clf_local_get(key));
    REQUIRE(clf_local_set(deleted, &key) == -EINVAL && clf_key_delete(deleted) == -EINVAL);
    return arg;
}

FIBER_TEST_ON(a_deleted_keys_values_are_forgotten, 1)
{
    create_key(never_called);
    join(spawn(replace_key, NULL));
    REQUIRE(clf_key_delete(key) == 0);
}

static clf_key keys[CLF_KEYS_MAX];

static void *set_every_key(void *arg)
{
    for (size_t i = 0; i < CLF_KEYS_MAX; i++)
        REQUIRE(!clf_local_get(keys[i]) && clf_local_set(keys[i], NUMBER(i + 1)) == 0);
    for (size_t i = 0; i < CLF_KEYS_MAX; i++)
        REQUIRE(clf_local_get(keys[i]) == NUMBER(i + 1));
    return arg;
}

TEST(every_key_works_and_then_they_run_out)
{
    destroyed = 0;
    for (size_t i = 0; i < CLF_KEYS_MAX; i++)
        assert_int_equal(clf_key_create(&keys[i], add_to_destroyed), 0);
    assert_int_equal(clf_key_create(&key, NULL), -EAGAIN);
    run_on(1, set_every_key, NULL);
    assert_int_equal(destroyed, CLF_KEYS_MAX * (CLF_KEYS_MAX + 1) / 2);
    for (size_t i = 0; i < CLF_KEYS_MAX; i++)
        assert_int_equal(clf_key_delete(keys[i]), 0);
}

TEST(a_plain_thread_has_no_values)
{
    create_key(NULL);
    assert_int_equal(clf_local_set(key, &key), -EPERM);
    assert_null(clf_local_get(key));
    assert_int_equal(clf_key_delete(key), 0);
    assert_int_equal(clf_key_delete(0), -EINVAL);
    assert_int_equal(clf_key_create(NULL, NULL), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fiber_has_its_own_value_and_destroys_the_last),
        cmocka_unit_test(null_values_and_null_destructors_are_skipped),
        cmocka_unit_test(destructors_are_shielded_and_may_wait_and_set_values),
        cmocka_unit_test(a_deleted_keys_values_are_forgotten),
        cmocka_unit_test(every_key_works_and_then_they_run_out),
        cmocka_unit_test(a_plain_thread_has_no_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
