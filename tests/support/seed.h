/* Tests give the inputs that they generate to the fuzz targets of tests/profiler/fuzz. */
#ifndef CLF_TEST_SEED_H
#define CLF_TEST_SEED_H

#include "support/test.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Does nothing unless `ci/test fuzz` runs the test. */
static inline void leave_seed(const char *target, const void *bytes, size_t size)
{
    const char *directory = getenv("CLEARFIBER_SEEDS");
    if (!directory)
        return;
    size_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = hash * 131 + ((const uint8_t *)bytes)[i];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%zx", directory, target, hash);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

#endif
