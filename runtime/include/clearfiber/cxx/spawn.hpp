// Starting a fiber from a callable, which goes into the fiber's room: see abi.h.
#ifndef CLEARFIBER_CXX_SPAWN_HPP
#define CLEARFIBER_CXX_SPAWN_HPP

#include <clearfiber/cxx/abi.h>
#include <clearfiber/cxx/closure.hpp>
#include <clearfiber/cxx/this_fiber.hpp>

namespace clf
{

// As clf_spawn_options. Each call that starts a fiber takes one as an optional first argument.
class spawn_options
{
public:
    spawn_options &stack_size(std::size_t bytes) noexcept
    {
        native_.stack_size = bytes;
        return *this;
    }

    // The text is copied by the spawn, and not before.
    spawn_options &label(const char *text) noexcept
    {
        native_.label = text;
        return *this;
    }

    spawn_options &runtime(clf_runtime *where) noexcept
    {
        native_.runtime = where;
        return *this;
    }

    spawn_options &worker(unsigned index) noexcept
    {
        native_.worker = index;
        return with(CLF_SPAWN_ON_WORKER);
    }

    spawn_options &priority(clf::priority level) noexcept
    {
        native_.priority = static_cast<int>(level);
        return *this;
    }

    spawn_options &migratable() noexcept
    {
        return with(CLF_SPAWN_MIGRATABLE);
    }
    spawn_options &own_fp() noexcept
    {
        return with(CLF_SPAWN_OWN_FP);
    }
    spawn_options &no_guard() noexcept
    {
        return with(CLF_SPAWN_NO_GUARD);
    }
    spawn_options &measure_stack() noexcept
    {
        return with(CLF_SPAWN_MEASURE_STACK);
    }

    const clf_spawn_options &native() const noexcept
    {
        return native_;
    }

private:
    spawn_options &with(std::uint32_t flag) noexcept
    {
        native_.flags |= flag;
        return *this;
    }

    clf_spawn_options native_{};
};

namespace detail
{

// A room starts with a Head, which says what becomes of the callable's result or exception. The
// Head's `run` is given the job, and its result is the fiber's.
template <class Head, class Fn> struct job {
    static constexpr std::size_t head_size = (sizeof(Head) + alignof(std::max_align_t) - 1) /
                                             alignof(std::max_align_t) * alignof(std::max_align_t);
    using closure_type = held<Fn, CLF__ROOM_SIZE - head_size>;

    template <class... Args>
    CLF__INLINE explicit job(const typename Head::setting &setting, Args &&...args)
        : head(setting), closure(std::in_place, std::forward<Args>(args)...)
    {
    }

    // Only for a spawn that failed. Otherwise the closure and the head end separately.
    ~job()
    {
        closure.~closure_type();
    }

    // The captures end on the fiber, and before any join returns.
    CLF__INLINE decltype(auto) operator()()
    {
        struct destroy {
            closure_type &finished;
            CLF__INLINE ~destroy()
            {
                finished.~closure_type();
            }
        } at_end{closure};
        return static_cast<passed_on<result_of<Fn>>>(detail::call(closure.get()));
    }

    Head head;
    union {
        closure_type closure;
    };
};

// The one frame that this header adds to a fiber's stack. Its name contains the callable's.
template <class Fn, class Head> void *start(void *room)
{
    auto &work = *static_cast<job<Head, Fn> *>(room);
    return work.head.run(work);
}

// Gives a record back if its closure cannot be made, or its spawn fails.
template <class Job> struct unspawned {
    clf_fiber *fiber;
    Job *work;

    CLF__INLINE ~unspawned()
    {
        if (!fiber)
            return;
        if (work)
            work->~Job();
        clf__fiber_unreserve(fiber);
    }
};

template <class Head> struct launched {
    clf_fiber *fiber;
    Head *head;
};

template <class Head, class Fn, class... Args>
CLF__INLINE launched<Head> launch_as(const clf_spawn_options *options,
                                     const typename Head::setting &setting, Args &&...args)
{
    using job_type = job<Head, Fn>;
    static_assert(sizeof(job_type) <= CLF__ROOM_SIZE);
    static_assert(alignof(job_type) <= CLF__ROOM_ALIGNMENT);
    const auto [fiber, room] = clf__fiber_reserve();
    check(fiber ? 0 : -ENOMEM, "clf::spawn");
    unspawned<job_type> undo{fiber, nullptr};
    undo.work = new (room) job_type(setting, std::forward<Args>(args)...);
    Head *head = &undo.work->head;
    check(clf__spawn_reserved(fiber, start<Fn, Head>, room, Head::is_joinable, options,
                              sizeof *options),
          "clf::spawn");
    undo.fiber = nullptr;
    return {fiber, head};
}

template <class Head, class Fn, class... Args>
CLF__INLINE launched<Head> launch(const clf_spawn_options *options,
                                  const typename Head::setting &setting, Fn &&fn, Args &&...args)
{
    static_assert(
        std::is_invocable_v<std::decay_t<Fn>, std::decay_t<Args>...>,
        "a fiber's function gets rvalue copies of its arguments; for a reference, use std::ref");
    if constexpr (sizeof...(Args) == 0)
        return launch_as<Head, std::decay_t<Fn>>(options, setting, std::forward<Fn>(fn));
    else
        return launch_as<Head, bound<std::decay_t<Fn>, std::decay_t<Args>...>>(
            options, setting, std::in_place, std::forward<Fn>(fn), std::forward<Args>(args)...);
}

// Keeps a template that takes any callable from taking one of these in its place.
template <class Fn, class... Others>
using unless = std::enable_if_t<!(std::is_same_v<std::decay_t<Fn>, Others> || ...)>;

} // namespace detail

} // namespace clf

#endif
