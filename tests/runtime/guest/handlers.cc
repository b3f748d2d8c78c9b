// Switches inside exception handlers. It is built as programs and as plug-ins, with a C++ runtime
// that the library's own link cannot see. It includes no C++ header, so any such runtime will do.
#include <clearfiber.h>

namespace
{

struct Thrown {
    void *owner;
};

// Returns the owner of the exception that it is handling once `pause` has returned.
template <typename Pause> void *pause_in_handler(void *own, Pause pause)
{
    try {
        throw Thrown{own};
    } catch (...) {
        pause();
        try {
            throw;
        } catch (const Thrown &handled) {
            return handled.owner;
        }
    }
}

void *suspend_in_handler(clf_coro *self, void *own)
{
    return pause_in_handler(own, [self] { clf_coro_suspend(self, nullptr); });
}

void *yield_in_handler(void *own)
{
    return pause_in_handler(own, [] { clf_yield(); });
}

void *count_mixed_up_fibers(void *wrong)
{
    clf_fiber *fibers[2];
    void *handled;
    for (clf_fiber *&fiber : fibers)
        clf_spawn(&fiber, yield_in_handler, &fiber, nullptr);
    for (clf_fiber *&fiber : fibers)
        *static_cast<int *>(wrong) += clf_join(fiber, &handled, CLF_FOREVER) || handled != &fiber;
    return nullptr;
}

} // namespace

// Returns how many stacks were given another's exception.
extern "C" int run_plugin();
extern "C" int run_plugin()
{
    int wrong = 0;
    clf_coro *coros[2];
    for (clf_coro *&coro : coros) {
        clf_coro_create(&coro, suspend_in_handler, nullptr);
        clf_coro_resume(coro, &coro);
    }
    for (clf_coro *&coro : coros) {
        wrong += clf_coro_resume(coro, nullptr) != &coro;
        clf_coro_destroy(coro);
    }
    clf_options one_worker{};
    one_worker.workers = 1;
    return clf_run(count_mixed_up_fibers, &wrong, nullptr, &one_worker) ? -1 : wrong;
}

#ifdef IS_PROGRAM
int main()
{
    return run_plugin();
}
#endif
