// Groups: any number of fibers, which are joined, cancelled and fail together.
#ifndef CLEARFIBER_CXX_GROUP_HPP
#define CLEARFIBER_CXX_GROUP_HPP

#include <clearfiber/cxx/future.hpp>

namespace clf
{

namespace detail
{

struct group_state {
    clf_group native{};
    std::atomic<void *> first_error{nullptr}; // packed
};

struct in_group {
    using setting = group_state *;
    static constexpr bool is_joinable = false;

    CLF__INLINE explicit in_group(group_state *owner) noexcept : group(owner)
    {
    }

    template <class Job> CLF__INLINE void *run(Job &work)
    {
        try {
            static_cast<void>(work());
        } catch (const cancelled &) {
        } catch (...) {
            void *none = nullptr, *error = pack_current_exception();
            if (group->first_error.compare_exchange_strong(none, error))
                clf_group_cancel(&group->native);
            else
                unpack_exception(error);
        }
        return nullptr;
    }

    group_state *group;
};

} // namespace detail

// The first exception to escape one of its fibers cancels the others, and is rethrown by join. Any
// fiber or thread may spawn into it. Once it is cancelled, so is each fiber that joins it later.
class group : detail::immovable
{
public:
    group() noexcept = default;

    // Cancels and joins.
    ~group()
    {
        cancel();
        scoped_shield shield;
        if (clf_group_wait(&state_.native, forever) != 0)
            detail::misused("a clf::group was destroyed by one of its own fibers");
        if (void *error = state_.first_error)
            detail::report_unseen(detail::unpack_exception(error));
    }

    template <class Fn, class... Args, class = detail::unless<Fn, spawn_options>>
    CLF__INLINE void spawn(Fn &&fn, Args &&...args)
    {
        spawn(spawn_options(), std::forward<Fn>(fn), std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    CLF__INLINE void spawn(const spawn_options &options, Fn &&fn, Args &&...args)
    {
        const clf_spawn_options native = here(options);
        detail::launch<detail::in_group>(&native, &state_, std::forward<Fn>(fn),
                                         std::forward<Args>(args)...);
    }

    // As clf::async, for a member. Its exception goes to its future, and not to the group.
    template <class Fn, class... Args, class = detail::unless<Fn, spawn_options>>
    CLF__INLINE auto async(Fn &&fn, Args &&...args)
    {
        return this->async(spawn_options(), std::forward<Fn>(fn), std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    CLF__INLINE auto async(const spawn_options &options, Fn &&fn, Args &&...args)
    {
        const clf_spawn_options native = here(options);
        return detail::launch_for_result(&native, std::forward<Fn>(fn),
                                         std::forward<Args>(args)...);
    }

    // Returns or throws only once it is empty: a cancel of the caller is passed on to its fibers.
    CLF__INLINE void join()
    {
        int result = clf_group_join(&state_.native, forever);
        rethrow_first_error();
        check(result, "clf::group::join");
    }

    // After a timeout, or the caller's cancellation, its fibers run on.
    [[nodiscard]] CLF__INLINE bool try_join(deadline until = no_wait)
    {
        if (!detail::in_time(clf_group_wait(&state_.native, until), "clf::group::join"))
            return false;
        rethrow_first_error();
        return true;
    }

    void cancel() noexcept
    {
        clf_group_cancel(&state_.native);
    }

    clf_group *native_handle() noexcept
    {
        return &state_.native;
    }

private:
    clf_spawn_options here(const spawn_options &options) noexcept
    {
        clf_spawn_options native = options.native();
        native.group = &state_.native;
        return native;
    }

    CLF__INLINE void rethrow_first_error()
    {
        if (CLF__UNLIKELY(state_.first_error.load(std::memory_order_relaxed)))
            if (void *error = state_.first_error.exchange(nullptr))
                detail::rethrow_packed(error);
    }

    detail::group_state state_;
};

} // namespace clf

#endif
