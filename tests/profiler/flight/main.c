#include "flights.h"

#include <string.h>

int main(int argc, char **argv)
{
    const char *group = argc > 1 ? argv[1] : "events";
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    if (strcmp(group, "events") == 0)
        return run_events_tests();
    if (strcmp(group, "saving") == 0)
        return run_saving_tests();
    if (strcmp(group, "live") == 0)
        return run_process_tests();
    return run_dumped_tests(strcmp(group, "gcore") == 0);
}
