/* An HTTP/1.1 keep-alive server, with a fiber for each connection. SIGINT or SIGTERM stops it,
 * SIGQUIT dumps its fibers, and SIGUSR1 starts or ends a wait profile, in $WAITS or waits.pprof.
 * It serves Prometheus metrics at /metrics.
 * Usage: http_server [PORT [ADDRESS]]. The defaults are 8080 and 127.0.0.1; port 0 takes any. */
#include "http.h"

#include <clearfiber.h>

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define IDLE_LIMIT (60 * CLF_SECOND)

static clf_group fibers;
static sigset_t signals;

static bool send_all(int fd, const char *text, size_t length)
{
    return clf_write(fd, text, length, clf_after(IDLE_LIMIT)) == (ssize_t)length;
}

static bool send_metrics(int fd, bool keep_alive)
{
    char head[160], *text;
    size_t length;
    if (clf_metrics_format(&text, &length) != 0)
        return send_all(fd, http_metrics, strlen(http_metrics));
    snprintf(head, sizeof head,
             "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s\r\n",
             CLF_METRICS_CONTENT_TYPE, length, keep_alive ? "" : "Connection: close\r\n");
    bool is_sent = send_all(fd, head, strlen(head)) && send_all(fd, text, length);
    free(text);
    return is_sent;
}

static void *serve(void *connection)
{
    int fd = (int)(intptr_t)connection;
    struct http_input input;
    input.length = 0;
    for (bool keep_alive = true; keep_alive;) {
        clf_rebalance(); /* this may change threads, so the loop uses no errno or thread-local */
        const char *response = http_respond(&input, &keep_alive);
        if (response == http_metrics) {
            keep_alive &= send_metrics(fd, keep_alive);
        } else if (response) {
            keep_alive &= send_all(fd, response, strlen(response));
        } else {
            ssize_t got = clf_read(fd, input.text + input.length, HTTP_REQUEST_MAX - input.length,
                                   clf_after(IDLE_LIMIT));
            keep_alive = got > 0;
            input.length += keep_alive ? (size_t)got : 0;
        }
    }
    clf_close(fd);
    return NULL;
}

static void *accept_connections(void *listener)
{
    clf_spawn_options options = {.group = &fibers, .label = "connection"};
    for (int fd; (fd = clf_accept(*(int *)listener, NULL, NULL, CLF_FOREVER)) != -ECANCELED;) {
        int error = fd < 0 ? fd : clf_spawn(NULL, serve, (void *)(intptr_t)fd, &options);
        if (error) { /* out of descriptors or memory, which a closing connection will free */
            warnx("cannot take a connection: %s", clf_strerror(error));
            clf_close(fd);
            clf_sleep(clf_after(100 * CLF_MILLISECOND));
        }
    }
    return NULL;
}

static int toggle_wait_profile(void)
{
    const char *path = getenv("WAITS");
    int error = clf_wait_profile_start(path ? path : "waits.pprof", NULL);
    return error == -EALREADY ? clf_wait_profile_stop() : error;
}

static void *serve_until_stopped(void *listener)
{
    int result =
        clf_spawn(NULL, accept_connections, listener, &(clf_spawn_options){.group = &fibers});
    while (result >= 0 && result != SIGINT && result != SIGTERM) {
        result = clf_wait_signal(&signals, CLF_FOREVER);
        int error = result == SIGQUIT   ? clf_dump(STDERR_FILENO)
                    : result == SIGUSR1 ? toggle_wait_profile()
                                        : 0;
        if (error)
            warnx("%s", clf_strerror(error));
    }
    if (result < 0)
        errx(1, "%s", clf_strerror(result));
    clf_group_cancel(&fibers);
    return NULL;
}

static int listen_on(const char *host, const char *port)
{
    char *end;
    long number = strtol(port, &end, 10);
    bool is_number = end > port && !*end && number == (int)number;
    int fd = is_number ? clf_listen(host, (int)number, 0, CLF_FOREVER) : -EINVAL;
    if (fd < 0)
        errx(1, "%s port %s: %s", host, port, fd == -ENOENT ? "unknown host" : clf_strerror(fd));
    printf("Listening on %s port %d\n", host, clf_local_port(fd));
    fflush(stdout);
    return fd;
}

int main(int argc, char **argv)
{
    /* Before any worker starts, so that all inherit the mask. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int listener = listen_on(argc > 2 ? argv[2] : "127.0.0.1", argc > 1 ? argv[1] : "8080");
    int error = clf_run(serve_until_stopped, &listener, NULL, NULL);
    if (error)
        errx(1, "%s", clf_strerror(error));
    return 0;
}
