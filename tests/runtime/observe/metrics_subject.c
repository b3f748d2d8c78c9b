/* Prints the metrics of a process with three runtimes, a held worker, and awkward names. */
#include "runtime/sched/fibers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AWKWARD "a\"} 1\n\\\xff\xc3\xa9\x1b"

static atomic_bool is_holding, may_end;

static void *hold(void *argument)
{
    for (is_holding = true; !may_end;)
        usleep(1000);
    return argument;
}

int main(void)
{
    clf_runtime *runtimes[3];
    const char *names[] = {AWKWARD, AWKWARD, NULL};
    for (unsigned i = 0; i < 3; i++)
        REQUIRE(clf_runtime_start(&runtimes[i], &(clf_options){.workers = 2, .name = names[i]}) ==
                0);
    clf_blocking_pool *pools[2];
    for (unsigned i = 0; i < 2; i++) {
        REQUIRE(clf_blocking_pool_create(&pools[i], AWKWARD, 3) == 0);
        REQUIRE(clf_blocking_on(pools[i], identity, NULL, NULL, CLF_FOREVER) == 0);
    }
    clf_spawn_options options = {
        .runtime = runtimes[2], .label = AWKWARD, .flags = CLF_SPAWN_ON_WORKER, .worker = 1};
    clf_detach(spawn_with(hold, NULL, options));
    while (!is_holding)
        usleep(1000);
    for (unsigned i = 0; i < 7; i++)
        clf_detach(spawn_with(identity, NULL, options));
    usleep(20000);

    char *text;
    size_t length;
    REQUIRE(clf_metrics_format(&text, &length) == 0 && fwrite(text, 1, length, stdout) == length);
    free(text);
    may_end = true;
    for (unsigned i = 0; i < 3; i++)
        stop(runtimes[i]);
    return clf_blocking_pool_destroy(pools[0]) || clf_blocking_pool_destroy(pools[1]);
}
