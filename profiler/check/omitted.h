/* perf's two DWARF unwinders both stop at code that they cannot read: a missing object's, or a JIT
 * compiler's. libunwind prints that frame, and libdw leaves it out, which hides the cause. */
#ifndef CLF_CHECK_OMITTED_H
#define CLF_CHECK_OMITTED_H

#include "profile/profile.h"

/* Adds that frame to the stacks in `perfs` that lack it, from our own reading of the same file.
 * `sysroot` is the one that perf was given, or NULL. A stack may be left with no samples. */
void clf_restore_omitted_frames(struct clf_profile *perfs, const struct clf_profile *ours,
                                const char *sysroot);

#endif
