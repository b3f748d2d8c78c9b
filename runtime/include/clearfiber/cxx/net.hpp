// TCP by host and port.
#ifndef CLEARFIBER_CXX_NET_HPP
#define CLEARFIBER_CXX_NET_HPP

#include <clearfiber/cxx/descriptor.hpp>
#include <clearfiber/net.h>

#include <string>

namespace clf
{

namespace detail
{

[[noreturn]] CLF__COLD void fail_at(int error, const char *call, const std::string &host, int port)
{
    // The system's text for ENOENT speaks of a file.
    std::string what = std::string(call) + " " + host + " port " + std::to_string(port) +
                       (error == -ENOENT ? ": unknown host" : "");
    fail(error, what.c_str());
}

} // namespace detail

// `flags` are those of clf_listen.
CLF__INLINE descriptor listen(const std::string &host, int port, std::uint32_t flags = 0)
{
    int fd = clf_listen(host.c_str(), port, flags, forever);
    if (fd < 0)
        detail::fail_at(fd, "listen on", host, port);
    return descriptor(fd);
}

// Gives an empty object after a timeout.
[[nodiscard]] CLF__INLINE descriptor try_dial(const std::string &host, int port, deadline until)
{
    int fd = clf_dial(host.c_str(), port, until);
    if (fd < 0 && fd != -ETIMEDOUT)
        detail::fail_at(fd, "dial", host, port);
    return descriptor(fd);
}

CLF__INLINE descriptor dial(const std::string &host, int port)
{
    int fd = clf_dial(host.c_str(), port, forever);
    if (fd < 0)
        detail::fail_at(fd, "dial", host, port);
    return descriptor(fd);
}

inline int local_port(const descriptor &socket)
{
    return check(clf_local_port(socket.get()), "getsockname");
}

} // namespace clf

#endif
