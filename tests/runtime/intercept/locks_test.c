/* pthread locks on fibers. No scope is open: locks park every fiber. */
#include "runtime/intercept/intercept.h"

#include <pthread.h>

static struct timespec soon_by(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += 1000000;
    return (struct timespec){time.tv_sec + time.tv_nsec / CLF_SECOND, time.tv_nsec % CLF_SECOND};
}

static struct shared {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    pthread_rwlock_t rwlock;
    unsigned inside, count, items;
} shared;

static void reset_shared(int type)
{
    pthread_mutexattr_t attributes;
    shared =
        (struct shared){.cond = PTHREAD_COND_INITIALIZER, .rwlock = PTHREAD_RWLOCK_INITIALIZER};
    REQUIRE(pthread_mutexattr_init(&attributes) == 0);
    REQUIRE(pthread_mutexattr_settype(&attributes, type) == 0);
    REQUIRE(pthread_mutex_init(&shared.mutex, &attributes) == 0);
}

enum {
    FIBERS = 6,
    THREADS = 2,
    ROUNDS = 100,
};

/* Runs `fn` on fibers, some of them migratable, and on plain threads, all at once. */
static void run_crowd(clf_fn *fn)
{
    pthread_t threads[THREADS];
    clf_group group = {0};
    for (unsigned i = 0; i < FIBERS; i++)
        spawn_into(&group, fn, NUMBER(i), i % 3 ? 0 : CLF_SPAWN_MIGRATABLE);
    for (unsigned i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, fn, NUMBER(i)) == 0);
    join_group(&group);
    for (unsigned i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

/* In a scope, so that the thread that locked is the one to unlock. */
static void pause_inside(void)
{
    clf_intercept_begin();
    if (clf_self())
        clf_yield();
    clf_intercept_end();
}

static void *count_under_mutex(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        pid_t thread = gettid();
        REQUIRE(pthread_mutex_lock(&shared.mutex) == 0 && gettid() == thread);
        REQUIRE(shared.inside++ == 0);
        pause_inside();
        shared.inside--;
        shared.count++;
        REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    }
    return arg;
}

FIBER_TEST_ON(a_mutex_of_any_type_excludes_fibers_and_threads, 1, 2)
{
    static const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        reset_shared(types[i]);
        run_crowd(count_under_mutex);
        REQUIRE(shared.count == (FIBERS + THREADS) * ROUNDS);
        REQUIRE(pthread_mutex_destroy(&shared.mutex) == 0);
    }
}

static void *fail_to_take(void *arg)
{
    struct timespec limit = soon_by(CLOCK_REALTIME);
    REQUIRE(pthread_mutex_trylock(&shared.mutex) == EBUSY);
    REQUIRE(pthread_mutex_timedlock(&shared.mutex, &limit) == ETIMEDOUT);
    limit = soon_by(CLOCK_MONOTONIC);
    REQUIRE(pthread_mutex_clocklock(&shared.mutex, CLOCK_MONOTONIC, &limit) == ETIMEDOUT);
    limit.tv_nsec = -1;
    REQUIRE(pthread_mutex_timedlock(&shared.mutex, &limit) == EINVAL);
    REQUIRE(pthread_mutex_unlock(&shared.mutex) == EPERM);
    return arg;
}

FIBER_TEST_ON(the_owner_is_the_fiber_and_not_its_worker, 1)
{
    reset_shared(PTHREAD_MUTEX_RECURSIVE);
    REQUIRE(pthread_mutex_lock(&shared.mutex) == 0 && pthread_mutex_trylock(&shared.mutex) == 0);
    for (int i = 0; i < 2; i++) {
        join(spawn(fail_to_take, NULL));
        REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    }
    REQUIRE(pthread_mutex_unlock(&shared.mutex) == EPERM && clf_move_to(0) == 0);

    reset_shared(PTHREAD_MUTEX_ERRORCHECK);
    REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
    REQUIRE(pthread_mutex_lock(&shared.mutex) == EDEADLK);
    join(spawn(fail_to_take, NULL));
    REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    REQUIRE(pthread_cond_wait(&shared.cond, &shared.mutex) == EPERM);
}

static void *lock_cancelled(void *arg)
{
    errno = EDOM;
    REQUIRE(pthread_mutex_lock(&shared.mutex) == 0 && clf_cancelled() && errno == EDOM);
    REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    return arg;
}

FIBER_TEST_ON(a_lock_finishes_in_a_cancelled_fiber, 1)
{
    reset_shared(PTHREAD_MUTEX_NORMAL);
    REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
    clf_fiber *fiber = once_parked(spawn(lock_cancelled, NULL));
    REQUIRE(clf_cancel(fiber) == 0 && clf_join(fiber, NULL, SOON) == -ETIMEDOUT);
    errno = EXDEV;
    REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    join(fiber);
}

/* Even ones produce and odd ones consume, through a buffer of one. */
static void *pass_items(void *index)
{
    unsigned awaited = (uintptr_t)index % 2;
    for (int i = 0; i < ROUNDS; i++) {
        REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
        while (shared.items != awaited)
            REQUIRE(pthread_cond_wait(&shared.cond, &shared.mutex) == 0);
        pause_inside();
        shared.items = !awaited;
        shared.count++;
        REQUIRE(pthread_cond_broadcast(&shared.cond) == 0);
        REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    }
    return NULL;
}

/* A semaphore of two, in which each signal must reach some waiter. */
static void *share_two_places(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
        while (shared.inside == 2)
            REQUIRE(pthread_cond_wait(&shared.cond, &shared.mutex) == 0);
        shared.inside++;
        REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
        pause_inside();
        REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
        shared.inside--;
        shared.count++;
        REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0 && pthread_cond_signal(&shared.cond) == 0);
    }
    return arg;
}

FIBER_TEST_ON(a_condition_variable_serves_fibers_and_threads, 1, 2)
{
    reset_shared(PTHREAD_MUTEX_ERRORCHECK);
    run_crowd(pass_items);
    run_crowd(share_two_places);
    REQUIRE(shared.count == 2 * (FIBERS + THREADS) * ROUNDS);
    REQUIRE(pthread_cond_destroy(&shared.cond) == 0);
}

static void *time_out_by_each_clock(void *arg)
{
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
    reset_shared(PTHREAD_MUTEX_ERRORCHECK);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        pthread_condattr_t attributes;
        REQUIRE(pthread_condattr_init(&attributes) == 0);
        REQUIRE(pthread_condattr_setclock(&attributes, clocks[i]) == 0);
        REQUIRE(pthread_cond_init(&shared.cond, &attributes) == 0);
        clf_deadline earliest = SOON;
        struct timespec limit = soon_by(clocks[i]);
        REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
        REQUIRE(pthread_cond_timedwait(&shared.cond, &shared.mutex, &limit) == ETIMEDOUT);
        REQUIRE(clf_after(0).nanoseconds >= earliest.nanoseconds);
        REQUIRE(pthread_mutex_unlock(&shared.mutex) == 0);
    }
    return arg;
}

TEST(a_timed_wait_goes_by_the_variables_clock)
{
    time_out_by_each_clock(NULL);
    run_on(1, time_out_by_each_clock, NULL);
}

static void unlock_shared(void *unused)
{
    (void)unused;
    shared.count += pthread_mutex_unlock(&shared.mutex) == 0;
}

static void *wait_for_ever(void *has_locked)
{
    REQUIRE(pthread_mutex_lock(&shared.mutex) == 0);
    clf_semaphore_release(has_locked);
    pthread_cleanup_push(unlock_shared, NULL);
    while (!shared.items)
        pthread_cond_wait(&shared.cond, &shared.mutex);
    pthread_cleanup_pop(false);
    return NULL;
}

FIBER_TEST_ON(a_thread_that_waits_frees_the_mutex_and_can_be_cancelled, 1)
{
    pthread_t thread;
    clf_semaphore has_locked = {0};
    reset_shared(PTHREAD_MUTEX_ERRORCHECK);
    REQUIRE(pthread_create(&thread, NULL, wait_for_ever, &has_locked) == 0);
    REQUIRE(clf_semaphore_acquire(&has_locked, CLF_FOREVER) == 0);
    REQUIRE(pthread_mutex_lock(&shared.mutex) == 0 && pthread_mutex_unlock(&shared.mutex) == 0);
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0 && shared.count == 1);
}

static void *read_and_write(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        bool writes = i % 4 == 0;
        clf_intercept_begin();
        REQUIRE((writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&shared.rwlock) == 0);
        REQUIRE(shared.inside == 0);
        if (writes)
            shared.inside = 1;
        pause_inside();
        if (writes) {
            shared.inside = 0;
            shared.count++;
        }
        REQUIRE(pthread_rwlock_unlock(&shared.rwlock) == 0);
        clf_intercept_end();
    }
    return arg;
}

static void *fail_to_read(void *arg)
{
    struct timespec limit = soon_by(CLOCK_REALTIME);
    REQUIRE(pthread_rwlock_timedrdlock(&shared.rwlock, &limit) == ETIMEDOUT);
    REQUIRE(pthread_rwlock_trywrlock(&shared.rwlock) == EBUSY);
    return arg;
}

FIBER_TEST_ON(a_read_write_lock_serves_fibers_and_threads, 1, 2)
{
    reset_shared(PTHREAD_MUTEX_NORMAL);
    run_crowd(read_and_write);
    REQUIRE(shared.count == (FIBERS + THREADS) * ROUNDS / 4);
    REQUIRE(pthread_rwlock_wrlock(&shared.rwlock) == 0);
    REQUIRE(pthread_rwlock_rdlock(&shared.rwlock) == EDEADLK);
    join(spawn_on((unsigned)clf_worker_index(), fail_to_read, NULL));
    REQUIRE(pthread_rwlock_unlock(&shared.rwlock) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mutex_of_any_type_excludes_fibers_and_threads),
        cmocka_unit_test(the_owner_is_the_fiber_and_not_its_worker),
        cmocka_unit_test(a_lock_finishes_in_a_cancelled_fiber),
        cmocka_unit_test(a_condition_variable_serves_fibers_and_threads),
        cmocka_unit_test(a_timed_wait_goes_by_the_variables_clock),
        cmocka_unit_test(a_thread_that_waits_frees_the_mutex_and_can_be_cancelled),
        cmocka_unit_test(a_read_write_lock_serves_fibers_and_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
