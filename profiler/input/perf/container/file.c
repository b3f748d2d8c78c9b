#include "input/perf/container/file.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define UNTIL_THE_END UINT64_MAX

enum {
    ATTR_ENTRY_SIZE_OFFSET = 16, /* in the header */
    SECTION_SIZE = 16,
};

struct file {
    struct clf_stream *stream;
    const struct clf_perf_layout *layout;
    const struct clf_perf_consumer *consumer;
    const struct clf_perf_errors *errors;
    struct clf_perf_file_summary *summary;
    int fd; /* for the sections; it and `size` are not set in pipe mode */
    uint64_t size;
};

/* The first reason is the one that is kept. */
static void mark_cut(const struct file *file, uint64_t offset, const char *what)
{
    if (!file->summary->partial)
        file->summary->partial = clf_format("%s is cut short at offset %" PRIu64 ": %s",
                                            file->errors->name, offset, what);
}

static bool lies_in(const struct file *file, struct clf_perf_section section)
{
    return section.size == 0 || clf_perf_section_ends_by(section, file->size);
}

/* Returns the memory under *cursor, for the caller to free; or NULL on failure. */
static void *load(const struct file *file, struct clf_perf_section section, const char *what,
                  struct clf_cursor *cursor)
{
    if (!lies_in(file, section)) {
        clf_perf_ends_before(file->errors, file->size, what);
        return NULL;
    }
    if (section.size > CLF_PERF_SECTION_MAX) {
        clf_perf_over_limit(file->errors, CLF_PERF_SECTION_MAX, "bytes in a section of its header");
        return NULL;
    }
    uint8_t *bytes = clf_alloc(section.size + 1, 1);
    for (size_t done = 0; done < section.size;) {
        ssize_t got =
            pread(file->fd, bytes + done, section.size - done, (off_t)(section.offset + done));
        if (got <= 0) {
            clf_fail(file->errors->error, "bad_input", "cannot read %s: %s", file->errors->name,
                     got < 0 ? strerror(errno) : "it has shrunk");
            free(bytes);
            return NULL;
        }
        done += (size_t)got;
    }
    *cursor = clf_cursor_over(bytes, section.size, section.offset);
    return bytes;
}

/* Each entry is a perf_event_attr, whose size depends on the version of perf that wrote it, and
 * then the section that holds the event's ids. */
static bool read_attrs(const struct file *file)
{
    struct clf_perf_section section = file->layout->attrs;
    uint64_t entry_size = file->layout->attr_entry_size;
    if (entry_size < CLF_PERF_ATTR_SIZE_MIN + SECTION_SIZE || section.size == 0 ||
        section.size % entry_size != 0)
        return clf_perf_corrupt(file->errors, ATTR_ENTRY_SIZE_OFFSET,
                                "the size of the event attributes is impossible");
    struct clf_cursor entries, ids;
    void *memory = load(file, section, "event attributes", &entries);
    bool succeeded = memory;
    for (uint64_t id_bytes = 0; succeeded && clf_cursor_left(&entries) > 0;) {
        struct clf_cursor attr = clf_cursor_part(&entries, entry_size - SECTION_SIZE);
        struct clf_perf_section id_section = clf_perf_next_section(&entries);
        void *id_memory = load(file, id_section, "event ids", &ids);
        succeeded = id_memory && file->consumer->take_event(file->consumer->context, attr, ids);
        free(id_memory);
        if (succeeded && (id_bytes += id_section.size) > file->size)
            succeeded =
                clf_perf_corrupt(file->errors, id_section.offset, "the events' ids overlap");
    }
    free(memory);
    return succeeded;
}

/* Clears *are_whole if the file ends before some of the features. */
static bool read_features(const struct file *file, bool *are_whole)
{
    const struct clf_perf_consumer *consumer = file->consumer;
    uint64_t offset = file->layout->data.offset + file->layout->data.size;
    bool succeeded = true;
    for (unsigned feature = 0; succeeded && feature < CLF_PERF_FEATURE_BITS; feature++) {
        if (!clf_perf_has_feature(file->layout, feature))
            continue;
        struct clf_perf_section entry = {offset, SECTION_SIZE};
        if (!lies_in(file, entry)) {
            *are_whole = false;
            break;
        }
        offset += SECTION_SIZE;
        struct clf_cursor cursor;
        void *memory = load(file, entry, "features", &cursor);
        if (!memory)
            return false;
        struct clf_perf_section section = clf_perf_next_section(&cursor);
        free(memory);
        if (!lies_in(file, section)) {
            *are_whole = false;
        } else if (section.size > 0 && consumer->wants_feature(feature)) {
            memory = load(file, section, "features", &cursor);
            succeeded = memory && consumer->take_feature(consumer->context, feature, cursor);
            free(memory);
        }
    }
    return succeeded;
}

/* Decides whether the records ended where they should, too early, or in corruption. `left` is the
 * number of bytes that the header promised and the input did not have. */
static bool judge_end(const struct file *file, const struct clf_perf_framing *framing,
                      uint64_t left)
{
    uint64_t offset = framing->input.offset;
    bool is_cut, is_inside_record = clf_perf_feed_is_inside_record(&framing->input);
    const char *problem = clf_stream_problem(file->stream, &is_cut);
    if (problem && !is_cut)
        return clf_fail(file->errors->error, "bad_input",
                        "cannot read %s at offset %" PRIu64 ": %s", file->errors->name, offset,
                        problem);
    if (framing->is_unfinished)
        file->summary->partial =
            clf_format("%s is unfinished, as when perf is killed or still runs: its data size is "
                       "zero, and its records end at offset %" PRIu64,
                       file->errors->name, offset);
    else if (left == 0 && is_inside_record)
        return clf_perf_corrupt(file->errors, offset, "a record overruns the data");
    else if (problem)
        mark_cut(file, offset, problem);
    else if (is_inside_record || (left > 0 && !file->layout->is_pipe))
        mark_cut(file, offset, "the records from there on are missing");
    else if (clf_perf_feed_is_inside_record(&framing->inflated))
        mark_cut(file, offset, "its compressed data ends inside a record");
    return true;
}

static bool read_records(const struct file *file)
{
    if (!file->consumer->take_record)
        return true;
    const struct clf_perf_layout *layout = file->layout;
    uint64_t left = layout->data.size ? layout->data.offset + layout->data.size : UNTIL_THE_END;
    struct clf_perf_framing framing;
    clf_perf_framing_init(&framing, layout->is_pipe ? layout->header_size : layout->data.offset,
                          clf_perf_is_unfinished(layout), file->consumer, file->errors);
    bool succeeded = true;
    for (size_t got = 1, size; succeeded && got > 0 && left > 0; left -= got) {
        uint8_t *room = clf_perf_framing_room(&framing, &size);
        got = clf_stream_read(file->stream, room, size < left ? size : left);
        succeeded = clf_perf_framing_parse(&framing, got);
    }
    succeeded = (succeeded || framing.found_end) && judge_end(file, &framing, left) &&
                clf_perf_release_all(&framing.order);
    file->summary->anomalies = framing.anomalies;
    clf_perf_framing_deinit(&framing);
    return succeeded;
}

bool clf_perf_read_file(struct clf_stream *stream, const struct clf_perf_layout *layout,
                        const struct clf_perf_consumer *consumer,
                        const struct clf_perf_errors *errors, struct clf_perf_file_summary *summary)
{
    struct file file = {stream, layout, consumer, errors, summary, .fd = -1};
    *summary = (struct clf_perf_file_summary){0};
    if (!clf_perf_check_layout(layout, errors))
        return false;
    if (layout->is_pipe)
        return read_records(&file);

    file.fd = clf_stream_seekable(stream, &file.size, errors->error);
    if (file.fd < 0 || !read_attrs(&file))
        return false;
    bool has_all_features = true;
    if (!clf_perf_is_unfinished(layout) && !read_features(&file, &has_all_features))
        return false;
    if (!read_records(&file))
        return false;
    if (!has_all_features)
        mark_cut(&file, file.size,
                 "all samples are there, but build-ids and event names may be missing");
    return true;
}
