/* `perf record -z` writes its records as one zstd stream, cut into pieces that are each wrapped in
 * a "compressed" record. An inner record may straddle two pieces. */
#ifndef CLF_INPUT_PERF_CONTAINER_ZSTD_H
#define CLF_INPUT_PERF_CONTAINER_ZSTD_H

#include "input/perf/container/consumer.h"

/* docs/inputs.md states this. It is above the limit for gzip, because the 64 KiB stack copies of a
 * tight loop really do compress two-thousandfold. */
#define CLF_PERF_EXPANSION_MAX 8000

/* A zeroed one is at the start of its stream. */
struct clf_perf_zstd {
    struct ZSTD_DCtx_s *context;
    struct clf_cursor piece; /* what is left of the current one */
    uint64_t piece_offset;   /* of its record, for messages */
    bool filled_output;      /* so zstd may hold more, even if the piece is used up */
    uint64_t bytes_in, bytes_out;
};

/* Makes the piece in a compressed record the current one. Its bytes are not copied. */
bool clf_perf_zstd_begin(struct clf_perf_zstd *zstd, const struct clf_perf_errors *errors,
                         struct clf_perf_raw_record record);

static inline bool clf_perf_zstd_has_more(const struct clf_perf_zstd *zstd)
{
    return clf_cursor_left(&zstd->piece) > 0 || zstd->filled_output;
}

/* Inflates up to *size bytes, and sets *size to how many it gave. */
bool clf_perf_zstd_read(struct clf_perf_zstd *zstd, const struct clf_perf_errors *errors,
                        void *buffer, size_t *size);
void clf_perf_zstd_deinit(struct clf_perf_zstd *zstd);

#endif
