/* Listening and dialling by host and port. Every address is on loopback, and no name reaches DNS.
 */
#include "runtime/io/io.h"
#include "support/wrap.h"

#include <netdb.h>
#include <netinet/tcp.h>

static bool lacks_ipv6, connects_to_itself;
static char dialled[256];
static int wildcard_family;

/* A name such as "::1,127.0.0.1," has those addresses. Any other is unknown. */
WRAP(int, getaddrinfo, const char *node, const char *service, const struct addrinfo *hints,
     struct addrinfo **results)
{
    struct addrinfo numeric = *hints;
    numeric.ai_flags |= AI_NUMERICHOST;
    if ((hints->ai_flags & AI_NUMERICHOST) || !strchr(node, ','))
        return __real_getaddrinfo(node, service, &numeric, results);
    char list[128], *rest;
    snprintf(list, sizeof list, "%s", node);
    for (char *one = strtok_r(list, ",", &rest); one; one = strtok_r(NULL, ",", &rest)) {
        EQUAL(__real_getaddrinfo(one, service, &numeric, results), 0);
        results = &(*results)->ai_next;
    }
    return 0;
}

WRAP(int, socket, int family, int type, int protocol)
{
    if (family != AF_INET6 || !lacks_ipv6)
        return __real_socket(family, type, protocol);
    errno = EAFNOSUPPORT;
    return -1;
}

/* Notes a wildcard, and binds to loopback in its place. */
WRAP(int, bind, int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } copy = {0};
    memcpy(&copy, address.__sockaddr__, length);
    if (copy.any.sa_family == AF_INET && copy.ipv4.sin_addr.s_addr == INADDR_ANY) {
        wildcard_family = AF_INET;
        copy.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else if (copy.any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&copy.ipv6.sin6_addr)) {
        wildcard_family = AF_INET6;
        /* ::ffff:127.0.0.1, which only a socket for both families can have. */
        memcpy(&copy.ipv6.sin6_addr.s6_addr[10], (uint8_t[]){255, 255, 127, 0, 0, 1}, 6);
    }
    return __real_bind(fd, &copy.any, length);
}

WRAP(int, connect, int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    char host[64];
    size_t used = strlen(dialled);
    EQUAL(getnameinfo(address.__sockaddr__, length, host, sizeof host, NULL, 0, NI_NUMERICHOST), 0);
    snprintf(dialled + used, sizeof dialled - used, "%s,", host);
    if (connects_to_itself) {
        EQUAL(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
        EQUAL(bind(fd, address, length), 0);
    }
    return __real_connect(fd, address, length);
}

static int listen_on(const char *host, int port)
{
    int fd = clf_listen(host, port, 0, CLF_FOREVER);
    REQUIRE(fd >= 0);
    return fd;
}

static int dial(const char *host, int port, clf_deadline deadline)
{
    dialled[0] = '\0';
    return clf_dial(host, port, deadline);
}

/* Its queue is full, so it ignores a new connection. */
static int listen_silently(const char *host, int port)
{
    int fd = listen_on(host, port);
    EQUAL(listen(fd, 0), 0);
    REQUIRE(dial(host, clf_local_port(fd), CLF_FOREVER) >= 0);
    EQUAL(clf_poll(&(struct pollfd){fd, POLLIN, 0}, 1, CLF_FOREVER), 1);
    return fd;
}

/* Binds without listening. SO_REUSEADDR leaves the port to this test, and keeps it from any that
 * asks for a free one. Returns the port, or a negative number if it is taken. */
static int hold_port(const char *host, int port)
{
    struct addrinfo *address;
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    EQUAL(getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address), 0);
    int fd = socket(address->ai_family, SOCK_STREAM, 0);
    bool is_free = bind(fd, address->ai_addr, address->ai_addrlen) == 0;
    freeaddrinfo(address);
    EQUAL(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    return is_free ? clf_local_port(fd) : -1;
}

/* Gives a port on which nobody listens, at any address that these tests use. */
static int reserve_port(void)
{
    for (;;) {
        int port = hold_port("127.0.0.1", 0);
        REQUIRE(port > 0);
        if (hold_port("::1", port) > 0 && hold_port("127.0.0.2", port) > 0 &&
            hold_port("127.0.0.3", port) > 0)
            return port;
    }
}

static void require_ipv6(void)
{
    int fd = clf_listen("::1", 0, 0, CLF_FOREVER);
    if (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL)
        skip_because("loopback has no IPv6 address");
    EQUAL(clf_close(fd), 0);
}

static void check_connection(int client, int listener)
{
    REQUIRE(client >= 0);
    int ends[] = {client, clf_accept(listener, NULL, NULL, CLF_FOREVER)};
    EQUAL(write_a_byte(RESULT(ends[0])), 1);
    EQUAL(read_a_byte(RESULT(ends[1])), 1);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int no_delay = 0;
        getsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &no_delay, &(socklen_t){sizeof no_delay});
        REQUIRE(no_delay && !is_nonblocking(ends[i]) && fcntl(ends[i], F_GETFD) == FD_CLOEXEC);
    }
    REQUIRE(clf_close(ends[1]) == 0 && clf_close(ends[0]) == 0);
}

ANYWHERE_TEST(both_families_connect_and_a_server_can_restart)
{
    static const char *const hosts[] = {"127.0.0.1", "::1", "127.0.0.1,"};
    require_ipv6();
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        int port = reserve_port(), listener = listen_on(hosts[i], port);
        EQUAL(clf_local_port(listener), port);
        check_connection(dial(hosts[i], port, CLF_FOREVER), listener);
        EQUAL(clf_close(listener), 0);
        EQUAL(dial(hosts[i], port, CLF_FOREVER), -ECONNREFUSED);
        listen_on(hosts[i], port); /* though the old connection lingers */
    }
}

ANYWHERE_TEST(bad_hosts_and_ports_are_refused)
{
    EQUAL(clf_listen(NULL, 0, 0, CLF_FOREVER), -EINVAL);
    EQUAL(clf_listen("", 0, 0, CLF_FOREVER), -EINVAL);
    EQUAL(clf_listen("127.0.0.1", 65536, 0, CLF_FOREVER), -EINVAL);
    EQUAL(clf_listen("127.0.0.1", 0, 4, CLF_FOREVER), -EINVAL);
    EQUAL(clf_listen("unknown", 0, 0, CLF_FOREVER), -ENOENT);
    EQUAL(dial("127.0.0.1", 0, CLF_FOREVER), -EINVAL);
    EQUAL(dial("127.0.0.1", -1, CLF_FOREVER), -EINVAL);
    EQUAL(dial("unknown", 1, CLF_FOREVER), -ENOENT);
    EQUAL(clf_local_port(open_ends(UNIX).in), -EAFNOSUPPORT);
    EQUAL(clf_local_port(open_ends(PIPE).in), -ENOTSOCK);
}

IO_TEST_ON(a_port_in_use_is_shared_only_on_request, 1)
{
    int port = clf_local_port(listen_on("127.0.0.1", 0));
    EQUAL(clf_listen("127.0.0.1,127.0.0.2", port, 0, CLF_FOREVER), -EADDRINUSE);
    port = clf_local_port(clf_listen("127.0.0.1", 0, CLF_LISTEN_REUSE_PORT, CLF_FOREVER));
    REQUIRE(clf_listen("127.0.0.1", port, CLF_LISTEN_REUSE_PORT, CLF_FOREVER) >= 0);
}

IO_TEST_ON(every_address_means_both_families, 1)
{
    require_ipv6();
    int listener = listen_on("*", 0);
    EQUAL(wildcard_family, AF_INET6);
    check_connection(dial("127.0.0.1", clf_local_port(listener), CLF_FOREVER), listener);
    EQUAL(clf_listen("*", 0, CLF_LISTEN_IPV6_ONLY, CLF_FOREVER), -EINVAL); /* see bind, above */
}

IO_TEST_ON(a_machine_without_ipv6_uses_ipv4, 1)
{
    require_ipv6();
    int port = reserve_port();
    lacks_ipv6 = true;
    EQUAL(dial("::1,127.0.0.1,::1", port, CLF_FOREVER), -ECONNREFUSED);
    EQUAL(dial("::1", port, CLF_FOREVER), -EAFNOSUPPORT);
    int listener = listen_on("::1,127.0.0.1", port);
    check_connection(dial("::1,127.0.0.1", port, CLF_FOREVER), listener);
    listen_on("*", 0);
    EQUAL(wildcard_family, AF_INET);
}

ANYWHERE_TEST(each_address_is_tried_and_the_families_alternate)
{
    require_ipv6();
    int port = reserve_port(), listener = listen_on("127.0.0.3", port);
    check_connection(dial("127.0.0.1,127.0.0.2,127.0.0.3,::1", port, CLF_FOREVER), listener);
    EQUAL(strcmp(dialled, "127.0.0.1,::1,127.0.0.2,127.0.0.3,"), 0);
}

IO_TEST_ON(a_silent_address_does_not_hide_the_next_or_leak, 1)
{
    require_ipv6();
    int port = reserve_port(), listener = listen_on("127.0.0.1", port);
    listen_silently("::1", port);
    listen_silently("127.0.0.2", port);
    EQUAL(dial("::1", port, SOON), -ETIMEDOUT);
    int before = count_descriptors(false);
    check_connection(dial("::1,127.0.0.1", port, CLF_FOREVER), listener);
    EQUAL(count_descriptors(false), before);
}

THREAD_TEST(every_address_is_tried_however_near_the_deadline)
{
    require_ipv6();
    int port = reserve_port();
    listen_silently("::1", port);
    listen_silently("127.0.0.2", port);
    EQUAL(dial("::1,127.0.0.2,127.0.0.1", port, SOON), -ETIMEDOUT);
    EQUAL(strcmp(dialled, "::1,127.0.0.2,127.0.0.1,"), 0);
}

static void *dial_loopback(void *port)
{
    return RESULT(dial("127.0.0.1", FD(port), CLF_FOREVER));
}

IO_TEST_ON(a_cancel_ends_the_attempts, 1)
{
    int port = clf_local_port(listen_silently("127.0.0.1", 0));
    EQUAL(dial("127.0.0.1", port, SOON), -ETIMEDOUT);
    int before = count_descriptors(false);
    clf_fiber *fiber = once_parked(spawn(dial_loopback, RESULT(port)));
    EQUAL(clf_cancel(fiber), 0);
    EQUAL(result_of(fiber), -ECANCELED);
    EQUAL(count_descriptors(false), before);
}

THREAD_TEST(a_socket_that_reaches_itself_is_no_connection)
{
    int port = hold_port("127.0.0.1", 0);
    connects_to_itself = true;
    EQUAL(dial("127.0.0.1", port, CLF_FOREVER), -ECONNREFUSED);
}
