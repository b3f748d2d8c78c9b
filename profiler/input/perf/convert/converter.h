/* The conversion layer's entry: builds a profile from decoded records, wherever they come from.
 *
 *   profile_events.c  which of the profile's events each of the recording's becomes
 *   tasks.c           threads, processes and their mappings
 *   kernel.c          the kernel's mappings and frames
 *   samples.c         makes stacks, with those three and the unwinder */
#ifndef CLF_INPUT_PERF_CONVERT_CONVERTER_H
#define CLF_INPUT_PERF_CONVERT_CONVERTER_H

#include "input/perf/convert/conversion.h"
#include "input/perf/decode/record.h"

struct clf_perf_converter;

/* Copies *conversion. What that points to must outlive the converter. */
struct clf_perf_converter *clf_perf_converter_create(const struct clf_perf_conversion *conversion);
void clf_perf_converter_destroy(struct clf_perf_converter *converter);

/* The sink takes records in order of time. Each event that is added to the table must be announced
 * by a CLF_PERF_EVENT record before any other record follows. */
struct clf_perf_sink clf_perf_converter_sink(struct clf_perf_converter *converter);

/* Completes the profile after the last record. Returns how many samples were left out because
 * they belong to no event. */
uint64_t clf_perf_converter_finish(struct clf_perf_converter *converter);

#endif
