/* Fibers, and perhaps a plain thread, take turns under a pthread mutex and condition variable. Only
 * libclearfiber-intercept keeps that from blocking the worker on which the holder sleeps. */
#include "soak/scenes.h"

enum {
    PLAYERS = 3,
    ROUNDS = 4,
};

struct table {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    unsigned seats, turns;
};

static void play(void *arg, uint64_t *seed)
{
    struct table *table = arg;
    REQUIRE(pthread_mutex_lock(&table->mutex) == 0);
    unsigned seat = table->seats++;
    for (unsigned round = 0; round < ROUNDS; round++) {
        while (table->turns % PLAYERS != seat)
            REQUIRE(pthread_cond_wait(&table->changed, &table->mutex) == 0);
        unsigned turns = table->turns;
        if (random_below(seed, 4) == 0) /* a cancel may cut it short */
            clf_sleep(clf_after(random_below(seed, 50) * CLF_MICROSECOND));
        table->turns = turns + 1;
        REQUIRE(pthread_cond_broadcast(&table->changed) == 0);
    }
    REQUIRE(pthread_mutex_unlock(&table->mutex) == 0);
}

void take_turns_under_pthread_locks(uint64_t *seed)
{
    struct table table = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};
    struct job others[PLAYERS - 1];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        job_start(&others[i], play, &table, seed);
    job_cancel(&others[0]); /* these waits finish all the same */
    play(&table, seed);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        job_join(&others[i]);
    REQUIRE(table.turns == PLAYERS * ROUNDS);
    REQUIRE(pthread_cond_destroy(&table.changed) == 0 && pthread_mutex_destroy(&table.mutex) == 0);
    count(PTHREAD_TURNS, table.turns);
}
