/* Accepting and connecting. With either back end, these wait for readiness. */
#include "base/own_call.h"
#include "io/pipe.h"
#include "io/system.h"

#include <fcntl.h>

static int accept_when_ready(struct clf_io_call *call, struct sockaddr *address, socklen_t *length)
{
    int result = clf__set_nonblocking(call->fd);
    while (result >= 0) {
        result = clf__int_result(CLF_OWN_CALL(accept4(call->fd, address, length, SOCK_CLOEXEC)));
        if (result == -EAGAIN)
            result = clf__ready_wait(call, POLLIN);
        else if (result == -EINTR || result == -ECONNABORTED) /* a client gave up while queued */
            result = 0;
        else
            break;
    }
    return result;
}

int clf_accept(int fd, struct sockaddr *address, socklen_t *length, clf_deadline deadline)
{
    struct clf_io_call call;
    int result = clf__io_call_begin(&call, fd, deadline);
    if (result)
        return result;
    CLF_POKE(call.descriptor->role, CLF_ROLE_LISTENER);
    result = accept_when_ready(&call, address, length);
    clf__io_call_end(&call);
    clf__descriptor_assign(result, CLF_ROLE_ACCEPTED);
    if (call.self->worker)
        clf__fiber_of(call.self)->balances_children = true;
    return result;
}

static int try_connect(int fd, const struct sockaddr *address, socklen_t length)
{
    int flags = clf__set_nonblocking(fd);
    if (flags < 0)
        return flags;
    int result = clf__int_result(CLF_OWN_CALL(connect(fd, address, length)));
    if (!(flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, flags);
    return result;
}

/* One at a time. Otherwise one fiber could take O_NONBLOCK off again just as another, on another
 * worker, relied on it, and that one would block its worker. */
static int try_connect_alone(const struct clf_io_call *call, const struct sockaddr *address,
                             socklen_t length)
{
    clf__lock(&call->descriptor->queue.lock);
    int result = try_connect(call->fd, address, length);
    clf__unlock(&call->descriptor->queue.lock);
    return result;
}

/* Asked again, connect tells how the attempt went, or that it is still going. */
static int connect_when_ready(struct clf_io_call *call, const struct sockaddr *address,
                              socklen_t length)
{
    int64_t pause = 0;
    for (bool is_first = true;; is_first = false) {
        int result = try_connect_alone(call, address, length);
        if (result == -EINPROGRESS || result == -EALREADY || result == -EINTR) {
            result = clf__ready_wait(call, POLLOUT);
        } else if (result == -EAGAIN && address->sa_family == AF_UNIX) {
            result = clf__ready_pause(call, &pause);
        } else {
            return result == -EISCONN && !is_first ? 0 : result;
        }
        if (result)
            return result;
    }
}

int clf_connect(int fd, const struct sockaddr *address, socklen_t length, clf_deadline deadline)
{
    struct clf_io_call call;
    int result = clf__io_call_begin(&call, fd, deadline);
    if (result)
        return result;
    clf__descriptor_assign(fd, CLF_ROLE_CONNECTED); /* it is usually a new socket */
    result = connect_when_ready(&call, address, length);
    clf__io_call_end(&call);
    return result;
}
