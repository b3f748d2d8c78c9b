#include "fuzz.h"

#include "check/perf_script.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct clf_event_filter events = {.keeps_named = true};
    clf_event_filter_add(&events, "cpu-clock");
    for (enum clf_mode mode = 0; mode < CLF_MODE_COUNT; mode++) {
        struct clf_profile profile = {.mode = mode, .copy_size = 2048, .max_depth = 127};
        FILE *stream = fopen(fuzz_file(data, size), "re");
        if (!stream)
            abort();
        free(clf_read_perf_script(stream, &events, &profile));
        fclose(stream);
        clf_profile_deinit(&profile);
    }
    clf_intern_deinit(&events.names);
    return 0;
}
