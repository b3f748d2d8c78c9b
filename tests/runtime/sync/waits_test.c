/* What every wait promises, for each object, between each kind of task. */
#include "runtime/sync/scene.h"
#include "runtime/sync/subjects.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum kind {
    PINNED,
    MIGRATABLE,
    THREAD,
    KINDS
};

struct task {
    clf_fiber *fiber; /* NULL for a thread */
    pthread_t thread;
};

static const struct subject *subject;
static struct object *object;
static enum kind waiters_kind;
static struct task last_waiter;
static int (*trial)(void *arg);

static struct task start_task(enum kind kind, clf_fn *fn)
{
    struct task task = {0};
    clf_spawn_options options = {.flags = kind == MIGRATABLE ? CLF_SPAWN_MIGRATABLE : 0};
    REQUIRE((kind == THREAD ? pthread_create(&task.thread, NULL, fn, NULL)
                            : clf_spawn(&task.fiber, fn, NULL, &options)) == 0);
    return task;
}

static intptr_t finish(struct task task)
{
    void *result;
    REQUIRE((task.fiber ? clf_join(task.fiber, &result, CLF_FOREVER)
                        : pthread_join(task.thread, &result)) == 0);
    return (intptr_t)result;
}

/* Nothing shows that a thread waits, so it may also come late. */
static struct task start_waiter(clf_fn *fn)
{
    struct task task = start_task(waiters_kind, fn);
    do
        clf_sleep(clf_after(20 * CLF_MICROSECOND));
    while (task.fiber && !clf_wait_reason(task.fiber));
    REQUIRE(!task.fiber || strcmp(clf_wait_reason(task.fiber), subject->reason) == 0);
    return task;
}

static void create_object(void)
{
    object = mmap(NULL, sizeof *object, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(object != MAP_FAILED);
}

static void destroy_object(void)
{
    clf_channel_destroy(object->channel);
    REQUIRE(munmap(object, sizeof *object) == 0);
}

/* The object is gone as soon as the wait ends, so a waker that touches it again faults. */
static void *wait_and_destroy(void *arg)
{
    REQUIRE(subject->wait(object, CLF_FOREVER) == 0);
    REQUIRE(clf_wait_reason(clf_self()) == NULL);
    destroy_object();
    return arg;
}

static void *obstruct(void *arg)
{
    subject->obstruct(object, trial, NULL);
    return arg;
}

/* `meanwhile` starts last_waiter, whose success shows that earlier failures changed nothing. */
static void try_all(int (*meanwhile)(void *arg), enum kind waiters_end)
{
    trial = meanwhile;
    for (subject = subjects; subject->reason; subject++) {
        for (waiters_kind = PINNED; waiters_kind < waiters_end; waiters_kind++) {
            for (int waker_is_thread = 0; waker_is_thread <= 1; waker_is_thread++) {
                create_object();
                if (waker_is_thread)
                    obstruct(NULL);
                else
                    finish(start_task(PINNED, obstruct));
                finish(last_waiter);
            }
        }
    }
}

static int plain_wait(void *arg)
{
    (void)arg;
    last_waiter = start_waiter(wait_and_destroy);
    return 0;
}

TEST(a_wait_has_a_reason_and_its_object_may_then_be_freed)
{
    try_all(plain_wait, KINDS);
}

static void *miss_deadlines(void *arg)
{
    REQUIRE(subject->wait(object, CLF_NO_WAIT) == -ETIMEDOUT);
    REQUIRE(subject->wait(object, clf_after(-1)) == -ETIMEDOUT);
    REQUIRE(subject->wait(object, clf_after(20 * CLF_MICROSECOND)) == -ETIMEDOUT);
    REQUIRE(clf_wait_reason(clf_self()) == NULL);
    return arg;
}

static int time_out(void *arg)
{
    finish(start_task(waiters_kind, miss_deadlines));
    return plain_wait(arg);
}

TEST(a_timeout_changes_nothing)
{
    try_all(time_out, KINDS);
}

static void *be_cancelled(void *arg)
{
    REQUIRE(subject->wait(object, clf_after(3600 * CLF_SECOND)) == -ECANCELED);
    REQUIRE(subject->wait(object, CLF_FOREVER) == -ECANCELED);
    REQUIRE(clf_wait_reason(clf_self()) == NULL);
    return arg;
}

static int cancel(void *arg)
{
    struct task victim = start_waiter(be_cancelled);
    REQUIRE(clf_cancel(victim.fiber) == 0);
    finish(victim);
    return plain_wait(arg);
}

TEST(a_cancel_is_sticky_and_changes_nothing)
{
    try_all(cancel, THREAD);
}

static void *wait_in_shield(void *arg)
{
    clf_shield_begin();
    wait_and_destroy(arg);
    clf_shield_end();
    REQUIRE(clf_cancelled());
    return arg;
}

static int cancel_in_vain(void *arg)
{
    (void)arg;
    last_waiter = start_waiter(wait_in_shield);
    return clf_cancel(last_waiter.fiber);
}

TEST(a_shielded_wait_outlasts_a_cancel)
{
    try_all(cancel_in_vain, THREAD);
}

static void *nested(clf_coro *self, void *arg)
{
    (void)self;
    return wait_and_destroy(arg);
}

static void *resume_a_waiter(void *arg)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, nested, NULL) == 0);
    clf_coro_resume(coro, NULL);
    REQUIRE(clf_coro_done(coro));
    clf_coro_destroy(coro);
    return arg;
}

static int wait_in_coroutine(void *arg)
{
    (void)arg;
    last_waiter = start_waiter(resume_a_waiter);
    return 0;
}

TEST(a_coroutine_may_wait)
{
    try_all(wait_in_coroutine, KINDS);
}

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

static void *arrive_cancelled(void *arg)
{
    clf_cancel(clf_self());
    return be_cancelled(arg);
}

TEST(a_ready_object_refuses_the_cancelled_but_needs_no_time)
{
    for (subject = subjects; subject->reason; subject++) {
        if (subject->needs_waiter)
            continue;
        create_object();
        subject->obstruct(object, do_nothing, NULL);
        finish(start_task(PINNED, arrive_cancelled));
        assert_int_equal(subject->wait(object, CLF_NO_WAIT), 0);
        destroy_object();
    }
}

int main(void)
{
    clf_runtime *runtime;
    REQUIRE(clf_runtime_start(&runtime, &(clf_options){.workers = 2}) == 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_has_a_reason_and_its_object_may_then_be_freed),
        cmocka_unit_test(a_timeout_changes_nothing),
        cmocka_unit_test(a_cancel_is_sticky_and_changes_nothing),
        cmocka_unit_test(a_shielded_wait_outlasts_a_cancel),
        cmocka_unit_test(a_coroutine_may_wait),
        cmocka_unit_test(a_ready_object_refuses_the_cancelled_but_needs_no_time),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    REQUIRE(clf_runtime_stop(runtime, CLF_FOREVER) == 0);
    return failures;
}
