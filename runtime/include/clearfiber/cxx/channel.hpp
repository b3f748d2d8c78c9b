// Typed channels. Values lie in the channel's own buffer, so a send allocates nothing.
#ifndef CLEARFIBER_CXX_CHANNEL_HPP
#define CLEARFIBER_CXX_CHANNEL_HPP

#include <clearfiber/cxx/channel_item.hpp>
#include <clearfiber/cxx/this_fiber.hpp>

#include <iterator>

namespace clf
{

enum class channel_status {
    ok,
    closed,
    timeout
};

// A value, or why there is none.
template <class T> struct received : std::optional<T> {
    channel_status status = channel_status::ok;
};

namespace detail
{

// Turns the result of a send or a receive into a status, or throws it.
CLF__INLINE channel_status status_of(int result)
{
    if (!CLF__UNLIKELY(result))
        return channel_status::ok;
    if (result != -EPIPE && result != -ETIMEDOUT)
        fail(result, "clf::channel");
    return result == -EPIPE ? channel_status::closed : channel_status::timeout;
}

template <class T, class Handler> class receive_case;
template <class Value, class Handler> class send_case;

} // namespace detail

// A queue between any fibers and threads. A value is moved under the channel's lock, so its move
// constructor must not wait, and terminates the program if it throws. A send that fails leaves its
// argument as it was. Destroy a channel only after every wait on it has returned.
template <class T> class channel
{
    static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::is_move_constructible_v<T>,
                  "a channel holds values that can be moved");

public:
    using value_type = T;

    // With no capacity, a send waits for a receive.
    explicit channel(std::size_t capacity = 0)
    {
        clf_channel *made;
        check(clf_channel_create(&made, item::size, capacity), "clf::channel");
        native_.reset(made);
        item::prepare(made);
    }

    // Returns false if it is closed.
    CLF__INLINE bool send(T &&value)
    {
        return try_send(std::move(value), forever) == channel_status::ok;
    }
    CLF__INLINE bool send(const T &value)
    {
        return send(T(value));
    }

    [[nodiscard]] CLF__INLINE channel_status try_send(T &&value, deadline until = no_wait)
    {
        detail::outgoing<T> offer;
        void *sent = offer.address(value);
        offer.lend(value);
        int result = clf_channel_send(native_.get(), sent, until);
        if (CLF__UNLIKELY(result))
            offer.take_back(value);
        return detail::status_of(result);
    }

    [[nodiscard]] CLF__INLINE channel_status try_send(const T &value, deadline until = no_wait)
    {
        return try_send(T(value), until);
    }

    // Gives nothing once it is closed and empty.
    CLF__INLINE std::optional<T> receive()
    {
        std::optional<T> value;
        detail::status_of(receive_into(value, native_.get(), forever));
        return value;
    }

    [[nodiscard]] CLF__INLINE received<T> try_receive(deadline until = no_wait)
    {
        received<T> value;
        value.status = detail::status_of(receive_into(value, native_.get(), until));
        return value;
    }

    // Fails every send, waiting or later. What it holds can still be received. Returns false if it
    // was closed already.
    bool close() noexcept
    {
        return clf_channel_close(native_.get()) == 0;
    }

    std::size_t size() const noexcept
    {
        return clf_channel_length(native_.get());
    }

    // Cases for clf::select. The handler gets what receive or send would have returned.
    template <class Handler> detail::receive_case<T, Handler> on_receive(Handler handler)
    {
        return {native_.get(), std::move(handler)};
    }

    // `value` is moved from only if this case is chosen.
    template <class Handler> detail::send_case<T &&, Handler> on_send(T &&value, Handler handler)
    {
        return {native_.get(), std::move(value), std::move(handler)};
    }

    template <class Handler> detail::send_case<T, Handler> on_send(const T &value, Handler handler)
    {
        return {native_.get(), T(value), std::move(handler)};
    }

    // Receives until the channel is closed and empty.
    class iterator
    {
    public:
        using iterator_category = std::input_iterator_tag;
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using pointer = T *;
        using reference = T &;

        iterator() noexcept
        {
        } // NOLINT(*-use-equals-default): clang needs it before the class ends
        CLF__INLINE explicit iterator(clf_channel *source) : source_(source)
        {
            ++*this;
        }

        T &operator*() const noexcept
        {
            return *value_;
        }
        T *operator->() const noexcept
        {
            return std::addressof(*value_);
        }

        CLF__INLINE iterator &operator++()
        {
            value_.reset();
            detail::status_of(receive_into(value_, source_, forever));
            return *this;
        }

        CLF__INLINE void operator++(int)
        {
            ++*this;
        }

        bool operator==(const iterator &other) const noexcept
        {
            return value_.has_value() == other.value_.has_value();
        }
        bool operator!=(const iterator &other) const noexcept
        {
            return !(*this == other);
        }

    private:
        clf_channel *source_ = nullptr;
        mutable std::optional<T> value_;
    };

    CLF__INLINE iterator begin()
    {
        return iterator(native_.get());
    }
    iterator end() noexcept
    {
        return {};
    }

private:
    using item = detail::channel_item<T>;

    CLF__INLINE static int receive_into(std::optional<T> &empty, clf_channel *source,
                                        deadline until)
    {
        item incoming;
        int result = clf_channel_receive(source, incoming.landing(empty), until);
        if (result == 0)
            incoming.arrive(empty);
        return result;
    }

    struct destroy {
        void operator()(clf_channel *native) const noexcept
        {
            if constexpr (!std::is_trivially_destructible_v<T>) {
                scoped_shield shield;
                for (std::optional<T> left; receive_into(left, native, no_wait) == 0;)
                    left.reset();
            }
            clf_channel_destroy(native);
        }
    };

    std::unique_ptr<clf_channel, destroy> native_;
};

} // namespace clf

#endif
