#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <vector>

static volatile long sink;

namespace shapes
{
namespace
{
// gcc gives these no linkage names. The first two have no out-of-line copies either.
inline __attribute__((always_inline)) void overloaded(long value)
{
    sink += value;
}

inline __attribute__((always_inline)) void overloaded(const char *text, unsigned long at)
{
    sink += text[at];
}

inline __attribute__((always_inline)) void both_ways(std::vector<int> &values)
{
    sink += values.back();
}
} // namespace

void (*volatile out_of_line)(std::vector<int> &) = both_ways;

template <typename T> __attribute__((noinline)) T churn(int count)
{
    std::vector<T> values;
    std::map<T, int> seen;
    for (int i = 0; i < count; i++) /* NOLINTNEXTLINE: any numbers do, and growth adds frames */
        values.push_back(T(std::rand() % 4096));
    std::sort(values.begin(), values.end(), [](T a, T b) { return a > b; });
    auto note = [&](T value) __attribute__((noinline))
    {
        overloaded(seen[value]++);
    };
    for (T value : values)
        note(value);
    return values[0];
}
} // namespace shapes

int main(int, char **argv)
{
    std::vector<int> values;
    while (std::clock() < CLOCKS_PER_SEC / 3) {
        values.push_back(shapes::churn<int>(2000) + int(shapes::churn<double>(2000)));
        shapes::overloaded(argv[0], 0);
        shapes::both_ways(values);
    }
}
