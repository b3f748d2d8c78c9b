/* A program as a release's user built it. It may use only what 1.0 has.
 * Usage: subject spin MILLISECONDS   computes for that much CPU time, under two labels
 *        subject waits FILE          writes a wait profile
 *        subject park                parks fibers in several ways, says "ready", and reads stdin */
#include <clearfiber.h>

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEEP_FRAME __attribute__((noinline))

static clf_group group;
static clf_mutex locks[2];
static clf_barrier both_hold_one;

static void require(long result)
{
    if (result < 0)
        errx(1, "%s", clf_strerror((int)result));
}

static void spawn(clf_fn *fn, void *arg, const char *label)
{
    require(clf_spawn(NULL, fn, arg, &(clf_spawn_options){.group = &group, .label = label}));
}

/* Its frame is larger than a small copy of the stack. */
static KEEP_FRAME void compute(void)
{
    volatile char frame[2048];
    for (unsigned i = 0; i < 200000; i++)
        frame[i % sizeof frame] = (char)i;
}

static void *serve(void *milliseconds)
{
    while (clock() < strtol(milliseconds, NULL, 10) * (CLOCKS_PER_SEC / 1000)) {
        compute();
        clf_yield();
    }
    return NULL;
}

static void *spin(void *milliseconds)
{
    spawn(serve, milliseconds, "GET /a");
    spawn(serve, milliseconds, "GET /b");
    return NULL;
}

static void *hold_lock(void *unused)
{
    require(clf_mutex_lock(&locks[0], CLF_FOREVER));
    require(clf_sleep(clf_after(CLF_MILLISECOND)));
    clf_mutex_unlock(&locks[0]);
    return unused;
}

static void *waits(void *path)
{
    require(clf_wait_profile_start(path, NULL));
    for (int i = 0; i < 20; i++)
        spawn(hold_lock, NULL, "PUT /cache");
    require(clf_group_join(&group, CLF_FOREVER));
    require(clf_wait_profile_stop());
    return NULL;
}

static void *transfer(void *first)
{
    require(clf_mutex_lock(first, CLF_FOREVER));
    require(clf_barrier_wait(&both_hold_one, CLF_FOREVER));
    require(clf_mutex_lock(first == &locks[0] ? &locks[1] : &locks[0], CLF_FOREVER));
    return NULL;
}

static void *nap(clf_coro *self, void *unused)
{
    (void)self;
    require(clf_sleep(clf_after(3600 * CLF_SECOND)));
    return unused;
}

static void *nest(void *unused)
{
    clf_coro *coro;
    require(clf_coro_create(&coro, nap, NULL));
    clf_coro_resume(coro, unused);
    clf_coro_destroy(coro);
    return unused;
}

static void *read_pipe(void *unused)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        err(1, "pipe");
    require(clf_read(ends[0], &byte, 1, CLF_FOREVER));
    return unused;
}

static void *park(void *unused)
{
    require(clf_barrier_init(&both_hold_one, 2));
    spawn(transfer, &locks[0], "left");
    spawn(transfer, &locks[1], "right");
    spawn(nest, NULL, "nested");
    spawn(read_pipe, NULL, "reader");
    /* Both transfers need a second turn, to get from the barrier to the second mutex. */
    for (clf_counters now = {0}; now.parked < 4; clf_yield())
        require(clf_counters_read(NULL, &now));
    spawn(nest, NULL, "late");

    char byte;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama: the tracers are our siblings */
    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
        err(1, "standard input or output");
    _exit(0);
    return unused;
}

int main(int argc, char **argv)
{
    clf_fn *scene = NULL;
    if (argc == 3 && strcmp(argv[1], "spin") == 0)
        scene = spin;
    else if (argc == 3 && strcmp(argv[1], "waits") == 0)
        scene = waits;
    else if (argc == 2 && strcmp(argv[1], "park") == 0)
        scene = park;
    else
        errx(2, "give one of: spin MILLISECONDS, waits FILE, park");
    require(clf_run(scene, argv[2], NULL, &(clf_options){.workers = 1}));
    return 0;
}
