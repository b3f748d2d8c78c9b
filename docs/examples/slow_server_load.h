/* The world around slow_server.c: its clients, and a back end that takes its time. */
#ifndef EXAMPLE_SLOW_SERVER_LOAD_H
#define EXAMPLE_SLOW_SERVER_LOAD_H

#include <clearfiber.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUTES = 6,
    CLIENTS_MAX = 60,
    IDLE_CLIENTS = 4,
};

static struct route {
    const char *name, *line;
    int clients; /* that request it at once */
    bool is_chosen;
} routes[ROUTES] = {
    {"", "GET /user", 12, false},          {"hog", "GET /report", 1, false},
    {"convoy", "PUT /cart", 12, false},    {"backend", "GET /price", 3, false},
    {"blocking", "GET /export", 1, false}, {"uneven", "GET /image", CLIENTS_MAX, false},
};

struct client {
    const struct route *route;
    int fd;
};

static int server_port, back_end_port;

static inline int require(ssize_t result)
{
    if (result < 0)
        errx(1, "%s", clf_strerror((int)result));
    return (int)result;
}

static inline bool choose_route(const char *name)
{
    for (size_t i = 1; i < ROUTES; i++)
        if (strcmp(name, routes[i].name) == 0)
            return routes[i].is_chosen = true;
    return false;
}

static inline void *request_once(void *argument)
{
    const struct client *client = argument;
    char text[128];
    int length = snprintf(text, sizeof text, "%s HTTP/1.1\r\n\r\n", client->route->line);
    if (clf_write(client->fd, text, (size_t)length, CLF_FOREVER) != length ||
        clf_read(client->fd, text, sizeof text, CLF_FOREVER) <= 0)
        _Exit(0); /* the server has ended */
    return NULL;
}

static inline void *request_steadily(void *client)
{
    while (clf_sleep(clf_after(4 * CLF_MILLISECOND)) == 0)
        request_once(client);
    return NULL;
}

static inline void *answer_slowly(void *connection)
{
    int fd = (int)(intptr_t)connection;
    clf_sleep(clf_after(120 * CLF_MILLISECOND));
    clf_write(fd, "7", 1, CLF_FOREVER);
    clf_close(fd);
    return NULL;
}

static inline void *be_back_end(void *listener)
{
    for (intptr_t fd; (fd = clf_accept(*(int *)listener, NULL, NULL, CLF_FOREVER)) >= 0;)
        require(clf_spawn(NULL, answer_slowly, (void *)fd, NULL));
    return NULL;
}

static inline int connect_to_server(void)
{
    return require(clf_dial("127.0.0.1", server_port, CLF_FOREVER));
}

/* Prints a line after each round of the chosen routes. */
static inline void *make_load(void *back_end)
{
    static struct client clients[ROUTES][CLIENTS_MAX];
    require(clf_spawn(NULL, be_back_end, back_end, NULL));
    for (int i = 0; i < IDLE_CLIENTS; i++)
        connect_to_server();
    for (size_t i = 0; i < ROUTES; i++)
        for (int j = 0; j < routes[i].clients && (i == 0 || routes[i].is_chosen); j++)
            clients[i][j] = (struct client){&routes[i], connect_to_server()};
    for (int j = 0; j < routes[0].clients; j++)
        require(clf_spawn(NULL, request_steadily, &clients[0][j], NULL));

    for (unsigned round = 1; clf_sleep(clf_after(150 * CLF_MILLISECOND)) == 0; round++) {
        for (size_t i = 1; i < ROUTES; i++) {
            clf_group burst = {0};
            for (int j = 0; j < routes[i].clients && routes[i].is_chosen; j++)
                require(clf_spawn(NULL, request_once, &clients[i][j],
                                  &(clf_spawn_options){.group = &burst}));
            require(clf_group_join(&burst, CLF_FOREVER));
        }
        printf("Round %u\n", round);
        fflush(stdout);
    }
    return NULL;
}

#endif
