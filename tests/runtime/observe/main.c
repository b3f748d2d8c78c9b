#include "runtime/observe/suites.h"

int main(void)
{
    /* Labels first: they read the environment once, in children of a process that has yet to. */
    int failures = run_labels_tests();
    failures += run_control_tests();
    return failures + run_counters_tests() + run_memory_tests();
}
