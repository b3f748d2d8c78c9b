/* Finds the entry of .eh_frame that covers an address. The format is in the Linux Standard Base,
 * under "Exception Frames". */
#ifndef CLF_OBSERVE_CFI_EH_FRAME_H
#define CLF_OBSERVE_CFI_EH_FRAME_H

#include "observe/cfi/rules.h"

/* Returns false if nothing covers `pc`, or what does is damaged or of an unknown kind. */
bool clf__eh_frame_read(uintptr_t eh_frame_hdr, uintptr_t pc, struct clf_cfi_rules *rules);

#endif
