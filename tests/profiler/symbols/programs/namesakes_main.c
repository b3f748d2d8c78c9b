/* Calls each of the two copies of namesake.c as many times in a round as its argument says. */
#include <stdlib.h>
#include <time.h>

void first(void);
void second(void);

int main(int argc, char **argv)
{
    while (argc == 3 && clock() < CLOCKS_PER_SEC / 8) {
        for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
            first();
        for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
            second();
    }
    return 0;
}
