/* The instructions of the assembly, by function and offset, so that subjects add up. */
#ifndef CLF_PROOF_COVERAGE_H
#define CLF_PROOF_COVERAGE_H

#include "proof.h"

void coverage_load(const char *listing);
bool coverage_lists(const char *function);
void coverage_mark(const char *function, uint64_t offset);

/* Reports each instruction that should have run and did not. */
void coverage_finish(void);

#endif
