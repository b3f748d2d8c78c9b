/* Counts primes on every core: fibers take ranges from one channel, and put counts in another. */
#include <clearfiber.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    RANGES = 100,
    RANGE_SIZE = 10000
};

static clf_channel *ranges, *counts;

static void require(int result, const char *what)
{
    if (result < 0) {
        fprintf(stderr, "%s: %s\n", what, clf_strerror(result));
        exit(1);
    }
}

static bool is_prime(long number)
{
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

static void *count_primes(void *unused)
{
    long start, count = 0;
    /* This ends with -EPIPE once the channel is closed, or -ECANCELED if the group is cancelled. */
    while (clf_channel_receive(ranges, &start, CLF_FOREVER) == 0)
        for (long number = start; number < start + RANGE_SIZE; number++)
            count += is_prime(number);
    clf_channel_send(counts, &count, CLF_FOREVER);
    return unused;
}

static void *share_out(void *unused)
{
    clf_group group = {0};
    require(clf_channel_create(&ranges, sizeof(long), RANGES), "making a channel");
    require(clf_channel_create(&counts, sizeof(long), clf_worker_count(NULL)), "making a channel");
    for (long start = 0; start < RANGES * RANGE_SIZE; start += RANGE_SIZE)
        require(clf_channel_send(ranges, &start, CLF_NO_WAIT), "sending a range");
    clf_channel_close(ranges);

    clf_spawn_options options = {.group = &group, .label = "counter"};
    for (unsigned i = 0; i < clf_worker_count(NULL); i++)
        require(clf_spawn(NULL, count_primes, NULL, &options), "spawning");
    require(clf_group_join(&group, clf_after(60 * CLF_SECOND)), "waiting for the counters");

    long total = 0;
    for (long count; clf_channel_receive(counts, &count, CLF_NO_WAIT) == 0;)
        total += count;
    printf("%ld primes below %d\n", total, RANGES * RANGE_SIZE);
    clf_channel_destroy(ranges);
    clf_channel_destroy(counts);
    return unused;
}

int main(void)
{
    require(clf_run(share_out, NULL, NULL, NULL), "running");
    return 0;
}
