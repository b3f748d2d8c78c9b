// How a value of a C++ type gets through a C channel. Nothing here is public.
#ifndef CLEARFIBER_CXX_CHANNEL_ITEM_HPP
#define CLEARFIBER_CXX_CHANNEL_ITEM_HPP

#include <clearfiber/cxx/abi.h>
#include <clearfiber/cxx/error.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace clf::detail
{

template <class T> inline constexpr bool is_bare_pointer = false;
template <class U>
inline constexpr bool is_bare_pointer<std::unique_ptr<U>> = sizeof(std::unique_ptr<U>) ==
                                                            sizeof(void *);

// A value on its way into a channel: `lend` it, send its `address`, and `take_back` one that was
// not sent. One that was sent is not touched again, since its receiver may have reused or freed it.
template <class T, bool = is_bare_pointer<T>> struct outgoing {
    CLF__INLINE void *address(T &source) noexcept
    {
        return std::addressof(source);
    }
    CLF__INLINE void lend(T &) noexcept
    {
    }
    CLF__INLINE void take_back(T &) noexcept
    {
    }
};

// The library copies only the pointer's bytes, so the source gives up ownership beforehand. Several
// cases of a select may share a source: each takes its address before any lends.
template <class T> struct outgoing<T, true> {
    CLF__INLINE void *address(T &source) noexcept
    {
        pointer = source.get();
        return &pointer;
    }
    CLF__INLINE void lend(T &source) noexcept
    {
        static_cast<void>(source.release());
    }
    CLF__INLINE void take_back(T &source) noexcept
    {
        if (source.get() != pointer)
            source.reset(pointer);
    }

    typename T::pointer pointer = nullptr;
};

// In general the library calls `move`. Each item in its buffer is a std::optional<T>, as a
// receiver's is, so that a value is moved straight into what a receive returns.
template <class T, bool travels_as_bytes = std::is_trivially_copyable_v<T> || is_bare_pointer<T>>
class channel_item
{
    static_assert(alignof(T) <= alignof(std::max_align_t),
                  "send an over-aligned object by std::unique_ptr");

public:
    // With a mover, the library wants more than a pointer's worth.
    static constexpr std::size_t size = sizeof(std::optional<T>) > sizeof(void *)
                                            ? sizeof(std::optional<T>)
                                            : 2 * sizeof(void *);

    static void prepare(clf_channel *channel) noexcept
    {
        clf__channel_set_mover(channel, move);
    }

    // Where the library is to put a value that is meant for `empty`. Once it has, call `arrive`.
    CLF__INLINE void *landing(std::optional<T> &empty) noexcept
    {
        return std::addressof(empty);
    }
    CLF__INLINE void arrive(std::optional<T> &) noexcept
    {
    }

private:
    static void move(void *to, void *from, bool is_buffered) noexcept
    {
        auto *slot = static_cast<std::optional<T> *>(from);
        new (to) std::optional<T>(std::in_place,
                                  std::move(is_buffered ? **slot : *static_cast<T *>(from)));
        if (is_buffered)
            slot->reset();
    }
};

template <class T> class channel_item<T, true>
{
public:
    static constexpr std::size_t size = sizeof(T);

    static void prepare(clf_channel *) noexcept
    {
    }

    CLF__INLINE void *landing(std::optional<T> &) noexcept
    {
        return bytes_;
    }

    CLF__INLINE void arrive(std::optional<T> &empty) noexcept
    {
        empty.emplace(std::move(*std::launder(static_cast<T *>(landing(empty)))));
    }

private:
    alignas(T) unsigned char bytes_[size];
};

} // namespace clf::detail

#endif
