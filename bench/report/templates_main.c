/* Runs the parts of templates.cpp in turn, for as many CPU seconds as its argument says. */
#include "templates.h"

#include <stdlib.h>
#include <time.h>

static unsigned (*parts[256])(unsigned seed);
static size_t part_count;

void add_part(unsigned (*run)(unsigned seed))
{
    parts[part_count++] = run;
}

int main(int argc, char **argv)
{
    unsigned seed = 1;
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    for (size_t turn = 0; (double)clock() < seconds * CLOCKS_PER_SEC; turn++)
        seed = parts[turn % part_count](seed);
    return 0;
}
