/* What the libFuzzer targets share. */
#ifndef CLF_TEST_FUZZ_H
#define CLF_TEST_FUZZ_H

#include "input/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A path at which the bytes can be opened, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Gives the bytes to a reader, and aborts unless it explains its failure or leaves a profile that
 * can be viewed. The finder's sysroot holds nothing. */
void fuzz_reader(bool (*reader)(const struct clf_reading *, struct clf_error *),
                 const uint8_t *data, size_t size);

#endif
