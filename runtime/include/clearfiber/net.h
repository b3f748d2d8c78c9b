/* TCP by host and port, over IPv4 and IPv6. A host is a name, or an address without brackets.
 * The sockets have close-on-exec and TCP_NODELAY. Any fiber or thread may make these calls.
 * A host that does not resolve gives the errors of clf_getaddrinfo. */
#ifndef CLEARFIBER_NET_H
#define CLEARFIBER_NET_H

#include <clearfiber/deadline.h>

enum {
    CLF_LISTEN_REUSE_PORT = 1 << 0, /* other listeners with this flag may share the port */
    CLF_LISTEN_IPV6_ONLY = 1 << 1,  /* "::" and "*" do not take IPv4 connections too */
};

/* Returns a listener on the first of the host's addresses that this machine has. The host "*" is
 * every address, and port 0 is any free one. The deadline bounds the lookup of a name.
 * Fails with -EINVAL, or the error of socket, bind or listen. */
CLF_API int clf_listen(const char *host, int port, uint32_t flags, clf_deadline deadline);

/* Returns a connection to whichever of the host's addresses answers first. A silent address delays
 * the next by at most 250 ms, and by less if the deadline is near. It leaves no attempt going.
 * Fails with -EINVAL, -ETIMEDOUT, -ECANCELED, or the error of socket or connect. */
CLF_API int clf_dial(const char *host, int port, clf_deadline deadline);

/* Returns the port of a socket's own end, -EAFNOSUPPORT, or getsockname's error. */
CLF_API int clf_local_port(int fd);

#endif
