/* An input's bytes, from a file or a pipe, gunzipped if need be. Memory does not follow its size.
 */
#ifndef CLF_INPUT_STREAM_H
#define CLF_INPUT_STREAM_H

#include "base/cursor.h"
#include "base/error.h"

/* No real profile compresses a thousandfold; a bomb does. */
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

/* The first CLF_PEEK_SIZE bytes, or all if there are fewer. It consumes nothing. */
struct clf_cursor clf_stream_head(const struct clf_stream *stream);

/* Returns less than `size` only at the end, or on a problem. */
size_t clf_stream_read(struct clf_stream *stream, void *buffer, size_t size);

/* How many bytes have been read. */
uint64_t clf_stream_offset(const struct clf_stream *stream);

/* Why the bytes ended early, or NULL if they did not. *is_cut tells gzip data that merely stops
 * from a read error, corruption or a limit. */
const char *clf_stream_problem(const struct clf_stream *stream, bool *is_cut);

/* Before any read, for formats that point ahead: gives a descriptor of all the bytes, for pread,
 * and their size. A pipe or gzip data is first copied to a nameless temporary file. Reading then
 * goes on as before. Returns -1 on failure. */
int clf_stream_seekable(struct clf_stream *stream, uint64_t *size, struct clf_error *error);

#endif
