/* What the tests of interception share. Each has one worker, and a second fiber does what the first
 * waits for. So a call that held the worker would hang its test. */
#ifndef CLF_TEST_INTERCEPT_H
#define CLF_TEST_INTERCEPT_H

#include "runtime/sched/fibers.h"

#include <clearfiber/intercept.h>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

struct scoped {
    clf_fn *fn;
    void *arg;
};

static inline void *run_in_scope(void *opaque)
{
    const struct scoped *scoped = opaque;
    clf_intercept_begin();
    void *result = scoped->fn(scoped->arg);
    clf_intercept_end();
    return result;
}

/* Defines a test whose body intercepts, once on each back end. */
#define SCOPE_TEST(name)                                                              \
    static void name##_body(void);                                                    \
    static void *name##_fiber(void *arg)                                              \
    {                                                                                 \
        name##_body();                                                                \
        return arg;                                                                   \
    }                                                                                 \
    TEST(name)                                                                        \
    {                                                                                 \
        for (uint32_t io = CLF_IO_EPOLL; io <= CLF_IO_URING; io++)                    \
            REQUIRE(clf_run(run_in_scope, &(struct scoped){name##_fiber, NULL}, NULL, \
                            &(clf_options){.workers = 1, .io = io}) == 0);            \
    }                                                                                 \
    static void name##_body(void)

#define FAILS_WITH(error, call) REQUIRE((call) == -1 && errno == (error))

static inline int listen_on_loopback(struct sockaddr_in *address, int backlog)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    REQUIRE(bind(fd, (struct sockaddr *)address, sizeof *address) == 0 && listen(fd, backlog) == 0);
    REQUIRE(getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}) == 0);
    return fd;
}

#endif
