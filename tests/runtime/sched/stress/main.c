/* usage: stress SCENE WORKERS ROUNDS [SEED]
 * Prints nothing unless a check fails. A seed fixes each task's choices, but not their timing.
 * $HANG_SECONDS without progress, by default 60, count as a hang. */
#include "runtime/sched/stress/stress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    scene_fn *run;
} scenes[] = {
    {"mix", mix},
    {"cond", coincide_cond},
    {"channel", coincide_channel},
    {"mutex", coincide_mutex},
    {"free", free_at_once},
    {"buffer", fill_buffers},
    {"counter", count_under_mutex},
    {"race", count_racily},
};

atomic_long hang_seconds = 60;
static atomic_bool has_progressed;
static clf_future finished;

void note_progress(void)
{
    if (!PEEK(has_progressed))
        atomic_store_explicit(&has_progressed, true, memory_order_relaxed);
}

static void *watch(void *arg)
{
    for (long idle = 0; clf_future_get(&finished, NULL, clf_after(CLF_SECOND)) != 0;) {
        bool is_idle = !atomic_exchange_explicit(&has_progressed, false, memory_order_relaxed);
        idle = is_idle ? idle + 1 : 0;
        bool has_hung = idle >= PEEK(hang_seconds);
        REQUIRE(!has_hung);
    }
    return arg;
}

static void run(scene_fn *scene, unsigned workers, unsigned rounds, uint64_t seed)
{
    pthread_t watchdog;
    clf_runtime *runtime;
    REQUIRE(pthread_create(&watchdog, NULL, watch, NULL) == 0);
    REQUIRE(clf_runtime_start(&runtime,
                              &(clf_options){.workers = workers, .blocking_threads = 2}) == 0);
    scene(rounds, seed);
    REQUIRE(clf_runtime_stop(runtime, CLF_FOREVER) == 0);
    REQUIRE(clf_future_set(&finished, NULL) == 0 && pthread_join(watchdog, NULL) == 0);
}

int main(int argc, char **argv)
{
    const char *seconds = getenv("HANG_SECONDS");
    if (seconds)
        hang_seconds = strtol(seconds, NULL, 10);
    for (size_t i = 0; argc >= 4 && i < COUNT_OF(scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            run(scenes[i].run, (unsigned)strtoul(argv[2], NULL, 10),
                (unsigned)strtoul(argv[3], NULL, 10), argc > 4 ? strtoull(argv[4], NULL, 10) : 1);
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENE WORKERS ROUNDS [SEED]\n", argv[0]);
    return 2;
}
