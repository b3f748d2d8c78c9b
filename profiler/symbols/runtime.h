/* Recognises what made an object from its contents. Names of files and commands are no evidence:
 * launchers are renamed, and runtimes are embedded. Every sign used here survives `strip`. */
#ifndef CLF_SYMBOLS_RUNTIME_H
#define CLF_SYMBOLS_RUNTIME_H

#include "symbols/finder.h"

/* The maker of the code in a frame. `object` is the frame's, or NULL if that cannot be read. */
enum clf_runtime clf_frame_runtime(const struct clf_frame *frame, struct clf_object *object,
                                   const struct clf_jits *jits);

/* Advice for an object whose frames lack names. */
const char *clf_names_advice(const char *path, struct clf_object *object,
                             const struct clf_jits *jits);

/* The JIT compiler that a mapped file holds, or CLF_RUNTIME_JIT if none that we know. */
enum clf_runtime clf_finder_jit_compiler(struct clf_finder *finder, const char *path,
                                         const char *build_id);

/* Fills the profile's `cut_in`, once its frames have their names. */
void clf_find_cutting_runtimes(struct clf_finder *finder);

/* The runtime whose compiler made the object, which may be NULL. */
enum clf_runtime clf_object_runtime(struct clf_object *object);

#endif
