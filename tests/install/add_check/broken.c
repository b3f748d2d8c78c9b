/* Works on a stack from makecontext(), which has no proper root. */
#include <time.h>
#include <ucontext.h>

static volatile unsigned work;

static void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        for (int i = 0; i < 1000000; i++)
            work = work + 1;
}

int main(void)
{
    static char stack[64 * 1024];
    static ucontext_t caller, fiber;
    if (getcontext(&fiber) != 0)
        return 1;
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, spin, 0);
    return swapcontext(&caller, &fiber) != 0;
}
