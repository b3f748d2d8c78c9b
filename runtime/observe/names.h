/* Naming code for people, outside any signal handler. */
#ifndef CLF_OBSERVE_NAMES_H
#define CLF_OBSERVE_NAMES_H

#include "stack/trace.h"

/* As clf__trace_locate, but demangles, and works at the limit of descriptors. */
void clf__name_code(uintptr_t pc, struct clf_code_place *place);

#endif
