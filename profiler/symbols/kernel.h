/* The recorded kernel's symbols, from kallsyms. Another kernel's would give plausible, wrong names.
 */
#ifndef CLF_SYMBOLS_KERNEL_H
#define CLF_SYMBOLS_KERNEL_H

#include "symbols/module.h"

/* Zero it before clf_kernel_read. */
struct clf_kernel {
    bool is_read;
    struct clf_table table;
    uint64_t shift;      /* from a recorded address to the table's: each boot moves the kernel */
    const char *problem; /* why the table is empty */
};

/* `image` is the module of CLF_KERNEL. Does nothing the second time. */
void clf_kernel_read(struct clf_kernel *kernel, struct clf_module *image);

/* The name at a recorded address in `object`, which is the kernel or one of its modules; or NULL.
 */
const char *clf_kernel_name(struct clf_kernel *kernel, const char *object, uint64_t address);

/* A call chain does not mark the frame that an interrupt stopped, or that a retpoline is about to
 * enter. So it is stored as a caller, a byte early, and that byte may be another function's.
 * Returns whether each frame is one, for the caller to free. */
bool *clf_kernel_find_interrupted(struct clf_kernel *kernel, const struct clf_profile *profile);

#endif
