/* libunwind 1.6 knows nothing of aarch64's signed return addresses, so the tracer shows it a
 * subject with none. libgcc, in the subject's signal handler, sees the real thing. */
#ifndef CLF_PROOF_SIGNING_H
#define CLF_PROOF_SIGNING_H

#include <stddef.h>
#include <stdint.h>

/* Turns each DW_CFA_AARCH64_negate_ra_state in our copy of an .eh_frame into a nop. */
void signing_hide(unsigned char *eh_frame, size_t size);

/* A signed code address loses its signature. Any other word stays as it is. */
uint64_t signing_strip(uint64_t word);

#endif
