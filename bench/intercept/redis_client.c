/* Makes requests of Redis on many connections, and prints this process's CPU time for them in
 * microseconds. Connecting and a first request on each are left out.
 * usage: CLIENT hiredis|threads|pool|own PORT CONNECTIONS REQUESTS */
#include "harness.h"

#include <clearfiber.h>
#include <clearfiber/intercept.h>

#include <hiredis/hiredis.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COMMAND "ECHO %s", "sixteen bytes ok"

static clf_fn *exchange;
static long connections, requests;
static redisContext **contexts;

static bool has_threads;
static pthread_barrier_t threads_are_warm;
static clf_waitgroup fibers_are_warm;
static atomic_long arrivals;
static double cpu_used;

static void *through_hiredis(void *context)
{
    return redisCommand(context, COMMAND);
}

static void *through_pool(void *context)
{
    void *reply = NULL;
    clf_blocking(through_hiredis, context, &reply, CLF_FOREVER);
    return reply;
}

/* hiredis still buffers, formats and parses, with buffers as large as its own, so that only the
 * I/O differs. */
static void *through_own_calls(void *opaque)
{
    redisContext *context = opaque;
    char input[16 << 10];
    void *reply = NULL;
    redisAppendCommand(context, COMMAND);
    size_t length = sdslen(context->obuf);
    bench_require(clf_write(context->fd, context->obuf, length, CLF_FOREVER) == (ssize_t)length,
                  "writing");
    sdsfree(context->obuf);
    context->obuf = sdsempty();
    while (!reply) {
        ssize_t size = clf_read(context->fd, input, sizeof input, CLF_FOREVER);
        bench_require(size > 0 &&
                          redisReaderFeed(context->reader, input, (size_t)size) == REDIS_OK &&
                          redisReaderGetReply(context->reader, &reply) == REDIS_OK,
                      "reading");
    }
    return reply;
}

static void request(redisContext *context)
{
    redisReply *reply = exchange(context);
    bench_require(reply && reply->len == 16, "Redis answers");
    freeReplyObject(reply);
}

/* Each connection arrives twice. The last to arrive starts the clock, and later stops it. */
static void arrive(void)
{
    struct timespec now;
    if (++arrivals % connections != 0)
        return;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    cpu_used = (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3 - cpu_used;
}

static void *converse(void *context)
{
#ifdef INTERCEPTS
    clf_intercept_begin();
#endif
    request(context);
    arrive();
    if (has_threads) {
        pthread_barrier_wait(&threads_are_warm);
    } else {
        clf_waitgroup_done(&fibers_are_warm);
        clf_waitgroup_wait(&fibers_are_warm, CLF_FOREVER);
    }
    for (long i = 0; i < requests / connections; i++)
        request(context);
    arrive();
#ifdef INTERCEPTS
    clf_intercept_end();
#endif
    if (has_threads) /* so that their exits are not timed */
        pthread_barrier_wait(&threads_are_warm);
    return NULL;
}

static void *spawn_fibers(void *unused)
{
    clf_waitgroup_add(&fibers_are_warm, (size_t)connections);
    for (long i = 0; i < connections; i++)
        bench_require(clf_spawn(NULL, converse, contexts[i], NULL) == 0, "spawning");
    return unused;
}

static void run_threads(void)
{
    pthread_t *threads = calloc((size_t)connections, sizeof *threads);
    bench_require(threads, "allocating");
    pthread_barrier_init(&threads_are_warm, NULL, (unsigned)connections);
    for (long i = 0; i < connections; i++)
        bench_require(pthread_create(&threads[i], NULL, converse, contexts[i]) == 0, "a thread");
    for (long i = 0; i < connections; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

int main(int argc, char **argv)
{
    bench_require(argc == 5, "four arguments");
    has_threads = strcmp(argv[1], "threads") == 0;
    exchange = strcmp(argv[1], "pool") == 0  ? through_pool
               : strcmp(argv[1], "own") == 0 ? through_own_calls
                                             : through_hiredis;
    connections = strtol(argv[3], NULL, 10);
    requests = strtol(argv[4], NULL, 10);
    contexts = calloc((size_t)connections, sizeof(redisContext *));
    bench_require(contexts, "allocating");
    for (long i = 0; i < connections; i++) {
        contexts[i] = redisConnect("127.0.0.1", (int)strtol(argv[2], NULL, 10));
        bench_require(contexts[i] && !contexts[i]->err, "connecting");
    }
    if (has_threads)
        run_threads();
    else
        bench_require(clf_run(spawn_fibers, NULL, NULL, &(clf_options){.workers = 1}) == 0,
                      "running");
    printf("%f\n", cpu_used);
    fflush(stdout);
    getchar();
    return 0;
}
