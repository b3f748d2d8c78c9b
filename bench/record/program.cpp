// A C++ program that keeps frame pointers, and spends much of its time in malloc and memcmp, which
// on Debian do not. It does a fixed amount of work, and prints the CPU seconds that it took.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>

namespace
{

using Index = std::map<std::string, std::string>;

__attribute__((noinline)) std::string key_of(unsigned number)
{
    return "tenant/0042/bucket/photos/object/" + std::to_string(number * 2654435761U % 20000);
}

__attribute__((noinline)) size_t serve(Index &index, unsigned request)
{
    std::string key = key_of(request);
    if (request % 3 == 0)
        return index.erase(key);
    std::string &value = index[key];
    value = std::string(40 + request % 900, 'x');
    return value.size();
}

} // namespace

int main(int argc, char **argv)
{
    unsigned long requests = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 0;
    Index index;
    size_t sum = 0;
    for (unsigned request = 0; request < requests; request++)
        sum += serve(index, request);
    std::printf("%f\n", static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
    return sum == 0;
}
