// Waiting on several channels at once.
#ifndef CLEARFIBER_CXX_SELECT_HPP
#define CLEARFIBER_CXX_SELECT_HPP

#include <clearfiber/cxx/channel.hpp>

namespace clf
{

namespace detail
{

template <class T, class Handler> class [[nodiscard]] receive_case
{
public:
    receive_case(clf_channel *source, Handler &&handler)
        : source_(source), handler_(std::move(handler))
    {
    }

    // Takes the case out of the select unless `condition` holds.
    receive_case &&only_if(bool condition) &&noexcept
    {
        source_ = condition ? source_ : nullptr;
        return std::move(*this);
    }

    clf_case native() noexcept
    {
        value_.reset();
        return {source_, item_.landing(value_), CLF_RECEIVE, 0};
    }
    CLF__INLINE const void *offered() const noexcept
    {
        return nullptr;
    }
    CLF__INLINE void lend() noexcept
    {
    }
    CLF__INLINE void take_back_unless(const void *) noexcept
    {
    }
    CLF__INLINE void finish(bool is_open)
    {
        if (is_open)
            item_.arrive(value_);
        handler_(std::move(value_));
    }

private:
    clf_channel *source_;
    Handler handler_;
    std::optional<T> value_;
    channel_item<T> item_{};
};

// Value is a reference to the caller's object, or the type of a copy.
template <class Value, class Handler> class [[nodiscard]] send_case
{
public:
    send_case(clf_channel *sink, Value &&value, Handler &&handler)
        : sink_(sink), value_(std::move(value)), handler_(std::move(handler))
    {
    }

    send_case &&only_if(bool condition) &&noexcept
    {
        sink_ = condition ? sink_ : nullptr;
        return std::move(*this);
    }

    clf_case native() noexcept
    {
        return {sink_, offer_.address(value_), CLF_SEND, 0};
    }
    CLF__INLINE const void *offered() const noexcept
    {
        return std::addressof(value_);
    }
    CLF__INLINE void lend() noexcept
    {
        if (sink_)
            offer_.lend(value_);
    }
    CLF__INLINE void take_back_unless(const void *sent) noexcept
    {
        if (sink_ && offered() != sent)
            offer_.take_back(value_);
    }
    CLF__INLINE void finish(bool is_open)
    {
        handler_(is_open);
    }

private:
    clf_channel *sink_;
    Value value_;
    Handler handler_;
    outgoing<std::remove_reference_t<Value>> offer_;
};

} // namespace detail

// As select, but gives nothing if no case could go ahead by the deadline.
template <class... Cases>
CLF__INLINE std::optional<std::size_t> try_select(deadline until, Cases &&...cases)
{
    static_assert(sizeof...(Cases) > 0, "a select needs a case");
    clf_case native[] = {cases.native()...};
    const void *const offered[] = {cases.offered()...};
    (cases.lend(), ...);
    int chosen = clf_select(native, sizeof...(Cases), until), index = 0;
    bool is_open = chosen >= 0 && native[chosen].result == 0;
    (cases.take_back_unless(is_open ? offered[chosen] : nullptr), ...);
    if (!detail::in_time(chosen, "clf::select"))
        return std::nullopt;
    ((index++ == chosen ? cases.finish(is_open) : void()), ...);
    return static_cast<std::size_t>(chosen);
}

// Waits until a case from channel::on_receive or on_send can go ahead, and carries out that one
// alone; among several, a random one. Then it calls that case's handler, and returns its index. A
// closed channel is always ready.
template <class... Cases> CLF__INLINE std::size_t select(Cases &&...cases)
{
    return *clf::try_select(forever, cases...);
}

} // namespace clf

#endif
