/* `perf record -z` writes one zstd stream in pieces, so a record may straddle two of them. */
#include "input/perf/recording.h"

#include <zstd.h>

bool clf_perf_inflate(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    struct clf_perf_zstd *zstd = &recording->zstd;
    /* The second form gives a length, since it is padded. */
    size_t size = record.type == CLF_RECORD_COMPRESSED2 ? clf_cursor_u64(&record.body)
                                                        : clf_cursor_left(&record.body);
    ZSTD_inBuffer input = {clf_cursor_bytes(&record.body, size), size, 0};
    if (record.body.failed)
        return clf_perf_corrupt(recording, record.offset, "compressed data overruns its record");
    if (!zstd->context && !(zstd->context = ZSTD_createDCtx()))
        return clf_fail(recording->error, "system_error", "out of memory");
    zstd->feed.is_inflated = true;
    zstd->feed.offset = record.offset;
    zstd->taken += size;

    for (bool is_full = false; input.pos < input.size || is_full;) {
        ZSTD_outBuffer output = {0};
        output.dst = clf_perf_feed_room(recording, &zstd->feed, &output.size);
        if (ZSTD_isError(ZSTD_decompressStream(zstd->context, &output, &input)))
            return clf_perf_corrupt(recording, record.offset, "its zstd data cannot be decoded");
        zstd->given += output.pos;
        if (zstd->given > CLF_EXPANSION_FREE + CLF_PERF_EXPANSION_MAX * zstd->taken)
            return clf_perf_over_limit(recording, CLF_PERF_EXPANSION_MAX,
                                       "bytes of records for each compressed byte");
        if (!clf_perf_feed_parse(recording, &zstd->feed, output.pos))
            return false;
        is_full = output.pos == output.size;
    }
    return true;
}

void clf_perf_zstd_deinit(struct clf_perf_recording *recording)
{
    ZSTD_freeDCtx(recording->zstd.context);
    clf_perf_block_release(&recording->order, recording->zstd.feed.block);
}
