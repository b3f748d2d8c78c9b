/* A real client library, and a server that holds each of its calls until it is told to answer. */
#ifndef CLF_TEST_INTERCEPT_CLIENT_H
#define CLF_TEST_INTERCEPT_CLIENT_H

#include "support/child.h"
#include "support/server.h"

struct client {
    const char *name;
    int most_connections;
    int fatal_signal;
    struct server (*start_server)(void);

    void *(*connect)(const struct server *server);
    /* Returns NULL for the right answer, or else the library's words for its error. */
    const char *(*call)(void *connection);
    void (*disconnect)(void *connection);

    /* Returns once the server itself says that it holds so many calls. */
    void (*await_calls)(int count);
    void (*answer)(int count);
    void (*drop_control)(void);

    /* Extended regular expressions for those words. */
    const char *if_killed, *if_cancelled, *if_late;
};

extern const struct client redis_client, postgres_client, curl_client, tls_client;

/* The test program's other role: the server of the last two. */
int serve(bool uses_tls);

void remove_postgres_files(void);

#endif
