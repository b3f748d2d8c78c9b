/* For tests that count turns. They plant a fault by writing to the worker from inside a turn. */
#ifndef CLF_TEST_TURNS_H
#define CLF_TEST_TURNS_H

#include "runtime/sched/fibers.h"
#include "sched/wait.h"

#include <sys/socket.h>
#include <unistd.h>

static inline void compute_for(int64_t nanoseconds)
{
    for (int64_t end = clf__now() + nanoseconds; clf__now() < end;)
        continue;
}

static inline void spawn_at(int priority, clf_group *group, clf_fn *fn, void *arg)
{
    clf_detach(spawn_with(fn, arg, (clf_spawn_options){.group = group, .priority = priority}));
}

static inline void open_pair(int ends[2])
{
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
}

static inline void close_pair(const int ends[2])
{
    REQUIRE(clf_close(ends[0]) == 0 && clf_close(ends[1]) == 0);
}

static inline void send_byte(int fd)
{
    REQUIRE(write(fd, "x", 1) == 1);
}

static inline void receive_byte(int fd)
{
    REQUIRE(clf_read(fd, &(char){0}, 1, CLF_FOREVER) == 1);
}

static const uint32_t backends[] = {CLF_IO_EPOLL, CLF_IO_URING};

static inline void *run_with(uint32_t backend, unsigned workers, clf_fn *fn, void *arg)
{
    void *result;
    REQUIRE(clf_run(fn, arg, &result, &(clf_options){.workers = workers, .io = backend}) == 0);
    return result;
}

#endif
