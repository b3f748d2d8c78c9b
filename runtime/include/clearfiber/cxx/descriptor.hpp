// An owned file descriptor, whose calls park only the calling fiber. For a call that is not here,
// pass get() to the C function, and its result to clf::check.
#ifndef CLEARFIBER_CXX_DESCRIPTOR_HPP
#define CLEARFIBER_CXX_DESCRIPTOR_HPP

#include <clearfiber/cxx/deadline.hpp>
#include <clearfiber/io.h>

#include <atomic>
#include <cstddef>
#include <optional>
#include <string_view>

#include <fcntl.h>

namespace clf
{

class descriptor
{
public:
    descriptor() noexcept = default;

    // Takes ownership. A negative number gives an empty object.
    explicit descriptor(int fd) noexcept : fd_(fd < 0 ? -1 : fd)
    {
    }

    descriptor(descriptor &&other) noexcept : fd_(other.release())
    {
    }

    CLF__INLINE descriptor &operator=(descriptor &&other) noexcept
    {
        descriptor old(fd_.exchange(other.release(), std::memory_order_relaxed));
        return *this;
    }

    CLF__INLINE ~descriptor()
    {
        if (*this)
            clf_close(get());
    }

    // These two add close-on-exec.
    CLF__INLINE static descriptor open(const char *path, int flags, mode_t mode = 0666)
    {
        return descriptor(check(clf_open(path, flags | O_CLOEXEC, mode, forever), path));
    }

    // Not inlined, since a migratable fiber must not keep the address of errno.
    __attribute__((noinline)) static descriptor socket(int domain, int type, int protocol = 0)
    {
        int fd = ::socket(domain, type | SOCK_CLOEXEC, protocol);
        return descriptor(check(fd < 0 ? -errno : fd, "socket"));
    }

    // Returns as soon as there is any data: its size, or 0 at the end.
    CLF__INLINE std::size_t read(void *buffer, std::size_t size) const
    {
        return count(clf_read(get(), buffer, size, forever), "read");
    }

    [[nodiscard]] CLF__INLINE std::optional<std::size_t> try_read(void *buffer, std::size_t size,
                                                                  deadline until = no_wait) const
    {
        ssize_t result = clf_read(get(), buffer, size, until);
        if (!detail::in_time(result, "read"))
            return std::nullopt;
        return static_cast<std::size_t>(result);
    }

    // Writes it all, or throws, possibly having written a part.
    CLF__INLINE void write(const void *data, std::size_t size) const
    {
        // Without a deadline, a timeout is the connection's own.
        check(try_write(data, size, forever) == size ? 0 : -ETIMEDOUT, "write");
    }

    CLF__INLINE void write(std::string_view text) const
    {
        write(text.data(), text.size());
    }

    // Returns how much it wrote, which is less than all only after a timeout.
    [[nodiscard]] CLF__INLINE std::size_t try_write(const void *data, std::size_t size,
                                                    deadline until = no_wait) const
    {
        std::size_t written = 0;
        // The C call reports what stopped it only if it has written nothing.
        do {
            ssize_t result =
                clf_write(get(), static_cast<const char *>(data) + written, size - written, until);
            if (!detail::in_time(result, "write"))
                break;
            written += static_cast<std::size_t>(result);
        } while (written < size);
        return written;
    }

    [[nodiscard]] CLF__INLINE std::size_t try_write(std::string_view text,
                                                    deadline until = no_wait) const
    {
        return try_write(text.data(), text.size(), until);
    }

    CLF__INLINE descriptor accept() const
    {
        return descriptor(check(clf_accept(get(), nullptr, nullptr, forever), "accept"));
    }

    // Gives an empty object after a timeout.
    [[nodiscard]] CLF__INLINE descriptor try_accept(deadline until = no_wait) const
    {
        int result = clf_accept(get(), nullptr, nullptr, until);
        return descriptor(detail::in_time(result, "accept") ? result : -1);
    }

    // Address is sockaddr_in or the like.
    template <class Address> CLF__INLINE void connect(const Address &address) const
    {
        check(connect_by(address, forever), "connect");
    }

    // After a timeout the attempt goes on: call again, or close the socket.
    template <class Address>
    [[nodiscard]] CLF__INLINE bool try_connect(const Address &address,
                                               deadline until = no_wait) const
    {
        return detail::in_time(connect_by(address, until), "connect");
    }

    // As pread and pwrite: each returns how much it moved.
    CLF__INLINE std::size_t read_at(void *buffer, std::size_t size, std::int64_t offset) const
    {
        return count(clf_pread(get(), buffer, size, offset, forever), "pread");
    }

    CLF__INLINE std::size_t write_at(const void *data, std::size_t size, std::int64_t offset) const
    {
        return count(clf_pwrite(get(), data, size, offset, forever), "pwrite");
    }

    CLF__INLINE void sync() const
    {
        check(clf_fsync(get(), forever), "fsync");
    }
    CLF__INLINE void sync_data() const
    {
        check(clf_fdatasync(get(), forever), "fdatasync");
    }

    // Unlike the destructor, it reports an error. Other fibers that wait on it get EBADF.
    CLF__INLINE void close()
    {
        if (int fd = release(); fd >= 0)
            check(clf_close(fd), "close");
    }

    // Gives up ownership. The new owner closes it with clf_close.
    [[nodiscard]] int release() noexcept
    {
        return fd_.exchange(-1, std::memory_order_relaxed);
    }

    int get() const noexcept
    {
        return fd_.load(std::memory_order_relaxed);
    }
    explicit operator bool() const noexcept
    {
        return get() >= 0;
    }

private:
    CLF__INLINE static std::size_t count(ssize_t result, const char *call)
    {
        return static_cast<std::size_t>(check(result, call));
    }

    template <class Address>
    CLF__INLINE int connect_by(const Address &address, deadline until) const
    {
        static_assert(std::is_class_v<Address>, "pass the address itself, and not a pointer to it");
        return clf_connect(get(), reinterpret_cast<const sockaddr *>(&address), sizeof address,
                           until);
    }

    std::atomic<int> fd_{-1}; // atomic, so that one fiber may close it while another waits on it
};

} // namespace clf

#endif
