/* Writes a tally as pprof's profile.proto.
 *
 * Concatenating two protobuf messages merges them. So more samples can be appended to a profile, as
 * a new *part*, if their IDs are new and their strings are numbered on from the last part's. IDs
 * are made new by starting them from the file's size. To find the number of strings, each part ends
 * with a string of fixed width that gives it.
 *
 * In the small messages the field numbers run from 1, so fields are given by position. */
#include "base/clock.h"
#include "base/file_limit.h"
#include "formats/tally/pprof_format.h"
#include "formats/tally/state.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Every profile's first strings. The event's name follows them. */
enum {
    LABEL_KEYS = 1,
    PID = LABEL_KEYS + CLF_TALLY_LABELS,
    TID,
    SAMPLES,
    COUNT,
    NANOSECONDS,
    MAKER,
    EVENT,
};
static const char *const first_strings[EVENT] = {
    [0] = "",
    [LABEL_KEYS + CLF_TALLY_LABEL] = "label",
    [LABEL_KEYS + CLF_TALLY_THREAD] = "thread",
    [LABEL_KEYS + CLF_TALLY_REASON] = "reason",
    [LABEL_KEYS + CLF_TALLY_CUT] = "cut",
    [PID] = "pid",
    [TID] = "tid",
    [SAMPLES] = "samples",
    [COUNT] = "count",
    [NANOSECONDS] = "nanoseconds",
    [MAKER] = "Gathered in the process by clearfiber.", /* the report looks for this comment */
};

struct writer {
    struct clf_tally *tally;
    int fd, error;
    bool appends;
    size_t held;
    uint64_t id_base, string_count, pid; /* the count is of those before the tally's texts */
    uint64_t *measure;                   /* if set, bytes are only counted there */
};

typedef void body_fn(struct writer *writer, const void *subject);

static void flush(struct writer *writer)
{
    if (writer->appends && !writer->error && !clf__file_may_grow(writer->fd, writer->held))
        writer->error = -EFBIG;
    for (size_t done = 0; done < writer->held && !writer->error;) {
        /* Not write(), which is a cancellation point. */
        long sent =
            syscall(SYS_write, writer->fd, writer->tally->output + done, writer->held - done);
        if (sent > 0)
            done += (size_t)sent;
        else if (sent == 0 || errno != EINTR)
            writer->error = sent == 0 ? -EIO : -errno;
    }
    writer->held = 0;
}

static void put_byte(struct writer *writer, uint8_t byte)
{
    if (writer->measure) {
        ++*writer->measure;
        return;
    }
    writer->tally->output[writer->held++] = byte;
    if (writer->held == sizeof writer->tally->output)
        flush(writer);
}

static void put_varint(struct writer *writer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(writer, (uint8_t)(value | 0x80));
    put_byte(writer, (uint8_t)value);
}

static void put_number(struct writer *writer, unsigned field, uint64_t value)
{
    if (value == 0)
        return;
    put_varint(writer, field << 3);
    put_varint(writer, value);
}

static void put_string(struct writer *writer, const void *text, size_t size)
{
    put_varint(writer, PROFILE_STRING << 3 | 2);
    put_varint(writer, size);
    for (size_t i = 0; i < size; i++)
        put_byte(writer, ((const uint8_t *)text)[i]);
}

/* Writes a nested message. Its length must come first, so `body` runs twice: once to measure, and
 * once to write. That needs no memory. */
static void put_nested(struct writer *writer, unsigned field, body_fn *body, const void *subject)
{
    uint64_t size = 0;
    struct writer measurer = *writer;
    measurer.measure = &size;
    body(&measurer, subject);
    put_varint(writer, field << 3 | 2);
    put_varint(writer, size);
    body(writer, subject);
}

/* A message of numbers alone, from field 1 on. */
struct numbers {
    uint64_t at[6];
};

static void numbers_body(struct writer *writer, const void *subject)
{
    const struct numbers *numbers = subject;
    for (unsigned i = 0; i < sizeof numbers->at / sizeof *numbers->at; i++)
        put_number(writer, i + 1, numbers->at[i]);
}

static void put_numbers(struct writer *writer, unsigned field, struct numbers numbers)
{
    put_nested(writer, field, numbers_body, &numbers);
}

static uint64_t id_of(const struct writer *writer, uint32_t number)
{
    return number ? writer->id_base + number : 0;
}

static uint64_t string_of(const struct writer *writer, uint32_t text)
{
    return text ? writer->string_count + text - 1 : 0;
}

static void locations_body(struct writer *writer, const void *subject)
{
    const struct clf_set_entry *entry = subject;
    const uint32_t *words = (const uint32_t *)entry->key;
    for (size_t i = offsetof(struct clf_tally_stack, locations) / sizeof *words;
         i < entry->size / sizeof *words; i++)
        put_varint(writer, id_of(writer, words[i]));
}

static void values_body(struct writer *writer, const void *subject)
{
    const struct clf_set_entry *entry = subject;
    put_varint(writer, entry->values[0]);
    put_varint(writer, entry->values[1]);
}

/* A label is a key, then a string or a number. */
static void sample_body(struct writer *writer, const void *subject)
{
    const struct clf_set_entry *entry = subject;
    const struct clf_tally_stack *stack = (const void *)entry->key;
    put_nested(writer, SAMPLE_LOCATION, locations_body, entry);
    put_nested(writer, SAMPLE_VALUE, values_body, entry);
    for (unsigned i = 0; i < CLF_TALLY_LABELS; i++)
        if (stack->labels[i])
            put_numbers(writer, SAMPLE_LABEL,
                        (struct numbers){{LABEL_KEYS + i, string_of(writer, stack->labels[i])}});
    put_numbers(writer, SAMPLE_LABEL, (struct numbers){{PID, 0, writer->pid}});
    if (stack->tid)
        put_numbers(writer, SAMPLE_LABEL, (struct numbers){{TID, 0, stack->tid}});
}

/* A marker has one line, whose function has the location's ID. */
static void location_body(struct writer *writer, const void *subject)
{
    const struct clf_set_entry *entry = subject;
    const struct clf_tally_location *location = (const void *)entry->key;
    uint64_t id = id_of(writer, entry->number);
    uint32_t mapping = location->mapping
                           ? location->mapping
                           : clf__tally_known_mapping(writer->tally, location->address);
    numbers_body(writer, &(struct numbers){{id, id_of(writer, mapping), location->address}});
    if (location->name)
        put_numbers(writer, LOCATION_LINE, (struct numbers){{id}});
}

static void put_header(struct writer *writer)
{
    const struct clf_tally *tally = writer->tally;
    put_numbers(writer, PROFILE_TYPE, (struct numbers){{SAMPLES, COUNT}});
    put_numbers(writer, PROFILE_TYPE, (struct numbers){{EVENT, NANOSECONDS}});
    put_numbers(writer, PROFILE_PERIOD_TYPE, (struct numbers){{EVENT, NANOSECONDS}});
    put_number(writer, PROFILE_PERIOD, (uint64_t)tally->period);
    put_number(writer, PROFILE_TIME, (uint64_t)tally->began_at);
    put_number(writer, PROFILE_COMMENT, MAKER);
    for (size_t i = 0; i < EVENT; i++)
        put_string(writer, first_strings[i], strlen(first_strings[i]));
    put_string(writer, tally->event, strlen(tally->event));
    writer->string_count = EVENT + 1;
}

static void put_trailer(struct writer *writer)
{
    char trailer[TRAILER_SIZE + 1] = TRAILER_PREFIX;
    uint64_t count = writer->string_count + writer->tally->texts.count + 1;
    for (size_t i = 1; i <= TRAILER_DIGITS; i++, count /= 10)
        trailer[TRAILER_SIZE - i] = (char)('0' + count % 10);
    put_string(writer, trailer, TRAILER_SIZE);
}

static int put_part(struct writer *writer)
{
    const struct clf_tally *tally = writer->tally;
    const struct clf_set_entry *entry = NULL;
    writer->pid = (uint64_t)getpid();
    clf__tally_reread_if_unmapped(writer->tally);
    while ((entry = clf__set_next(&tally->texts, entry)))
        put_string(writer, entry->key, entry->size);
    while ((entry = clf__set_next(&tally->mappings, entry))) {
        const struct clf_tally_mapping *mapping = (const void *)entry->key;
        put_numbers(writer, PROFILE_MAPPING,
                    (struct numbers){{id_of(writer, entry->number), mapping->start, mapping->end,
                                      mapping->offset, string_of(writer, mapping->path),
                                      string_of(writer, mapping->build_id)}});
    }
    while ((entry = clf__set_next(&tally->locations, entry))) {
        const struct clf_tally_location *location = (const void *)entry->key;
        put_nested(writer, PROFILE_LOCATION, location_body, entry);
        if (location->name)
            put_numbers(writer, PROFILE_FUNCTION,
                        (struct numbers){
                            {id_of(writer, entry->number), string_of(writer, location->name)}});
    }
    while ((entry = clf__set_next(&tally->stacks, entry)))
        if (entry->values[0] || entry->values[1])
            put_nested(writer, PROFILE_SAMPLE, sample_body, entry);
    put_trailer(writer);
    flush(writer);
    return writer->error;
}

int clf__tally_write(struct clf_tally *tally, int fd)
{
    struct writer writer = {.tally = tally, .fd = fd};
    put_header(&writer);
    put_number(&writer, PROFILE_DURATION,
               (uint64_t)(clf__read_clock(CLOCK_MONOTONIC) - tally->began_monotonic));
    return put_part(&writer);
}

static int read_trailer(struct writer *writer, off_t size)
{
    char trailer[TRAILER_SIZE] = "";
    if (size < (off_t)TRAILER_SIZE)
        return -EBADMSG;
    if (syscall(SYS_pread64, writer->fd, trailer, TRAILER_SIZE, size - (off_t)TRAILER_SIZE) < 0)
        return -errno;
    if (memcmp(trailer, TRAILER_PREFIX, strlen(TRAILER_PREFIX)) != 0)
        return -EBADMSG;
    for (size_t i = strlen(TRAILER_PREFIX); i < TRAILER_SIZE; i++)
        writer->string_count = 10 * writer->string_count + (uint64_t)(trailer[i] - '0');
    return 0;
}

int clf__tally_append(struct clf_tally *tally, int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return -errno;
    struct writer writer = {
        .tally = tally, .fd = fd, .appends = true, .id_base = (uint64_t)file.st_size};
    int error = file.st_size > 0 ? read_trailer(&writer, file.st_size) : 0;
    if (error)
        return error;
    if (file.st_size == 0)
        put_header(&writer);
    error = put_part(&writer);
    /* A partly written part would make the whole file unreadable. */
    if (error)
        syscall(SYS_ftruncate, fd, file.st_size);
    return error;
}
