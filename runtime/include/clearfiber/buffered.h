/* Buffered reading and writing, over a descriptor or any other stream, such as a TLS session.
 * The caller supplies the buffer and keeps the stream, so there is nothing to destroy. One fiber or
 * thread at a time may use a reader or a writer. Each call may also give its stream's errors. */
#ifndef CLEARFIBER_BUFFERED_H
#define CLEARFIBER_BUFFERED_H

#include <clearfiber/deadline.h>

#include <sys/types.h>

typedef struct clf_reader {
    uintptr_t opaque[10];
} clf_reader;

typedef struct clf_writer {
    uintptr_t opaque[10];
} clf_writer;

/* A stream of your own. Each returns how many bytes it moved, or a negative errno value. Only a
 * read at the end of the stream may return 0. */
typedef ssize_t clf_read_fn(void *stream, void *buffer, size_t size, clf_deadline deadline);
typedef ssize_t clf_write_fn(void *stream, const void *data, size_t size, clf_deadline deadline);

/* These four return 0, or -EINVAL if the buffer or the function is missing. */
CLF_API int clf_reader_init(clf_reader *reader, int fd, void *buffer, size_t capacity);
CLF_API int clf_reader_init_with(clf_reader *reader, clf_read_fn *fn, void *stream, void *buffer,
                                 size_t capacity);
CLF_API int clf_writer_init(clf_writer *writer, int fd, void *buffer, size_t capacity);
CLF_API int clf_writer_init_with(clf_writer *writer, clf_write_fn *fn, void *stream, void *buffer,
                                 size_t capacity);

/* The next four return a count of bytes; 0 if the stream ended before the first of them; or
 * -ENODATA if it ended part of the way. One that fails takes nothing, so it may be made again.
 * A pointer into the buffer lasts until the reader's next read or peek. */

/* Takes up to `size` bytes, and waits only if there are none. */
CLF_API ssize_t clf_reader_read(clf_reader *reader, void *into, size_t size, clf_deadline deadline);

/* Takes exactly `size` bytes. More than the buffer holds cannot be put back: if such a read fails
 * part of the way, every later call gives its error. */
CLF_API ssize_t clf_reader_read_exact(clf_reader *reader, void *into, size_t size,
                                      clf_deadline deadline);

/* Takes a line that ends with "\n" or "\r\n". *line gets it in the buffer, with a zero in place of
 * that ending, and *length, unless NULL, its length. The count and `limit` include the ending.
 * Fails with -EMSGSIZE if the line is longer than `limit` or the buffer. */
CLF_API ssize_t clf_reader_read_line(clf_reader *reader, size_t limit, char **line, size_t *length,
                                     clf_deadline deadline);

/* Points *data at the next `size` bytes, and leaves them to be read. -EMSGSIZE if they cannot fit
 * in the buffer. */
CLF_API ssize_t clf_reader_peek(clf_reader *reader, size_t size, const void **data,
                                clf_deadline deadline);

/* How many bytes can be read without waiting. */
CLF_API size_t clf_reader_buffered(const clf_reader *reader);

/* These two take all of the data and return 0, and wait only if the buffer fills. After one has
 * failed, every later call gives its error. So the stream never has a gap, and it is enough to
 * check the flush. Printing may also fail with -ENOMEM, or with -EINVAL if printf would. */
CLF_API int clf_writer_write(clf_writer *writer, const void *data, size_t size,
                             clf_deadline deadline);
CLF_API int clf_writer_print(clf_writer *writer, clf_deadline deadline, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sends what is in the buffer. If it fails, the rest stays there for the next flush. */
CLF_API int clf_writer_flush(clf_writer *writer, clf_deadline deadline);

/* How many bytes have yet to be sent. */
CLF_API size_t clf_writer_buffered(const clf_writer *writer);

#endif
