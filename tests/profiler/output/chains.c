/* A program to record. Without an argument it runs the call chains of NIST's reference case, and
 * with one it recurses that deep. */
#include "../fixtures/fixture.h"

#include <stdlib.h>

#define ROUNDS 200000

static OPAQUE void b(int calls);

static OPAQUE void a(int calls)
{
    if (calls > 0)
        b(calls - 1);
    else
        spin(ROUNDS);
    KEEP_FRAME();
}

static OPAQUE void b(int calls)
{
    if (calls > 0)
        a(calls - 1);
    else
        spin(2 * ROUNDS);
    KEEP_FRAME();
}

static OPAQUE void recurse(long depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin(ROUNDS);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    for (int calls = 0; running(); calls = (calls + 1) % 4) {
        if (argc > 1)
            recurse(strtol(argv[1], NULL, 10));
        else
            b(calls);
    }
    return 0;
}
