#include "runtime/sched/stress/world.h"

#include "base/invariant.h"

#include <stdlib.h>

_Static_assert(CLF_INVARIANTS_ARE_ON, "link a copy of the library whose validators are on");

enum {
    PERMITS = 2,
    PARTIES = 3,
    CHANNELS = 3,
    ONCES = 16
};

struct item {
    unsigned payload; /* plain: its channel must publish it */
    atomic_uint sent, received;
};

struct world {
    clf_mutex mutex;
    clf_cond cond;
    unsigned under_mutex, signals, wakes;
    atomic_uint mutex_entries;

    clf_rwlock rwlock;
    unsigned under_rwlock;
    atomic_uint writes;

    clf_semaphore semaphore;
    atomic_uint permits_out;

    clf_waitgroup waitgroup;
    clf_barrier barrier;
    atomic_uint passes, lasts;

    struct once {
        clf_once once;
        clf_future future;
        unsigned successes;
        atomic_uint sets;
    } onces[ONCES];

    clf_blocking_pool *pool;

    clf_channel *channels[CHANNELS];
    atomic_uint item_count;
    struct item items[];
};

clf_deadline actor_soon(struct actor *actor)
{
    unsigned nanoseconds = random_below(&actor->seed, 2U << random_below(&actor->seed, 18));
    return nanoseconds < 4 ? CLF_NO_WAIT : clf_after(nanoseconds);
}

/* For a wait that is sure to end. */
static clf_deadline any_time(struct actor *actor)
{
    return random_below(&actor->seed, 2) ? CLF_FOREVER : actor_soon(actor);
}

/* For one that is not. */
static clf_deadline bounded(struct actor *actor)
{
    return actor->is_doomed ? any_time(actor) : actor_soon(actor);
}

static bool succeeded(int result)
{
    REQUIRE(result >= 0 || result == -ETIMEDOUT || (result == -ECANCELED && clf_cancelled()));
    REQUIRE(clf_wait_reason(clf_self()) == NULL);
    return result >= 0;
}

static void move(struct actor *actor)
{
    int from = clf_worker_index();
    if (random_below(&actor->seed, 2)) {
        unsigned to = random_below(&actor->seed, clf_worker_count(NULL));
        REQUIRE(clf_move_to(to) == 0 && clf_worker_index() == (int)to);
    } else {
        bool has_moved = clf_rebalance();
        REQUIRE(has_moved == (clf_worker_index() != from));
    }
    actor->moves += clf_worker_index() != from;
}

/* Seldom, it is for long enough that others relieve the worker. */
static void compute(struct actor *actor)
{
    unsigned choice = random_below(&actor->seed, 64);
    int64_t microseconds = choice == 0 ? 2500 : choice < 8 ? 150 : 1;
    clf_deadline until = clf_after(microseconds * CLF_MICROSECOND);
    while (clf_after(0).nanoseconds < until.nanoseconds)
        if (choice > 0)
            clf_yield_if_due();
}

/* Whatever locks the fiber holds. */
static void reschedule(struct actor *actor)
{
    unsigned choice = random_below(&actor->seed, 8);
    if (choice < 3)
        REQUIRE(clf_set_priority((int)choice) == 0 && clf_priority() == (int)choice);
    else if (choice == 3)
        compute(actor);
    else if (actor->may_move)
        move(actor);
}

static void dawdle(struct actor *actor)
{
    unsigned choice = random_below(&actor->seed, 8);
    if (choice == 0) {
        clf_deadline until = actor_soon(actor);
        if (succeeded(clf_sleep(until)))
            REQUIRE(clf_after(0).nanoseconds >= until.nanoseconds); /* no stray wake ended it */
    } else if (choice < 4 && clf_self()) {
        clf_yield();
    } else if (choice == 4 && clf_self()) {
        reschedule(actor);
    }
}

static void use_mutex(struct actor *actor)
{
    struct world *world = actor->world;
    if (!succeeded(clf_mutex_lock(&world->mutex, any_time(actor))))
        return;
    unsigned choice = random_below(&actor->seed, 8);
    if (choice < 2 && succeeded(clf_cond_wait(&world->cond, &world->mutex, bounded(actor)))) {
        REQUIRE(++world->wakes <= world->signals);
    } else if (choice > 4) {
        world->signals++;
        clf_cond_signal(&world->cond);
    }
    unsigned before = world->under_mutex;
    dawdle(actor);
    world->under_mutex = before + 1;
    ADD(world->mutex_entries, 1);
    clf_mutex_unlock(&world->mutex);
}

static void use_rwlock(struct actor *actor)
{
    struct world *world = actor->world;
    bool writes = random_below(&actor->seed, 3) == 0;
    if (!succeeded((writes ? clf_rwlock_write : clf_rwlock_read)(&world->rwlock, any_time(actor))))
        return;
    unsigned before = world->under_rwlock;
    dawdle(actor);
    REQUIRE(world->under_rwlock == before);
    if (writes) {
        world->under_rwlock++;
        ADD(world->writes, 1);
    }
    clf_rwlock_unlock(&world->rwlock);
}

static void use_semaphore(struct actor *actor)
{
    struct world *world = actor->world;
    if (!succeeded(clf_semaphore_acquire(&world->semaphore, any_time(actor))))
        return;
    REQUIRE(ADD(world->permits_out, 1) < PERMITS);
    dawdle(actor);
    ADD(world->permits_out, -1U);
    clf_semaphore_release(&world->semaphore);
}

static void use_waitgroup(struct actor *actor)
{
    clf_waitgroup *group = &actor->world->waitgroup;
    clf_waitgroup_add(group, 1);
    dawdle(actor);
    clf_waitgroup_done(group);
    succeeded(clf_waitgroup_wait(group, any_time(actor)));
}

static void use_barrier(struct actor *actor)
{
    int result = clf_barrier_wait(&actor->world->barrier, bounded(actor));
    ADD(actor->world->passes, succeeded(result));
    ADD(actor->world->lasts, result == CLF_BARRIER_LAST);
}

struct attempt {
    struct actor *actor;
    struct once *once;
};

static int attempt_once(void *arg)
{
    struct attempt *attempt = arg;
    REQUIRE(attempt->once->successes == 0);
    dawdle(attempt->actor);
    if (random_below(&attempt->actor->seed, 4))
        return -EIO;
    attempt->once->successes++;
    return 0;
}

static void use_once(struct actor *actor)
{
    struct once *once = &actor->world->onces[random_below(&actor->seed, ONCES)];
    void *value;
    if (random_below(&actor->seed, 4)) {
        int result = clf_once_call(&once->once, attempt_once, &(struct attempt){actor, once},
                                   any_time(actor));
        if (result != -EIO && succeeded(result)) {
            REQUIRE(once->successes == 1);
            REQUIRE(clf_future_set(&once->future, once) == -EALREADY || ADD(once->sets, 1) == 0);
        }
    } else if (succeeded(clf_future_get(&once->future, &value, bounded(actor)))) {
        REQUIRE(value == once && once->successes == 1);
    }
}

static void note_arrival(struct world *world, struct item *item)
{
    REQUIRE(item->payload == (unsigned)(item - world->items) + 1);
    ADD(item->received, 1);
}

static void use_channels(struct actor *actor)
{
    struct world *world = actor->world;
    unsigned number = ADD(world->item_count, 1), count = 1 + random_below(&actor->seed, 3);
    struct item *outgoing = &world->items[number], *incoming = NULL;
    outgoing->payload = number + 1;
    clf_case cases[3] = {0};
    for (unsigned i = 0; i < count; i++) {
        bool sends = random_below(&actor->seed, 2);
        cases[i] = (clf_case){.channel = world->channels[random_below(&actor->seed, CHANNELS)],
                              .item = sends ? &outgoing : &incoming,
                              .operation = sends ? CLF_SEND : CLF_RECEIVE};
    }
    clf_deadline deadline = bounded(actor);
    int chosen;
    if (count > 1)
        chosen = clf_select(cases, count, deadline);
    else if (cases[0].operation == CLF_SEND)
        chosen = clf_channel_send(cases[0].channel, &outgoing, deadline);
    else
        chosen = clf_channel_receive(cases[0].channel, &incoming, deadline);
    if (succeeded(chosen) && cases[chosen].operation == CLF_RECEIVE) {
        REQUIRE(incoming);
        note_arrival(world, incoming);
    } else {
        REQUIRE(!incoming);
        ADD(outgoing->sent, chosen >= 0);
    }
}

static void *count_call(void *calls)
{
    ++*(unsigned *)calls;
    return calls;
}

static void use_blocking(struct actor *actor)
{
    unsigned calls = 0;
    void *result = NULL;
    clf_blocking_pool *pool = random_below(&actor->seed, 2) ? actor->world->pool : NULL;
    bool ran = succeeded(clf_blocking_on(pool, count_call, &calls, &result, any_time(actor)));
    REQUIRE(calls == ran && result == (ran ? &calls : NULL));
}

void world_step(struct actor *actor)
{
    static void (*const steps[])(struct actor *) = {
        use_mutex, use_mutex,    use_rwlock,   use_semaphore, use_waitgroup, use_barrier,
        use_once,  use_channels, use_channels, use_channels,  use_blocking,  dawdle};
    steps[random_below(&actor->seed, COUNT_OF(steps))](actor);
    note_progress();
}

struct world *world_create(unsigned most_steps)
{
    struct world *world = calloc(1, sizeof *world + most_steps * sizeof *world->items);
    REQUIRE(world && clf_barrier_init(&world->barrier, PARTIES) == 0);
    REQUIRE(clf_blocking_pool_create(&world->pool, "world", 2) == 0);
    clf_semaphore_init(&world->semaphore, PERMITS);
    for (size_t i = 0; i < CHANNELS; i++)
        REQUIRE(clf_channel_create(&world->channels[i], sizeof(struct item *), i * i) == 0);
    return world;
}

static void audit_channels(struct world *world)
{
    for (size_t i = 0; i < CHANNELS; i++) {
        REQUIRE(clf_channel_close(world->channels[i]) == 0);
        for (struct item *item; clf_channel_receive(world->channels[i], &item, CLF_FOREVER) == 0;)
            note_arrival(world, item);
        clf_channel_destroy(world->channels[i]);
    }
    for (unsigned i = 0; i < PEEK(world->item_count); i++) {
        bool is_lost = PEEK(world->items[i].received) < PEEK(world->items[i].sent);
        bool is_doubled = PEEK(world->items[i].received) > PEEK(world->items[i].sent);
        REQUIRE(!is_lost);
        REQUIRE(!is_doubled);
    }
}

void world_audit_and_destroy(struct world *world)
{
    audit_channels(world);
    REQUIRE(world->under_mutex == PEEK(world->mutex_entries));
    REQUIRE(world->under_rwlock == PEEK(world->writes));
    REQUIRE(PEEK(world->passes) == PARTIES * PEEK(world->lasts));
    REQUIRE(clf_mutex_lock(&world->mutex, CLF_NO_WAIT) == 0);
    REQUIRE(clf_rwlock_write(&world->rwlock, CLF_NO_WAIT) == 0);
    REQUIRE(clf_waitgroup_wait(&world->waitgroup, CLF_NO_WAIT) == 0);
    unsigned permits = 0;
    while (clf_semaphore_acquire(&world->semaphore, CLF_NO_WAIT) == 0)
        permits++;
    REQUIRE(permits == PERMITS);
    REQUIRE(clf_blocking_pool_destroy(world->pool) == 0);
    free(world);
}
