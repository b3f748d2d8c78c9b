/* A held worker holds only what is pinned to it. The holder here keeps its worker until the victim
 * has run, so a victim that nobody takes over hangs the test. */
#include "runtime/sched/turns.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>

enum ward {
    TIMER,
    READ,
    POLL,
    FILE_SYNC,
    RUNNABLE,
    UNSTARTED,
    NESTED,
    DEALT,
    WARDS
};

struct scene {
    enum ward ward;
    int priority;
    bool other_is_busy, is_planted;

    int ends[2];
    atomic_bool has_run, ran_while_held;
};

static void *run(void *scene)
{
    ((struct scene *)scene)->has_run = true;
    return NULL;
}

/* Dealing chooses among the workers, so this deals until some fiber is left on ours. */
static void deal_here(struct scene *scene, clf_group *group)
{
    clf_self()->balances_children = true;
    while (!clf__here()->queue.lanes.dealt)
        spawn_at(scene->priority, group, identity, NULL);
}

static bool is_done(const struct scene *scene)
{
    return scene->ward == DEALT ? !clf__here()->queue.lanes.dealt : scene->has_run;
}

static void *hold(void *opaque)
{
    struct scene *scene = opaque;
    clf_group group = {0};
    if (scene->ward == UNSTARTED)
        clf_yield();
    if (scene->ward == UNSTARTED || scene->ward == NESTED)
        spawn_at(scene->priority, &group, run, scene);
    else if (scene->ward == DEALT)
        deal_here(scene, &group);
    else if (scene->ward == READ || scene->ward == POLL)
        send_byte(scene->ends[1]);
    int64_t give_up = scene->is_planted ? clf__now() + 20 * CLF_MILLISECOND : CLF_NEVER;
    while (!is_done(scene) && clf__now() < give_up)
        sched_yield();
    scene->ran_while_held = is_done(scene);
    join_group(&group);
    return NULL;
}

static void *wait_behind_holder(void *opaque)
{
    struct scene *scene = opaque;
    FILE *file = scene->ward == FILE_SYNC ? tmpfile() : NULL;
    /* High, so that it takes the worker whatever our own priority. */
    clf_fiber *holder = spawn_with(
        hold, scene,
        (clf_spawn_options){.flags = CLF_SPAWN_ON_WORKER, .priority = CLF_PRIORITY_HIGH});
    if (scene->ward == TIMER)
        REQUIRE(clf_sleep(clf_after(3 * CLF_MILLISECOND)) == 0);
    else if (scene->ward == READ)
        receive_byte(scene->ends[0]);
    else if (scene->ward == POLL)
        REQUIRE(clf_poll(&(struct pollfd){scene->ends[0], POLLIN, 0}, 1, CLF_FOREVER) == 1);
    else if (file)
        REQUIRE(clf_fsync(fileno(file), CLF_FOREVER) == 0 && fclose(file) == 0);
    else
        clf_yield();
    run(scene);
    return join(holder);
}

static void *stay_busy(void *arg)
{
    while (!clf_cancelled()) {
        sched_yield();
        clf_yield();
    }
    return arg;
}

static void *play(void *opaque)
{
    struct scene *scene = opaque;
    open_pair(scene->ends);
    if (scene->is_planted)
        clf_runtime_self()->relieved_at = CLF_NEVER;
    clf_fiber *busy = scene->other_is_busy ? spawn_on(1, stay_busy, NULL) : NULL;
    while (busy && clf_runtime_self()->workers[1].switches < 2)
        sched_yield();
    while (!busy && clf_runtime_self()->workers[1].sleep != CLF_ASLEEP)
        sched_yield();
    clf_spawn_options options = {.flags = CLF_SPAWN_ON_WORKER | CLF_SPAWN_MIGRATABLE,
                                 .priority = scene->priority};
    join(scene->ward >= UNSTARTED ? spawn_on(0, hold, scene)
                                  : spawn_with(wait_behind_holder, scene, options));
    if (busy)
        cancel_and_join(busy);
    close_pair(scene->ends);
    return NUMBER(scene->ran_while_held);
}

static void play_all(bool other_is_busy)
{
    for (enum ward ward = TIMER; ward < WARDS; ward++) {
        for (int priority = 0; priority < CLF_PRIORITIES; priority++) {
            for (size_t i = 0; i < COUNT_OF(backends); i++) {
                struct scene scene = {ward, priority, .other_is_busy = other_is_busy};
                assert_non_null(run_with(backends[i], 2, play, &scene));
            }
        }
    }
}

TEST(an_idle_worker_takes_over)
{
    play_all(false);
}

TEST(so_does_a_busy_one)
{
    play_all(true);
}

TEST(without_relief_the_victims_wait)
{
    for (enum ward ward = READ; ward < WARDS; ward++) {
        struct scene scene = {ward, .other_is_busy = true, .is_planted = true};
        if (ward != FILE_SYNC)
            assert_null(run_with(CLF_IO_EPOLL, 2, play, &scene));
    }
}

static void *read_with_a_distant_deadline(void *fd)
{
    REQUIRE(clf_read(*(int *)fd, &(char){0}, 1, clf_after(1000 * CLF_SECOND)) == 1);
    return NULL;
}

static uint64_t count_sleeps(const clf_runtime *runtime)
{
    uint64_t sleeps = 0;
    for (unsigned i = 0; i < runtime->worker_count; i++)
        sleeps += runtime->workers[i].sleeps;
    return sleeps;
}

TEST(an_idle_process_has_no_sentry)
{
    int ends[2];
    open_pair(ends);
    clf_runtime *runtime = start(3);
    clf_fiber *reader = once_parked(spawn_with(read_with_a_distant_deadline, ends,
                                               (clf_spawn_options){.flags = CLF_SPAWN_MIGRATABLE}));
    /* A sentry that stayed would never leave such a quiet spell. */
    for (uint64_t before = UINT64_MAX; before != count_sleeps(runtime) || runtime->has_sentry;) {
        before = count_sleeps(runtime);
        clf_sleep(clf_after(100 * CLF_MILLISECOND));
    }
    send_byte(ends[1]);
    join(reader);
    stop(runtime);
    close_pair(ends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_worker_takes_over),
        cmocka_unit_test(so_does_a_busy_one),
        cmocka_unit_test(without_relief_the_victims_wait),
        cmocka_unit_test(an_idle_process_has_no_sentry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
