#include "generate.h"

#include "base/memory.h"
#include "support/seed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

enum {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_FEATURE = 80,
    SEED_SIZE_MAX = 8192
};

struct draft draft;
struct clf_profile profile;
struct clf_error error;

void put(struct bytes *bytes, const void *from, size_t size)
{
    if (!bytes->at || bytes->size + size > bytes->capacity) {
        bytes->capacity = 2 * (bytes->size + size) + 1;
        bytes->at = clf_resize(bytes->at, bytes->capacity, 1);
    }
    if (from)
        memcpy(bytes->at + bytes->size, from, size);
    else
        memset(bytes->at + bytes->size, 0, size);
    bytes->size += size;
}

static size_t padded_size(const char *text)
{
    return text ? (strlen(text) + 8) & ~(size_t)7 : 0;
}

static void put_text(struct bytes *bytes, const char *text)
{
    if (!text)
        return;
    put(bytes, text, strlen(text));
    put(bytes, NULL, padded_size(text) - strlen(text));
}

static void put_header(struct bytes *bytes, uint32_t type, uint16_t misc, size_t body_size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body_size)};
    put(bytes, &header, sizeof header);
}

void begin(void)
{
    draft.event_count = draft.data.size = 0;
    draft.attr_size = sizeof(struct perf_event_attr);
    for (size_t i = 0; i < CLF_COUNT_OF(draft.features); i++)
        draft.features[i].size = 0;
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

struct perf_event_attr *add_event(uint32_t type, uint64_t config)
{
    draft.attrs[draft.event_count] = (struct perf_event_attr){.type = type,
                                                              .config = config,
                                                              .sample_type = USUAL_FIELDS,
                                                              .sample_id_all = 1,
                                                              .exclude_guest = 1};
    return &draft.attrs[draft.event_count++];
}

void add_text_feature(int feature, const char *text)
{
    put(&draft.features[feature], &(uint32_t){(uint32_t)padded_size(text)}, 4);
    put_text(&draft.features[feature], text);
}

void add_build_id(uint16_t misc, const char *path, const char *id)
{
    struct bytes *section = &draft.features[FEATURE_BUILD_ID];
    put_header(section, RECORD_BUILD_ID, misc, 28 + padded_size(path));
    put(section, &(int32_t){-1}, 4);
    put(section, id, strlen(id));
    put(section, NULL, 20 - strlen(id));
    put(section, &(uint32_t){misc >> 15 ? (uint32_t)strlen(id) : 0}, 4);
    put_text(section, path);
}

void add_record(uint32_t type, uint16_t misc, const void *body, size_t size)
{
    put_header(&draft.data, type, misc, size);
    put(&draft.data, body, size);
}

void add_timed(uint64_t time, int pid, uint32_t type, uint16_t misc, const char *text,
               const void *body, size_t size)
{
    put_header(&draft.data, type, misc, size + padded_size(text) + 24);
    put(&draft.data, body, size);
    put_text(&draft.data, text);
    put(&draft.data, WORDS(PAIR(pid, pid), time, time ? 1 : 0));
}

void add_mmap(uint64_t time, int pid, uint64_t start, uint64_t size, const char *path)
{
    add_timed(time, pid, PERF_RECORD_MMAP,
              pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, path,
              WORDS(PAIR(pid, pid), start, size, pid < 0 ? start : 0));
}

void add_comm(uint64_t time, int pid, const char *name, uint16_t misc)
{
    add_timed(time, pid, PERF_RECORD_COMM, misc, name, WORDS(PAIR(pid, pid)));
}

void add_fork(uint64_t time, int pid, int parent, uint16_t misc)
{
    add_timed(time, parent, PERF_RECORD_FORK, misc, NULL,
              WORDS(PAIR(pid, parent), PAIR(pid, parent), time));
}

void add_exit(uint64_t time, int pid)
{
    add_timed(time, pid, PERF_RECORD_EXIT, 0, NULL, WORDS(PAIR(pid, 1), PAIR(pid, 1), time));
}

void add_round(void)
{
    add_record(RECORD_ROUND, 0, NULL, 0);
}

void add_chain(int event, uint64_t time, int pid, const uint64_t *chain, size_t size)
{
    put_header(&draft.data, PERF_RECORD_SAMPLE,
               chain[0] == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
               48 + size);
    put(&draft.data, WORDS((uint64_t)event + 1, chain[1], PAIR(pid, pid), time, 10, size / 8));
    put(&draft.data, chain, size);
}

void add_sample(uint64_t time, int pid, uint64_t address)
{
    add_chain(0, time, pid, WORDS(PERF_CONTEXT_USER, address));
}

void compress_data(uint32_t type, size_t piece)
{
    size_t size = ZSTD_compressBound(draft.data.size);
    uint8_t *packed = clf_alloc(size, 1);
    size = ZSTD_compress(packed, size, draft.data.at, draft.data.size, 1);
    draft.data.size = 0;
    for (size_t at = 0; at < size; at += piece) {
        size_t length = size - at < piece ? size - at : piece;
        size_t extra = type == RECORD_COMPRESSED2 ? 8 + (-length & 7) : 0;
        put_header(&draft.data, type, 0, length + extra);
        if (extra)
            put(&draft.data, WORDS(length));
        put(&draft.data, packed + at, length);
        put(&draft.data, NULL, extra % 8);
        add_round();
    }
    free(packed);
}

static void put_attr(size_t event)
{
    size_t known = draft.attr_size < sizeof *draft.attrs ? draft.attr_size : sizeof *draft.attrs;
    draft.attrs[event].size = (uint32_t)draft.attr_size;
    put(&draft.file, &draft.attrs[event], known);
    put(&draft.file, NULL, draft.attr_size - known);
}

struct bytes as_file(void)
{
    const size_t header_size = 104, entry_size = draft.attr_size + 16;
    size_t attrs = header_size + 8 * draft.event_count;
    uint64_t present = 0;
    for (size_t i = 0; i < CLF_COUNT_OF(draft.features); i++)
        present |= (uint64_t)(draft.features[i].size > 0) << i;
    draft.data_offset = attrs + entry_size * draft.event_count;
    draft.file.size = 0;
    put(&draft.file, "PERFILE2", 8);
    put(&draft.file, WORDS(header_size, entry_size, attrs, entry_size * draft.event_count,
                           draft.data_offset, draft.data.size, 0, 0, present, 0, 0, 0));
    for (size_t i = 0; i < draft.event_count; i++)
        put(&draft.file, WORDS(i + 1));
    for (size_t i = 0; i < draft.event_count; i++) {
        put_attr(i);
        put(&draft.file, WORDS(header_size + 8 * i, 8));
    }
    put(&draft.file, draft.data.at, draft.data.size);
    size_t offset = draft.file.size + 16 * (size_t)__builtin_popcountll(present);
    for (size_t i = 0; i < CLF_COUNT_OF(draft.features); offset += draft.features[i++].size)
        if (draft.features[i].size > 0)
            put(&draft.file, WORDS(offset, draft.features[i].size));
    for (size_t i = 0; i < CLF_COUNT_OF(draft.features); i++)
        put(&draft.file, draft.features[i].at, draft.features[i].size);
    return draft.file;
}

struct bytes as_pipe(void)
{
    draft.file.size = 0;
    put(&draft.file, "PERFILE2", 8);
    put(&draft.file, WORDS(16));
    for (size_t i = 0; i < draft.event_count; i++) {
        put_header(&draft.file, RECORD_ATTR, 0, draft.attr_size + 8);
        put_attr(i);
        put(&draft.file, WORDS(i + 1));
    }
    for (size_t i = 0; i < CLF_COUNT_OF(draft.features); i++) {
        if (i != FEATURE_BUILD_ID && draft.features[i].size > 0) {
            put_header(&draft.file, RECORD_FEATURE, 0, 8 + draft.features[i].size);
            put(&draft.file, WORDS(i));
        }
        put(&draft.file, draft.features[i].at, draft.features[i].size);
    }
    draft.data_offset = draft.file.size;
    put(&draft.file, draft.data.at, draft.data.size);
    return draft.file;
}

static void write_file(const char *path, struct bytes bytes)
{
    remove(path); /* to rewrite one makes ext4 wait for the disk */
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.at, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
}

void save(struct bytes bytes)
{
    write_file("in", bytes);
}

static void keep_seed(struct bytes bytes)
{
    if (bytes.size > SEED_SIZE_MAX)
        return;
    leave_seed("perf_data", bytes.at, bytes.size);
    leave_seed("report", bytes.at, bytes.size);
}

bool try_to_read(struct bytes bytes, struct clf_reading how)
{
    static const struct clf_search search = {.sysroot = "/nonexistent"};
    save(bytes);
    clf_profile_deinit(&profile);
    error = (struct clf_error){0};
    profile.logs_times = true;
    how.profile = &profile;
    how.finder = clf_finder_create(&search, &profile);
    bool succeeded = clf_read_input("in", how, false, &error);
    clf_finder_destroy(how.finder);
    assert_true(succeeded == !error.code);
    return succeeded;
}

void expect_failure(struct bytes bytes, const char *words)
{
    assert_false(try_to_read(bytes, (struct clf_reading){0}));
    assert_string_equal(error.code, "bad_input");
    assert_contains(error.message, words);
}

static void describe(FILE *stream, const struct clf_stack *stack)
{
    const char *thread = clf_profile_thread(&profile, stack->thread)->name;
    fprintf(stream, "%s %s:", profile.events[stack->event].name, thread ? thread : "?");
    for (uint32_t i = 0; i < stack->kernel_depth + stack->depth; i++) {
        const struct clf_frame *frame = clf_profile_frame(
            &profile, i < stack->kernel_depth ? stack->kernel_frames[i]
                                              : stack->frames[i - stack->kernel_depth]);
        assert_true(frame->is_kernel == (i < stack->kernel_depth));
        if (frame->symbol)
            fprintf(stream, " %s", frame->symbol);
        else
            fprintf(stream, " %s+%" PRIx64, frame->object ? frame->object : "?", frame->offset);
    }
    fprintf(stream, " x%" PRIu64 "/%" PRIu64 "\n", stack->samples, stack->period);
}

/* Whatever path a sample takes into the profile, its time must reach the log. */
static void expect_whole_log(void)
{
    for (size_t i = 0; i < draft.event_count; i++)
        if (!(draft.attrs[i].sample_type & PERF_SAMPLE_TIME))
            return;
    for (size_t stack = 0; stack < profile.stack_count; stack++) {
        uint64_t samples = 0, period = 0;
        for (size_t i = 0; i < profile.log_count; i++) {
            samples += profile.log[i].stack == stack;
            period += profile.log[i].stack == stack ? profile.log[i].period : 0;
        }
        assert_int_equal(samples, profile.stacks[stack].samples);
        assert_int_equal(period, profile.stacks[stack].period);
    }
}

static void expect_stacks_of(struct bytes bytes, const char *lines)
{
    keep_seed(bytes);
    if (!try_to_read(bytes, (struct clf_reading){0}))
        fail_msg("%s", error.message);
    assert_null(profile.partial);
    size_t total = 0;
    for (size_t i = 0, size; i < profile.stack_count; i++, total += size) {
        char *line;
        FILE *stream = open_memstream(&line, &size);
        describe(stream, &profile.stacks[i]);
        fclose(stream);
        assert_contains(lines, line);
        free(line);
    }
    assert_int_equal(total, strlen(lines));
    expect_whole_log();
}

void expect_stacks(const char *lines)
{
    expect_stacks_of(as_pipe(), lines);
    expect_stacks_of(as_file(), lines);
}

const char *warnings(void)
{
    static struct bytes text;
    text.size = 0;
    for (uint32_t i = 0; i < profile.warnings.count; i++)
        put(&text, profile.warnings.entries[i].key, profile.warnings.entries[i].size - 1);
    put(&text, NULL, 1);
    return (const char *)text.at;
}
