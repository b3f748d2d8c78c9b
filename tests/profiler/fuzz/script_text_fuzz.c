#include "fuzz.h"

#include "input/script/script_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_reader(clf_read_script_text, data, size);
    return 0;
}
