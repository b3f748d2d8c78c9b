/* Steps from a frame of a suspended stack to its caller's, by the unwind tables of this process.
 * The compiler's own unwinder cannot do that, since it starts only from the stack that it runs on.
 *
 * It knows the rules that compilers emit at a call. Any other makes the step fail. */
#ifndef CLF_BASE_CFI_H
#define CLF_BASE_CFI_H

#include <stdbool.h>
#include <stdint.h>

struct clf_cfi_frame {
    uintptr_t pc; /* a return address */
    uintptr_t sp, fp;
};

/* Makes `frame` its caller's, whose stack pointer is always higher. Memory from the stack pointer
 * up to `readable_end`, which may be 0, is read directly, and any other through the kernel. */
bool clf__cfi_step(struct clf_cfi_frame *frame, uintptr_t readable_end);

#endif
