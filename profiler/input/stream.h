/* An input's bytes, from a file or a pipe, gunzipped if need be, in constant memory. */
#ifndef CLF_INPUT_STREAM_H
#define CLF_INPUT_STREAM_H

#include "base/cursor.h"
#include "base/error.h"

/* Against decompression bombs: gzip data may expand to CLF_EXPANSION_FREE bytes, plus
 * CLF_EXPANSION_MAX times its own size. Real profiles stay below that. */
#define CLF_EXPANSION_MAX 500
#define CLF_EXPANSION_FREE ((uint64_t)256 << 20)

#define CLF_PEEK_SIZE ((size_t)64 << 10)

struct clf_stream;

/* "-" is standard input. Returns NULL on failure. With `show_progress`, a long read draws a bar
 * on standard error. */
struct clf_stream *clf_stream_open(const char *path, bool show_progress, struct clf_error *error);
void clf_stream_close(struct clf_stream *stream);

/* For messages: the path, or "standard input". */
const char *clf_stream_name(const struct clf_stream *stream);

/* On disk; 0 unless it is a regular file. */
uint64_t clf_stream_file_size(const struct clf_stream *stream);
bool clf_stream_is_gzip(const struct clf_stream *stream);

/* The head: the first CLF_PEEK_SIZE bytes, or all if there are fewer. It consumes nothing. */
struct clf_cursor clf_stream_head(const struct clf_stream *stream);

/* Returns less than `size` only at the end, or on a problem. */
size_t clf_stream_read(struct clf_stream *stream, void *buffer, size_t size);

/* How many bytes have been read. */
uint64_t clf_stream_offset(const struct clf_stream *stream);

/* Why the bytes ended early, or NULL if they did not. *is_cut is true for gzip data that
 * merely stops, and false for a read error, corruption or a limit. */
const char *clf_stream_problem(const struct clf_stream *stream, bool *is_cut);

/* For formats that need random access: returns a descriptor for pread, or -1 on failure, and gives
 * the size. A pipe or gzip data is first copied to an unlinked temporary file. Call it before any
 * clf_stream_read, which then works as usual. */
int clf_stream_seekable(struct clf_stream *stream, uint64_t *size, struct clf_error *error);

#endif
