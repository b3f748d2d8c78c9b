#include "fuzz.h"

#include "input/pprof.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_reader(clf_read_pprof, data, size);
    return 0;
}
