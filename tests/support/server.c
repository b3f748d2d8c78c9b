#include "server.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

struct server server_reserve(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    struct server server = {.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    struct sockaddr_in address = loopback(0);
    /* With SO_REUSEADDR the server can bind the port too, as long as this does not listen. */
    if (bind(server.socket, (struct sockaddr *)&address, sizeof address) != 0 ||
        setsockopt(server.socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        getsockname(server.socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        err(1, "reserving a port");
    server.port = ntohs(address.sin_port);
    snprintf(server.port_text, sizeof server.port_text, "%d", server.port);
    return server;
}

static bool enter(const char *directory)
{
    if (chdir(directory) != 0)
        return false;
    return geteuid() != 0 || (chown(".", NOBODY, NOBODY) == 0 && setgroups(0, NULL) == 0 &&
                              setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

void server_start(struct server *server, const char *const *argv, int passed, const char *directory)
{
    if ((server->id = fork()) < 0)
        err(1, "fork");
    if (server->id > 0)
        return;
    if (passed >= 0)
        dup2(passed, STDIN_FILENO);
    dup2(passed >= 0 ? server->socket : open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    if (!directory || enter(directory)) {
        /* PostgreSQL frees its shared memory on SIGQUIT. */
        prctl(PR_SET_PDEATHSIG, directory ? SIGQUIT : SIGKILL);
        execvp(argv[0], (char *const *)(uintptr_t)argv);
    }
    warn("starting %s", argv[0]);
    _exit(127);
}

void server_await(const struct server *server)
{
    if (waitpid(server->id, NULL, WNOHANG) != 0)
        errx(1, "the server ended before it answered");
    usleep(5000);
}

int server_stop(struct server *server, int signal)
{
    int status;
    if (kill(server->id, signal) != 0 || waitpid(server->id, &status, 0) != server->id)
        err(1, "stopping a server");
    close(server->socket);
    return status;
}

static bool accepts(const struct server *server)
{
    struct sockaddr_in address = loopback(server->port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int result = connect(fd, (struct sockaddr *)&address, sizeof address);
    close(fd);
    return result == 0;
}

struct server server_start_redis(void)
{
    struct server server = server_reserve();
    server_start(&server,
                 (const char *[]){"redis-server", "--bind", "127.0.0.1", "--port", server.port_text,
                                  "--save", "", "--tcp-backlog", "4096", NULL},
                 -1, NULL);
    while (!accepts(&server))
        server_await(&server);
    return server;
}
