/* Prints the nanoseconds of a yield between two fibers. It is built twice, with the scheduler's
 * events and without them, since one program cannot hold both versions of the worker's loop. */
#include <clearfiber.h>

#include <stdio.h>

enum {
    LAPS = 10000,
    ROUNDS = 15,
};

static void *yield_often(void *arg)
{
    for (int lap = 0; lap < LAPS; lap++)
        clf_yield();
    return arg;
}

/* Keeps the best round, since the two programs run at different times and meet different noise. */
static void *measure(void *best)
{
    for (int round = 0; round < ROUNDS; round++) {
        clf_fiber *other;
        if (clf_spawn(&other, yield_often, NULL, NULL) != 0)
            return NULL;
        int64_t start = clf_after(0).nanoseconds;
        yield_often(NULL);
        double cost = (double)(clf_after(0).nanoseconds - start) / (2 * LAPS);
        if (round == 0 || cost < *(double *)best)
            *(double *)best = cost;
        clf_join(other, NULL, CLF_FOREVER);
    }
    return best;
}

int main(void)
{
    double best;
    void *result;
    if (clf_run(measure, &best, &result, &(clf_options){.workers = 1}) != 0 || !result)
        return 1;
    printf("%f\n", best);
    fflush(stdout);
    return getchar() != EOF;
}
