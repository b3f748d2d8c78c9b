#include "fuzz.h"

#include "input/other.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Through the front door, so that telling the kinds apart is fuzzed too. */
    fuzz_reader(clf_read_other_input, data, size);
    return 0;
}
