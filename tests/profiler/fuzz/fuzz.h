/* What the libFuzzer targets share. */
#ifndef CLF_TEST_FUZZ_H
#define CLF_TEST_FUZZ_H

#include "input/reader.h"

#include <stdio.h>

#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
__attribute__((noreturn)) void fuzz_fail(const char *condition);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A path at which the bytes can be opened, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* A copy that ends in a zero byte, for the caller to free. */
char *fuzz_copy(const uint8_t *data, size_t size);

/* It finds no object, whatever an input names. */
extern const struct clf_search fuzz_empty_search;

/* Gives the bytes to a reader, and aborts unless it explains its failure or leaves a profile that
 * can be viewed. The finder's sysroot holds nothing. */
void fuzz_reader(bool (*reader)(const struct clf_reading *, struct clf_error *),
                 const uint8_t *data, size_t size);

#endif
