/* first_server.cc in C: GET /primes computes, and any other request is greeted.
 * Usage: first_server [PORT]. The default is 8080; port 0 takes any. */
#include <clearfiber.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int count_primes(int limit)
{
    int count = 0;
    for (int number = 2; number < limit; number++) {
        int divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        count += divisor * divisor > number;
    }
    return count;
}

static bool read_request(int fd, char *text, size_t size, clf_deadline deadline)
{
    for (size_t length = 0;;) {
        ssize_t got = clf_read(fd, text + length, size - 1 - length, deadline);
        if (got <= 0) /* the end, a full buffer, or an error such as -ETIMEDOUT */
            return false;
        length += (size_t)got;
        text[length] = '\0';
        if (strstr(text, "\r\n\r\n"))
            return true;
    }
}

static void *serve(void *connection)
{
    int fd = (int)(intptr_t)connection;
    clf_deadline deadline = clf_after(10 * CLF_SECOND); /* for the whole exchange */
    char request[4096], reply[64] = "HTTP/1.0 200 OK\r\n\r\nHello\n";
    if (read_request(fd, request, sizeof request, deadline)) {
        bool wants_primes = strncmp(request, "GET /primes", 11) == 0;
        clf_set_label(wants_primes ? "GET /primes" : "GET /");
        if (wants_primes)
            snprintf(reply, sizeof reply, "HTTP/1.0 200 OK\r\n\r\n%d\n", count_primes(200000));
        clf_write(fd, reply, strlen(reply), deadline);
    }
    clf_close(fd);
    return NULL;
}

static void *accept_connections(void *listener)
{
    for (;;) {
        int fd = clf_accept(*(int *)listener, NULL, NULL, CLF_FOREVER);
        int error = fd < 0 ? fd : clf_spawn(NULL, serve, (void *)(intptr_t)fd, NULL);
        if (error)
            errx(1, "cannot take a connection: %s", clf_strerror(error));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int port = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 8080;
    int listener = clf_listen("127.0.0.1", port, 0, CLF_FOREVER);
    if (listener < 0)
        errx(1, "cannot listen: %s", clf_strerror(listener));
    fprintf(stderr, "Listening on http://127.0.0.1:%d\n", clf_local_port(listener));

    int error = clf_run(accept_connections, &listener, NULL, NULL);
    errx(1, "cannot run: %s", clf_strerror(error));
}
