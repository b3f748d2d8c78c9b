// Fibers that have an owner, and fibers that have none.
#ifndef CLEARFIBER_CXX_FIBER_HPP
#define CLEARFIBER_CXX_FIBER_HPP

#include <clearfiber/cxx/spawn.hpp>
#include <clearfiber/cxx/this_fiber.hpp>

#include <atomic>

namespace clf
{

namespace detail
{

struct detached {
    using setting = nothing;
    static constexpr bool is_joinable = false;

    CLF__INLINE explicit detached(nothing) noexcept
    {
    }

    // Any other exception finds no handler, so the core shows where it was thrown.
    template <class Job> CLF__INLINE void *run(Job &work)
    {
        try {
            static_cast<void>(work());
        } catch (const cancelled &) {
        }
        return nullptr;
    }
};

struct joinable {
    using setting = nothing;
    static constexpr bool is_joinable = true;

    CLF__INLINE explicit joinable(nothing) noexcept
    {
    }

    template <class Job> CLF__INLINE void *run(Job &work)
    {
        try {
            static_cast<void>(work());
        } catch (const cancelled &) {
        } catch (...) {
            void *error = pack_current_exception();
            if (news.exchange(error))
                std::terminate();
            return error;
        }
        return nullptr;
    }

    void detach() noexcept
    {
        if (void *error = news.exchange(this))
            terminate_with(unpack_exception(error));
    }

    // A fiber that fails and an owner that detaches it each leave a word here. Whichever comes
    // second knows that the exception will never be joined.
    std::atomic<void *> news{nullptr};
};

} // namespace detail

// Owns a fiber, which cannot outlive this object unless it is detached.
class fiber
{
public:
    fiber() noexcept = default;

    template <class Fn, class... Args, class = detail::unless<Fn, fiber, spawn_options>>
    CLF__INLINE explicit fiber(Fn &&fn, Args &&...args)
        : own_(detail::launch<detail::joinable>(nullptr, {}, std::forward<Fn>(fn),
                                                std::forward<Args>(args)...))
    {
    }

    template <class Fn, class... Args>
    CLF__INLINE fiber(const spawn_options &options, Fn &&fn, Args &&...args)
        : own_(detail::launch<detail::joinable>(&options.native(), {}, std::forward<Fn>(fn),
                                                std::forward<Args>(args)...))
    {
    }

    fiber(fiber &&other) noexcept : own_(std::exchange(other.own_, {}))
    {
    }

    CLF__INLINE fiber &operator=(fiber &&other) noexcept
    {
        end(std::exchange(own_, std::exchange(other.own_, {})));
        return *this;
    }

    // Cancels and joins. A fiber that destroys its own owner is detached instead.
    CLF__INLINE ~fiber()
    {
        end(own_);
    }

    // Rethrows what escaped the fiber, unless that was its cancellation. If it is the caller that
    // is cancelled, the fiber stays joinable.
    CLF__INLINE void join()
    {
        static_cast<void>(try_join(forever));
    }

    [[nodiscard]] CLF__INLINE bool try_join(deadline until = no_wait)
    {
        void *error;
        if (!detail::in_time(clf_join(own_.fiber, &error, until), "clf::fiber::join"))
            return false;
        own_.fiber = nullptr;
        if (CLF__UNLIKELY(error))
            detail::rethrow_packed(error);
        return true;
    }

    void detach()
    {
        check(joinable() ? 0 : -EINVAL, "clf::fiber::detach");
        let_go(std::exchange(own_, {}));
    }

    void cancel() noexcept
    {
        clf_cancel(own_.fiber);
    }

    bool joinable() const noexcept
    {
        return own_.fiber != nullptr;
    }

    // 0 unless it is joinable.
    std::uint64_t get_id() const noexcept
    {
        return clf_fiber_id(own_.fiber);
    }

    clf_fiber *native_handle() const noexcept
    {
        return own_.fiber;
    }

private:
    using owned = detail::launched<detail::joinable>;

    static void let_go(owned own) noexcept
    {
        own.head->detach();
        clf_release(own.fiber);
    }

    CLF__INLINE static void end(owned own) noexcept
    {
        if (own.fiber)
            cancel_and_join(own);
    }

    __attribute__((noinline)) static void cancel_and_join(owned own) noexcept
    {
        if (own.fiber == clf_self())
            return let_go(own);
        clf_cancel(own.fiber);
        scoped_shield shield;
        void *error = nullptr;
        clf_join(own.fiber, &error, forever);
        if (error)
            detail::report_unseen(detail::unpack_exception(error));
    }

    owned own_{};
};

// Starts a fiber that has no owner. An exception that escapes it terminates the program.
template <class Fn, class... Args, class = detail::unless<Fn, spawn_options>>
CLF__INLINE void spawn_detached(Fn &&fn, Args &&...args)
{
    detail::launch<detail::detached>(nullptr, {}, std::forward<Fn>(fn),
                                     std::forward<Args>(args)...);
}

template <class Fn, class... Args>
CLF__INLINE void spawn_detached(const spawn_options &options, Fn &&fn, Args &&...args)
{
    detail::launch<detail::detached>(&options.native(), {}, std::forward<Fn>(fn),
                                     std::forward<Args>(args)...);
}

} // namespace clf

#endif
