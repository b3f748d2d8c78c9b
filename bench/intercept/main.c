/* What interception costs: hiredis on 1,000 connections, and the hooks where they only pass on. */
#include "harness.h"
#include "support/server.h"

#include <clearfiber.h>

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

enum {
    THREADS,
    POOL,
    OWN_CALLS
};

static struct server redis;

static struct bench_process run_client(const char *program, const char *way, long requests)
{
    char count[24];
    snprintf(count, sizeof count, "%ld", bench_is_quick() ? 40 : requests);
    return bench_run_process((const char *[]){program, way, redis.port_text,
                                              bench_is_quick() ? "20" : "1000", count, NULL});
}

static struct bench_process run_peer(long requests)
{
    const char *ways[] = {[THREADS] = "threads", [POOL] = "pool", [OWN_CALLS] = "own"};
    return run_client(PEER_CLIENT, ways[bench_parameter()], requests);
}

static double our_cpu(long requests)
{
    return run_client(OUR_CLIENT, "hiredis", requests).printed;
}

static double peers_cpu(long requests)
{
    return run_peer(requests).printed;
}

static double our_memory(long once)
{
    return run_client(OUR_CLIENT, "hiredis", 2000 * once).peak_bytes / (1 << 20);
}

static double peers_memory(long once)
{
    return run_peer(2000 * once).peak_bytes / (1 << 20);
}

/* Both sides call through a pointer: to the hook, or to libc's own function. */
struct loop {
    void *library;
    long operations;
    double nanoseconds;
};

#define FIND(loop, name) ((__typeof__(&(name)))dlsym((loop)->library, #name))

/* sem_wait makes no system call here, which would hide the hook's cost. */
static void *pass_through(void *opaque)
{
    struct loop *loop = opaque;
    __typeof__(&sem_wait) take = FIND(loop, sem_wait);
    sem_t semaphore;
    sem_init(&semaphore, 0, (unsigned)loop->operations);
    double start = bench_now_ns();
    for (long i = 0; i < loop->operations; i++)
        take(&semaphore);
    loop->nanoseconds = bench_now_ns() - start;
    bench_require(sem_trywait(&semaphore) != 0, "every call takes one");
    return NULL;
}

static void *lock_and_unlock(void *opaque)
{
    struct loop *loop = opaque;
    __typeof__(&pthread_mutex_lock) lock = FIND(loop, pthread_mutex_lock);
    __typeof__(&pthread_mutex_unlock) unlock = FIND(loop, pthread_mutex_unlock);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int errors = 0;
    double start = bench_now_ns();
    for (long i = 0; i < loop->operations; i++) {
        errors |= lock(&mutex);
        errors |= unlock(&mutex);
    }
    loop->nanoseconds = bench_now_ns() - start;
    bench_require(errors == 0, "locking");
    return NULL;
}

enum {
    ON_FIBER = 1,
    LOCKS = 2
};

/* Each loop has a second thread, since libc leaves out a lone thread's atomic instructions. */
static double time_loop(void *library, long operations)
{
    struct loop loop = {library, operations, 0};
    clf_fn *fn = bench_parameter() & LOCKS ? lock_and_unlock : pass_through;
    if (bench_parameter() & ON_FIBER) {
        clf_runtime *runtime;
        bench_require(clf_runtime_start(&runtime, &(clf_options){.workers = 1}) == 0 &&
                          clf_spawn(NULL, fn, &loop, NULL) == 0 &&
                          clf_runtime_stop(runtime, CLF_FOREVER) == 0,
                      "running a fiber");
    } else {
        pthread_t thread;
        bench_require(pthread_create(&thread, NULL, fn, &loop) == 0 &&
                          pthread_join(thread, NULL) == 0,
                      "running a thread");
    }
    return loop.nanoseconds;
}

static double hooked(long operations)
{
    return time_loop(RTLD_DEFAULT, operations);
}

static double unhooked(long operations)
{
    void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    bench_require(libc, "finding libc");
    return time_loop(libc, operations);
}

#define CPU(peer_title, way, goal)                                                           \
    {                                                                                        \
        .name = "hiredis, client CPU a request", .peer_name = (peer_title), .ours = our_cpu, \
        .peer = peers_cpu, .operations = 20000, .target = (goal), .unit = "us", .turns = 5,  \
        .unpinned = true, .parameter = (way)                                                 \
    }
#define MEMORY(peer_title, way)                                                             \
    {                                                                                       \
        .name = "hiredis, peak memory", .peer_name = (peer_title), .ours = our_memory,      \
        .peer = peers_memory, .operations = 1, .unit = "MiB", .turns = 1, .unpinned = true, \
        .parameter = (way)                                                                  \
    }
#define HOOK(title, which)                                                      \
    {                                                                           \
        .name = (title), .peer_name = "libc", .ours = hooked, .peer = unhooked, \
        .operations = 100000, .parameter = (which)                              \
    }

int main(int argc, char **argv)
{
    const struct bench_case cases[] = {
        CPU("threads", THREADS, 2),
        CPU("clf_blocking", POOL, 0),
        CPU("our own calls", OWN_CALLS, 0.9),
        MEMORY("threads", THREADS),
        MEMORY("clf_blocking", POOL),
        MEMORY("our own calls", OWN_CALLS),
        HOOK("a call passed on, thread", 0),
        HOOK("a call passed on, fiber", ON_FIBER),
        HOOK("uncontended mutex, thread", LOCKS),
        HOOK("uncontended mutex, fiber", LOCKS | ON_FIBER),
    };
    redis = server_start_redis();
    int status = bench_main(argc, argv, "Blocking libraries on one worker.", cases,
                            sizeof cases / sizeof *cases);
    server_stop(&redis, SIGKILL);
    return status;
}
