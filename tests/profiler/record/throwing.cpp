// Throws through three frames, one of which has a destructor to run, for a quarter of a second.
#include <ctime>

static volatile int count;

struct Guard {
    ~Guard()
    {
        count = 0;
    }
};

extern "C" {

static __attribute__((noinline)) void inner()
{
    const Guard guard;
    if (count >= 0)
        throw 1;
}

static __attribute__((noinline)) void middle()
{
    inner();
    count = 1;
}

static __attribute__((noinline)) void outer()
{
    middle();
    count = 2;
}
}

int main()
{
    while (std::clock() < CLOCKS_PER_SEC / 4)
        for (int i = 0; i < 100; i++)
            try {
                outer();
            } catch (int) {
                count = 3;
            }
}
