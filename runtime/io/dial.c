/* Connects to one of a host's addresses, as RFC 8305 advises. The addresses alternate between IPv6
 * and IPv4. Each attempt starts when an earlier one fails or has been silent for a while, and the
 * earlier ones go on beside it. So neither a dead address nor a slow one uses up the deadline. */
#include "base/clock.h"
#include "base/own_call.h"
#include "base/pthread_cancel.h"
#include "io/descriptor.h"
#include "io/system.h"
#include "io/tcp.h"

#include <clearfiber/net.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define HEAD_START_MAX (250 * CLF_MILLISECOND)

struct dial {
    const struct addrinfo *untried[2]; /* the next of the preferred family, and of the other */
    unsigned untried_count;
    unsigned turn;
    struct pollfd *attempts;
    size_t attempt_count;
    int error; /* the first that came from a peer, or else the last */
};

static const struct addrinfo *find(const struct addrinfo *address, int family, bool is_wanted)
{
    while (address && (address->ai_family == family) != is_wanted)
        address = address->ai_next;
    return address;
}

static const struct addrinfo *take_address(struct dial *dial)
{
    unsigned side = dial->untried[dial->turn] ? dial->turn : !dial->turn;
    const struct addrinfo *address = dial->untried[side];
    dial->untried[side] = find(address->ai_next, address->ai_family, true);
    dial->untried_count--;
    dial->turn = !side;
    return address;
}

static void note_failure(struct dial *dial, int fd, int error)
{
    if (fd >= 0)
        clf_close(fd);
    if (!dial->error || clf__tcp_is_out_of_reach(dial->error))
        dial->error = error;
}

/* Starts one more attempt, unless every address that is left fails at once. */
static void start_attempt(struct dial *dial)
{
    while (dial->untried[0] || dial->untried[1]) {
        const struct addrinfo *address = take_address(dial);
        int fd = clf__tcp_socket(address->ai_family);
        int error =
            fd < 0
                ? fd
                : clf__int_result(CLF_OWN_CALL(connect(fd, address->ai_addr, address->ai_addrlen)));
        if (error == 0 || error == -EINPROGRESS) {
            clf__descriptor_assign(fd, CLF_ROLE_CONNECTED);
            dial->attempts[dial->attempt_count++] = (struct pollfd){.fd = fd, .events = POLLOUT};
            return;
        }
        note_failure(dial, fd, error);
    }
}

/* With nobody listening on a local port, the kernel may give the socket that very port. */
static bool is_connected_to_itself(int fd)
{
    struct sockaddr_storage own, peer;
    socklen_t length = sizeof own;
    return getsockname(fd, (struct sockaddr *)&own, &length) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &length) == 0 &&
           memcmp(&own, &peer, length) == 0;
}

static int outcome_of(int fd)
{
    int error = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) != 0)
        return -clf__errno();
    return error ? -error : is_connected_to_itself(fd) ? -ECONNREFUSED : 0;
}

/* Removes the attempts that have ended, up to the first that succeeded. Returns that, or -1. */
static int collect(struct dial *dial)
{
    for (size_t i = 0; i < dial->attempt_count;) {
        struct pollfd attempt = dial->attempts[i];
        if (!attempt.revents) {
            i++;
            continue;
        }
        dial->attempts[i] = dial->attempts[--dial->attempt_count];
        int error = outcome_of(attempt.fd);
        if (!error)
            return attempt.fd;
        note_failure(dial, attempt.fd, error);
    }
    return -1;
}

/* Leaves each address an equal share of the time, so that all are tried before the deadline. */
static clf_deadline time_for_next(const struct dial *dial, clf_deadline deadline)
{
    int64_t now = clf__now();
    if (dial->untried_count == 0 || deadline.nanoseconds <= now)
        return deadline;
    int64_t share = (deadline.nanoseconds - now) / ((int64_t)dial->untried_count + 1);
    return (clf_deadline){now + (share < HEAD_START_MAX ? share : HEAD_START_MAX)};
}

static int race(struct dial *dial, clf_deadline deadline)
{
    for (;;) {
        start_attempt(dial);
        if (dial->attempt_count == 0)
            return dial->error;
        int result = clf_poll(dial->attempts, dial->attempt_count, time_for_next(dial, deadline));
        if (result < 0 && (result != -ETIMEDOUT || dial->untried_count == 0))
            return result;
        int fd = result > 0 ? collect(dial) : -1;
        if (fd >= 0) {
            fcntl(fd, F_SETFL, 0); /* libraries that are handed it expect it to block */
            return fd;
        }
    }
}

static int dial_addresses(const struct addrinfo *addresses, clf_deadline deadline)
{
    struct dial dial = {.untried = {addresses, find(addresses, addresses->ai_family, false)}};
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        dial.untried_count++;
    if (!(dial.attempts = calloc(dial.untried_count, sizeof *dial.attempts)))
        return -ENOMEM;
    int result = race(&dial, deadline);
    for (size_t i = 0; i < dial.attempt_count; i++)
        clf_close(dial.attempts[i].fd);
    free(dial.attempts);
    return result;
}

int clf_dial(const char *host, int port, clf_deadline deadline)
{
    if (port == 0)
        return -EINVAL;
    bool was_cancellable = !clf_self() && clf__pthread_cancel_hold();
    struct addrinfo *addresses;
    int result = clf__tcp_resolve(host, port, &addresses, deadline);
    if (result == 0) {
        result = dial_addresses(addresses, deadline);
        freeaddrinfo(addresses);
    }
    clf__pthread_cancel_release(was_cancellable);
    return result;
}
