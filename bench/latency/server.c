/* Our server. peer.go is the same in Go. */
#include "latency.h"

#include <arpa/inet.h>
#include <clearfiber.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

static long steps_per_slice, steps_per_request;
static clf_spawn_options for_bulk, for_requests;
static int64_t slices;

__attribute__((noinline)) void compute(long steps)
{
    for (uint64_t state = 1; steps > 0; steps--) {
        state *= 0x9e3779b97f4a7c15;
        __asm__ volatile("" : "+r"(state));
    }
}

static void spawn(clf_fn *fn, void *arg, const clf_spawn_options *options)
{
    bench_require(clf_spawn(NULL, fn, arg, options) == 0, "spawning");
}

static void *do_bulk_work(void *unused)
{
    while (!clf_cancelled()) {
        compute(steps_per_slice);
        slices++;
        clf_yield();
    }
    return unused;
}

static bool receive(int fd, int64_t *numbers, size_t count)
{
    for (size_t done = 0, size = count * sizeof *numbers; done < size;) {
        ssize_t got = clf_read(fd, (char *)numbers + done, size - done, CLF_FOREVER);
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static void answer(int fd, const int64_t *numbers, size_t count)
{
    size_t size = count * sizeof *numbers;
    bench_require(clf_write(fd, numbers, size, CLF_FOREVER) == (ssize_t)size, "answering");
}

/* Replaces the time at which it was due with its latency. */
static void *do_timed_request(void *time)
{
    compute(steps_per_request);
    *(int64_t *)time = clf_after(0).nanoseconds - *(int64_t *)time;
    return NULL;
}

static void make_timed_requests(int fd, size_t count)
{
    int64_t *times = calloc(count, sizeof *times);
    if (!times)
        abort();
    bench_require(receive(fd, times, count), "reading the schedule");
    clf_group group = {0};
    clf_spawn_options options = {.priority = for_requests.priority, .group = &group};
    int64_t start = clf_after(0).nanoseconds;
    for (size_t i = 0; i < count; i++) {
        times[i] += start;
        if (times[i] > clf_after(0).nanoseconds) /* to sleep until a past instant would yield */
            clf_sleep((clf_deadline){times[i]});
        spawn(do_timed_request, &times[i], &options);
    }
    clf_group_wait(&group, CLF_FOREVER);
    answer(fd, times, count);
    free(times);
}

static void *serve(void *descriptor)
{
    int fd = (int)(intptr_t)descriptor;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (int64_t count; receive(fd, &count, 1);) {
        if (count > 0) {
            make_timed_requests(fd, (size_t)count);
        } else {
            compute(steps_per_request);
            answer(fd, &(int64_t){slices}, 1);
        }
    }
    clf_close(fd);
    return NULL;
}

static void *accept_connections(void *unused)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bench_require(listener >= 0 && bind(listener, (struct sockaddr *)&address, length) == 0 &&
                      listen(listener, SOMAXCONN) == 0 &&
                      getsockname(listener, (struct sockaddr *)&address, &length) == 0,
                  "listening");
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (int fd; (fd = clf_accept(listener, NULL, NULL, CLF_FOREVER)) >= 0;)
        spawn(serve, (void *)(intptr_t)fd, &for_requests);
    bench_require(false, "accepting");
    return unused;
}

static void *run_server(void *unused)
{
    for (int i = 0; i < BULK_FIBERS; i++)
        spawn(do_bulk_work, NULL, &for_bulk);
    spawn(accept_connections, NULL, &for_requests);
    clf_read(STDIN_FILENO, &unused, 1, CLF_FOREVER);
    _exit(0);
}

int server_main(bool has_priorities, long slice_steps, long request_steps)
{
    steps_per_slice = slice_steps;
    steps_per_request = request_steps;
    if (has_priorities) {
        for_bulk.priority = CLF_PRIORITY_LOW;
        for_requests.priority = CLF_PRIORITY_HIGH;
    }
    return clf_run(run_server, NULL, NULL, &(clf_options){.workers = 1}) != 0;
}
