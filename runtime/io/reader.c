/* The buffered reader. A call first fills the buffer with all that it needs, and only then takes
 * it, so a failure loses nothing. */
#include <clearfiber/buffered.h>
#include <clearfiber/fiber.h>
#include <clearfiber/io.h>

#include <limits.h>
#include <string.h>

struct reader {
    clf_read_fn *fn;
    void *stream;
    char *buffer;
    size_t capacity;
    size_t start, size; /* of the bytes that have not been taken */
    ssize_t broken_by;  /* the error of a read that lost bytes, or 0 */
};
_Static_assert(sizeof(struct reader) <= sizeof(clf_reader), "the public type must hold it");

static ssize_t read_descriptor(void *fd, void *buffer, size_t size, clf_deadline deadline)
{
    return clf_read((int)(intptr_t)fd, buffer, size, deadline);
}

int clf_reader_init_with(clf_reader *reader, clf_read_fn *fn, void *stream, void *buffer,
                         size_t capacity)
{
    if (!reader || !fn || !buffer || capacity == 0)
        return -EINVAL;
    *(struct reader *)reader =
        (struct reader){.fn = fn, .stream = stream, .buffer = buffer, .capacity = capacity};
    return 0;
}

int clf_reader_init(clf_reader *reader, int fd, void *buffer, size_t capacity)
{
    return clf_reader_init_with(reader, read_descriptor, (void *)(intptr_t)fd, buffer, capacity);
}

/* Even a call that need not wait fails in a cancelled fiber, as clf_read does. */
static ssize_t refusal(const struct reader *self)
{
    return clf_cancelled() ? -ECANCELED : self->broken_by;
}

/* Reads once into the buffer, which must not be full. Returns as the public calls do. */
static ssize_t read_more(struct reader *self, clf_deadline deadline)
{
    if (self->start > 0)
        memmove(self->buffer, self->buffer + self->start, self->size);
    self->start = 0;
    ssize_t got =
        self->fn(self->stream, self->buffer + self->size, self->capacity - self->size, deadline);
    if (got > 0)
        self->size += (size_t)got;
    return got == 0 && self->size > 0 ? -ENODATA : got;
}

static char *take(struct reader *self, size_t size)
{
    char *taken = self->buffer + self->start;
    self->start += size;
    self->size -= size;
    return taken;
}

ssize_t clf_reader_read(clf_reader *reader, void *into, size_t size, clf_deadline deadline)
{
    struct reader *self = (struct reader *)reader;
    ssize_t result = refusal(self);
    if (result || size == 0)
        return result;
    if (self->size == 0 && size >= self->capacity) /* the buffer would only add a copy */
        return self->fn(self->stream, into, size, deadline);
    if (self->size == 0 && (result = read_more(self, deadline)) <= 0)
        return result;
    size = size < self->size ? size : self->size;
    memcpy(into, take(self, size), size);
    return (ssize_t)size;
}

ssize_t clf_reader_peek(clf_reader *reader, size_t size, const void **data, clf_deadline deadline)
{
    struct reader *self = (struct reader *)reader;
    ssize_t result = refusal(self);
    if (result)
        return result;
    if (size > self->capacity)
        return -EMSGSIZE;
    while (self->size < size)
        if ((result = read_more(self, deadline)) <= 0)
            return result;
    *data = self->buffer + self->start;
    return (ssize_t)size;
}

static ssize_t read_in_pieces(clf_reader *reader, char *into, size_t size, clf_deadline deadline)
{
    struct reader *self = (struct reader *)reader;
    for (size_t done = 0; done < size;) {
        ssize_t got = clf_reader_read(reader, into + done, size - done, deadline);
        if (got <= 0)
            return done == 0 ? got : (self->broken_by = got ? got : -ENODATA);
        done += (size_t)got;
    }
    return (ssize_t)size;
}

ssize_t clf_reader_read_exact(clf_reader *reader, void *into, size_t size, clf_deadline deadline)
{
    struct reader *self = (struct reader *)reader;
    if (size > self->capacity)
        return size > SSIZE_MAX ? -EINVAL : read_in_pieces(reader, into, size, deadline);
    const void *data;
    ssize_t result = clf_reader_peek(reader, size, &data, deadline);
    if (result > 0)
        memcpy(into, take(self, size), size);
    return result;
}

/* Returns the size of the next line, with its ending. */
static ssize_t find_line(struct reader *self, size_t limit, clf_deadline deadline)
{
    for (size_t searched = 0;;) {
        const char *text = self->buffer + self->start;
        size_t end = self->size < limit ? self->size : limit;
        const char *newline = memchr(text + searched, '\n', end - searched);
        if (newline)
            return newline + 1 - text;
        if (end == limit || end == self->capacity)
            return -EMSGSIZE;
        searched = end;
        ssize_t got = read_more(self, deadline);
        if (got <= 0)
            return got;
    }
}

ssize_t clf_reader_read_line(clf_reader *reader, size_t limit, char **line, size_t *length,
                             clf_deadline deadline)
{
    struct reader *self = (struct reader *)reader;
    ssize_t size = refusal(self);
    if (size || (size = find_line(self, limit, deadline)) <= 0)
        return size;
    char *text = *line = take(self, (size_t)size), *ending = text + size - 1;
    if (ending > text && ending[-1] == '\r')
        ending--;
    *ending = '\0';
    if (length)
        *length = (size_t)(ending - text);
    return size;
}

size_t clf_reader_buffered(const clf_reader *reader)
{
    return ((const struct reader *)reader)->size;
}
