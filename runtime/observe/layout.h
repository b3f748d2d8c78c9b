/* This copy of the library's own layout table, whose format formats/layout.h describes. */
#ifndef CLF_OBSERVE_LAYOUT_H
#define CLF_OBSERVE_LAYOUT_H

#include "formats/layout.h"

extern __attribute__((visibility("hidden"))) const struct clf_layout clf__layout;

#endif
