/* For service.c: an OpenSSL session on a blocking socket, as a stream for clf_reader and
 * clf_writer.
 */
#ifndef EXAMPLE_SERVICE_TLS_H
#define EXAMPLE_SERVICE_TLS_H

#include <clearfiber.h>
#include <clearfiber/intercept.h>

#include <openssl/err.h>
#include <openssl/ssl.h>

struct tls {
    SSL *session;
    bool has_failed; /* OpenSSL then allows no more calls, not even a shutdown */
};

/* Returns 0 at the end of the stream, or a negative error. The error queue is the thread's, so it
 * is read and cleared before this fiber next waits. */
static inline int tls_failure(struct tls *tls)
{
    int cause = errno, kind = SSL_get_error(tls->session, 0);
    ERR_clear_error();
    if (kind == SSL_ERROR_ZERO_RETURN)
        return 0;
    tls->has_failed = true;
    return kind == SSL_ERROR_SYSCALL && cause ? -cause : -EPROTO;
}

/* The first read also makes the handshake. */
static inline ssize_t tls_read(void *stream, void *buffer, size_t size, clf_deadline deadline)
{
    struct tls *tls = stream;
    struct pollfd input = {.fd = SSL_get_fd(tls->session), .events = POLLIN};
    /* Waiting outside OpenSSL keeps an idle session sound after a timeout or a cancel. */
    ssize_t result = SSL_has_pending(tls->session) ? 0 : clf_poll(&input, 1, deadline);
    if (result < 0)
        return result;
    clf_intercept_begin();
    if ((result = clf_intercept_deadline(deadline)) == 0)
        result = SSL_read_ex(tls->session, buffer, size, &size) ? (ssize_t)size : tls_failure(tls);
    clf_intercept_end();
    return result;
}

static inline ssize_t tls_write(void *stream, const void *data, size_t size, clf_deadline deadline)
{
    struct tls *tls = stream;
    clf_intercept_begin();
    ssize_t result = clf_intercept_deadline(deadline);
    if (result == 0)
        result = SSL_write_ex(tls->session, data, size, &size) ? (ssize_t)size : tls_failure(tls);
    clf_intercept_end();
    return result;
}

/* Tells the peer that the stream has ended, if that needs no wait. */
static inline void tls_close(struct tls *tls)
{
    clf_intercept_begin();
    if (!tls->has_failed && SSL_is_init_finished(tls->session) &&
        clf_intercept_deadline(CLF_NO_WAIT) == 0)
        SSL_shutdown(tls->session);
    ERR_clear_error();
    clf_intercept_end();
    SSL_free(tls->session);
}

#endif
