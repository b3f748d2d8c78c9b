#include "workloads.h"

#include <clearfiber.h>
#include <stdio.h>

static void run(clf_fn *fn, void *arg, unsigned workers)
{
    bench_require(clf_run(fn, arg, NULL, &(clf_options){.workers = workers}) == 0, "running");
}

static void spawn(clf_fn *fn, void *arg, const clf_spawn_options *options)
{
    bench_require(clf_spawn(NULL, fn, arg, options) == 0, "spawning");
}

static clf_channel *unbuffered_channel(void)
{
    clf_channel *channel;
    bench_require(clf_channel_create(&channel, sizeof(long), 0) == 0, "making a channel");
    return channel;
}

/* A chain of dependent steps, which a busy hyperthread next door hardly slows. */
static void *compute(void *unused)
{
    uint64_t state = 1;
    for (int step = 0; step < 100000; step++) {
        state *= 0x9e3779b97f4a7c15;
        __asm__ volatile("" : "+r"(state));
    }
    return unused;
}

static void *spawn_computers(void *count)
{
    for (long i = 0; i < *(long *)count; i++)
        spawn(compute, NULL, NULL);
    return NULL;
}

static double compute_on(unsigned workers, long fibers)
{
    double start = bench_now_ns();
    run(spawn_computers, &fibers, workers);
    return bench_now_ns() - start;
}

double compute_on_two(long operations)
{
    return compute_on(2, operations);
}

double compute_on_one(long operations)
{
    return compute_on(1, operations);
}

struct waking {
    long count;
    double pause, woken_at, cost;
    clf_semaphore call, answer;
};

static void *be_woken(void *argument)
{
    struct waking *waking = argument;
    for (long i = 0; i < waking->count; i++) {
        clf_semaphore_acquire(&waking->call, CLF_FOREVER);
        waking->cost += bench_now_ns() - waking->woken_at;
        clf_semaphore_release(&waking->answer);
    }
    return NULL;
}

static void *wake_repeatedly(void *argument)
{
    struct waking *waking = argument;
    spawn(be_woken, waking, &(clf_spawn_options){.flags = CLF_SPAWN_ON_WORKER, .worker = 1});
    for (long i = 0; i < waking->count; i++) {
        double until = bench_now_ns() + waking->pause;
        while ((waking->woken_at = bench_now_ns()) < until)
            continue;
        clf_semaphore_release(&waking->call);
        while (clf_semaphore_acquire(&waking->answer, CLF_NO_WAIT) != 0)
            for (double retry = bench_now_ns() + 1000; bench_now_ns() < retry;)
                continue;
    }
    return NULL;
}

/* From the wake until the fiber runs, after its worker has been idle for `pause`. */
static double wake_after(double pause, long count)
{
    struct waking waking = {.count = count, .pause = pause};
    run(wake_repeatedly, &waking, 2);
    return waking.cost;
}

double wake_searching_worker(long operations)
{
    return wake_after(2000, operations);
}

double wake_sleeping_worker(long operations)
{
    return wake_after(200000, operations);
}

struct node {
    clf_channel *parent;
    long first, size;
};

/* Each node sends its parent the sum of its ten children's numbers. */
static void *skynet(void *argument)
{
    struct node self = *(struct node *)argument, children[10];
    long sum = self.size == 1 ? self.first : 0;
    if (self.size > 1) {
        clf_channel *channel = unbuffered_channel();
        for (long i = 0; i < 10; i++) {
            children[i] = (struct node){channel, self.first + i * self.size / 10, self.size / 10};
            spawn(skynet, &children[i], NULL);
        }
        for (long i = 0, part; i < 10; i++, sum += part)
            clf_channel_receive(channel, &part, CLF_FOREVER);
        clf_channel_destroy(channel);
    }
    clf_channel_send(self.parent, &sum, CLF_FOREVER);
    return NULL;
}

static void *time_skynet(void *unused)
{
    long sum = 0;
    double start = bench_now_ns();
    struct node root = {unbuffered_channel(), 0, 1000000};
    spawn(skynet, &root, NULL);
    clf_channel_receive(root.parent, &sum, CLF_FOREVER);
    printf("%f\n", bench_now_ns() - start);
    bench_require(sum == 499999500000, "the sum is right");
    clf_channel_destroy(root.parent);
    return unused;
}

int skynet_main(void)
{
    run(time_skynet, NULL, 2);
    fflush(stdout);
    getchar(); /* the caller reads our peak memory first */
    return 0;
}
