/* Goes wrong on request, so that each tool of recipes.md has something to find.
 * Usage: trouble waits FILE | sample FILE | stall | deadlock | hang | overflow */
#include <clearfiber.h>
#ifdef WITH_SAMPLER
#include <clearfiber/sampler.h>
#endif

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *path;
static clf_group fibers;
static clf_mutex locks[2];

static void require(int result)
{
    if (result < 0)
        errx(1, "%s", clf_strerror(result));
}

static void spawn(clf_fn *fn, void *arg, const char *label)
{
    require(clf_spawn(NULL, fn, arg, &(clf_spawn_options){.group = &fibers, .label = label}));
}

/* Holds a lock while it waits for something else. */
static void *update_cache(void *unused)
{
    require(clf_mutex_lock(&locks[0], CLF_FOREVER));
    clf_sleep(clf_after(5 * CLF_MILLISECOND));
    clf_mutex_unlock(&locks[0]);
    return unused;
}

static void serve_requests(void)
{
    for (int i = 0; i < 20; i++)
        spawn(update_cache, NULL, "PUT /cache");
    require(clf_group_join(&fibers, CLF_FOREVER));
}

static void *profile_waits(void *unused)
{
    require(clf_wait_profile_start(path, NULL));
    serve_requests();
    require(clf_wait_profile_stop());
    return unused;
}

#ifdef WITH_SAMPLER
static void compute(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

static void *profile_cpu(void *unused)
{
    clf_sampler_options options = {.frequency = 250};
    require(clf_sampler_start(path, &options));
    compute();
    require(clf_sampler_stop());
    return unused;
}
#endif

static void print_and_exit(const clf_stall *stall, void *unused)
{
    (void)unused;
    _exit(write(STDERR_FILENO, stall->text, strlen(stall->text)) < 0);
}

static void *careless_handler(void *unused)
{
    clf_set_label("GET /report");
    clf_watchdog_options options = {.threshold = 50 * CLF_MILLISECOND, .report = print_and_exit};
    require(clf_watchdog_start(&options));
    sleep(100); /* stops the whole worker, as clf_sleep would not */
    return unused;
}

static clf_barrier both_hold_one;

static void *transfer(void *first)
{
    clf_mutex *second = first == &locks[0] ? &locks[1] : &locks[0];
    require(clf_mutex_lock(first, CLF_FOREVER));
    require(clf_barrier_wait(&both_hold_one, CLF_FOREVER));
    require(clf_mutex_lock(second, CLF_FOREVER));
    return NULL;
}

static void start_deadlock(void)
{
    require(clf_barrier_init(&both_hold_one, 2));
    spawn(transfer, &locks[0], "left");
    spawn(transfer, &locks[1], "right");
    for (clf_counters now = {0}; now.parked < 2; clf_yield())
        require(clf_counters_read(NULL, &now));
}

static void *hang(void *unused)
{
    start_deadlock();
    warnx("hanging, as process %d", (int)getpid());
    return unused;
}

static void *dump_deadlock(void *unused)
{
    (void)unused;
    start_deadlock();
    require(clf_dump(STDERR_FILENO));
    exit(0);
}

static __attribute__((noinline)) long parse_list(long depth)
{
    volatile long item = depth;
    return depth > 0 ? parse_list(depth - 1) + item : 0;
}

static void *overflow(void *unused)
{
    clf_set_label("parser");
    return parse_list(1000000) ? unused : NULL;
}

static const struct scene {
    const char *name;
    clf_fn *fn;
    int arguments;
} scenes[] = {
#ifdef WITH_SAMPLER
    {"sample", profile_cpu, 1},
#endif
    {"waits", profile_waits, 1}, {"stall", careless_handler, 0}, {"deadlock", dump_deadlock, 0},
    {"hang", hang, 0},           {"overflow", overflow, 0},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (argc == 2 + scenes[i].arguments && strcmp(argv[1], scenes[i].name) == 0) {
            path = argv[2];
            require(clf_run(scenes[i].fn, NULL, NULL, &(clf_options){.workers = 1}));
            return 0;
        }
    }
    errx(2, "give one of: waits FILE, sample FILE, stall, deadlock, hang, overflow");
}
