/* The buffered writer. */
#include <clearfiber/buffered.h>
#include <clearfiber/fiber.h>
#include <clearfiber/io.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct writer {
    clf_write_fn *fn;
    void *stream;
    char *buffer;
    size_t capacity;
    /* Unsent bytes are never moved, since OpenSSL wants a write to be retried from one address. */
    size_t sent, filled;
    int broken_by; /* the error of a write that lost bytes, or 0 */
};
_Static_assert(sizeof(struct writer) <= sizeof(clf_writer), "the public type must hold it");

static ssize_t write_descriptor(void *fd, const void *data, size_t size, clf_deadline deadline)
{
    return clf_write((int)(intptr_t)fd, data, size, deadline);
}

int clf_writer_init_with(clf_writer *writer, clf_write_fn *fn, void *stream, void *buffer,
                         size_t capacity)
{
    if (!writer || !fn || !buffer || capacity == 0)
        return -EINVAL;
    *(struct writer *)writer =
        (struct writer){.fn = fn, .stream = stream, .buffer = buffer, .capacity = capacity};
    return 0;
}

int clf_writer_init(clf_writer *writer, int fd, void *buffer, size_t capacity)
{
    return clf_writer_init_with(writer, write_descriptor, (void *)(intptr_t)fd, buffer, capacity);
}

/* Even a call that need not wait fails in a cancelled fiber, as clf_write does. */
static int refusal(const struct writer *self)
{
    return clf_cancelled() ? -ECANCELED : self->broken_by;
}

static int send_rest(const struct writer *self, const char *data, size_t size, size_t *sent,
                     clf_deadline deadline)
{
    while (*sent < size) {
        ssize_t result = self->fn(self->stream, data + *sent, size - *sent, deadline);
        if (result <= 0)
            return result ? (int)result : -EIO;
        *sent += (size_t)result;
    }
    return 0;
}

int clf_writer_flush(clf_writer *writer, clf_deadline deadline)
{
    struct writer *self = (struct writer *)writer;
    int error = refusal(self);
    if (error || (error = send_rest(self, self->buffer, self->filled, &self->sent, deadline)))
        return error;
    self->sent = self->filled = 0;
    return 0;
}

static int write_all(clf_writer *writer, const char *data, size_t size, clf_deadline deadline)
{
    struct writer *self = (struct writer *)writer;
    while (size > 0) {
        if (self->filled == 0 && size > self->capacity) /* the buffer would only add a copy */
            return send_rest(self, data, size, &(size_t){0}, deadline);
        size_t room = self->capacity - self->filled, part = size < room ? size : room;
        memcpy(self->buffer + self->filled, data, part);
        self->filled += part;
        data += part;
        size -= part;
        int error = size > 0 ? clf_writer_flush(writer, deadline) : 0;
        if (error)
            return error;
    }
    return 0;
}

static int remember(struct writer *self, int error)
{
    if (!self->broken_by)
        self->broken_by = error;
    return error;
}

int clf_writer_write(clf_writer *writer, const void *data, size_t size, clf_deadline deadline)
{
    struct writer *self = (struct writer *)writer;
    int error = refusal(self);
    return remember(self, error ? error : write_all(writer, data, size, deadline));
}

int clf_writer_print(clf_writer *writer, clf_deadline deadline, const char *format, ...)
{
    struct writer *self = (struct writer *)writer;
    int error = refusal(self);
    if (error)
        return remember(self, error);
    size_t room = self->capacity - self->filled;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(self->buffer + self->filled, room, format, arguments);
    va_end(arguments);
    if (length < 0)
        return remember(self, -EINVAL);
    if ((size_t)length < room) {
        self->filled += (size_t)length;
        return 0;
    }
    char *text;
    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return remember(self, -ENOMEM);
    error = clf_writer_write(writer, text, (size_t)length, deadline);
    free(text);
    return error;
}

size_t clf_writer_buffered(const clf_writer *writer)
{
    const struct writer *self = (const struct writer *)writer;
    return self->filled - self->sent;
}
