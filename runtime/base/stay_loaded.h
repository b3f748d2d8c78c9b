/* Keeping a shared object mapped after dlclose. */
#ifndef CLF_BASE_STAY_LOADED_H
#define CLF_BASE_STAY_LOADED_H

#include <stdint.h>

/* From now on, the object that holds this code is never unloaded. It takes the loader's lock, so it
 * is for constructors, which have that already. */
void clf__stay_loaded(uintptr_t code);

#endif
