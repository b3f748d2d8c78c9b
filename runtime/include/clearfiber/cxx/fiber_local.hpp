// Values of which each fiber has its own.
#ifndef CLEARFIBER_CXX_FIBER_LOCAL_HPP
#define CLEARFIBER_CXX_FIBER_LOCAL_HPP

#include <clearfiber/cxx/error.hpp>

#include <memory>

namespace clf
{

// A fiber's T is value-initialised at its first use, and destroyed as the fiber ends, under a
// shield. That holds even if this object has gone by then. A plain thread has none.
template <class T> class fiber_local : detail::immovable
{
public:
    fiber_local() : owner_(std::make_shared<key_owner>()), key_(owner_->key)
    {
    }
    ~fiber_local()
    {
        reset();
    }

    CLF__INLINE T &operator*()
    {
        T *value = get();
        return CLF__UNLIKELY(!value) ? emplace() : *value;
    }

    CLF__INLINE T *operator->()
    {
        return std::addressof(**this);
    }

    // The calling fiber's value, or null if it has none yet.
    CLF__INLINE T *get() const noexcept
    {
        auto *found = static_cast<entry *>(clf_local_get(key_));
        return found ? std::addressof(found->value) : nullptr;
    }

    // Replaces the calling fiber's value.
    template <class... Args> __attribute__((noinline)) T &emplace(Args &&...args)
    {
        auto made = std::make_unique<entry>(owner_, std::forward<Args>(args)...);
        auto *old = static_cast<entry *>(clf_local_get(key_));
        check(clf_local_set(key_, made.get()), "clf::fiber_local");
        delete old;
        return made.release()->value;
    }

    void reset() noexcept
    {
        if (auto *old = static_cast<entry *>(clf_local_get(key_))) {
            clf_local_set(key_, nullptr);
            delete old;
        }
    }

private:
    // Deleting a key forgets its values, so each of them keeps it alive.
    struct key_owner : detail::immovable {
        key_owner()
        {
            check(clf_key_create(&key, destroy), "clf::fiber_local");
        }
        ~key_owner()
        {
            clf_key_delete(key);
        }

        clf_key key = 0;
    };

    struct entry {
        template <class... Args>
        explicit entry(std::shared_ptr<key_owner> key, Args &&...args)
            : owner(std::move(key)), value(std::forward<Args>(args)...)
        {
        }

        std::shared_ptr<key_owner> owner;
        T value;
    };

    static void destroy(void *value) noexcept
    {
        delete static_cast<entry *>(value);
    }

    std::shared_ptr<key_owner> owner_;
    clf_key key_;
};

} // namespace clf

#endif
