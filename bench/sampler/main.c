/* What sampling at 100 Hz adds to a fixed amount of work, in CPU time. Starting and stopping are
 * outside the measure. A shared machine's speed drifts by more than the cost, so the work is timed
 * in short slices, each against its neighbours: a slice that was interrupted stands out from them.
 * The result is the time taken for each 100 ms of undisturbed work.
 *
 * gperftools runs in a process of its own, as it brings libunwind along. */
#include "harness.h"

#include <clearfiber.h>
#include <clearfiber/sampler.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define GPERFTOOLS "libprofiler.so.0"
#define SLICES 4000 /* of about 50 microseconds */
#define IN_FIBER (-1)

static double cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double slices[SLICES];

__attribute__((noinline)) static void work(long depth)
{
    if (depth > 0) {
        work(depth - 1);
        __asm__ volatile("");
        return;
    }
    double before = cpu_ns();
    for (size_t slice = 0; slice < SLICES; slice++) {
        for (uint64_t i = 0, value = 1; i < 40000; i++) {
            value = value * 0x9e3779b97f4a7c15 + i;
            __asm__ volatile("" : "+r"(value));
        }
        double now = cpu_ns();
        slices[slice] = now - before;
        before = now;
    }
}

static double median(double a, double b, double c)
{
    double low = a < b ? a : b, high = a < b ? b : a;
    return c < low ? low : c > high ? high : c;
}

static double timed_work(long depth)
{
    work(depth);
    double taken = 0, undisturbed = 0;
    for (size_t i = 1; i + 1 < SLICES; i++) {
        taken += slices[i];
        undisturbed += median(slices[i - 1], slices[i], slices[i + 1]);
    }
    return 100e6 * taken / undisturbed;
}

static void *fiber_work(void *cost)
{
    clf_set_label("bench");
    *(double *)cost = timed_work(30);
    return NULL;
}

static double workload(long depth)
{
    double cost = 0;
    if (depth != IN_FIBER)
        return timed_work(depth);
    bench_require(clf_run(fiber_work, &cost, NULL, &(clf_options){.workers = 1}) == 0, "clf_run");
    return cost;
}

/* The child's part. */
static int measure(const char *profiler, long depth)
{
    char path[] = "/tmp/clearfiber-bench-XXXXXX";
    int fd = mkstemp(path);
    bench_require(fd >= 0, "making a file");
    void *peer = NULL;
    if (strcmp(profiler, "ours") == 0) {
        bench_require(clf_sampler_start(path, NULL) == 0, "starting the sampler");
    } else if (strcmp(profiler, "gperftools") == 0) {
        peer = dlopen(GPERFTOOLS, RTLD_NOW);
        bench_require(peer && ((int (*)(const char *))dlsym(peer, "ProfilerStart"))(path),
                      "starting gperftools");
        close(STDERR_FILENO); /* it prints its counts */
    }
    unlink(path);
    double cost = workload(depth);
    if (peer)
        ((void (*)(void))dlsym(peer, "ProfilerStop"))();
    printf("%f\n", cost / 1e6);
    fflush(stdout);
    return getchar() != EOF;
}

static double run(const char *profiler)
{
    char depth[24];
    snprintf(depth, sizeof depth, "%ld", bench_parameter());
    return bench_run_process((const char *[]){"/proc/self/exe", "--child", profiler, depth, NULL})
        .printed;
}

#define SIDE(name)                      \
    static double name(long operations) \
    {                                   \
        (void)operations;               \
        return run(#name);              \
    }
SIDE(ours)
SIDE(gperftools)
SIDE(unsampled)

#define CASE(title, depth, peer_title, peer_side, least_ratio)                                     \
    {                                                                                              \
        .name = (title), .ours = ours, .peer_name = (peer_title), .peer = (peer_side),             \
        .operations = 1, .unit = "ms", .parameter = (depth), .target = (least_ratio), .turns = 21, \
        .heavy = (depth) != 30                                                                     \
    }

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "--child") == 0)
        return measure(argv[2], strtol(argv[3], NULL, 10));
    bench_fn *peer = dlopen(GPERFTOOLS, RTLD_LAZY) ? gperftools : NULL;
    const double within_2_percent = 1 / 1.02;
    const struct bench_case cases[] = {
        CASE("30 frames deep", 30, "unsampled", unsampled, within_2_percent),
        CASE("30 frames deep", 30, "gperftools", peer, 0),
        CASE("30 frames deep, in a labelled fiber", IN_FIBER, "unsampled", unsampled,
             within_2_percent),
        CASE("200 frames deep", 200, "unsampled", unsampled, within_2_percent),
        CASE("200 frames deep", 200, "gperftools", peer, 0),
        CASE("1,000 frames deep", 1000, "unsampled", unsampled, within_2_percent),
    };
    return bench_main(argc, argv, "CPU time for 100 ms of work, while sampled at 100 Hz.", cases,
                      sizeof cases / sizeof *cases);
}
