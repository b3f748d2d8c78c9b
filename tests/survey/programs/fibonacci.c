/* Computes for ever. Valid as C and as C++. */
static __attribute__((noinline)) long fibonacci(long n) /* NOLINT(misc-no-recursion) */
{
    for (volatile int i = 0; i < 100; i++) {
    }
    volatile long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sum;
}

int main(void)
{
    for (;;)
        fibonacci(25);
}
