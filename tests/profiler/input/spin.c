/* A program to profile: main calls work, into which the loop is inlined. */
#include <time.h>

static inline __attribute__((always_inline)) void add_up(volatile long *sum)
{
    for (long i = 0; i < 2000000; i++)
        *sum += i;
}

static __attribute__((noinline)) void work(void)
{
    volatile long sum = 0;
    add_up(&sum);
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        work();
    return 0;
}
