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

    CLF__INLINE static void after_send(T &) noexcept
    {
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

    CLF__INLINE static void after_send([[maybe_unused]] T &sent) noexcept
    {
        if constexpr (is_bare_pointer<T>)
            static_cast<void>(sent.release()); // the copy of its bytes is the owner now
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
