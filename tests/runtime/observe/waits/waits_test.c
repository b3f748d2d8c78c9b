/* Wait profiles, read back through `clearfiber report`. The fibers read the clock on either side
 * of each event, so every span has bounds that hold however busy the machine is. */
#include "runtime/sched/fibers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static char path[] = "/tmp/clf-waits-XXXXXX";

static int64_t now(void)
{
    return clf_after(0).nanoseconds;
}

static int64_t spin_for(int64_t nanoseconds)
{
    for (int64_t end = now() + nanoseconds; now() < end;)
        continue;
    return now();
}

/* The weight of the stacks that have `frame` and end in `leaf`. Each must be whole. */
static int64_t weight_of(const char *options, const char *frame, const char *leaf)
{
    char line[8192];
    snprintf(line, sizeof line, "'%s' report --format folded %s %s", CLI, options, path);
    FILE *report = popen(line, "re"); /* NOLINT(cert-env33-c): the text is ours */
    assert_non_null(report);
    int64_t sum = 0;
    while (fgets(line, sizeof line, report)) {
        char *weight = strrchr(line, ' ');
        assert_true(weight && strncmp(line, "clf_fiber_root;", strlen("clf_fiber_root;")) == 0);
        if (strstr(line, frame) && strstr(line, leaf))
            sum += strtoll(weight, NULL, 10);
    }
    assert_int_equal(pclose(report), 0);
    return sum;
}

static struct {
    clf_mutex mutex;
    clf_channel *channel;
    int sockets[2];
    int64_t starting, started, spawning, all_parked, unlocking, unlocked, yielding, stopping,
        stopped;
    int64_t locking, locked, sleeping, deadline, awake;
} scene;

FRAME static void *receive_throughout(void *arg)
{
    char item;
    REQUIRE(clf_channel_receive(scene.channel, &item, CLF_FOREVER) == -ECANCELED);
    return arg;
}

FRAME static void *read_in_a_coroutine(clf_coro *self, void *value)
{
    char byte;
    REQUIRE(self && clf_read(scene.sockets[0], &byte, 1, CLF_FOREVER) == -ECANCELED);
    return value;
}

FRAME static void *resume_a_reader(void *arg)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, read_in_a_coroutine, NULL) == 0);
    clf_coro_resume(coro, NULL);
    clf_coro_destroy(coro);
    return arg;
}

FRAME static void *take_the_mutex(void *arg)
{
    scene.locking = now();
    REQUIRE(clf_mutex_lock(&scene.mutex, CLF_FOREVER) == 0);
    scene.locked = now();
    clf_mutex_unlock(&scene.mutex);
    return arg;
}

FRAME static void *oversleep(void *arg)
{
    scene.sleeping = now();
    scene.deadline = scene.sleeping + 10 * CLF_MILLISECOND;
    REQUIRE(clf_sleep((clf_deadline){scene.deadline}) == 0);
    scene.awake = now();
    return arg;
}

FRAME static void *direct_the_scene(void *arg)
{
    clf_fiber *receiver = spawn_with(receive_throughout, arg, (clf_spawn_options){.label = "old"});
    clf_fiber *reader = spawn(resume_a_reader, arg);
    once_parked(receiver);
    once_parked(reader);
    spin_for(5 * CLF_MILLISECOND); /* which must not count */
    scene.starting = now();
    REQUIRE(clf_wait_profile_start(
                path, &(clf_wait_profile_options){.flags = CLF_WAIT_PROFILE_RUNNING}) == 0);
    scene.started = now();
    REQUIRE(clf_mutex_lock(&scene.mutex, CLF_FOREVER) == 0);
    spin_for(5 * CLF_MILLISECOND);
    scene.spawning = now();
    clf_fiber *locker = spawn(take_the_mutex, arg), *sleeper = spawn(oversleep, arg);
    clf_yield();
    scene.all_parked = now();
    scene.unlocking = spin_for(40 * CLF_MILLISECOND);
    clf_mutex_unlock(&scene.mutex);
    scene.unlocked = now();
    REQUIRE(clf_set_label("brief") == 0);
    scene.yielding = spin_for(20 * CLF_MILLISECOND);
    REQUIRE(clf_set_label(NULL) == 0);
    join(locker);
    join(sleeper);
    scene.stopping = now();
    REQUIRE(clf_wait_profile_stop() == 0);
    scene.stopped = now();
    cancel_and_join(receiver);
    cancel_and_join(reader);
    return arg;
}

TEST(a_known_split_is_found)
{
    assert_int_equal(clf_channel_create(&scene.channel, 1, 0), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, scene.sockets), 0);
    run_on(1, direct_the_scene, NULL);
    clf_channel_destroy(scene.channel);

    int64_t least = scene.stopping - scene.started, most = scene.stopped - scene.starting;
    assert_in_range(weight_of("--label old", "", ""), least, most);
    assert_in_range(weight_of("", ";receive_throughout;", ";[channel receive] "), least, most);
    assert_in_range(weight_of("", ";resume_a_reader;", ";[read] "), least, most);
    assert_in_range(weight_of("", ";read_in_a_coroutine;", ";[read] "), least, most);
    assert_in_range(weight_of("", ";direct_the_scene;", ""), least, most);
    assert_in_range(weight_of("", ";direct_the_scene;", ";[running] "),
                    scene.yielding - scene.all_parked, most);

    assert_in_range(weight_of("--label brief", "", ";[running] "), 20 * CLF_MILLISECOND,
                    scene.locked - scene.unlocked);

    assert_in_range(weight_of("", ";take_the_mutex;", ";[mutex] "),
                    scene.unlocking - scene.all_parked, scene.unlocked - scene.locking);
    assert_in_range(weight_of("", ";take_the_mutex;", ";[queued] "),
                    scene.yielding - scene.unlocked,
                    scene.locked - scene.unlocking + scene.locking - scene.spawning);

    /* On a busy machine the sleeper's deadline may pass before the director runs again. Its sleep
     * may then be empty, and it may even have finished before the director's spin. */
    bool is_late = scene.all_parked > scene.deadline;
    int64_t runnable_by = is_late ? scene.all_parked : scene.deadline;
    bool has_missed_spin = is_late && scene.awake < scene.all_parked;
    assert_in_range(weight_of("", ";oversleep;", ";[sleep] "), runnable_by - scene.all_parked,
                    scene.deadline - scene.sleeping);
    assert_in_range(weight_of("", ";oversleep;", ";[queued] "),
                    has_missed_spin ? 0 : scene.yielding - runnable_by,
                    scene.awake - scene.deadline + scene.sleeping - scene.spawning);
}

enum {
    CROWD = 16,
    FREQUENCY = 4000,
    TURNS = 20000,
};

static atomic_uint turns;

FRAME static void *take_turns(void *mutex)
{
    while (clf_mutex_lock(mutex, CLF_FOREVER) == 0) {
        clf_yield();
        clf_mutex_unlock(mutex);
        turns++;
    }
    return NULL;
}

TEST(sampling_keeps_the_total_and_the_frequency)
{
    clf_mutex mutex = {0};
    clf_group group = {0};
    clf_runtime *runtime = start(2);
    for (int i = 0; i < CROWD; i++)
        spawn_into(&group, take_turns, &mutex, i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    for (int round = 0; round < 2; round++) {
        int64_t starting = now();
        clf_wait_profile_options options = {FREQUENCY, CLF_WAIT_PROFILE_RUNNING};
        assert_int_equal(clf_wait_profile_start(path, &options), 0);
        int64_t started = now();
        for (turns = 0; turns < TURNS || now() < started + 200 * CLF_MILLISECOND;)
            clf_sleep(SOON);
        int64_t stopping = now();
        assert_int_equal(clf_wait_profile_stop(), 0);
        int64_t most = now() - starting;

        /* Over 700 samples carry the weight, so a quarter is more than six deviations. */
        assert_in_range(weight_of("", ";take_turns;", ""), CROWD * (stopping - started) * 3 / 4,
                        CROWD * most * 5 / 4);
        /* Each worker starts with a second's credit, and a stack may give two samples. */
        assert_in_range(weight_of("--weight samples", "", ""), 700,
                        2 * 2 * FREQUENCY * (2 * CLF_SECOND + most) / CLF_SECOND);
    }
    clf_group_cancel(&group);
    join_group(&group);
    stop(runtime);
}

static void stop_in_a_child(void)
{
    REQUIRE(clf_wait_profile_stop() == -ESRCH);
}

TEST(errors_are_returned)
{
    assert_int_equal(clf_wait_profile_stop(), -ESRCH);
    assert_int_equal(clf_wait_profile_start(NULL, NULL), -EINVAL);
    assert_int_equal(clf_wait_profile_start(path, &(clf_wait_profile_options){.flags = 2}),
                     -EINVAL);
    assert_int_equal(clf_wait_profile_start("/nonexistent/waits", NULL), -ENOENT);
    assert_int_equal(clf_wait_profile_start("/dev/full", NULL), 0);
    assert_int_equal(clf_wait_profile_start(path, NULL), -EALREADY);
    child_must_succeed(stop_in_a_child);
    assert_int_equal(clf_wait_profile_stop(), -ENOSPC);
    assert_int_equal(clf_wait_profile_stop(), -ESRCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_split_is_found),
        cmocka_unit_test(sampling_keeps_the_total_and_the_frequency),
        cmocka_unit_test(errors_are_returned),
    };
    REQUIRE(close(mkstemp(path)) == 0);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
