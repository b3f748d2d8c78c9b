/* Fibers and threads spawn, cancel and join children, and all of them step through one world. */
#include "runtime/sched/stress/world.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FIBERS = 8,
    THREADS = 2,
    BROODS = 4,
    CHILDREN = 3,
    STEPS = 12
};

struct child {
    struct actor actor;
    clf_fiber *fiber;
    clf_spawn_options options;
    bool reads; /* it ends by waiting for a byte from its parent */
    int ends[2];
    unsigned runs; /* plain: the join must publish it */
};

static void *live(void *arg)
{
    struct child *child = arg;
    int home = clf_worker_index();
    REQUIRE(!(child->options.flags & CLF_SPAWN_ON_WORKER) || home == (int)child->options.worker);
    for (unsigned i = 0; i < STEPS; i++) {
        bool is_shielded = !child->actor.is_doomed && random_below(&child->actor.seed, 8) == 0;
        if (is_shielded)
            clf_shield_begin();
        world_step(&child->actor);
        if (is_shielded)
            clf_shield_end();
        REQUIRE((child->options.flags & CLF_SPAWN_MIGRATABLE) || child->actor.moves > 0 ||
                clf_worker_index() == home);
    }
    if (child->reads) {
        ssize_t got = clf_read(child->ends[0], &(char){0}, 1, CLF_FOREVER);
        REQUIRE(got == 1 || (got == -ECANCELED && clf_cancelled()));
    }
    child->runs++;
    return child;
}

static void bear(struct actor *parent, struct child *child, clf_group *group)
{
    uint64_t *seed = &parent->seed;
    *child = (struct child){.actor = {.world = parent->world, .seed = random_below(seed, -1U)},
                            .options = {.group = group}};
    child->actor.is_doomed = random_below(seed, 3) == 0;
    child->actor.may_move = random_below(seed, 3) == 0;
    child->options.priority = (int)random_below(seed, 3);
    child->reads = random_below(seed, 3) == 0;
    REQUIRE(!child->reads || socketpair(AF_UNIX, SOCK_STREAM, 0, child->ends) == 0);
    if (random_below(seed, 2))
        child->options.flags |= CLF_SPAWN_MIGRATABLE;
    if (clf_self() && random_below(seed, 3) == 0) {
        child->options.flags |= CLF_SPAWN_ON_WORKER;
        child->options.worker = random_below(seed, clf_worker_count(NULL));
    }
    child->fiber = spawn(live, child, child->options);
}

static void reap(struct actor *parent, struct child *child)
{
    void *result;
    int error = clf_join(child->fiber, &result, actor_soon(parent));
    if (error == -ETIMEDOUT)
        error = clf_join(child->fiber, &result, CLF_FOREVER);
    REQUIRE(error == 0 && result == child);
}

static void raise_brood(struct actor *parent)
{
    struct child children[CHILDREN];
    clf_group group = {0};
    bool is_grouped = random_below(&parent->seed, 3) == 0;
    for (unsigned i = 0; i < CHILDREN; i++)
        bear(parent, &children[i], is_grouped ? &group : NULL);
    for (unsigned i = 0; i < STEPS; i++)
        world_step(parent);
    for (unsigned i = 0; i < CHILDREN; i++) {
        REQUIRE(!children[i].reads || write(children[i].ends[1], "x", 1) == 1);
        if (is_grouped)
            clf_detach(children[i].fiber);
        else if (children[i].actor.is_doomed)
            REQUIRE(clf_cancel(children[i].fiber) == 0);
    }
    int result = clf_group_join(&group, actor_soon(parent));
    REQUIRE(result == 0 || result == -ETIMEDOUT);
    for (unsigned i = 0; i < CHILDREN; i++) {
        if (!is_grouped)
            reap(parent, &children[i]);
        REQUIRE(children[i].runs == 1);
        for (unsigned end = 0; children[i].reads && end < 2; end++)
            REQUIRE(clf_close(children[i].ends[end]) == 0);
    }
}

static void *be_parent(void *actor)
{
    for (unsigned i = 0; i < BROODS; i++)
        raise_brood(actor);
    return NULL;
}

void mix(unsigned rounds, uint64_t seed)
{
    while (rounds--) {
        struct actor parents[FIBERS + THREADS];
        clf_fiber *fibers[FIBERS];
        pthread_t threads[THREADS];
        struct world *world = world_create(COUNT_OF(parents) * BROODS * (1 + CHILDREN) * STEPS);
        for (unsigned i = 0; i < COUNT_OF(parents); i++)
            parents[i] = (struct actor){
                .world = world, .seed = random_below(&seed, -1U), .may_move = i % 4 < 2};
        for (unsigned i = 0; i < THREADS; i++)
            REQUIRE(pthread_create(&threads[i], NULL, be_parent, &parents[FIBERS + i]) == 0);
        for (unsigned i = 0; i < FIBERS; i++)
            fibers[i] = spawn(be_parent, &parents[i],
                              (clf_spawn_options){.flags = i % 2 ? CLF_SPAWN_MIGRATABLE : 0});
        for (unsigned i = 0; i < FIBERS; i++)
            join(fibers[i]);
        for (unsigned i = 0; i < THREADS; i++)
            REQUIRE(pthread_join(threads[i], NULL) == 0);
        world_audit_and_destroy(world);
    }
}
