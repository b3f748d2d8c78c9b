/* Stalls as users meet them. */
#include "stalls.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    WORKERS = 2
};

static struct stalls stalls;
static atomic_uint sleepers;

static uint32_t workers_reported(void)
{
    uint32_t workers = 0;
    for (unsigned i = 0; i < stalls.count; i++)
        workers |= 1U << stalls.kept[i].stall.worker;
    return workers;
}

static void *answer_pings(void *listener)
{
    char ping;
    int fd = clf_accept(*(int *)listener, NULL, NULL, CLF_FOREVER);
    REQUIRE(fd >= 0);
    while (clf_read(fd, &ping, 1, CLF_FOREVER) == 1)
        REQUIRE(clf_write(fd, &ping, 1, CLF_FOREVER) == 1);
    clf_close(fd);
    return NULL;
}

static void ping(int fd)
{
    REQUIRE(write(fd, "p", 1) == 1);
    REQUIRE(read(fd, &(char){0}, 1) == 1);
}

/* On a loaded machine the watchdog may miss the first sleep, so it is repeated. */
SHOWN static void *careless_handler(void *arg)
{
    sleepers++;
    do {
        REQUIRE(sleep(2) == 0);
        clf_yield();
    } while (workers_reported() != (1U << WORKERS) - 1);
    return arg;
}

TEST(plain_sleep_on_every_worker_holds_up_pings)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    REQUIRE(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    REQUIRE(connect(client, (void *)&address, sizeof address) == 0);
    clf_runtime *runtime = start(WORKERS);
    clf_fiber *server = spawn(answer_pings, &listener), *handlers[WORKERS];
    ping(client);

    watch_for_stalls(&stalls, " sleep (");
    for (unsigned i = 0; i < WORKERS; i++)
        handlers[i] = spawn_on(i, careless_handler, NULL);
    AWAIT(sleepers == WORKERS);
    ping(client);
    for (unsigned i = 0; i < WORKERS; i++)
        join(handlers[i]);
    assert_int_equal(clf_watchdog_stop(), 0);
    close(client);
    join(server);
    clf_close(listener);
    stop(runtime);

    for (unsigned i = 0; i < stalls.count; i++) {
        assert_true(stalls.kept[i].stall.is_whole);
        assert_true(HAS_IN_ORDER(stalls.kept[i].text, " sleep (", " careless_handler (",
                                 " clf_fiber_main (", " clf_fiber_root ("));
    }
}

SHOWN static void *lock_and_yield(void *mutex)
{
    pthread_mutex_lock(mutex);
    clf_yield();
    pthread_mutex_unlock(mutex);
    return NULL;
}

/* The holder is queued behind a fiber that blocks its worker, so this never ends by itself. */
static void *crowd_a_pthread_mutex(void *mutex)
{
    for (unsigned i = 0; i < 50; i++)
        spawn_on((unsigned)clf_worker_index(), lock_and_yield, mutex);
    return NULL;
}

static void deadlock_on_a_pthread_mutex(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    start(WORKERS);
    for (unsigned i = 0; i < WORKERS; i++)
        spawn_on(i, crowd_a_pthread_mutex, &mutex);
    /* A loaded machine may have a stall reported before the fiber has reached the mutex. */
    for (uint32_t seen = 0, tries = 1; seen != (1U << WORKERS) - 1; seen |= workers_reported()) {
        watch_for_stalls(&stalls, "pthread_mutex_lock");
        usleep(tries++ * 8 * THRESHOLD / 1000);
        REQUIRE(clf_watchdog_stop() == 0);
        for (unsigned i = 0; i < stalls.count; i++)
            REQUIRE(HAS_IN_ORDER(stalls.kept[i].text, "pthread_mutex_lock", " lock_and_yield (",
                                 " clf_fiber_root ("));
    }
}

TEST(a_pthread_mutex_held_across_a_yield_blocks_both_workers)
{
    child_must_succeed(deadlock_on_a_pthread_mutex);
}

#define PATIENCE (400 * CLF_MILLISECOND)

static void note_length(const clf_stall *stall, void *length)
{
    *(_Atomic int64_t *)length = stall->nanoseconds;
}

/* The turn goes on until it is reported, so the length given shows what was counted. */
static void *stop_the_process(void *length)
{
    usleep(PATIENCE / 2 / 1000);
    kill(getpid(), SIGSTOP);
    AWAIT(*(_Atomic int64_t *)length);
    return NULL;
}

TEST(time_for_which_the_process_is_stopped_does_not_count)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        _Atomic int64_t length = 0;
        REQUIRE(clf_watchdog_start(&(clf_watchdog_options){PATIENCE, note_length, &length}) == 0);
        run_on(1, stop_the_process, &length);
        REQUIRE(length < PATIENCE * 3 / 2);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_true(WIFSTOPPED(status));
    usleep(2 * PATIENCE / 1000);
    kill(child, SIGCONT);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int test_scenarios(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_sleep_on_every_worker_holds_up_pings),
        cmocka_unit_test(a_pthread_mutex_held_across_a_yield_blocks_both_workers),
        cmocka_unit_test(time_for_which_the_process_is_stopped_does_not_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
