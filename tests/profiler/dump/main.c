#include "subject.h"

#include <string.h>

int main(int argc, char **argv)
{
    const char *group = argc > 1 ? argv[1] : "live";
    if (strcmp(group, "live") == 0)
        return run_live_tests();
    if (strcmp(group, "self") == 0)
        return run_self_tests();
    return run_core_tests(strcmp(group, "gcore") == 0);
}
