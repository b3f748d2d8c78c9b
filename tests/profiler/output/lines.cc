// A program to record, whose cost by line is known. The tests find a line by the word after its
// "//".
#include "../fixtures/fixture.h"

#include <vector>

namespace work
{

// Every sample of one call falls on one line.
#define BURN(rounds) for (volatile unsigned i = 0; i < (rounds); i = i + 1)

template <typename Count> inline __attribute__((always_inline)) void mix(Count rounds)
{
    BURN(rounds); // MIX
}

OPAQUE void descend(int depth)
{
    BURN(20000); // EACH_LEVEL
    if (depth > 0)
        descend(depth - 1); // RECURSION
    KEEP_FRAME();
}

OPAQUE void serve(const std::vector<unsigned> &sizes)
{
    const unsigned size = sizes.front();
    BURN(size);    // OWN
    mix(size);     // ONCE
    mix(4 * size); // FOUR_TIMES
    descend(5);    // CALL
    KEEP_FRAME();
} // END

} // namespace work

int main()
{
    const std::vector<unsigned> sizes{100000};
    while (running())
        work::serve(sizes);
}
