// Two versions of a program, for the browser tests to compare. The later one, built with -DLATER,
// has lost its checksum and gained a validator. Each part works for a fixed CPU time, so a loaded
// machine gives the same shares as an idle one.
#include <cstdio>
#include <ctime>
#include <map>
#include <string>

namespace storage
{

template <typename Key> struct index {
    std::map<Key, unsigned> rows;

    [[gnu::noinline]] unsigned count(const Key &key)
    {
        return ++rows[key];
    }
};

#ifdef LATER
[[gnu::noinline]] unsigned validate(const std::string &key)
{
    return static_cast<unsigned>(std::stod(key) + std::stod(key + ".5"));
}
#else
[[gnu::noinline]] unsigned checksum(const std::string &key)
{
    unsigned sum = 0;
    for (int round = 0; round < 50; round++)
        for (char letter : key)
            sum = sum * 31 + (sum >> 7) + static_cast<unsigned char>(letter);
    return sum;
}
#endif

template <typename Work> unsigned repeat(std::clock_t milliseconds, Work work)
{
    unsigned sum = 0, seed = 1;
    for (auto end = std::clock() + milliseconds * CLOCKS_PER_SEC / 1000; std::clock() < end;)
        for (int i = 0; i < 2000; i++)
            sum += work(std::to_string((seed = seed * 1664525 + 1013904223) >> 18));
    return sum;
}

} // namespace storage

int main()
{
    storage::index<std::string> keys;
    unsigned sum = storage::repeat(180, [&](const std::string &key) { return keys.count(key); });
#ifdef LATER
    sum += storage::repeat(120, storage::validate);
#else
    sum += storage::repeat(120, storage::checksum);
#endif
    std::printf("%u\n", sum);
}
