#include "io/tcp.h"

#include "base/own_call.h"
#include "io/descriptor.h"
#include "io/system.h"

#include <clearfiber/net.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

int clf__tcp_resolve(const char *host, int port, struct addrinfo **addresses, clf_deadline deadline)
{
    if (!host || !*host || port < 0 || port > UINT16_MAX)
        return -EINVAL;
    if (clf_cancelled())
        return -ECANCELED;
    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", (unsigned)(uint16_t)port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV | AI_NUMERICHOST,
                             .ai_socktype = SOCK_STREAM};
    if (CLF_OWN_CALL(getaddrinfo(host, service, &hints, addresses)) == 0)
        return 0;
    hints.ai_flags = AI_NUMERICSERV;
    return clf_getaddrinfo(host, service, &hints, addresses, deadline);
}

int clf__tcp_socket(int family)
{
    int fd = clf__int_result(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd >= 0) {
        clf__descriptor_forget(clf__descriptor_find(fd));
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    return fd;
}

int clf_local_port(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {0};
    int error = clf__int_result(getsockname(fd, &address.any, &(socklen_t){sizeof address}));
    return error                               ? error
           : address.any.sa_family == AF_INET  ? ntohs(address.ipv4.sin_port)
           : address.any.sa_family == AF_INET6 ? ntohs(address.ipv6.sin6_port)
                                               : -EAFNOSUPPORT;
}
