/* Name resolution, which never reaches DNS. */
#include "runtime/io/io.h"
#include "support/wrap.h"

#include <netdb.h>
#ifdef __GLIBC__
#include <nss.h>
#endif

static clf_future resolver_is_busy, resolver_may_finish;
static atomic_bool resolver_has_finished;
static int mock_status;

WRAP(int, getaddrinfo, const char *node, const char *service, const struct addrinfo *hints,
     struct addrinfo **results)
{
    if (mock_status) {
        errno = EMFILE;
        return mock_status;
    }
    if (node && strcmp(node, "slow") == 0) {
        clf_future_set(&resolver_is_busy, NULL);
        await_future(&resolver_may_finish);
        EQUAL(strcmp(node, "slow"), 0);
        node = "127.0.0.1";
        resolver_has_finished = true;
    }
    return __real_getaddrinfo(node, service, hints, results);
}

static int resolve(const char *node, int flags, clf_deadline deadline)
{
    struct addrinfo *results, hints = {.ai_family = AF_INET, .ai_flags = flags};
    int error = clf_getaddrinfo(node, "80", &hints, &results, deadline);
    EQUAL(results == NULL, error != 0);
    if (results) {
        struct sockaddr_in address;
        memcpy(&address, results->ai_addr, sizeof address);
        EQUAL(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
        EQUAL(ntohs(address.sin_port), 80);
        freeaddrinfo(results);
    }
    return error;
}

ANYWHERE_TEST(numbers_resolve)
{
    EQUAL(resolve("127.0.0.1", AI_NUMERICHOST, CLF_FOREVER), 0);
    EQUAL(resolve(NULL, 0, CLF_FOREVER), 0);
    EQUAL(resolve("no number", AI_NUMERICHOST, CLF_FOREVER), -ENOENT);
    EQUAL(clf_getaddrinfo("127.0.0.1", NULL, NULL, NULL, CLF_FOREVER), -EINVAL);
    if (clf_cancel(clf_self()) == 0)
        EQUAL(resolve("127.0.0.1", AI_NUMERICHOST, CLF_FOREVER), -ECANCELED);
    else
        EQUAL(resolve("127.0.0.1", AI_NUMERICHOST, CLF_NO_WAIT), 0);
}

IO_TEST_ON(localhost_resolves, 2)
{
#ifdef __GLIBC__ /* musl always asks /etc/hosts first */
    EQUAL(__nss_configure_lookup("hosts", "files"), 0);
#endif
    if (!gethostbyname("localhost"))
        skip_because("/etc/hosts does not name localhost");
    EQUAL(resolve("localhost", 0, CLF_FOREVER), 0);
}

ANYWHERE_TEST(resolver_failures_become_errno_values)
{
    static const int pairs[][2] = {{EAI_NONAME, ENOENT}, {EAI_AGAIN, EAGAIN},
                                   {EAI_MEMORY, ENOMEM}, {EAI_FAIL, EIO},
                                   {EAI_SYSTEM, EMFILE}, {EAI_BADFLAGS, EINVAL}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        mock_status = pairs[i][0];
        EQUAL(resolve("127.0.0.1", 0, CLF_FOREVER), -pairs[i][1]);
    }
}

static void *resolve_slowly(void *arg)
{
    char name[] = "slow";
    EQUAL(resolve(name, AI_NUMERICHOST, CLF_FOREVER), -ECANCELED);
    explicit_bzero(name, sizeof name);
    return arg;
}

THREAD_TEST(an_abandoned_lookup_goes_on_and_the_runtime_waits)
{
    clf_runtime *runtime = start(1);
    clf_fiber *fiber = spawn(resolve_slowly, NULL);
    await_future(&resolver_is_busy);
    cancel_and_join(fiber);
    EQUAL(clf_runtime_stop(runtime, SOON), -ETIMEDOUT);
    clf_future_set(&resolver_may_finish, NULL);
    stop(runtime);
    REQUIRE(resolver_has_finished);
}

IO_TEST_ON(a_slow_lookup_times_out, 1)
{
    EQUAL(resolve("slow", AI_NUMERICHOST, SOON), -ETIMEDOUT);
    clf_future_set(&resolver_may_finish, NULL);
}

static void *wait_at_the_gate(void *entered)
{
    count_one(entered);
    return await_future(&resolver_may_finish);
}

static void *block_at_the_gate(void *entered)
{
    return RESULT(clf_blocking(wait_at_the_gate, entered, NULL, CLF_FOREVER));
}

static void *look_up_at_the_gate(void *arg)
{
    EQUAL(resolve("slow", AI_NUMERICHOST, CLF_FOREVER), 0);
    return arg;
}

static void *open_fifo(void *arg)
{
    EQUAL(clf_close(clf_open("pool-fifo", O_RDONLY, 0, CLF_FOREVER)), 0);
    return arg;
}

static void *fill_each_pool_in_turn(void *arg)
{
    clf_group held = {0};
    atomic_uint entered = 0;
    for (int i = 0; i < 3; i++)
        spawn_into(&held, block_at_the_gate, &entered, 0);
    while (entered < 2)
        clf_sleep(SOON);
    EQUAL(resolve("127.0.0.1", AI_NUMERICHOST, CLF_FOREVER), 0);

    spawn_into(&held, look_up_at_the_gate, NULL, 0);
    await_future(&resolver_is_busy);
    EQUAL(resolve("127.0.0.1", AI_NUMERICHOST, SOON), -ETIMEDOUT);
    int file = clf_open("pool-log", O_WRONLY | O_CREAT, 0600, CLF_FOREVER);
    REQUIRE(clf_write(file, "x", 1, CLF_FOREVER) == 1 && clf_fdatasync(file, CLF_FOREVER) == 0);
    REQUIRE(clf_close(file) == 0 && clf_unlink("pool-log", CLF_FOREVER) == 0);

    EQUAL(mkfifo("pool-fifo", 0600), 0);
    clf_fiber *opener = once_parked(spawn(open_fifo, NULL));
    EQUAL(clf_stat(".", &(struct stat){0}, SOON), -ETIMEDOUT);
    int lingering = open_ends(TCP).out;
    EQUAL(
        setsockopt(lingering, SOL_SOCKET, SO_LINGER, &(struct linger){1, 1}, sizeof(struct linger)),
        0);
    EQUAL(clf_close(lingering), 0);

    REQUIRE(open("pool-fifo", O_WRONLY) >= 0 && unlink("pool-fifo") == 0 && entered == 2);
    join(opener);
    clf_future_set(&resolver_may_finish, NULL);
    join_group(&held);
    return arg;
}

THREAD_TEST(each_kind_of_blocking_call_queues_only_behind_its_own)
{
    clf_options options = {
        .workers = 1, .blocking_threads = 2, .file_threads = 1, .resolver_threads = 1};
    EQUAL(clf_run(fill_each_pool_in_turn, NULL, NULL, &options), 0);
}

static void *resolve_until(void *deadline)
{
    return RESULT(resolve("slow", AI_NUMERICHOST, *(clf_deadline *)deadline));
}

IO_TEST_ON(a_lookup_that_had_finished_does_not_time_out_on_a_held_worker, 1)
{
    /* A round counts only if the lookup was over in time, which on a loaded machine it may not be.
     */
    for (int64_t allowed = 10 * CLF_MILLISECOND;; allowed *= 2) {
        clf_deadline deadline = clf_after(allowed);
        clf_fiber *asker = spawn(resolve_until, &deadline);
        clf_yield(); /* for it, */
        clf_yield(); /* and for the lookup's own fiber */
        clf_future_set(&resolver_may_finish, NULL);
        while (clf_wait_reason(asker) && clf_after(0).nanoseconds < deadline.nanoseconds)
            usleep(100); /* which holds the worker */
        bool was_in_time = !clf_wait_reason(asker);
        while (clf_after(0).nanoseconds < deadline.nanoseconds + CLF_MILLISECOND)
            usleep(100);
        if (result_of(asker) == 0 && was_in_time)
            return;
        REQUIRE(allowed < 10 * CLF_SECOND);
    }
}
