/* Name resolution, which never reaches DNS. */
#include "runtime/io/io.h"
#include "support/wrap.h"

#include <netdb.h>
#include <nss.h>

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
    EQUAL(__nss_configure_lookup("hosts", "files"), 0);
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
