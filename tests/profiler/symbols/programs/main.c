#include "work.h"

#include <stdlib.h>

/* Only a linker that collects garbage drops it. Its lines then lie over the other functions'. */
void discarded(struct tally *tally)
{
    __asm__ volatile(".skip 6000");
    middle(tally, 7);
}

/* gcc calls it own_work.constprop.0. */
static __attribute__((noinline)) void own_work(struct tally *tally, unsigned long rounds, int times)
{
    for (int i = 0; i < times; i++)
        middle(tally, rounds);
}

int main(int argc, char **argv)
{
    struct tally tally = {0};
    if (argc < 2)
        abort();
    unsigned long rounds = strtoul(argv[1], NULL, 10);
    own_work(&tally, rounds, 1);
    in_library(&tally, rounds);
    return 0;
}
