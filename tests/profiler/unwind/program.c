/* What the unwinder's tests record. They build it in several ways; the argument names a shape. */
#include "../fixtures/fixture.h"

#include <signal.h>
#include <string.h>

static volatile unsigned sink;

static OPAQUE void leaf(void)
{
    sink++;
}

/* So short that many samples land in its prologue and its epilogue. */
static OPAQUE void parent(void)
{
    leaf();
    KEEP_FRAME();
}

static OPAQUE void calls(void)
{
    while (running())
        for (int i = 0; i < 100000; i++)
            parent();
}

/* gcc reaches this frame's CFA by an expression. */
static OPAQUE void realigned(size_t size)
{
    _Alignas(128) char aligned[128];
    char varying[size];
    __asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
    calls();
    KEEP_FRAME();
}

static OPAQUE void read_clock(void)
{
    struct timespec now;
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static OPAQUE void clocks(void)
{
    while (running())
        read_clock();
}

static OPAQUE void on_signal(int number)
{
    (void)number;
    calls();
    KEEP_FRAME();
}

static OPAQUE void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        calls();
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
    if (strcmp(shape, "clock") == 0) {
        clocks();
    } else if (strcmp(shape, "signal") == 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
        raise(SIGUSR1);
    } else if (strcmp(shape, "deep") == 0) {
        recurse(300);
    } else {
        realigned(strlen(shape) + 1);
    }
    KEEP_FRAME();
    return 0;
}
