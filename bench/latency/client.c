/* An open loop: a request is sent when it is due, whether or not earlier ones have been answered,
 * and is timed from when it was due. So a server that stalls is charged for every request that it
 * delays. The client spins on a CPU of its own, so that its own wake-ups add nothing. */
#include "latency.h"

#include <arpa/inet.h>
#include <math.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    CONNECTIONS = 64
};

static void send_numbers(int fd, const int64_t *numbers, size_t count)
{
    size_t size = count * sizeof *numbers;
    bench_require(send(fd, numbers, size, MSG_NOSIGNAL) == (ssize_t)size, "sending a request");
}

static void receive_numbers(int fd, int64_t *numbers, size_t count)
{
    size_t size = count * sizeof *numbers;
    bench_require(recv(fd, numbers, size, MSG_WAITALL) == (ssize_t)size, "receiving an answer");
}

static void send_request(int fd)
{
    send_numbers(fd, &(int64_t){0}, 1);
}

static int64_t receive_answer(int fd)
{
    int64_t slices;
    receive_numbers(fd, &slices, 1);
    return slices;
}

/* Poisson arrivals, as from many independent users. They cannot fall in step with the slices. */
static void draw_schedule(int64_t *offsets, size_t count, unsigned short seed)
{
    unsigned short state[3] = {seed, seed, seed};
    double offset = 0;
    for (size_t i = 0; i < count; i++) {
        offset -= log(1 - erand48(state)) * 1e9 / REQUESTS_PER_SECOND;
        offsets[i] = (int64_t)offset;
    }
}

/* Replaces each offset with its request's latency. The connections take requests in rotation. */
static void request_by_socket(const int *connections, int64_t *times, size_t count)
{
    size_t unanswered[CONNECTIONS]; /* each connection's oldest such request */
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    for (uint32_t i = 0; i < CONNECTIONS; i++) {
        struct epoll_event event = {EPOLLIN, {.u32 = i}};
        bench_require(epoll_ctl(epoll, EPOLL_CTL_ADD, connections[i], &event) == 0, "watching");
        unanswered[i] = i;
    }
    double start = bench_now_ns();
    for (size_t sent = 0, answered = 0; answered < count;) {
        struct epoll_event event;
        if (sent < count && bench_now_ns() - start >= (double)times[sent]) {
            send_request(connections[sent++ % CONNECTIONS]);
        } else if (epoll_wait(epoll, &event, 1, 0) == 1) {
            receive_answer(connections[event.data.u32]);
            size_t request = unanswered[event.data.u32];
            bench_require(request < sent, "every answer is to a request");
            times[request] = (int64_t)(bench_now_ns() - start) - times[request];
            unanswered[event.data.u32] += CONNECTIONS;
            answered++;
        }
    }
    close(epoll);
}

static void request_by_timer(int connection, int64_t *times, size_t count)
{
    send_numbers(connection, &(int64_t){(int64_t)count}, 1);
    send_numbers(connection, times, count);
    receive_numbers(connection, times, count);
}

static void spin_for(int64_t nanoseconds)
{
    for (double until = bench_now_ns() + (double)nanoseconds; bench_now_ns() < until;)
        continue;
}

/* To the last of the allowed CPUs, or the first. */
static void pin(const cpu_set_t *allowed, bool to_last)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && (to_last || CPU_COUNT(&one) == 0); cpu++) {
        if (CPU_ISSET(cpu, allowed)) {
            CPU_ZERO(&one);
            CPU_SET(cpu, &one);
        }
    }
    bench_require(sched_setaffinity(0, sizeof one, &one) == 0, "pinning to one CPU");
}

/* Returns once the server has answered on each. */
static void connect_to(struct bench_child server, int *connections)
{
    char port[16];
    bench_require(fgets(port, sizeof port, server.output), "reading the server's port");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    for (size_t i = 0; i < CONNECTIONS; i++) {
        int fd = connections[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        bench_require(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                          setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0,
                      "connecting");
        send_request(fd);
    }
    for (size_t i = 0; i < CONNECTIONS; i++)
        receive_answer(connections[i]);
}

static int64_t count_slices(int connection)
{
    send_request(connection);
    return receive_answer(connection);
}

void load_server(const char *const *argv, enum arrival arrival, size_t count, unsigned short seed,
                 struct tally *tally)
{
    tally->latencies = reallocarray(tally->latencies, tally->count + count, sizeof(int64_t));
    bench_require(tally->latencies, "allocating");
    int64_t *times = tally->latencies + tally->count;
    draw_schedule(times, count, seed);

    cpu_set_t allowed;
    bench_require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "reading the affinity");
    bench_require(CPU_COUNT(&allowed) > 1 || bench_is_quick(), "the client has a CPU of its own");
    pin(&allowed, true);
    struct bench_child server = bench_start(argv);
    pin(&allowed, false);
    int connections[CONNECTIONS];
    connect_to(server, connections);

    int64_t slices = count_slices(connections[0]);
    double start = bench_now_ns();
    if (arrival == BY_SOCKET)
        request_by_socket(connections, times, count);
    else if (arrival == BY_TIMER)
        request_by_timer(connections[0], times, count);
    else
        spin_for(times[count - 1]);
    tally->slices += (double)(count_slices(connections[0]) - slices);
    tally->elapsed += bench_now_ns() - start;
    tally->count += arrival == NOT_AT_ALL ? 0 : count;

    for (size_t i = 0; i < CONNECTIONS; i++)
        close(connections[i]);
    bench_require(bench_finish(server) == 0, "the server succeeds");
    sched_setaffinity(0, sizeof allowed, &allowed);
}
