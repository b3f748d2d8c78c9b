/* Notes which processes make code at run time, and with what. The mappings tell, where the samples
 * may not: every stack of a busy Java program can end in compiled code, short of the JVM. */
#ifndef CLF_INPUT_PERF_CONVERT_JITS_H
#define CLF_INPUT_PERF_CONVERT_JITS_H

#include "input/perf/convert/conversion.h"
#include "input/perf/convert/tasks.h"

/* Call it with each of a process's mappings, before that is added to its space. */
void clf_perf_watch_for_jit(const struct clf_perf_conversion *conversion,
                            struct clf_perf_process *process, const struct clf_mapping *mapping);

#endif
