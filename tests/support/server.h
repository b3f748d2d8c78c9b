/* Runs a real server on loopback, for a test or a benchmark. It ends when its parent does. Every
 * failure here exits with a message. */
#ifndef CLF_TEST_SERVER_H
#define CLF_TEST_SERVER_H

#include <sys/types.h>

struct server {
    pid_t id;
    int socket; /* bound, so that nobody else is given the port */
    int port;
    char port_text[8];
};

/* Chooses a port, and raises the limit of descriptors for this process and its servers. */
struct server server_reserve(void);

/* Starts a program. `passed`, unless it is -1, becomes its standard input and the server's socket
 * its standard output. If root gives a `directory`, that and the program become nobody's. */
void server_start(struct server *server, const char *const *argv, int passed,
                  const char *directory);

/* Pauses between two tries to reach it, and fails if it has ended. */
void server_await(const struct server *server);

/* Returns its wait status. Signal 0 lets it finish. */
int server_stop(struct server *server, int signal);

/* Returns once it accepts connections. */
struct server server_start_redis(void);

#endif
