/* Compiled twice, from two directories, with ENTRY naming a different function each time. Both
 * copies of `work` have lines in two source files. */
#ifndef ENTRY
#define ENTRY first
#endif

void ENTRY(void);

static volatile unsigned counter;

static inline __attribute__((always_inline)) void step(void)
{
    for (int i = 0; i < 20000; i++)
        counter++;
}

__attribute__((noinline)) static void work(void)
{
    step();
    for (int i = 0; i < 20000; i++)
        counter += 3;
#line 100 "generated.c"
    for (int i = 0; i < 20000; i++)
        counter += 5;
}

void ENTRY(void)
{
    work();
    __asm__ volatile("");
}
