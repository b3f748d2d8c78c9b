#include "fuzz.h"

#include "input/gperftools.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (clf_is_gperftools(clf_cursor_over(data, size, 0)))
        fuzz_reader(clf_read_gperftools, data, size);
    return 0;
}
