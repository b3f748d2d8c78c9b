/* A service that counts. A client sends names over TLS, one a line, and gets back how often each
 * has been sent. The counts are in Redis. OpenSSL and hiredis are used unchanged, by their blocking
 * calls. SIGINT or SIGTERM stops it, once the requests under way have been answered.
 * Usage: service CERTIFICATE KEY PORT REDIS_PORT [TIMEOUT_MS]. Both ports are on 127.0.0.1. */
#include "service_pool.h"
#include "service_tls.h"

#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define IDLE_LIMIT (300 * CLF_SECOND)
#define POOL_SIZE 8
#define NAME_LIMIT 256

static int64_t request_limit = 2 * CLF_SECOND;
static struct pool pool = {.host = "127.0.0.1"};
static SSL_CTX *tls_settings;
static clf_group fibers;
static sigset_t signals;
static atomic_ulong requests;

static int answer(clf_writer *writer, const char *name, size_t length)
{
    long long count = 0;
    clf_shield_begin(); /* a shutdown lets the request finish, and its deadlines bound it */
    int error = pool_increment(&pool, name, length, &count, clf_after(request_limit));
    clf_deadline deadline = clf_after(request_limit);
    if (error)
        clf_writer_print(writer, deadline, "ERROR %s\n", clf_strerror(error));
    else
        clf_writer_print(writer, deadline, "%lld\n", count);
    error = clf_writer_flush(writer, deadline);
    clf_shield_end();
    requests++;
    return error;
}

static void converse(struct tls *tls)
{
    char input[4096], output[256], *name;
    size_t length;
    clf_reader reader;
    clf_writer writer;
    clf_reader_init_with(&reader, tls_read, tls, input, sizeof input);
    clf_writer_init_with(&writer, tls_write, tls, output, sizeof output);
    while (clf_reader_read_line(&reader, NAME_LIMIT, &name, &length, clf_after(IDLE_LIMIT)) > 0)
        if (answer(&writer, name, length) != 0)
            break;
}

static void *serve(void *connection)
{
    int fd = (int)(intptr_t)connection;
    struct tls tls = {.session = SSL_new(tls_settings)};
    if (tls.session && SSL_set_fd(tls.session, fd)) {
        SSL_set_accept_state(tls.session);
        converse(&tls);
    }
    if (tls.session)
        tls_close(&tls);
    clf_close(fd);
    return NULL;
}

static void *accept_connections(void *listener)
{
    clf_spawn_options options = {.group = &fibers, .label = "client"};
    for (int fd; (fd = clf_accept(*(int *)listener, NULL, NULL, CLF_FOREVER)) != -ECANCELED;) {
        int error = fd < 0 ? fd : clf_spawn(NULL, serve, (void *)(intptr_t)fd, &options);
        if (error) { /* out of descriptors or memory, which a closing connection will free */
            warnx("cannot take a client: %s", clf_strerror(error));
            clf_close(fd);
            clf_sleep(clf_after(100 * CLF_MILLISECOND));
        }
    }
    clf_close(*(int *)listener);
    return NULL;
}

static void *report_rate(void *unused)
{
    clf_ticker ticker;
    clf_ticker_init(&ticker, CLF_SECOND);
    unsigned long before = 0;
    for (int64_t seconds; (seconds = clf_ticker_wait(&ticker, CLF_FOREVER)) > 0;) {
        unsigned long now = requests;
        if (now > before)
            warnx("%.1f requests a second", (double)(now - before) / (double)seconds);
        before = now;
    }
    return unused;
}

static int require(int result, const char *what)
{
    if (result < 0)
        errx(1, "cannot %s: %s", what, clf_strerror(result));
    return result;
}

static void *serve_until_stopped(void *listener)
{
    clf_spawn_options options = {.group = &fibers};
    require(clf_spawn(NULL, accept_connections, listener, &options), "spawn");
    require(clf_spawn(NULL, report_rate, NULL, &options), "spawn");
    require(clf_wait_signal(&signals, CLF_FOREVER), "wait for a signal");
    clf_group_cancel(&fibers); /* clf_run then waits for them all */
    return NULL;
}

static int number_in(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT_MAX)
        errx(2, "\"%s\" is not a number from 0 to %d", text, INT_MAX);
    return (int)number;
}

int main(int argc, char **argv)
{
    if (argc != 5 && argc != 6)
        errx(2, "usage: service CERTIFICATE KEY PORT REDIS_PORT [TIMEOUT_MS]");
    pool.port = number_in(argv[4]);
    if (argc == 6)
        request_limit = number_in(argv[5]) * CLF_MILLISECOND;
    if (!(tls_settings = SSL_CTX_new(TLS_server_method())) ||
        SSL_CTX_use_certificate_chain_file(tls_settings, argv[1]) != 1 ||
        SSL_CTX_use_PrivateKey_file(tls_settings, argv[2], SSL_FILETYPE_PEM) != 1) {
        ERR_print_errors_fp(stderr);
        errx(1, "cannot use the certificate %s with the key %s", argv[1], argv[2]);
    }

    signal(SIGPIPE, SIG_IGN); /* both libraries call plain write */
    /* Before any worker starts, so that all inherit the mask. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    require(pool_open(&pool, POOL_SIZE), "make the pool");
    int listener = require(clf_listen("127.0.0.1", number_in(argv[3]), 0, CLF_FOREVER), "listen");
    printf("Listening on 127.0.0.1 port %d\n", clf_local_port(listener));
    fflush(stdout);
    require(clf_run(serve_until_stopped, &listener, NULL, NULL), "run");
    pool_close(&pool);
    SSL_CTX_free(tls_settings);
    printf("Stopped after %lu requests\n", requests);
    return 0;
}
