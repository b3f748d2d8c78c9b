#include "base/pthread_cancel.h"
#include "io/system.h"
#include "io/tcp.h"

#include <clearfiber/net.h>

#include <limits.h>
#include <netinet/in.h>
#include <string.h>

static bool set_option(int fd, int level, int name, bool is_on)
{
    return setsockopt(fd, level, name, &(int){is_on}, sizeof(int)) == 0;
}

static int listen_at(const struct addrinfo *address, uint32_t flags)
{
    int fd = clf__tcp_socket(address->ai_family);
    if (fd < 0)
        return fd;
    /* The kernel lowers the backlog to net.core.somaxconn, which may be above SOMAXCONN. */
    if (set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) &&
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, flags & CLF_LISTEN_REUSE_PORT) &&
        (address->ai_family != AF_INET6 ||
         set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, flags & CLF_LISTEN_IPV6_ONLY)) &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, INT_MAX) == 0)
        return fd;
    int error = -clf__errno();
    clf_close(fd);
    return error;
}

static int listen_on(const char *host, int port, uint32_t flags, clf_deadline deadline)
{
    struct addrinfo *addresses;
    int result = clf__tcp_resolve(host, port, &addresses, deadline);
    if (result)
        return result;
    /* A port in use ends the search. Otherwise a second server would start on the next address,
     * and take some of the first one's clients. */
    const struct addrinfo *address = addresses;
    do
        result = listen_at(address, flags);
    while (clf__tcp_is_out_of_reach(result) && (address = address->ai_next));
    freeaddrinfo(addresses);
    return result;
}

int clf_listen(const char *host, int port, uint32_t flags, clf_deadline deadline)
{
    if (flags & ~(uint32_t)(CLF_LISTEN_REUSE_PORT | CLF_LISTEN_IPV6_ONLY))
        return -EINVAL;
    bool was_cancellable = !clf_self() && clf__pthread_cancel_hold();
    bool is_everywhere = host && strcmp(host, "*") == 0;
    int result = listen_on(is_everywhere ? "::" : host, port, flags, deadline);
    if (is_everywhere && clf__tcp_is_out_of_reach(result) && !(flags & CLF_LISTEN_IPV6_ONLY))
        result = listen_on("0.0.0.0", port, flags, deadline);
    clf__pthread_cancel_release(was_cancellable);
    return result;
}
