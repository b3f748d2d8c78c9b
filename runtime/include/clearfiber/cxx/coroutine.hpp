// Coroutines and generators. They need no runtime, and destroying one unwinds its stack.
#ifndef CLEARFIBER_CXX_COROUTINE_HPP
#define CLEARFIBER_CXX_COROUTINE_HPP

#include <clearfiber/coro.h>
#include <clearfiber/cxx/closure.hpp>

#include <iterator>

namespace clf
{

// As clf_coro_options. It is an optional first argument of both constructors.
class coroutine_options
{
public:
    coroutine_options &stack_size(std::size_t bytes) noexcept
    {
        native_.stack_size = bytes;
        return *this;
    }

    // Runs on the caller's memory, from its lowest address.
    coroutine_options &stack(void *memory, std::size_t bytes) noexcept
    {
        native_.stack = memory;
        return stack_size(bytes);
    }

    // The allocator is copied when the coroutine is made, and not before.
    coroutine_options &allocator(const clf_stack_allocator &source) noexcept
    {
        native_.allocator = &source;
        return *this;
    }

    // The text must outlive the coroutine.
    coroutine_options &name(const char *text) noexcept
    {
        native_.name = text;
        return *this;
    }

    coroutine_options &own_fp() noexcept
    {
        return with(CLF_CORO_OWN_FP);
    }
    coroutine_options &no_guard() noexcept
    {
        return with(CLF_CORO_NO_GUARD);
    }
    coroutine_options &measure_stack() noexcept
    {
        return with(CLF_CORO_MEASURE_STACK);
    }

    const clf_coro_options &native() const noexcept
    {
        return native_;
    }

private:
    coroutine_options &with(std::uint64_t flag) noexcept
    {
        native_.flags |= flag;
        return *this;
    }

    clf_coro_options native_{};
};

namespace detail
{

// Thrown from where a coroutine is suspended, to unwind it. Unlike clf_coro_unwind's, it is an
// ordinary exception, which every C++ runtime can rethrow.
struct unwinding {
    clf_coro *target;
};

inline void *begin_unwinding(clf_coro *self, void *has_begun)
{
    if (std::uncaught_exceptions() > 0) // a destructor has suspended, and goes on
        return nullptr;
    if (std::exchange(*static_cast<bool *>(has_begun), true))
        misused("a coroutine that was being destroyed suspended again: a catch (...) must rethrow");
    throw unwinding{self};
}

// Owns a coroutine, whose callable lies on its stack and so needs no allocation. A small, trivial
// one waits in this object until the first resume, and any other is put there by a resume of its
// own.
class owned_coro
{
public:
    owned_coro() noexcept = default;

    // Self is the type of the callable's parameter.
    template <class Self, class Fn>
    CLF__INLINE owned_coro(std::in_place_type_t<Self>, const clf_coro_options *options, Fn &&fn)
        : owned_coro()
    {
        check(clf_coro_create(&state_.coro, start<Fn, Self>, options), "clf::coroutine");
        if constexpr (can_wait<std::decay_t<Fn>>) {
            ::new (state_.waiting) std::decay_t<Fn>(std::forward<Fn>(fn));
        } else {
            auto *source = std::addressof(fn);
            __builtin_memcpy(state_.waiting, &source, sizeof source);
            if (void *error = clf_coro_resume(state_.coro, this); CLF__UNLIKELY(error))
                rethrow_packed(error);
        }
    }

    owned_coro(owned_coro &&other) noexcept : state_(std::exchange(other.state_, {}))
    {
    }

    owned_coro &operator=(owned_coro &&other) noexcept
    {
        owned_coro old(std::move(other));
        std::swap(state_, old.state_);
        return *this;
    }

    CLF__INLINE ~owned_coro()
    {
        if (state_.has_started && !done())
            unwind(state_.coro);
        clf_coro_destroy(state_.coro);
    }

    // A switch to it must pass this object's address, unless it is known to have started.
    CLF__INLINE clf_coro *get() const noexcept
    {
        return state_.coro;
    }

    CLF__INLINE bool done() const noexcept
    {
        return !state_.coro || clf_coro_done(state_.coro);
    }

private:
    static constexpr std::size_t waiting_size = 4 * sizeof(void *), on_stack_size = 1024;

    template <class T>
    static constexpr bool can_wait = std::is_trivially_copyable_v<T> && sizeof(T) <= waiting_size &&
                                     alignof(T) <= alignof(void *);

    template <class Fn> CLF__INLINE Fn &&take_callable() noexcept
    {
        std::remove_reference_t<Fn> *source;
        __builtin_memcpy(&source, state_.waiting, sizeof source);
        return static_cast<Fn &&>(*source);
    }

    // Its result is a packed exception, or null.
    template <class Fn, class Self> static void *start(clf_coro *coro, void *first_value)
    {
        using callable = std::decay_t<Fn>;
        auto *owner = static_cast<owned_coro *>(first_value); // which may move after any suspend
        owner->state_.has_started = true;
        Self self(coro);
        try {
            if constexpr (can_wait<callable>) {
                void *bytes = owner->state_.waiting;
                callable fn(std::move(*std::launder(static_cast<callable *>(bytes))));
                static_cast<void>(detail::call(std::move(fn), self));
            } else {
                held<callable, on_stack_size> fn(std::in_place, owner->take_callable<Fn>());
                clf_coro_suspend(coro, nullptr);
                static_cast<void>(detail::call(fn.get(), self));
            }
        } catch (const unwinding &caught) {
            // If this coroutine has suspended an outer one, the unwinding goes on in its resumer.
            if (caught.target != coro)
                return pack_current_exception();
        } catch (...) {
            return pack_current_exception();
        }
        return nullptr;
    }

    __attribute__((noinline)) static void unwind(clf_coro *coro) noexcept
    {
        bool has_begun = false;
        void *error;
        do
            error = clf_coro_resume_with(coro, begin_unwinding, &has_begun);
        while (!clf_coro_done(coro));
        if (error)
            report_unseen(unpack_exception(error));
    }

    struct {
        clf_coro *coro;
        bool has_started;
        alignas(void *) unsigned char waiting[waiting_size]; // the callable, or its address
    } state_{};
};

template <class Fn, class Self>
using if_takes = std::enable_if_t<std::is_invocable_v<std::decay_t<Fn>, Self &>>;

} // namespace detail

// A callable with a stack of its own. It starts at the first resume, and gets a `self &`.
class coroutine
{
public:
    class self : detail::immovable
    {
    public:
        explicit self(clf_coro *coro) noexcept : coro_(coro)
        {
        }

        // Returns to the resumer. Any function that the coroutine calls may do so.
        CLF__INLINE void suspend()
        {
            clf_coro_suspend(coro_, nullptr);
        }

        // Suspends, and runs `other` in its place: that one then suspends, returns or throws to
        // this one's resumer.
        CLF__INLINE void transfer_to(coroutine &other)
        {
            clf_coro_transfer(coro_, other.coro_.get(), &other.coro_);
        }

    private:
        clf_coro *coro_;
    };

    coroutine() noexcept = default;

    template <class Fn, class = detail::if_takes<Fn, self>>
    CLF__INLINE explicit coroutine(Fn &&fn)
        : coro_(std::in_place_type<self>, nullptr, std::forward<Fn>(fn))
    {
    }

    template <class Fn>
    CLF__INLINE coroutine(const coroutine_options &options, Fn &&fn)
        : coro_(std::in_place_type<self>, &options.native(), std::forward<Fn>(fn))
    {
    }

    // Runs it until it suspends or ends, and rethrows what escapes it. It must not be done.
    CLF__INLINE void resume()
    {
        if (void *error = clf_coro_resume(coro_.get(), &coro_); CLF__UNLIKELY(error))
            detail::rethrow_packed(error);
    }

    // True of an empty or moved-from object too.
    CLF__INLINE bool done() const noexcept
    {
        return coro_.done();
    }

    const clf_coro *native_handle() const noexcept
    {
        return coro_.get();
    }

private:
    detail::owned_coro coro_;
};

// A coroutine that yields values, from any depth of calls. Its callable gets a `yielder &`.
template <class T> class generator
{
    static_assert(std::is_object_v<T> && !std::is_const_v<T>, "a generator yields values");

public:
    class yielder : detail::immovable
    {
    public:
        explicit yielder(clf_coro *coro) noexcept : coro_(coro)
        {
        }

        // The consumer gets the object itself, and may move from it.
        CLF__INLINE void operator()(T &&value)
        {
            clf_coro_suspend(coro_, std::addressof(value));
        }
        CLF__INLINE void operator()(const T &value)
        {
            (*this)(T(value));
        }

    private:
        clf_coro *coro_;
    };

    generator() noexcept = default;

    template <class Fn, class = detail::if_takes<Fn, yielder>>
    CLF__INLINE explicit generator(Fn &&fn)
        : coro_(std::in_place_type<yielder>, nullptr, std::forward<Fn>(fn))
    {
    }

    template <class Fn>
    CLF__INLINE generator(const coroutine_options &options, Fn &&fn)
        : coro_(std::in_place_type<yielder>, &options.native(), std::forward<Fn>(fn))
    {
    }

    // Gives nothing once it has ended, and rethrows what escapes it.
    CLF__INLINE std::optional<T> next()
    {
        iterator found = begin();
        return found != end() ? std::optional<T>(std::in_place, std::move(*found)) : std::nullopt;
    }

    class iterator
    {
    public:
        using iterator_category = std::input_iterator_tag;
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using pointer = T *;
        using reference = T &;

        iterator() noexcept = default;
        CLF__INLINE explicit iterator(detail::owned_coro &owner) : coro_(owner.get())
        {
            advance(&owner);
        }

        T &operator*() const noexcept
        {
            return *value_;
        }
        T *operator->() const noexcept
        {
            return value_;
        }

        CLF__INLINE iterator &operator++()
        {
            advance(nullptr);
            return *this;
        }

        CLF__INLINE void operator++(int)
        {
            ++*this;
        }

        bool operator==(const iterator &other) const noexcept
        {
            return value_ == other.value_;
        }
        bool operator!=(const iterator &other) const noexcept
        {
            return value_ != other.value_;
        }

    private:
        CLF__INLINE void advance(void *value)
        {
            void *word = clf_coro_resume(coro_, value);
            if (CLF__UNLIKELY(clf_coro_done(coro_) && word)) {
                value_ = nullptr;
                detail::rethrow_packed(word);
            }
            value_ = static_cast<T *>(word);
        }

        clf_coro *coro_ = nullptr;
        T *value_ = nullptr;
    };

    // Takes the next value, so a second loop goes on where the first one stopped.
    CLF__INLINE iterator begin()
    {
        return coro_.done() ? end() : iterator(coro_);
    }
    iterator end() noexcept
    {
        return {};
    }

    const clf_coro *native_handle() const noexcept
    {
        return coro_.get();
    }

private:
    detail::owned_coro coro_;
};

} // namespace clf

#endif
