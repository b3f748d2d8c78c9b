/* libcurl and OpenSSL. Their server is this program again, intercepting on one worker. For each
 * request it writes a byte to its standard input, a socket, and answers once it reads one. */
#include "client.h"

#include <clearfiber.h>
#include <clearfiber/intercept.h>

#include <arpa/inet.h>
#include <curl/curl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char request[] = "GET / HTTP/1.0\r\n\r\n";
static const char response[] = "HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nopen";

static SSL_CTX *tls;
static int control;

static BIO *stream_over(int fd, bool is_client)
{
    REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    BIO *plain = BIO_new_socket(fd, BIO_CLOSE);
    return tls ? BIO_push(BIO_new_ssl(tls, is_client), plain) : plain;
}

static void *serve_connection(void *fd)
{
    char text[256];
    clf_intercept_begin();
    BIO *stream = stream_over((int)(intptr_t)fd, false);
    if (BIO_read(stream, text, sizeof text) > 0 && write(STDIN_FILENO, text, 1) == 1 &&
        read(STDIN_FILENO, text, 1) == 1)
        BIO_puts(stream, response);
    ERR_clear_error();
    BIO_free_all(stream);
    clf_intercept_end();
    return NULL;
}

static void *accept_connections(void *unused)
{
    clf_intercept_begin();
    for (intptr_t fd; (fd = accept(STDOUT_FILENO, NULL, NULL)) >= 0;)
        REQUIRE(clf_spawn(NULL, serve_connection, (void *)fd, NULL) == 0);
    clf_intercept_end();
    return unused;
}

static void make_certificate(void)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    REQUIRE(X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()));
    REQUIRE(SSL_CTX_use_certificate(tls, certificate) && SSL_CTX_use_PrivateKey(tls, key));
    X509_free(certificate);
    EVP_PKEY_free(key);
}

int serve(bool uses_tls)
{
    if (uses_tls) {
        REQUIRE((tls = SSL_CTX_new(TLS_server_method())));
        SSL_CTX_set_num_tickets(tls, 0);
        make_certificate();
    }
    clf_run(accept_connections, NULL, NULL, &(clf_options){.workers = 1});
    return 1;
}

static struct server start_as(const char *role)
{
    int pair[2];
    struct server server = server_reserve();
    REQUIRE(listen(server.socket, 4096) == 0);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    server_start(&server, (const char *[]){"/proc/self/exe", role, NULL}, pair[1], NULL);
    close(pair[1]);
    control = pair[0];
    return server;
}

static void await_calls(int count)
{
    for (char byte; count > 0; count--)
        REQUIRE(read(control, &byte, 1) == 1);
}

static void answer(int count)
{
    static const char bytes[1000];
    REQUIRE(count <= (int)sizeof bytes && write(control, bytes, (size_t)count) == count);
}

static void drop_control(void)
{
    close(control);
    SSL_CTX_free(tls);
    tls = NULL;
}

static struct server start_http(void)
{
    return start_as("serve-http");
}

static size_t check_body(const char *body, size_t one, size_t size, void *unused)
{
    (void)one, (void)unused;
    return size == 4 && memcmp(body, "open", 4) == 0 ? size : 0;
}

static void *make_handle(const struct server *server)
{
    char url[32];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", server->port);
    CURL *handle = curl_easy_init();
    REQUIRE(handle);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, check_body);
    return handle;
}

static const char *perform(void *handle)
{
    CURLcode code = curl_easy_perform(handle);
    return code == CURLE_OK ? NULL : curl_easy_strerror(code);
}

/* curl_easy_perform gives this code for every failure of its poll. */
#define POLL_FAILED "bad argument"

const struct client curl_client = {
    "libcurl",
    1000,
    SIGKILL,
    start_http,
    make_handle,
    perform,
    curl_easy_cleanup,
    await_calls,
    answer,
    drop_control,
    .if_killed = "Server returned nothing|Failure when receiving",
    .if_cancelled = POLL_FAILED,
    .if_late = POLL_FAILED,
};

static struct server start_tls(void)
{
    REQUIRE((tls = SSL_CTX_new(TLS_client_method())));
    return start_as("serve-tls");
}

static void *shake_hands(const struct server *server)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)server->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    BIO *stream = stream_over(fd, true);
    REQUIRE(BIO_do_handshake(stream) == 1);
    return stream;
}

/* By the manual's rule for the error queue, each fiber must find its own error and no other. */
static const char *exchange(void *stream)
{
    char text[sizeof response] = "";
    REQUIRE(BIO_puts(stream, request) == (int)strlen(request));
    if (BIO_read(stream, text, sizeof text - 1) > 0) {
        REQUIRE(strcmp(text, response) == 0 && ERR_peek_error() == 0);
        return NULL;
    }
    REQUIRE(!BIO_should_retry(stream));
    const char *of_system = strerrordesc_np(errno);
    unsigned long error = ERR_get_error();
    REQUIRE(ERR_get_error() == 0);
    return error ? ERR_reason_error_string(error) : of_system;
}

static void free_stream(void *stream)
{
    SSL *ssl;
    BIO_get_ssl(stream, &ssl);
    SSL_set_quiet_shutdown(ssl, 1);
    BIO_free_all(stream);
}

const struct client tls_client = {
    "OpenSSL",
    1000,
    SIGKILL,
    start_tls,
    shake_hands,
    exchange,
    free_stream,
    await_calls,
    answer,
    drop_control,
    .if_killed = "unexpected eof|reset by peer",
    .if_cancelled = "Operation canceled",
    .if_late = "timed out",
};
