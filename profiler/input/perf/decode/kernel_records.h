/* The kernel's records that have fixed fields: all that matter here, but for samples.
 * Each function takes its fields from `raw->body`, which the caller then tests for failure. */
#ifndef CLF_INPUT_PERF_DECODE_KERNEL_RECORDS_H
#define CLF_INPUT_PERF_DECODE_KERNEL_RECORDS_H

#include "input/perf/decode/record.h"

void clf_perf_parse_comm(struct clf_perf_raw_record *raw, struct clf_perf_comm *comm);
void clf_perf_parse_fork(struct clf_perf_raw_record *raw, struct clf_perf_fork *fork);
void clf_perf_parse_exit(struct clf_perf_raw_record *raw, struct clf_perf_exit *exit);
void clf_perf_parse_mmap(struct clf_perf_raw_record *raw, struct clf_perf_mmap *mmap);
void clf_perf_parse_ksymbol(struct clf_perf_raw_record *raw, struct clf_perf_ksymbol *ksymbol);

/* `time` is the record's, or 0. */
void clf_perf_parse_lost(struct clf_perf_raw_record *raw, uint64_t time,
                         struct clf_perf_lost *lost);

/* `has_thread` is whether the record's event has CLF_SAMPLE_TID. */
void clf_perf_parse_deferred_chain(struct clf_perf_raw_record *raw, bool has_thread,
                                   struct clf_perf_deferred_chain *deferred);

#endif
