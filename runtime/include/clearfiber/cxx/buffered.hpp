// A buffered reader and writer. Each owns its buffer, and must not outlive its stream.
#ifndef CLEARFIBER_CXX_BUFFERED_HPP
#define CLEARFIBER_CXX_BUFFERED_HPP

#include <clearfiber/buffered.h>
#include <clearfiber/cxx/descriptor.hpp>

#include <memory>

namespace clf
{

inline constexpr std::size_t default_buffer_size = 8192;

enum class read_status {
    ok,
    end,
    timeout,
};

// Text in a reader's buffer, which lasts until its next read or peek; or why there is none.
struct read_text : std::optional<std::string_view> {
    read_status status;
};

// A stream that ends part of the way through a line or a count throws, with ENODATA. So does a line
// that is too long, with EMSGSIZE.
class reader : detail::immovable
{
public:
    explicit reader(const descriptor &source, std::size_t capacity = default_buffer_size)
        : buffer_(new char[capacity]), reader_()
    {
        check(clf_reader_init(&reader_, source.get(), buffer_.get(), capacity), "reader");
    }
    explicit reader(descriptor &&, std::size_t = 0) = delete;

    reader(clf_read_fn *fn, void *stream, std::size_t capacity = default_buffer_size)
        : buffer_(new char[capacity]), reader_()
    {
        check(clf_reader_init_with(&reader_, fn, stream, buffer_.get(), capacity), "reader");
    }

    // Returns as soon as there is any data: its size, or 0 at the end.
    CLF__INLINE std::size_t read(void *into, std::size_t size)
    {
        return static_cast<std::size_t>(
            check(clf_reader_read(&reader_, into, size, forever), "read"));
    }

    [[nodiscard]] CLF__INLINE std::optional<std::size_t> try_read(void *into, std::size_t size,
                                                                  deadline until = no_wait)
    {
        ssize_t result = clf_reader_read(&reader_, into, size, until);
        if (!detail::in_time(result, "read"))
            return std::nullopt;
        return static_cast<std::size_t>(result);
    }

    // Returns false if the stream ended before the first byte.
    [[nodiscard]] CLF__INLINE bool read_exact(void *into, std::size_t size)
    {
        return is_ok(try_read_exact(into, size, forever));
    }

    [[nodiscard]] CLF__INLINE read_status try_read_exact(void *into, std::size_t size,
                                                         deadline until = no_wait)
    {
        return status_of(clf_reader_read_exact(&reader_, into, size, until), size);
    }

    // The line comes without its "\n" or "\r\n", which `limit` includes. It is empty at the end.
    CLF__INLINE std::optional<std::string_view> read_line(std::size_t limit = SIZE_MAX)
    {
        return unless_ended(try_read_line(forever, limit));
    }

    [[nodiscard]] CLF__INLINE read_text try_read_line(deadline until = no_wait,
                                                      std::size_t limit = SIZE_MAX)
    {
        char *line = nullptr;
        std::size_t length = 0;
        ssize_t result = clf_reader_read_line(&reader_, limit, &line, &length, until);
        return text_of(status_of(result, 1), line, length);
    }

    CLF__INLINE std::optional<std::string_view> peek(std::size_t size)
    {
        return unless_ended(try_peek(size, forever));
    }

    [[nodiscard]] CLF__INLINE read_text try_peek(std::size_t size, deadline until = no_wait)
    {
        const void *data = nullptr;
        ssize_t result = clf_reader_peek(&reader_, size, &data, until);
        return text_of(status_of(result, size), static_cast<const char *>(data), size);
    }

    std::size_t buffered() const noexcept
    {
        return clf_reader_buffered(&reader_);
    }

    clf_reader *native_handle() noexcept
    {
        return &reader_;
    }

private:
    static read_status status_of(ssize_t result, std::size_t wanted)
    {
        return !detail::in_time(result, "read") ? read_status::timeout
               : result == 0 && wanted > 0      ? read_status::end
                                                : read_status::ok;
    }

    // Without a deadline, a timeout is the connection's own.
    static bool is_ok(read_status status)
    {
        check(status == read_status::timeout ? -ETIMEDOUT : 0, "read");
        return status == read_status::ok;
    }

    static read_text text_of(read_status status, const char *data, std::size_t size) noexcept
    {
        if (status != read_status::ok)
            return {{}, status};
        return {{std::string_view(data, size)}, status};
    }

    static std::optional<std::string_view> unless_ended(const read_text &text)
    {
        return is_ok(text.status) ? std::optional(*text) : std::nullopt;
    }

    std::unique_ptr<char[]> buffer_;
    clf_reader reader_;
};

// Its destructor does not flush, since it could neither report a failure nor keep a deadline.
class writer : detail::immovable
{
public:
    explicit writer(const descriptor &target, std::size_t capacity = default_buffer_size)
        : buffer_(new char[capacity]), writer_()
    {
        check(clf_writer_init(&writer_, target.get(), buffer_.get(), capacity), "writer");
    }
    explicit writer(descriptor &&, std::size_t = 0) = delete;

    writer(clf_write_fn *fn, void *stream, std::size_t capacity = default_buffer_size)
        : buffer_(new char[capacity]), writer_()
    {
        check(clf_writer_init_with(&writer_, fn, stream, buffer_.get(), capacity), "writer");
    }

    CLF__INLINE void write(const void *data, std::size_t size)
    {
        check(clf_writer_write(&writer_, data, size, forever), "write");
    }

    CLF__INLINE void write(std::string_view text)
    {
        write(text.data(), text.size());
    }

    // A timeout here leaves part of the data out, so every later call times out too.
    [[nodiscard]] CLF__INLINE bool try_write(const void *data, std::size_t size, deadline until)
    {
        return detail::in_time(clf_writer_write(&writer_, data, size, until), "write");
    }

    [[nodiscard]] CLF__INLINE bool try_write(std::string_view text, deadline until)
    {
        return try_write(text.data(), text.size(), until);
    }

    CLF__INLINE void flush()
    {
        check(clf_writer_flush(&writer_, forever), "write");
    }

    // After a timeout, the rest stays for the next flush.
    [[nodiscard]] CLF__INLINE bool try_flush(deadline until = no_wait)
    {
        return detail::in_time(clf_writer_flush(&writer_, until), "write");
    }

    std::size_t buffered() const noexcept
    {
        return clf_writer_buffered(&writer_);
    }

    clf_writer *native_handle() noexcept
    {
        return &writer_;
    }

private:
    std::unique_ptr<char[]> buffer_;
    clf_writer writer_;
};

} // namespace clf

#endif
