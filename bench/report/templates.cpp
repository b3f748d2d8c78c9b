// One part of the C++ program that is recorded. All its names are local, so the program links many
// copies, and every copy's code and debug information is its own.
#include "templates.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace
{

template <int kind> struct Key {
    unsigned value;
};

template <int kind> bool operator<(Key<kind> a, Key<kind> b)
{
    return a.value < b.value;
}

template <int kind> __attribute__((noinline)) unsigned shuffle(unsigned seed)
{
    std::map<Key<kind>, std::string> names;
    std::unordered_map<unsigned, std::unique_ptr<Key<kind>>> owned;
    std::vector<Key<kind>> keys;
    for (int i = 0; i < 200; i++) {
        seed = seed * 1664525 + 1013904223;
        keys.push_back({seed >> 20});
        names[keys.back()] = std::to_string(seed >> 12);
        owned[seed % 16] = std::make_unique<Key<kind>>(keys.back());
    }
    std::stable_sort(keys.begin(), keys.end());
    std::make_heap(keys.begin(), keys.end());
    std::sort(keys.begin(), keys.end());
    return seed + static_cast<unsigned>(names.lower_bound(keys[7])->second.size());
}

template <int kind> __attribute__((noinline)) unsigned descend(unsigned seed)
{
    std::function<unsigned(unsigned)> work = [](unsigned from) { return shuffle<kind>(from); };
    if constexpr (kind > 0)
        seed = descend<kind - 1>(seed);
    return work(seed) + 1;
}

__attribute__((constructor)) void register_part()
{
    add_part(descend<KINDS - 1>);
}

} // namespace
