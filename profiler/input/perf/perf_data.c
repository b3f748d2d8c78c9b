/* The container. A file is a header that points to the attributes and the data, and the data is
 * followed by a table that points to the features. A pipe has a short header and then records
 * alone, among which are the attributes and the features. */
#include "input/perf/recording.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define MAGIC "PERFILE2"
#define MAGIC_BIG_ENDIAN "2ELIFREP"
#define MAGIC_VERSION_1 "PERFFILE"
#define UNTIL_THE_END UINT64_MAX

enum {
    MAGIC_SIZE = 8,
    SECTION_SIZE = 16,
    HEADER_SIZE_WITHOUT_FEATURES = 72,
    FEATURE_WORDS = 4,
};

struct section {
    uint64_t offset, size;
};

struct file {
    int fd;
    uint64_t size;
};

static bool has_magic(struct clf_cursor head, const char *wanted)
{
    const void *magic = clf_cursor_bytes(&head, MAGIC_SIZE);
    return magic && memcmp(magic, wanted, MAGIC_SIZE) == 0;
}

bool clf_is_perf_data(struct clf_cursor head)
{
    return has_magic(head, MAGIC) || has_magic(head, MAGIC_BIG_ENDIAN) ||
           has_magic(head, MAGIC_VERSION_1);
}

bool clf_perf_corrupt(struct clf_perf_recording *recording, uint64_t offset, const char *cause)
{
    return clf_fail(recording->error, "bad_input", "%s is corrupt at offset %" PRIu64 ": %s",
                    recording->name, offset, cause);
}

bool clf_perf_over_limit(struct clf_perf_recording *recording, uint64_t limit, const char *what)
{
    return clf_fail(recording->error, "bad_input", "%s has over %" PRIu64 " %s, which is the limit",
                    recording->name, limit, what);
}

static bool cut_too_early(struct clf_perf_recording *recording, uint64_t offset, const char *what)
{
    return clf_fail(recording->error, "bad_input",
                    "%s is cut short or corrupt: it ends at offset %" PRIu64 ", before its %s",
                    recording->name, offset, what);
}

static void mark_cut(struct clf_perf_recording *recording, uint64_t offset, const char *what)
{
    clf_profile_mark_partial(recording->profile, "%s is cut short at offset %" PRIu64 ": %s",
                             recording->name, offset, what);
}

static struct section next_section(struct clf_cursor *cursor)
{
    uint64_t offset = clf_cursor_u64(cursor);
    return (struct section){offset, clf_cursor_u64(cursor)};
}

static bool lies_in(struct file file, struct section section)
{
    return section.size == 0 ||
           (section.offset <= file.size && section.size <= file.size - section.offset);
}

/* Returns the memory under *cursor, for the caller to free; or NULL on failure. */
static void *load(struct clf_perf_recording *recording, struct file file, struct section section,
                  const char *what, struct clf_cursor *cursor)
{
    if (!lies_in(file, section)) {
        cut_too_early(recording, file.size, what);
        return NULL;
    }
    if (section.size > CLF_PERF_SECTION_MAX) {
        clf_perf_over_limit(recording, CLF_PERF_SECTION_MAX, "bytes in a section of its header");
        return NULL;
    }
    uint8_t *bytes = clf_alloc(section.size + 1, 1);
    for (size_t done = 0; done < section.size;) {
        ssize_t got =
            pread(file.fd, bytes + done, section.size - done, (off_t)(section.offset + done));
        if (got <= 0) {
            clf_fail(recording->error, "bad_input", "cannot read %s: %s", recording->name,
                     got < 0 ? strerror(errno) : "it has shrunk");
            free(bytes);
            return NULL;
        }
        done += (size_t)got;
    }
    *cursor = clf_cursor_over(bytes, section.size, section.offset);
    return bytes;
}

/* Each entry is an attr, of whatever size that perf knew, and then where its ids lie. */
static bool read_attrs(struct clf_perf_recording *recording, struct file file,
                       struct section section, uint64_t entry_size)
{
    if (entry_size < CLF_PERF_ATTR_SIZE_MIN + SECTION_SIZE || section.size == 0 ||
        section.size % entry_size != 0)
        return clf_perf_corrupt(recording, 16, "the size of the event attributes is impossible");
    struct clf_cursor entries, ids;
    void *memory = load(recording, file, section, "event attributes", &entries);
    bool succeeded = memory;
    for (uint64_t id_bytes = 0; succeeded && clf_cursor_left(&entries) > 0;) {
        struct clf_cursor attr = clf_cursor_part(&entries, entry_size - SECTION_SIZE);
        struct section place = next_section(&entries);
        void *id_memory = load(recording, file, place, "event ids", &ids);
        succeeded = id_memory && clf_perf_add_event(recording, attr, ids);
        free(id_memory);
        if (succeeded && (id_bytes += place.size) > file.size)
            succeeded = clf_perf_corrupt(recording, place.offset, "the events' ids overlap");
    }
    free(memory);
    return succeeded;
}

/* *are_whole is cleared if the file ends before some of them. */
static bool read_features(struct clf_perf_recording *recording, struct file file, uint64_t offset,
                          const uint64_t present[FEATURE_WORDS], bool *are_whole)
{
    bool succeeded = true;
    for (unsigned feature = 0; succeeded && feature < 64 * FEATURE_WORDS; feature++) {
        if (!(present[feature / 64] >> feature % 64 & 1))
            continue;
        struct section entry = {offset, SECTION_SIZE};
        if (!lies_in(file, entry)) {
            *are_whole = false;
            break;
        }
        offset += SECTION_SIZE;
        struct clf_cursor cursor;
        void *memory = load(recording, file, entry, "features", &cursor);
        if (!memory)
            return false;
        struct section section = next_section(&cursor);
        free(memory);
        if (!lies_in(file, section)) {
            *are_whole = false;
        } else if (section.size > 0 && clf_perf_wants_feature(feature)) {
            memory = load(recording, file, section, "features", &cursor);
            succeeded = memory && clf_perf_read_feature(recording, feature, cursor);
            free(memory);
        }
    }
    return succeeded;
}

static bool judge_end(struct clf_perf_recording *recording, const struct clf_perf_feed *feed,
                      struct section data, uint64_t left)
{
    bool is_cut, is_inside_record = clf_perf_feed_is_inside_record(feed);
    const char *problem = clf_stream_problem(recording->reading->stream, &is_cut);
    if (problem && !is_cut)
        return clf_fail(recording->error, "bad_input", "cannot read %s at offset %" PRIu64 ": %s",
                        recording->name, feed->offset, problem);
    if (recording->is_unfinished)
        clf_profile_mark_partial(recording->profile,
                                 "%s is unfinished, as when perf is killed or still runs: its data "
                                 "size is zero, and its records end at offset %" PRIu64,
                                 recording->name, feed->offset);
    else if (left == 0 && is_inside_record)
        return clf_perf_corrupt(recording, feed->offset, "a record overruns the data");
    else if (problem)
        mark_cut(recording, feed->offset, problem);
    else if (is_inside_record || (left > 0 && data.size != UNTIL_THE_END))
        mark_cut(recording, feed->offset, "the records from there on are missing");
    else if (clf_perf_feed_is_inside_record(&recording->zstd.feed))
        mark_cut(recording, feed->offset, "its compressed data ends inside a record");
    return true;
}

static bool read_data(struct clf_perf_recording *recording, struct section data)
{
    struct clf_stream *stream = recording->reading->stream;
    struct clf_perf_feed feed = {.payload_left = data.offset};
    uint64_t left = data.size == UNTIL_THE_END ? UNTIL_THE_END : data.offset + data.size;
    bool succeeded = true;
    for (size_t got = 1, size; succeeded && got > 0 && left > 0; left -= got) {
        uint8_t *room = clf_perf_feed_room(recording, &feed, &size);
        got = clf_stream_read(stream, room, size < left ? size : left);
        succeeded = clf_perf_feed_parse(recording, &feed, got);
    }
    succeeded = (succeeded || !recording->error->code) && judge_end(recording, &feed, data, left) &&
                clf_perf_release_all(recording);
    clf_perf_block_release(&recording->order, feed.block);
    return succeeded;
}

static bool read_file(struct clf_perf_recording *recording, struct clf_cursor header,
                      uint64_t header_size)
{
    uint64_t entry_size = clf_cursor_u64(&header), features[FEATURE_WORDS] = {0};
    struct section attrs = next_section(&header), data = next_section(&header);
    next_section(&header); /* event types, which are obsolete */
    for (int i = 0; header_size > HEADER_SIZE_WITHOUT_FEATURES && i < FEATURE_WORDS; i++)
        features[i] = clf_cursor_u64(&header);
    if (header.failed)
        return cut_too_early(recording, header.end_offset, "header does");
    if (features[0] >> CLF_FEATURE_DIRECTORY & 1)
        return clf_fail(recording->error, "bad_input",
                        "%s belongs to a recording in perf's directory format, which is not "
                        "supported; record without --threads",
                        recording->name);
    if (data.offset < header_size || data.offset > INT64_MAX || data.size > INT64_MAX)
        return clf_perf_corrupt(recording, 40, "the place of the data is impossible");

    struct file file;
    file.fd = clf_stream_seekable(recording->reading->stream, &file.size, recording->error);
    if (file.fd < 0 || !read_attrs(recording, file, attrs, entry_size))
        return false;
    bool has_all_features = true;
    recording->is_unfinished = data.size == 0;
    if (recording->is_unfinished)
        data.size = UNTIL_THE_END;
    else if (!read_features(recording, file, data.offset + data.size, features, &has_all_features))
        return false;
    if (!read_data(recording, data))
        return false;
    if (!has_all_features)
        mark_cut(recording, file.size,
                 "all samples are there, but build-ids and event names may be missing");
    return true;
}

static bool read_container(struct clf_perf_recording *recording)
{
    struct clf_cursor header = clf_stream_head(recording->reading->stream);
    if (!has_magic(header, MAGIC))
        return clf_fail(recording->error, "bad_input",
                        "%s is %s, which is not supported; give the output of `perf script`",
                        recording->name,
                        has_magic(header, MAGIC_BIG_ENDIAN) ? "a big-endian perf.data"
                                                            : "a perf.data of version 1");
    clf_cursor_bytes(&header, MAGIC_SIZE);
    uint64_t size = clf_cursor_u64(&header);
    if (header.failed)
        return cut_too_early(recording, header.end_offset, "header does");
    if (size >= HEADER_SIZE_WITHOUT_FEATURES)
        return read_file(recording, header, size);
    if (size != CLF_PERF_PIPE_HEADER_SIZE)
        return clf_perf_corrupt(recording, MAGIC_SIZE, "the size of the header is impossible");
    return read_data(recording, (struct section){size, UNTIL_THE_END}) &&
           (recording->events.count > 0 ||
            cut_too_early(recording, clf_stream_offset(recording->reading->stream),
                          "event attributes"));
}

static void sum_up(struct clf_perf_recording *recording)
{
    struct clf_profile *profile = recording->profile;
    clf_perf_publish_events(recording);
    /* perf 6.1 and later repeat, per event, what the ring buffers had reported. */
    profile->lost +=
        recording->lost_in_hardware + (recording->lost_in_ring > recording->lost_in_summary
                                           ? recording->lost_in_ring
                                           : recording->lost_in_summary);
    if (recording->unknown_records > 0)
        clf_profile_warn(profile,
                         "%s: skipped %" PRIu64 " unknown record%s, the first of type %" PRIu32,
                         recording->name, recording->unknown_records,
                         recording->unknown_records == 1 ? "" : "s", recording->first_unknown_type);
    if (recording->ownerless_samples > 0)
        clf_profile_warn(profile, "%s: skipped %" PRIu64 " sample%s whose id belongs to no event",
                         recording->name, recording->ownerless_samples,
                         recording->ownerless_samples == 1 ? "" : "s");
    if (recording->has_trace)
        clf_profile_warn(profile, "%s holds a hardware trace, which is not decoded",
                         recording->name);
    if (recording->order.late > 0)
        clf_profile_warn(profile,
                         "%s: %" PRIu64 " changes to processes came too late to be put in order, "
                         "so samples just after them may be misnamed",
                         recording->name, recording->order.late);
}

bool clf_read_perf_data(const struct clf_reading *reading, struct clf_error *error)
{
    struct clf_error failure = {0};
    struct clf_perf_recording recording = {.reading = reading,
                                           .profile = reading->profile,
                                           .error = &failure,
                                           .name = clf_stream_name(reading->stream)};
    bool succeeded = read_container(&recording);
    clf_perf_samples_finish(&recording);
    if (succeeded)
        sum_up(&recording);
    else
        *error = failure;
    clf_perf_zstd_deinit(&recording);
    clf_perf_order_deinit(&recording.order);
    clf_perf_tasks_deinit(&recording.tasks);
    clf_perf_kernel_deinit(&recording.kernel);
    clf_perf_events_deinit(&recording.events);
    clf_intern_deinit(&recording.objects);
    free(recording.build_ids);
    return succeeded;
}
