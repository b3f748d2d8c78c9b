#include "fuzz.h"

#include "input/perf/header.h"
#include "input/perf/perf_data.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_reader(clf_read_perf_data, data, size);

    struct clf_error error = {0};
    struct clf_perf_header header;
    if (!clf_perf_header_read(fuzz_file(data, size), "the input", &header, &error) && !error.code)
        abort();
    clf_perf_header_deinit(&header);
    return 0;
}
