/* A notification and a timeout that are aimed at the same tick of the clock.
 * `rounds` is the number of timed waits, which many teams share. */
#include "runtime/sched/stress/stress.h"

#define TICK (200 * CLF_MICROSECOND)

enum {
    TEAMS = 100,
    ROLES = 3
};

struct team {
    unsigned waits;
    atomic_bool is_over;
    clf_mutex mutex;
    clf_cond cond;
    clf_semaphore woken;
    clf_channel *channel;
    unsigned given, taken;
};

struct player {
    struct team *team;
    uint64_t seed;
    clf_fiber *fiber;
};

static clf_deadline next_tick(struct player *player)
{
    int64_t jitter = random_below(&player->seed, 2 * CLF_MICROSECOND);
    return (clf_deadline){(clf_after(0).nanoseconds / TICK + 1) * TICK + jitter};
}

static bool succeeded(int result)
{
    REQUIRE(result == 0 || result == -ETIMEDOUT);
    note_progress();
    return result == 0;
}

static void lock(struct team *team)
{
    REQUIRE(clf_mutex_lock(&team->mutex, CLF_FOREVER) == 0);
}

static void *end_game(struct team *team)
{
    atomic_store_explicit(&team->is_over, true, memory_order_relaxed);
    return NULL;
}

static void play(clf_fn *const roles[ROLES], unsigned rounds, uint64_t seed)
{
    static struct team teams[TEAMS];
    static struct player players[TEAMS][ROLES];
    for (unsigned i = 0; i < TEAMS; i++) {
        teams[i].waits = (rounds + TEAMS - 1) / TEAMS;
        REQUIRE(clf_channel_create(&teams[i].channel, sizeof(unsigned), i % 4 == 0) == 0);
        for (unsigned role = 0; role < ROLES && roles[role]; role++) {
            struct player *player = &players[i][role];
            *player = (struct player){.team = &teams[i], .seed = random_below(&seed, -1U)};
            clf_spawn_options options = {.flags =
                                             random_below(&seed, 2) ? CLF_SPAWN_MIGRATABLE : 0};
            player->fiber = spawn(roles[role], player, options);
        }
    }
    for (unsigned i = 0; i < TEAMS; i++) {
        for (unsigned role = 0; role < ROLES && roles[role]; role++)
            join(players[i][role].fiber);
        REQUIRE(teams[i].given == teams[i].taken);
        REQUIRE(clf_mutex_lock(&teams[i].mutex, CLF_NO_WAIT) == 0);
        clf_channel_destroy(teams[i].channel);
    }
}

/* A patient waiter is always queued, so each signal must end exactly one wait. If a wait that
 * timed out swallowed it, the signaller hangs. */
static int await_signal(struct team *team, clf_deadline deadline)
{
    int result = clf_cond_wait(&team->cond, &team->mutex, deadline);
    if (result == 0) {
        REQUIRE(++team->taken == team->given);
        clf_semaphore_release(&team->woken);
    }
    return result;
}

static void *wait_hastily(void *arg)
{
    struct player *player = arg;
    lock(player->team);
    for (unsigned i = 0; i < player->team->waits; i++)
        succeeded(await_signal(player->team, next_tick(player)));
    clf_mutex_unlock(&player->team->mutex);
    return end_game(player->team);
}

static void *wait_patiently(void *arg)
{
    struct team *team = arg;
    lock(team);
    clf_semaphore_release(&team->woken);
    while (await_signal(team, CLF_FOREVER) == 0)
        continue;
    clf_mutex_unlock(&team->mutex);
    return NULL;
}

static void *send_signals(void *arg)
{
    struct player *player = arg;
    struct team *team = player->team;
    clf_fiber *patient = spawn(wait_patiently, team, (clf_spawn_options){0});
    for (unsigned i = 0;; i++) {
        REQUIRE(clf_semaphore_acquire(&team->woken, CLF_FOREVER) == 0);
        if (PEEK(team->is_over))
            break;
        if (i % 2) /* the signal in between sends the patient one to the back */
            clf_sleep(next_tick(player));
        lock(team);
        team->given++;
        clf_cond_signal(&team->cond);
        clf_mutex_unlock(&team->mutex);
    }
    clf_cancel(patient);
    join(patient);
    return NULL;
}

void coincide_cond(unsigned rounds, uint64_t seed)
{
    play((clf_fn *[ROLES]){wait_hastily, send_signals}, rounds, seed);
}

/* Either side may be the one that comes at the other's deadline. */
static clf_deadline come_early_or_late(struct player *player)
{
    if (random_below(&player->seed, 2))
        clf_sleep(next_tick(player));
    return next_tick(player);
}

static void *send_in_order(void *arg)
{
    struct player *player = arg;
    struct team *team = player->team;
    for (unsigned i = 0; i < team->waits; i++)
        team->given +=
            succeeded(clf_channel_send(team->channel, &team->given, come_early_or_late(player)));
    REQUIRE(clf_channel_close(team->channel) == 0);
    return NULL;
}

static void *receive_in_order(void *arg)
{
    struct player *player = arg;
    for (;;) {
        unsigned item;
        int result = clf_channel_receive(player->team->channel, &item, come_early_or_late(player));
        if (result == -EPIPE)
            return NULL;
        if (succeeded(result))
            REQUIRE(item == player->team->taken++);
    }
}

void coincide_channel(unsigned rounds, uint64_t seed)
{
    play((clf_fn *[ROLES]){send_in_order, receive_in_order}, rounds, seed);
}

static void hold_for_a_tick(struct player *player)
{
    REQUIRE(player->team->given++ == player->team->taken);
    clf_sleep(next_tick(player));
    REQUIRE(player->team->given == ++player->team->taken);
    clf_mutex_unlock(&player->team->mutex);
}

static void *lock_hastily(void *arg)
{
    struct player *player = arg;
    for (unsigned i = 0; i < player->team->waits; i++)
        if (succeeded(clf_mutex_lock(&player->team->mutex, next_tick(player))))
            hold_for_a_tick(player);
    return end_game(player->team);
}

/* It hangs if a wait that timed out was given the mutex, or swallowed the wake. */
static void *lock_patiently(void *arg)
{
    struct player *player = arg;
    while (!PEEK(player->team->is_over)) {
        lock(player->team);
        hold_for_a_tick(player);
    }
    return NULL;
}

void coincide_mutex(unsigned rounds, uint64_t seed)
{
    play((clf_fn *[ROLES]){lock_hastily, lock_patiently, lock_patiently}, rounds, seed);
}
