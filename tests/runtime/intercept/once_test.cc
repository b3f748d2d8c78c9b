// Initialisers that wait, while other fibers of the worker and a thread want the same object. The
// first attempt of each throws.
#include "support/child.h"

#include <clearfiber.h>
#include <clearfiber/cxx/intercept.hpp>

#include <mutex>
#include <thread>
#include <unistd.h>

namespace
{

struct Refusal {
};

int initialise_slowly(int &attempts, int value)
{
    usleep(2000);
    if (attempts++ == 0)
        throw Refusal{};
    return value;
}

int static_attempts, once_attempts, once_value;
std::once_flag once;

void use_both(int number)
{
    for (bool done = false; !done;) {
        try {
            static const int value = initialise_slowly(static_attempts, 7);
            std::call_once(once, [&] { once_value = initialise_slowly(once_attempts, number); });
            REQUIRE(value == 7 && once_value > 0);
            done = true;
        } catch (const Refusal &) {
        }
    }
}

void *use_in_scope(void *)
{
    clf::scoped_intercept scope(std::chrono::milliseconds(1));
    use_both(1);
    REQUIRE(poll(nullptr, 0, -1) == -1 && errno == ETIMEDOUT);
    return nullptr;
}

void *compete(void *)
{
    clf_group group{};
    clf_spawn_options options{};
    options.group = &group;
    for (int i = 0; i < 5; i++)
        REQUIRE(clf_spawn(nullptr, use_in_scope, nullptr, &options) == 0);
    clf_yield();
    std::thread thread(use_both, 2);
    REQUIRE(clf_group_wait(&group, CLF_FOREVER) == 0);
    thread.join();
    return nullptr;
}

} // namespace

int main()
{
    clf_options options{};
    options.workers = 1;
    REQUIRE(clf_run(compete, nullptr, nullptr, &options) == 0);
    REQUIRE(static_attempts == 2 && once_attempts == 2);
}
