#include "fuzz.h"

#include "input/perf/perf_data.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_reader(clf_read_perf_data, data, size);
    return 0;
}
