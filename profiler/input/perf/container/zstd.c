#include "input/perf/container/zstd.h"

#include "input/stream.h"

#include <zstd.h>

bool clf_perf_zstd_begin(struct clf_perf_zstd *zstd, const struct clf_perf_errors *errors,
                         struct clf_perf_raw_record record)
{
    /* The second form gives a length, since it is padded. */
    size_t size = record.type == CLF_RECORD_COMPRESSED2 ? clf_cursor_u64(&record.body)
                                                        : clf_cursor_left(&record.body);
    zstd->piece = clf_cursor_part(&record.body, size);
    if (record.body.failed)
        return clf_perf_corrupt(errors, record.offset, "compressed data overruns its record");
    if (!zstd->context && !(zstd->context = ZSTD_createDCtx()))
        return clf_fail(errors->error, "system_error", "out of memory");
    zstd->piece_offset = record.offset;
    zstd->bytes_in += size;
    return true;
}

bool clf_perf_zstd_read(struct clf_perf_zstd *zstd, const struct clf_perf_errors *errors,
                        void *buffer, size_t *size)
{
    ZSTD_inBuffer input = {zstd->piece.at, clf_cursor_left(&zstd->piece), 0};
    ZSTD_outBuffer output = {buffer, *size, 0};
    if (ZSTD_isError(ZSTD_decompressStream(zstd->context, &output, &input)))
        return clf_perf_corrupt(errors, zstd->piece_offset, "its zstd data cannot be decoded");
    clf_cursor_bytes(&zstd->piece, input.pos);
    zstd->filled_output = output.pos == output.size;
    zstd->bytes_out += output.pos;
    *size = output.pos;
    return zstd->bytes_out <= CLF_EXPANSION_FREE + CLF_PERF_EXPANSION_MAX * zstd->bytes_in ||
           clf_perf_over_limit(errors, CLF_PERF_EXPANSION_MAX,
                               "bytes of records for each compressed byte");
}

void clf_perf_zstd_deinit(struct clf_perf_zstd *zstd)
{
    ZSTD_freeDCtx(zstd->context);
}
