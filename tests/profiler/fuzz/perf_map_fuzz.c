#include "fuzz.h"

#include "base/memory.h"
#include "symbols/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct clf_intern strings = {0};
    struct clf_query queries[] = {{.address = 0}, {.address = 0x1010}, {.address = UINT64_MAX}};
    clf_perf_map_parse(clf_cursor_over(data, size, 0), &strings, queries, CLF_COUNT_OF(queries));
    clf_intern_deinit(&strings);
    return 0;
}
