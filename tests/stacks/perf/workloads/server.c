/* The example HTTP server under load on two workers, from clients that are fibers too. */
#include "fiber_workload.h"

#include "../../../../docs/examples/http.h"

#include <netinet/in.h>

/* A request is mostly kernel time, whose cost varies and which perf may not be allowed to sample,
 * and idle workers spin for longer on a busy machine. So the server and the clients each compute
 * as well, in a callee that no chain names, for a fixed share of the CPU time. */
static FRAME void compute_own_share(budget_account *account)
{
    KEEP_SHARE(account, 20, burn(20000));
}

static budget_account server_time, client_time;

int example_main(int argc, char **argv);
#define main example_main
#define http_respond(...) (compute_own_share(&server_time), http_respond(__VA_ARGS__))
#include "../../../../docs/examples/http_server.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

enum {
    CLIENTS = 16
};

static FRAME void fetch(int fd, const char *request)
{
    char response[sizeof HTTP_HELLO("") - 1];
    compute_own_share(&client_time);
    if (clf_write(fd, request, strlen(request), CLF_FOREVER) != (ssize_t)strlen(request) ||
        clf_recv(fd, response, sizeof response, MSG_WAITALL, CLF_FOREVER) != sizeof response)
        errx(1, "the server did not answer");
}

static FRAME void *client(void *address)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (clf_connect(fd, address, sizeof(struct sockaddr_in), CLF_FOREVER) != 0)
        errx(1, "cannot connect to the server");
    while (budget_is_left())
        for (int i = 0; i < 20; i++)
            fetch(fd, request);
    clf_close(fd);
    return NULL;
}

static FRAME void *server_root(void *unused)
{
    struct sockaddr_in address;
    clf_group clients = {0};
    workload_await_second_worker();
    int listener = listen_on("127.0.0.1", "0");
    getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
    clf_detach(
        workload_spawn(accept_connections, &listener, &(clf_spawn_options){.group = &fibers}));
    for (int i = 0; i < CLIENTS; i++)
        clf_detach(workload_spawn(client, &address, &(clf_spawn_options){.group = &clients}));
    clf_group_wait(&clients, CLF_FOREVER);
    clf_group_join(&fibers, CLF_NO_WAIT);
    return unused;
}

static void server_run(void)
{
    workload_run_on_two_workers(server_root);
}

static const struct chain chains[] = {
    {ON_FIBER "serve *", 10},
    {ON_FIBER "serve" SWITCHING, 0},
    {ON_FIBER "client fetch *", 10},
    {ON_FIBER "client fetch" SWITCHING, 0},
    {ON_FIBER "client" SWITCHING, 0},
    {ON_FIBER "accept_connections" SWITCHING, 0},
    {ON_FIBER "server_root" SWITCHING, 0},
    {ON_FIRST_WORKER SWITCHING, 0},
    {ON_WORKER_THREAD SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_server = {"server", server_run, chains, 0};
