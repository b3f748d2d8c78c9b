// gcc gives none of the inlined functions here a linkage name.
#include <ctime>

#define INLINED __attribute__((always_inline))
#define BURN                                                                         \
    for (std::clock_t end = std::clock() + CLOCKS_PER_SEC / 50; std::clock() < end;) \
        for (int i = 0; i < 100000; i++)                                             \
    asm volatile("")
#define TWINS                           \
    auto left = []() INLINED { BURN; }; \
    auto right = []() INLINED { BURN; }

typedef struct { // NOLINT(modernize-use-using): as in a header of C
    int x;
} Point;

static inline INLINED void move(Point * /*point*/)
{
    BURN;
}

int main(int argc, char ** /*argv*/)
{
    auto outer = [](int) INLINED {
        auto inner = []() INLINED { BURN; };
        inner();
    };
    outer(argc);
    if (argc > 0) {
        TWINS;
        left();
        right();
    }
    Point point{};
    move(&point);
}
