#include "input/stream.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BAR_WIDTH = 40,
    GZIP_ONLY = 16, /* added to zlib's window size */
};

struct clf_stream {
    const char *name;
    int fd;
    uint64_t file_size; /* 0 unless it is a regular file */
    uint64_t file_offset, offset;
    const char *problem;
    bool is_cut;

    bool is_gzip, inside_member;
    z_stream zlib;
    uint64_t inflated;
    uint8_t deflated[CLF_PEEK_SIZE];

    bool shows_progress, bar_is_drawn;
    int64_t next_drawing;

    size_t head_size;
    uint8_t head[CLF_PEEK_SIZE];
};

static void draw_progress(struct clf_stream *stream)
{
    int64_t now = clf__now();
    if (now < stream->next_drawing)
        return;
    stream->next_drawing = now + 100 * CLF_MILLISECOND;
    stream->bar_is_drawn = true;
    fputs("\r", stderr);
    if (stream->file_size >= stream->file_offset && stream->file_size > 0) {
        int filled = (int)(BAR_WIDTH * stream->file_offset / stream->file_size);
        fprintf(stderr, "[%-*.*s] ", BAR_WIDTH, filled, "########################################");
    }
    fprintf(stderr, "%.0f MB read", (double)stream->file_offset / 1e6);
}

static size_t read_file(struct clf_stream *stream, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    while (done < size && !stream->problem) {
        ssize_t got = read(stream->fd, buffer + done, size - done);
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            stream->problem = strerror(errno);
    }
    stream->file_offset += done;
    if (stream->shows_progress)
        draw_progress(stream);
    return done;
}

static size_t read_gzip(struct clf_stream *stream, uint8_t *buffer, size_t size)
{
    z_stream *zlib = &stream->zlib;
    size_t done = 0;
    while (done < size && !stream->problem) {
        if (zlib->avail_in == 0) {
            zlib->next_in = stream->deflated;
            zlib->avail_in = (uInt)read_file(stream, stream->deflated, sizeof stream->deflated);
        }
        if (zlib->avail_in == 0 && !stream->inside_member)
            break;
        zlib->next_out = buffer + done;
        zlib->avail_out = (uInt)(size - done < (1 << 20) ? size - done : 1 << 20);
        int status = inflate(zlib, Z_NO_FLUSH);
        stream->inflated += (size_t)(zlib->next_out - buffer) - done;
        done = (size_t)(zlib->next_out - buffer);
        stream->inside_member = status != Z_STREAM_END;
        stream->is_cut = status == Z_BUF_ERROR && !stream->problem;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status != Z_OK && !stream->problem)
            stream->problem =
                stream->is_cut ? "its gzip data is cut short" : "its gzip data is corrupt";
        if (stream->inflated > CLF_EXPANSION_FREE + CLF_EXPANSION_MAX * stream->file_offset)
            stream->problem = "it expands to over 500 times its size, which is the limit";
    }
    return done;
}

static size_t read_past_head(struct clf_stream *stream, uint8_t *buffer, size_t size)
{
    return stream->is_gzip ? read_gzip(stream, buffer, size) : read_file(stream, buffer, size);
}

static void read_head(struct clf_stream *stream)
{
    stream->head_size = read_file(stream, stream->head, sizeof stream->head);
    if (stream->head_size < 2 || memcmp(stream->head, "\x1f\x8b", 2) != 0)
        return;
    stream->is_gzip = inflateInit2(&stream->zlib, MAX_WBITS + GZIP_ONLY) == Z_OK;
    stream->zlib.next_in = memcpy(stream->deflated, stream->head, stream->head_size);
    stream->zlib.avail_in = (uInt)stream->head_size;
    stream->head_size = stream->is_gzip ? read_gzip(stream, stream->head, sizeof stream->head) : 0;
}

struct clf_stream *clf_stream_open(const char *path, bool show_progress, struct clf_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    const char *name = is_standard ? "standard input" : path;
    int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        clf_fail(error, "bad_input", "cannot read %s: %s", name, strerror(errno));
        return NULL;
    }
    if (S_ISDIR(status.st_mode) || isatty(fd)) {
        clf_fail(error, "bad_input", "%s is a %s, not a recording", name,
                 S_ISDIR(status.st_mode) ? "directory" : "terminal");
        close(fd);
        return NULL;
    }
    struct clf_stream *stream = clf_alloc(1, sizeof *stream);
    stream->name = name;
    stream->fd = fd;
    if (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
        stream->file_size = (uint64_t)status.st_size;
    stream->shows_progress = show_progress;
    stream->next_drawing = clf__now() + 300 * CLF_MILLISECOND;
    read_head(stream);
    return stream;
}

void clf_stream_close(struct clf_stream *stream)
{
    if (!stream)
        return;
    if (stream->bar_is_drawn)
        fputs("\r\033[K", stderr);
    inflateEnd(&stream->zlib);
    close(stream->fd);
    free(stream);
}

const char *clf_stream_name(const struct clf_stream *stream)
{
    return stream->name;
}

uint64_t clf_stream_file_size(const struct clf_stream *stream)
{
    return stream->file_size;
}

bool clf_stream_is_gzip(const struct clf_stream *stream)
{
    return stream->is_gzip;
}

struct clf_cursor clf_stream_head(const struct clf_stream *stream)
{
    return clf_cursor_over(stream->head, stream->head_size, 0);
}

size_t clf_stream_read(struct clf_stream *stream, void *buffer, size_t size)
{
    size_t done = 0;
    if (stream->offset < stream->head_size) {
        done =
            stream->head_size - stream->offset < size ? stream->head_size - stream->offset : size;
        memcpy(buffer, stream->head + stream->offset, done);
    }
    if (done < size)
        done += read_past_head(stream, (uint8_t *)buffer + done, size - done);
    stream->offset += done;
    return done;
}

uint64_t clf_stream_offset(const struct clf_stream *stream)
{
    return stream->offset;
}

const char *clf_stream_problem(const struct clf_stream *stream, bool *is_cut)
{
    *is_cut = stream->is_cut;
    return stream->problem;
}

static bool copy_all(struct clf_stream *stream, int copy)
{
    uint8_t buffer[CLF_PEEK_SIZE];
    for (size_t got; (got = clf_stream_read(stream, buffer, sizeof buffer)) > 0;) {
        for (size_t done = 0; done < got;) {
            ssize_t wrote = write(copy, buffer + done, got - done);
            if (wrote < 0)
                return false;
            done += (size_t)wrote;
        }
    }
    return true;
}

int clf_stream_seekable(struct clf_stream *stream, uint64_t *size, struct clf_error *error)
{
    if (stream->is_gzip || stream->file_size == 0) {
        const char *directory = getenv("TMPDIR");
        char *path =
            clf_format("%s/clearfiber-XXXXXX", directory && *directory ? directory : "/tmp");
        int copy = mkostemp(path, O_CLOEXEC);
        bool copied = copy >= 0 && unlink(path) == 0 && copy_all(stream, copy);
        if (!copied)
            clf_fail(error, "system_error", "cannot copy %s to %s: %s", stream->name, path,
                     strerror(errno));
        else if (stream->problem && !stream->is_cut)
            copied =
                clf_fail(error, "bad_input", "cannot read %s: %s", stream->name, stream->problem);
        free(path);
        if (!copied) {
            close(copy);
            return -1;
        }
        close(stream->fd);
        stream->fd = copy;
        stream->file_size = stream->offset;
        stream->file_offset = (uint64_t)lseek(copy, (off_t)stream->head_size, SEEK_SET);
        stream->offset = 0;
        stream->is_gzip = stream->is_cut = false;
        stream->problem = NULL;
    }
    *size = stream->file_size;
    return stream->fd;
}
