/* What listening and dialling share. */
#ifndef CLF_IO_TCP_H
#define CLF_IO_TCP_H

#include <clearfiber/fiber.h>
#include <clearfiber/io.h>

#include <netdb.h>

/* Free *addresses with freeaddrinfo. A numeric host needs no thread, and never waits. */
int clf__tcp_resolve(const char *host, int port, struct addrinfo **addresses,
                     clf_deadline deadline);

/* Returns a socket with O_NONBLOCK, close-on-exec and TCP_NODELAY. */
int clf__tcp_socket(int family);

/* Whether an error says only that this machine has no such address, or no route to it. */
static inline bool clf__tcp_is_out_of_reach(int error)
{
    return error == -EAFNOSUPPORT || error == -EADDRNOTAVAIL || error == -ENETUNREACH;
}

#endif
