/* Plain memory that crosses workers, with only the library to order it. */
#include "runtime/sched/stress/stress.h"
#include "runtime/sync/subjects.h"

#include <stdlib.h>

enum {
    WORDS = 128
};

static clf_fiber *spawn_on(unsigned worker, clf_fn *fn, void *arg, const char *label)
{
    return spawn(
        fn, arg,
        (clf_spawn_options){.label = label, .flags = CLF_SPAWN_ON_WORKER, .worker = worker});
}

static void *fill(void *arg)
{
    uint64_t *buffer = arg;
    for (unsigned i = 1; i < WORDS; i++)
        buffer[i] = buffer[0] + i;
    return NULL;
}

static void *check_children(void *rounds)
{
    uint64_t buffer[WORDS];
    for (unsigned round = 0; round < *(unsigned *)rounds; round++) {
        buffer[0] = round;
        clf_fiber *child = spawn_on(1 + round % (clf_worker_count(NULL) - 1), fill, buffer, NULL);
        if (round % 2 || clf_join(child, NULL, clf_after(round % 5000)) != 0)
            join(child);
        for (unsigned i = 0; i < WORDS; i++)
            REQUIRE(buffer[i] == round + i);
        note_progress();
    }
    return NULL;
}

void fill_buffers(unsigned rounds, uint64_t seed)
{
    (void)seed;
    join(spawn_on(0, check_children, &rounds, NULL));
}

struct counter {
    clf_mutex *mutex; /* or NULL */
    unsigned rounds;
    atomic_uint arrivals;
    uint64_t value;
};

/* Neither may start after the other's end, nor end before the other's work, since TSan could
 * then find them ordered. */
static void meet(struct counter *counter, unsigned arrivals)
{
    for (ADD(counter->arrivals, 1); PEEK(counter->arrivals) < arrivals;)
        continue;
}

static void *count(void *arg)
{
    struct counter *counter = arg;
    meet(counter, 2);
    for (unsigned i = 0; i < counter->rounds; i++) {
        REQUIRE(!counter->mutex || clf_mutex_lock(counter->mutex, CLF_FOREVER) == 0);
        counter->value++;
        if (counter->mutex)
            clf_mutex_unlock(counter->mutex);
        note_progress();
    }
    meet(counter, 4);
    return NULL;
}

static uint64_t count_on_two_workers(clf_mutex *mutex, unsigned rounds)
{
    struct counter counter = {.mutex = mutex, .rounds = rounds};
    clf_fiber *left = spawn_on(0, count, &counter, "left");
    join(spawn_on(1, count, &counter, "right"));
    join(left);
    return counter.value;
}

void count_under_mutex(unsigned rounds, uint64_t seed)
{
    (void)seed;
    REQUIRE(count_on_two_workers(&(clf_mutex){0}, rounds) == 2 * (uint64_t)rounds);
}

void count_racily(unsigned rounds, uint64_t seed)
{
    (void)seed;
    count_on_two_workers(NULL, rounds);
}

struct handover {
    const struct subject *subject;
    struct object *object;
    clf_fiber *waiter;
    uint64_t seed;
    unsigned message; /* plain: the object must publish it */
};

static void *wait_and_free(void *arg)
{
    struct handover *handover = arg;
    struct object *object = handover->object;
    REQUIRE(handover->subject->wait(object, CLF_FOREVER) == 0 && handover->message == 1);
    clf_channel_destroy(object->channel);
    free(object);
    return NULL;
}

static int start_waiter(void *arg)
{
    struct handover *handover = arg;
    uint32_t flags = random_below(&handover->seed, 2) ? CLF_SPAWN_MIGRATABLE : 0;
    handover->waiter = spawn(wait_and_free, handover, (clf_spawn_options){.flags = flags});
    for (unsigned spins = random_below(&handover->seed, 2000);
         spins > 0 && !clf_wait_reason(handover->waiter); spins--)
        continue;
    handover->message = 1;
    return 0;
}

void free_at_once(unsigned rounds, uint64_t seed)
{
    while (rounds--) {
        for (const struct subject *subject = subjects; subject->reason; subject++) {
            struct handover handover = {.subject = subject,
                                        .object = calloc(1, sizeof(struct object)),
                                        .seed = random_below(&seed, -1U)};
            REQUIRE(handover.object);
            subject->obstruct(handover.object, start_waiter, &handover);
            join(handover.waiter);
            note_progress();
        }
    }
}
