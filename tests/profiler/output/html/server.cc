// A small key-value store for the browser tests to record: named threads, and the standard
// library's long names. Each thread works for a fixed CPU time, so a loaded machine gives as many
// samples as an idle one.
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace storage
{

template <typename Key, typename Value> class table
{
public:
    [[gnu::noinline]] void put(const Key &key, Value value)
    {
        rows_[key].push_back(std::move(value));
    }

    [[gnu::noinline]] std::size_t compact()
    {
        std::vector<Value> values;
        for (const auto &row : rows_)
            values.insert(values.end(), row.second.begin(), row.second.end());
        std::sort(values.begin(), values.end(), std::greater<>());
        rows_.clear();
        return values.size();
    }

private:
    std::map<Key, std::vector<Value>> rows_;
};

} // namespace storage

namespace
{

double thread_seconds()
{
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

template <typename MakeKey> [[gnu::noinline]] void serve(const char *name, MakeKey make_key)
{
    pthread_setname_np(pthread_self(), name);
    storage::table<decltype(make_key(0U)), std::string> table;
    std::size_t compacted = 0;
    for (unsigned seed = 1; thread_seconds() < 0.3; compacted += table.compact()) {
        for (int i = 0; i < 5000; i++) {
            seed = seed * 1664525 + 1013904223;
            table.put(make_key(seed >> 20),
                      "a value too long to be inline " + std::to_string(seed));
        }
    }
    std::printf("%s compacted %zu values\n", name, compacted);
}

} // namespace

int main()
{
    std::thread users(
        [] { serve("users", [](unsigned id) { return "user:" + std::to_string(id); }); });
    std::thread orders([] { serve("orders", [](unsigned id) { return id; }); });
    users.join();
    orders.join();
}
