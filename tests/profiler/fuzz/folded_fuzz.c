#include "fuzz.h"

#include "input/detect.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not clf_read_folded itself, so that the detection of formats is fuzzed too. */
    fuzz_reader(clf_read_any_format, data, size);
    return 0;
}
