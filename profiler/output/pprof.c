/* pprof's profile.proto, gzipped. A pprof location is one real frame, with those inlined in it. */
#include "base/escape.h"
#include "output/report.h"

#include "base/memory.h"
#include "formats/tally/pprof_format.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define VARINT_MAX 10
#define FLUSH_SIZE (1 << 18)

struct message {
    uint8_t *bytes;
    size_t size, capacity;
};

struct writer {
    const struct clf_view *view;
    FILE *stream;
    z_stream zlib;
    struct message top, outer, inner; /* reused, by depth of nesting */
    struct clf_intern strings, mappings, functions, locations;
    struct message *labels; /* for each thread */
};

static uint8_t *make_room(struct message *message, size_t more)
{
    if (!message->bytes || message->size + more > message->capacity)
        message->bytes =
            clf_resize(message->bytes, message->capacity = 2 * (message->size + more), 1);
    return message->bytes + message->size;
}

static void put_varint(struct message *message, uint64_t value)
{
    uint8_t *start = make_room(message, VARINT_MAX), *out = start;
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    message->size += (size_t)(out - start);
}

static void put_number(struct message *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3);
    put_varint(message, value);
}

static void put_raw(struct message *message, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(make_room(message, size), bytes, size);
    message->size += size;
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
    put_varint(message, field << 3 | 2);
    put_varint(message, size);
    put_raw(message, bytes, size);
}

/* Appends `part` as a field of `message`, and empties it. */
static void put_message(struct message *message, unsigned field, struct message *part)
{
    put_bytes(message, field, part->bytes, part->size);
    part->size = 0;
}

static void compress_top(struct writer *writer, int flush)
{
    uint8_t compressed[1 << 16];
    writer->zlib.next_in = writer->top.bytes;
    writer->zlib.avail_in = (uInt)writer->top.size;
    do {
        writer->zlib.next_out = compressed;
        writer->zlib.avail_out = sizeof compressed;
        deflate(&writer->zlib, flush);
        fwrite(compressed, 1, sizeof compressed - writer->zlib.avail_out, writer->stream);
    } while (writer->zlib.avail_out == 0);
    writer->top.size = 0;
}

/* Fields may come in any order, so each string, function and location is written as it is first
 * used. */
static uint32_t string_number(struct writer *writer, const char *raw)
{
    raw = raw ? raw : "";
    uint32_t known = writer->strings.count, number = clf_intern(&writer->strings, raw, strlen(raw));
    if (number == known) {
        char *text = clf_escape(raw);
        put_bytes(&writer->top, PROFILE_STRING, text, strlen(text));
        free(text);
    }
    return number;
}

static uint32_t mapping_id(struct writer *writer, const char *object)
{
    uint32_t known = writer->mappings.count,
             number = clf_intern(&writer->mappings, &object, sizeof object);
    if (number == known) {
        struct message mapping = {0};
        put_number(&mapping, ID, number + 1);
        put_number(&mapping, MAPPING_PATH, string_number(writer, object));
        /* Declares that functions, files, lines and inline frames are included, so that pprof looks
         * nothing up. */
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
            put_number(&mapping, field, true);
        put_message(&writer->top, PROFILE_MAPPING, &mapping);
        free(mapping.bytes);
    }
    return number + 1;
}

/* The function is given no system name, or pprof would strip the parameters and template arguments
 * from its name. */
static uint32_t function_id(struct writer *writer, const struct clf_location *location)
{
    const char *key[] = {writer->view->functions[location->function].name, location->file};
    uint32_t known = writer->functions.count,
             number = clf_intern(&writer->functions, key, sizeof key);
    if (number == known) {
        struct message function = {0};
        put_number(&function, ID, number + 1);
        put_number(&function, FUNCTION_NAME, string_number(writer, key[0]));
        put_number(&function, FUNCTION_FILE, string_number(writer, key[1]));
        put_message(&writer->top, PROFILE_FUNCTION, &function);
        free(function.bytes);
    }
    return number + 1;
}

/* `chain` is a real frame's location, and then those inlined in it. */
static uint32_t location_id(struct writer *writer, const uint32_t *chain, uint32_t count)
{
    uint32_t known = writer->locations.count,
             number = clf_intern(&writer->locations, chain, count * sizeof *chain);
    if (number == known) {
        const struct clf_view *view = writer->view;
        struct message location = {0}, line = {0};
        put_number(&location, ID, number + 1);
        put_number(&location, LOCATION_MAPPING,
                   mapping_id(writer, view->functions[view->function_at[*chain]].object));
        while (count-- > 0) {
            put_number(&line, LINE_FUNCTION,
                       function_id(writer, clf_view_location(view, chain[count])));
            put_number(&line, LINE_NUMBER, clf_view_location(view, chain[count])->line);
            put_message(&location, LOCATION_LINE, &line);
        }
        put_message(&writer->top, PROFILE_LOCATION, &location);
        free(location.bytes);
        free(line.bytes);
    }
    return number + 1;
}

static void put_label(struct writer *writer, struct message *labels, const char *key,
                      const char *text, int32_t number)
{
    if (!(text && *text) && number <= 0)
        return;
    put_number(&writer->inner, LABEL_KEY, string_number(writer, key));
    put_number(&writer->inner, text ? LABEL_STRING : LABEL_NUMBER,
               text ? string_number(writer, text) : (uint32_t)number);
    put_message(labels, SAMPLE_LABEL, &writer->inner);
}

static const struct message *labels_of(struct writer *writer, uint32_t number)
{
    struct message *labels = &writer->labels[number];
    if (!labels->bytes) {
        const struct clf_thread *thread = clf_profile_thread(writer->view->profile, number);
        make_room(labels, 1);
        put_label(writer, labels, "label", thread->label, 0);
        put_label(writer, labels, "thread", thread->name, 0);
        put_label(writer, labels, "pid", NULL, thread->pid);
        put_label(writer, labels, "tid", NULL, thread->tid);
    }
    return labels;
}

static void write_sample(struct writer *writer, const struct clf_path *path, bool has_two_types)
{
    const struct message *labels = labels_of(writer, path->thread);
    for (uint32_t end = path->depth, start; end > 0; end = start) {
        for (start = end - 1;
             start > 0 && clf_view_location(writer->view, path->locations[start])->is_inlined;)
            start--;
        put_varint(&writer->inner, location_id(writer, path->locations + start, end - start));
    }
    put_message(&writer->outer, SAMPLE_LOCATION, &writer->inner);
    if (has_two_types)
        put_varint(&writer->inner, path->weight.samples);
    put_varint(&writer->inner, path->weight.period);
    put_message(&writer->outer, SAMPLE_VALUE, &writer->inner);
    put_raw(&writer->outer, labels->bytes, labels->size);
    put_message(&writer->top, PROFILE_SAMPLE, &writer->outer);
}

static void write_sample_type(struct writer *writer, const char *name, const char *unit)
{
    put_number(&writer->outer, TYPE_NAME, string_number(writer, name));
    put_number(&writer->outer, TYPE_UNIT, string_number(writer, unit));
    put_message(&writer->top, PROFILE_TYPE, &writer->outer);
}

static void free_writer(struct writer *writer)
{
    for (uint32_t i = 0; i <= writer->view->profile->threads.count; i++)
        free(writer->labels[i].bytes);
    free(writer->labels);
    free(writer->top.bytes);
    free(writer->outer.bytes);
    free(writer->inner.bytes);
    clf_intern_deinit(&writer->strings);
    clf_intern_deinit(&writer->mappings);
    clf_intern_deinit(&writer->functions);
    clf_intern_deinit(&writer->locations);
    deflateEnd(&writer->zlib);
}

void clf_write_pprof(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    struct writer writer = {.view = view,
                            .stream = stream,
                            .labels =
                                clf_alloc(view->profile->threads.count + 1, sizeof *writer.labels)};
    if (deflateInit2(&writer.zlib, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        clf_out_of_memory();
    string_number(&writer, "");
    bool has_two_types =
        strcmp(view->unit, "samples") != 0 && strcmp(view->event->name, "samples") != 0;
    write_sample_type(&writer, "samples", "count");
    if (has_two_types)
        write_sample_type(&writer, view->event->name, view->unit);
    put_number(&writer.top, PROFILE_DEFAULT_TYPE,
               string_number(&writer, has_two_types ? view->event->name : "samples"));
    put_number(&writer.top, PROFILE_COMMENT, string_number(&writer, CLF_PPROF_DISTINCT_NAMES));
    for (size_t i = 0; i < report->notes->count; i++)
        put_number(&writer.top, PROFILE_COMMENT, string_number(&writer, report->notes->lines[i]));
    for (uint32_t i = 0; i < view->path_count; i++) {
        write_sample(&writer, &view->paths[i], has_two_types);
        if (writer.top.size >= FLUSH_SIZE)
            compress_top(&writer, Z_NO_FLUSH);
    }
    compress_top(&writer, Z_FINISH);
    free_writer(&writer);
}
