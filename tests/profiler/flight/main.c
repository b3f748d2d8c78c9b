#include "flights.h"

#include <string.h>

int main(int argc, char **argv)
{
    const char *group = argc > 1 ? argv[1] : "events";
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    (void)group;
    return run_events_tests();
}
