// A C++ program with no labels and no sockets, which saves its own flight.
// Usage: subject SCENE FILE
#include <clearfiber.hpp>
#include <clearfiber/flight.h>

#include <cstdio>
#include <ctime>
#include <map>
#include <mutex>
#include <string>

using namespace std::chrono_literals;

namespace store
{
template <class Key, class Value> class table
{
public:
    __attribute__((noinline)) void put(const Key &key, Value value)
    {
        std::lock_guard<clf::mutex> guard(mutex_);
        clf::this_fiber::sleep_for(10ms);
        rows_[key] = value;
    }

private:
    clf::mutex mutex_;
    std::map<Key, Value> rows_;
};
} // namespace store

static void convoy()
{
    store::table<std::string, int> table;
    clf::group writers;
    for (int i = 0; i < 20; i++)
        writers.spawn([&table, i] { table.put("key", i); });
    writers.join();
}

static void *compute(void *)
{
    timespec start{}, now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * CLF_SECOND + now.tv_nsec - start.tv_nsec <
           2 * CLF_MILLISECOND);
    return nullptr;
}

// The other workers have no event, if they stay asleep.
static void uneven()
{
    clf_group group{};
    clf_spawn_options options{};
    options.group = &group;
    options.flags = CLF_SPAWN_ON_WORKER;
    options.worker = static_cast<uint32_t>(clf_worker_index());
    for (int i = 0; i < 60; i++)
        clf::check(clf_spawn(nullptr, compute, nullptr, &options), "clf_spawn");
    clf::check(clf_group_join(&group, CLF_FOREVER), "clf_group_join");
}

int main(int argc, char **argv)
try {
    if (argc != 3)
        return 2;
    clf::run([&] {
        clf::this_fiber::sleep_for(20ms);
        clf::check(clf_flight_start(nullptr), "clf_flight_start");
        std::string(argv[1]) == "convoy" ? convoy() : uneven();
        clf::check(clf_flight_save(argv[2], 0), "clf_flight_save");
    });
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
