/* Misuse that cannot be returned aborts, naming the call. */
#include "runtime/sync/scene.h"

#include <unistd.h>

static clf_mutex mutex;
static clf_rwlock rwlock;
static clf_cond cond;
static clf_semaphore semaphore;
static clf_waitgroup group;
static clf_channel *channel;

CALLER(locker, clf_mutex_lock(&mutex, CLF_FOREVER) || clf_sleep(CLF_FOREVER))
CALLER(writer, clf_rwlock_write(&rwlock, CLF_FOREVER) || clf_sleep(CLF_FOREVER))
CALLER(sender, clf_channel_send(channel, NULL, CLF_FOREVER))
CALLER(receiver, clf_channel_receive(channel, NULL, CLF_FOREVER))

static void destroy_under(clf_fn *waiter)
{
    REQUIRE(clf_channel_create(&channel, 0, 0) == 0);
    park(waiter, NULL);
    clf_channel_destroy(channel);
}

static clf_fn *misuser;

static void run_misuser(void)
{
    clf_run(misuser, NULL, NULL, &(clf_options){.workers = 1});
}

#define MISUSE(name, message, statements)       \
    static void *do_##name(void *arg)           \
    {                                           \
        statements;                             \
        _exit(0);                               \
        return arg;                             \
    }                                           \
    TEST(name)                                  \
    {                                           \
        misuser = do_##name;                    \
        child_must_abort(run_misuser, message); \
    }

MISUSE(unlocking_a_free_mutex, "clf_mutex_unlock: the caller", clf_mutex_unlock(&mutex))
MISUSE(unlocking_anothers_mutex, "clf_mutex_unlock: the caller", park(locker, NULL);
       clf_mutex_unlock(&mutex))
MISUSE(unlocking_a_free_rwlock, "clf_rwlock_unlock: the caller", clf_rwlock_unlock(&rwlock))
MISUSE(unlocking_anothers_rwlock, "clf_rwlock_unlock: the caller", park(writer, NULL);
       clf_rwlock_unlock(&rwlock))
MISUSE(waiting_without_the_mutex, "clf_cond_wait: the caller",
       clf_cond_wait(&cond, &mutex, CLF_NO_WAIT))
MISUSE(too_many_permits, "clf_semaphore_release: ", clf_semaphore_init(&semaphore, SIZE_MAX);
       clf_semaphore_release(&semaphore))
MISUSE(too_much_work, "clf_waitgroup_add: ", clf_waitgroup_add(&group, SIZE_MAX);
       clf_waitgroup_add(&group, 1))
MISUSE(done_without_work, "clf_waitgroup_done: ", clf_waitgroup_done(&group))
MISUSE(destroying_under_a_sender, "clf_channel_destroy: ", destroy_under(sender))
MISUSE(destroying_under_a_receiver, "clf_channel_destroy: ", destroy_under(receiver))

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unlocking_a_free_mutex),
        cmocka_unit_test(unlocking_anothers_mutex),
        cmocka_unit_test(unlocking_a_free_rwlock),
        cmocka_unit_test(unlocking_anothers_rwlock),
        cmocka_unit_test(waiting_without_the_mutex),
        cmocka_unit_test(too_many_permits),
        cmocka_unit_test(too_much_work),
        cmocka_unit_test(done_without_work),
        cmocka_unit_test(destroying_under_a_sender),
        cmocka_unit_test(destroying_under_a_receiver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
