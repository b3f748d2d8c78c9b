#include "read_back.h"

int main(void)
{
    if (enter_scratch(NULL) != 0)
        return 1;
    int failures = run_format_tests() + run_command_tests() + run_fitting_tests();
    return leave_scratch(NULL) != 0 || failures > 0;
}
