/* The program that perf records. */
#include "workload.h"

#include <err.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: %s WORKLOAD", argv[0]);
    const struct workload *workload = workload_named(argv[1]);
    budget_start();
    workload->run();
    return 0;
}
