/* The limit: the example server's logic as a bare epoll loop, with no deadlines and no fibers. */
#include "http.h"

#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

struct connection {
    int fd;
    struct http_input input;
};

/* wrk waits for each response, so a write never blocks. */
static bool serve(struct connection *connection)
{
    struct http_input *input = &connection->input;
    ssize_t got =
        recv(connection->fd, input->text + input->length, HTTP_REQUEST_MAX - input->length, 0);
    bool keep_alive = got > 0;
    input->length += keep_alive ? (size_t)got : 0;
    for (const char *response; keep_alive && (response = http_respond(input, &keep_alive));)
        keep_alive &= send(connection->fd, response, strlen(response), MSG_NOSIGNAL) > 0;
    return keep_alive;
}

static void accept_all(int epoll, int listener)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the epoll set keeps each connection */
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        struct connection *connection = malloc(sizeof *connection);
        if (!connection)
            err(1, "malloc");
        connection->fd = fd;
        connection->input.length = 0;
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLET, {connection}});
    }
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int epoll = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (bind(listener, (void *)&address, length) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (void *)&address, &length) != 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN, {NULL}}) != 0)
        err(1, "listening");
    printf("Listening on 127.0.0.1 port %d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (;;) {
        struct epoll_event events[256];
        for (int i = 0, count = epoll_wait(epoll, events, 256, -1); i < count; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!connection) {
                accept_all(epoll, listener);
            } else if (!serve(connection)) {
                close(connection->fd);
                free(connection);
            }
        }
    }
}
