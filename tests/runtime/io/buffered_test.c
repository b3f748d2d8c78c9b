/* The buffered reader and writer: on sockets, and on a stream that moves bytes in random pieces and
 * times out at random. */
#include "runtime/io/io.h"

enum {
    STREAM_SIZE = 4000,
    SEEDS = 300,
};

struct stream {
    unsigned seed;
    size_t position, size;
    char bytes[STREAM_SIZE];
};

static size_t below(struct stream *stream, size_t limit)
{
    return (size_t)rand_r(&stream->seed) % limit;
}

/* Only a call with a deadline times out. */
static ssize_t next_piece(struct stream *stream, size_t size, clf_deadline deadline)
{
    REQUIRE(size > 0);
    if (deadline.nanoseconds == 0 && below(stream, 3) == 0)
        return -ETIMEDOUT;
    size_t piece = 1 + below(stream, size), left = stream->size - stream->position;
    piece = piece < left ? piece : left;
    stream->position += piece;
    return (ssize_t)piece;
}

static ssize_t read_piece(void *opaque, void *buffer, size_t size, clf_deadline deadline)
{
    struct stream *stream = opaque;
    ssize_t piece = next_piece(stream, size, deadline);
    if (piece > 0)
        memcpy(buffer, stream->bytes + stream->position - piece, (size_t)piece);
    return piece;
}

static ssize_t write_piece(void *opaque, const void *data, size_t size, clf_deadline deadline)
{
    struct stream *stream = opaque;
    ssize_t piece = next_piece(stream, size, deadline);
    if (piece > 0)
        memcpy(stream->bytes + stream->position - piece, data, (size_t)piece);
    return piece;
}

/* Each of these makes one call, checks it against the `left` bytes at `rest`, and returns how many
 * it took. */

static size_t check_line(clf_reader *reader, size_t limit, size_t capacity, const char *rest,
                         size_t left)
{
    char *line;
    size_t length, bound = limit < capacity ? limit : capacity;
    ssize_t result = clf_reader_read_line(reader, limit, &line, &length, CLF_NO_WAIT);
    const char *newline = memchr(rest, '\n', left < bound ? left : bound);
    if (result == -ETIMEDOUT)
        return 0;
    EQUAL(result, newline ? newline + 1 - rest : left >= bound ? -EMSGSIZE : -ENODATA);
    if (!newline)
        return 0;
    EQUAL(length, newline - rest - (newline > rest && newline[-1] == '\r'));
    REQUIRE(memcmp(line, rest, length) == 0 && line[length] == '\0');
    return (size_t)result;
}

static size_t check_count(clf_reader *reader, bool is_exact, size_t size, size_t capacity,
                          const char *rest, size_t left)
{
    char got[128];
    if (size > capacity && size > left)
        size = left; /* or it would break the reader */
    ssize_t result = is_exact ? clf_reader_read_exact(reader, got, size,
                                                      size > capacity ? CLF_FOREVER : CLF_NO_WAIT)
                              : clf_reader_read(reader, got, size, CLF_NO_WAIT);
    if (result == -ETIMEDOUT)
        return 0;
    if (is_exact)
        EQUAL(result, size > left ? -ENODATA : (ssize_t)size);
    if (result == -ENODATA && is_exact)
        return 0;
    REQUIRE(result > 0 && (size_t)result <= size && memcmp(got, rest, (size_t)result) == 0);
    return (size_t)result;
}

THREAD_TEST(any_mix_of_reads_sees_the_stream_once_and_in_order)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct stream stream = {.seed = seed, .size = STREAM_SIZE};
        for (size_t i = 0; i < STREAM_SIZE; i++)
            stream.bytes[i] = "\n\r\0abcdefgh"[below(&stream, 11)];
        size_t capacity = 1 + below(&stream, 48);
        char *buffer = malloc(capacity), *line;
        clf_reader reader;
        EQUAL(clf_reader_init_with(&reader, read_piece, &stream, buffer, capacity), 0);
        for (size_t left = STREAM_SIZE; left > 0;) {
            const char *rest = stream.bytes + STREAM_SIZE - left;
            size_t size = 1 + below(&stream, 64), kind = below(&stream, 3);
            left -= kind == 2 ? check_line(&reader, size, capacity, rest, left)
                              : check_count(&reader, kind, size, capacity, rest, left);
            EQUAL(clf_reader_buffered(&reader), stream.position - (STREAM_SIZE - left));
        }
        EQUAL(clf_reader_read_line(&reader, 9, &line, NULL, CLF_FOREVER), 0);
        EQUAL(clf_reader_read_exact(&reader, stream.bytes, 1, CLF_FOREVER), 0);
        EQUAL(clf_reader_read_exact(&reader, stream.bytes, 99, CLF_FOREVER), 0);
        free(buffer);
    }
}

THREAD_TEST(any_mix_of_writes_sends_the_stream_once_and_in_order)
{
    char text[STREAM_SIZE];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(1 + pattern_at(i));
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct stream stream = {.seed = seed, .size = STREAM_SIZE};
        size_t capacity = 1 + below(&stream, 48), written = 0;
        char *buffer = malloc(capacity);
        clf_writer writer;
        EQUAL(clf_writer_init_with(&writer, write_piece, &stream, buffer, capacity), 0);
        for (size_t size; written + (size = below(&stream, 64)) <= STREAM_SIZE; written += size) {
            EQUAL(clf_writer_buffered(&writer), written - stream.position);
            EQUAL(below(&stream, 2)
                      ? clf_writer_write(&writer, text + written, size, CLF_FOREVER)
                      : clf_writer_print(&writer, CLF_FOREVER, "%.*s", (int)size, text + written),
                  0);
            int error = below(&stream, 3) ? 0 : clf_writer_flush(&writer, CLF_NO_WAIT);
            REQUIRE(error == 0 || error == -ETIMEDOUT);
        }
        EQUAL(clf_writer_flush(&writer, CLF_FOREVER), 0);
        REQUIRE(stream.position == written && memcmp(stream.bytes, text, written) == 0);
        free(buffer);
    }
}

ANYWHERE_TEST(a_socket_is_written_at_the_flush_and_read_by_lines)
{
    struct ends ends = open_ends(TCP);
    char input[16], output[16], body[32], *line;
    const void *data;
    clf_reader reader;
    clf_writer writer;
    EQUAL(clf_reader_init(&reader, ends.in, input, 0), -EINVAL);
    EQUAL(clf_writer_init(&writer, ends.out, NULL, 1), -EINVAL);
    EQUAL(clf_reader_init(&reader, ends.in, input, sizeof input), 0);
    EQUAL(clf_writer_init(&writer, ends.out, output, sizeof output), 0);
    EQUAL(clf_writer_print(&writer, CLF_FOREVER, "SET %d\r\nabc", 3), 0);
    EQUAL(clf_reader_peek(&reader, 1, &data, SOON), -ETIMEDOUT);
    EQUAL(clf_writer_flush(&writer, CLF_FOREVER), 0);
    EQUAL(clf_reader_peek(&reader, 17, &data, CLF_FOREVER), -EMSGSIZE);
    EQUAL(clf_reader_peek(&reader, 3, &data, CLF_FOREVER), 3);
    EQUAL(memcmp(data, "SET", 3), 0);
    EQUAL(clf_reader_read_line(&reader, SIZE_MAX, &line, NULL, CLF_FOREVER), 7);
    EQUAL(strcmp(line, "SET 3"), 0);

    EQUAL(clf_reader_read_exact(&reader, body, 4, SOON), -ETIMEDOUT);
    EQUAL(clf_reader_buffered(&reader), 3);
    EQUAL(clf_reader_read_exact(&reader, body, sizeof body, SOON), -ETIMEDOUT);
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(clf_reader_read(&reader, body, 1, CLF_FOREVER), -ETIMEDOUT); /* "abc" was lost */
}

ANYWHERE_TEST(a_write_that_fails_is_not_forgotten)
{
    struct ends ends = open_ends(PIPE);
    static char output[4], drained[1 << 20];
    clf_writer writer;
    size_t size = fill(ends.out);
    EQUAL(clf_writer_init(&writer, ends.out, output, sizeof output), 0);
    EQUAL(clf_writer_write(&writer, "abc", 3, CLF_NO_WAIT), 0);
    EQUAL(clf_writer_write(&writer, "def", 3, SOON), -ETIMEDOUT);
    EQUAL(clf_read(ends.in, drained, sizeof drained, CLF_FOREVER), size);
    EQUAL(clf_writer_print(&writer, CLF_FOREVER, "g"), -ETIMEDOUT);
    EQUAL(clf_writer_flush(&writer, CLF_FOREVER), -ETIMEDOUT);
    EQUAL(clf_read(ends.in, drained, 1, CLF_NO_WAIT), -ETIMEDOUT);
}

IO_TEST_ON(a_cancel_fails_calls_that_need_not_wait, 1)
{
    struct stream stream = {.size = 1, .bytes = "\n"};
    char input[4], output[4], *line;
    clf_reader reader;
    clf_writer writer;
    clf_reader_init_with(&reader, read_piece, &stream, input, sizeof input);
    clf_writer_init_with(&writer, write_piece, &stream, output, sizeof output);
    clf_cancel(clf_self());
    EQUAL(clf_reader_read_line(&reader, 4, &line, NULL, CLF_FOREVER), -ECANCELED);
    EQUAL(clf_writer_write(&writer, "a", 1, CLF_FOREVER), -ECANCELED);
    clf_shield_begin();
    EQUAL(clf_reader_read_line(&reader, 4, &line, NULL, CLF_FOREVER), 1);
    clf_shield_end();
}
