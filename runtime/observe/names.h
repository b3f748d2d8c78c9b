/* Gives code addresses readable names. Not signal-safe. */
#ifndef CLF_OBSERVE_NAMES_H
#define CLF_OBSERVE_NAMES_H

#include "stack/trace.h"

/* Like clf__trace_locate, but it demangles C++ names, and works even when no descriptor is free. */
void clf__name_code(uintptr_t pc, struct clf_code_place *place);

#endif
