#include "record/native/writer.h"

#include "base/memory.h"
#include "input/perf/container/own_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    WORD = sizeof(uint64_t),
    ATTR_SIZE = PERF_ATTR_SIZE_VER5, /* a perf refuses attributes that are longer than it knows */
    UPDATE_NAME = 2,
    NAME_MAX_LENGTH = 8192,
    FEATURE_HOST_NAME = 3,
    FEATURE_VERSION = 5,
    FEATURE_CPU_COUNT = 7,
    PENDING_MAX = 1 << 20,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size, attr_entry_size;
    struct section attrs, data, event_types;
    uint64_t features[4];
};

/* An event's id in the file is its index plus one. */
static const uint64_t first_id = 1;

static void put(struct clf_bytes *to, const void *bytes, size_t size)
{
    if (to->size + size > to->capacity)
        to->bytes = clf_resize(to->bytes, to->capacity = 2 * (to->size + size), 1);
    if (size > 0)
        memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

static void put_u32(struct clf_bytes *to, uint32_t value)
{
    put(to, &value, sizeof value);
}

static void put_u64(struct clf_bytes *to, uint64_t value)
{
    put(to, &value, sizeof value);
}

static size_t kept_length(const char *text)
{
    size_t length = strlen(text);
    return length < NAME_MAX_LENGTH ? length : NAME_MAX_LENGTH;
}

static size_t padded_size(const char *text)
{
    return kept_length(text) / WORD * WORD + WORD;
}

static void put_text(struct clf_bytes *to, const char *text)
{
    static const char zeros[WORD];
    size_t length = kept_length(text);
    put(to, text, length);
    put(to, zeros, padded_size(text) - length);
}

static void put_counted_text(struct clf_bytes *to, const char *text)
{
    put_u32(to, (uint32_t)padded_size(text));
    put_text(to, text);
}

/* Returns where the record starts, for end_record. */
static size_t begin_record(struct clf_bytes *to, uint32_t type, unsigned misc)
{
    put(to, &(struct perf_event_header){type, (uint16_t)misc, 0}, sizeof(struct perf_event_header));
    return to->size - sizeof(struct perf_event_header);
}

static void end_record(struct clf_bytes *to, size_t start)
{
    uint16_t size = (uint16_t)(to->size - start);
    memcpy(to->bytes + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void end_with_stamp(struct clf_bytes *to, size_t start, struct clf_stamp stamp)
{
    put(to, &stamp, sizeof stamp);
    put_u64(to, first_id);
    end_record(to, start);
}

static void write_at(struct clf_writer *writer, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; !writer->failure && done < size;) {
        ssize_t written =
            pwrite(writer->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->failure = errno;
    }
}

/* The ids lie between the header and the attributes. */
static struct file_header header_of(const struct clf_writer *writer, uint64_t features)
{
    uint64_t count = writer->plan->count, entry_size = ATTR_SIZE + sizeof(struct section);
    return (struct file_header){
        .magic = {'P', 'E', 'R', 'F', 'I', 'L', 'E', '2'},
        .size = sizeof(struct file_header),
        .attr_entry_size = entry_size,
        .attrs = {sizeof(struct file_header) + count * WORD, count * entry_size},
        .data = {writer->data_offset, writer->data_size},
        .features = {features}};
}

/* The header follows the data, so it never promises what is not there. */
static void flush(struct clf_writer *writer)
{
    write_at(writer, writer->pending.bytes, writer->pending.size,
             writer->data_offset + writer->data_size);
    writer->data_size += writer->pending.size;
    writer->pending.size = 0;
    struct file_header header = header_of(writer, 0);
    write_at(writer, &header, sizeof header, 0);
}

/* The attributes of an event that would have made our samples, and not the stack copies. */
static void put_attr(struct clf_bytes *to, const struct clf_planned_event *event)
{
    const struct perf_event_attr *opened = &event->attr;
    struct perf_event_attr attr = {
        .type = opened->type,
        .size = ATTR_SIZE,
        .config = event->is_off_cpu ? PERF_COUNT_SW_TASK_CLOCK : opened->config,
        .sample_period = opened->sample_period,
        .sample_type = CLF_SAMPLE_HEAD | PERF_SAMPLE_RAW,
        .freq = opened->freq,
        .exclude_user = opened->exclude_user,
        .exclude_kernel = opened->exclude_kernel,
        .mmap = opened->mmap,
        .mmap2 = opened->mmap2,
        .comm = opened->comm,
        .comm_exec = opened->comm_exec,
        .task = opened->task,
        .sample_id_all = 1,
        .config2 = CLF_PERF_MARK | (uint64_t)CLF_PERF_OWN_VERSION << CLF_PERF_VERSION_SHIFT,
        .sample_regs_user = opened->sample_regs_user,
        .sample_stack_user = opened->sample_stack_user};
    put(to, &attr, ATTR_SIZE);
}

bool clf_writer_init(struct clf_writer *writer, const char *path, const struct clf_plan *plan,
                     struct clf_error *error)
{
    *writer = (struct clf_writer){.plan = plan,
                                  .fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (writer->fd < 0)
        return clf_fail(error, "bad_input", "cannot write %s: %s", path, strerror(errno));
    struct clf_bytes *to = &writer->pending;
    for (size_t i = 0; i < plan->count; i++)
        put_u64(to, first_id + i);
    for (size_t i = 0; i < plan->count; i++) {
        put_attr(to, &plan->events[i]);
        put(to, &(struct section){sizeof(struct file_header) + i * WORD, WORD},
            sizeof(struct section));
    }
    write_at(writer, to->bytes, to->size, sizeof(struct file_header));
    writer->data_offset = sizeof(struct file_header) + to->size;
    to->size = 0;
    /* The features name the events too, but a file that is never finished lacks those. */
    for (size_t i = 0; i < plan->count; i++) {
        size_t start = begin_record(to, CLF_RECORD_EVENT_UPDATE, 0);
        put_u64(to, UPDATE_NAME);
        put_u64(to, first_id + i);
        put_text(to, plan->events[i].name);
        end_record(to, start);
    }
    flush(writer);
    if (!writer->failure)
        return true;
    clf_writer_deinit(writer);
    unlink(path);
    return clf_fail(error, "bad_input", "cannot write %s: %s", path, strerror(writer->failure));
}

void clf_writer_deinit(struct clf_writer *writer)
{
    if (close(writer->fd) != 0 && !writer->failure)
        writer->failure = errno;
    free(writer->pending.bytes);
    free(writer->build_ids.bytes);
}

void clf_write_sample(struct clf_writer *writer, const struct clf_stored_sample *sample)
{
    struct clf_bytes *to = &writer->pending;
    size_t start = begin_record(to, PERF_RECORD_SAMPLE, sample->mode);
    put_u64(to, first_id + sample->event);
    put_u64(to, sample->ip);
    put(to, &sample->stamp, sizeof sample->stamp);
    put_u64(to, sample->period);
    put_u64(to, sample->length);
    put(to, sample->chain, sample->length * sizeof *sample->chain);
    put_u32(to, sizeof sample->outcome);
    put_u32(to, sample->outcome);
    end_record(to, start);
    writer->samples++;
    if (to->size > PENDING_MAX)
        flush(writer);
}

/* A build-id padded to 20 bytes, and its length in 4 more, in either order. */
static void put_build_id(struct clf_bytes *to, const char *hex, bool length_first)
{
    uint8_t id[CLF_PERF_BUILD_ID_MAX] = {0};
    uint32_t length = 0;
    for (; length < sizeof id && hex[0] && hex[1]; hex += 2)
        id[length++] = (uint8_t)strtoul((const char[]){hex[0], hex[1], '\0'}, NULL, 16);
    if (length_first)
        put_u32(to, length);
    put(to, id, sizeof id);
    if (!length_first)
        put_u32(to, length);
}

void clf_write_mapping(struct clf_writer *writer, const struct clf_perf_mmap *mmap, uint64_t time)
{
    struct clf_bytes *to = &writer->pending;
    size_t start = begin_record(to, PERF_RECORD_MMAP2,
                                mmap->mode | (*mmap->build_id ? CLF_MISC_MMAP_BUILD_ID : 0U));
    put_u32(to, (uint32_t)mmap->pid);
    put_u32(to, (uint32_t)mmap->tid);
    put_u64(to, mmap->start);
    put_u64(to, mmap->end - mmap->start);
    put_u64(to, mmap->offset);
    if (*mmap->build_id)
        put_build_id(to, mmap->build_id, true);
    else /* the device, the inode and its generation */
        put(to, (const uint64_t[]){0, mmap->inode, 0}, 3 * WORD);
    put_u32(to, PROT_READ | PROT_EXEC);
    put_u32(to, MAP_PRIVATE);
    put_text(to, mmap->path);
    end_with_stamp(to, start, (struct clf_stamp){mmap->pid, mmap->tid, time, 0});
}

void clf_write_thread_name(struct clf_writer *writer, pid_t pid, pid_t tid, const char *name)
{
    struct clf_bytes *to = &writer->pending;
    size_t start = begin_record(to, PERF_RECORD_COMM, 0);
    put_u32(to, (uint32_t)pid);
    put_u32(to, (uint32_t)tid);
    put_text(to, name);
    end_with_stamp(to, start, (struct clf_stamp){.pid = pid, .tid = tid});
}

void clf_write_code_name(struct clf_writer *writer, const struct clf_perf_code_name *name)
{
    struct clf_bytes *to = &writer->pending;
    size_t start = begin_record(to, CLF_RECORD_EVENT_UPDATE, 0);
    put_u64(to, CLF_PERF_UPDATE_CODE_NAME);
    put_u64(to, first_id);
    put_u64(to, name->address);
    put_u64(to, (uint64_t)name->pid);
    put_text(to, name->name);
    end_record(to, start);
}

void clf_write_loss(struct clf_writer *writer, uint64_t count, uint64_t time)
{
    struct clf_bytes *to = &writer->pending;
    size_t start = begin_record(to, PERF_RECORD_LOST, 0);
    put_u64(to, first_id);
    put_u64(to, count);
    end_with_stamp(to, start, (struct clf_stamp){.time = time});
    writer->lost += count;
}

void clf_write_as_it_came(struct clf_writer *writer, const struct clf_perf_raw_record *record)
{
    struct clf_bytes *to = &writer->pending;
    size_t start = begin_record(to, record->type, record->misc);
    put(to, record->body.at, clf_cursor_left(&record->body) - WORD);
    put_u64(to, first_id);
    end_record(to, start);
}

void clf_write_build_id(struct clf_writer *writer, const char *path, const char *hex, uint16_t mode)
{
    struct clf_bytes *to = &writer->build_ids;
    if (to->size > CLF_BUILD_ID_TABLE_MAX && mode != CLF_MISC_KERNEL)
        return;
    size_t start = begin_record(to, 0, mode | CLF_MISC_BUILD_ID_SIZE);
    put_u32(to, UINT32_MAX); /* the host, and no guest */
    put_build_id(to, hex, false);
    put_text(to, path);
    end_record(to, start);
}

void clf_writer_end_round(struct clf_writer *writer)
{
    struct clf_bytes *to = &writer->pending;
    if (to->size == 0)
        return;
    end_record(to, begin_record(to, CLF_RECORD_FINISHED_ROUND, 0));
    flush(writer);
}

static void put_events(struct clf_bytes *to, const struct clf_plan *plan)
{
    put_u32(to, (uint32_t)plan->count);
    put_u32(to, ATTR_SIZE);
    for (size_t i = 0; i < plan->count; i++) {
        put_attr(to, &plan->events[i]);
        put_u32(to, 1); /* the number of ids */
        put_counted_text(to, plan->events[i].name);
        put_u64(to, first_id + i);
    }
}

static void put_feature(struct clf_bytes *to, const struct clf_writer *writer, unsigned feature)
{
    struct utsname machine = {0};
    uname(&machine);
    switch (feature) {
    case CLF_FEATURE_BUILD_ID:
        put(to, writer->build_ids.bytes, writer->build_ids.size);
        break;
    case FEATURE_HOST_NAME:
        put_counted_text(to, machine.nodename);
        break;
    case CLF_FEATURE_OS_RELEASE:
        put_counted_text(to, machine.release);
        break;
    case FEATURE_VERSION:
        put_counted_text(to, "clearfiber " CLF_VERSION);
        break;
    case CLF_FEATURE_ARCHITECTURE:
        put_counted_text(to, machine.machine);
        break;
    case FEATURE_CPU_COUNT:
        put_u32(to, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
        put_u32(to, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    default:
        put_events(to, writer->plan);
    }
}

void clf_writer_finish(struct clf_writer *writer)
{
    static const unsigned features[] = {
        CLF_FEATURE_BUILD_ID,     FEATURE_HOST_NAME, CLF_FEATURE_OS_RELEASE, FEATURE_VERSION,
        CLF_FEATURE_ARCHITECTURE, FEATURE_CPU_COUNT, CLF_FEATURE_EVENT_DESC};
    clf_writer_end_round(writer);
    struct clf_bytes *to = &writer->pending;
    struct section table[CLF_COUNT_OF(features)];
    uint64_t table_offset = writer->data_offset + writer->data_size, bits = 0;
    for (size_t i = 0; i < CLF_COUNT_OF(features); i++) {
        size_t start = to->size;
        put_feature(to, writer, features[i]);
        table[i] = (struct section){table_offset + sizeof table + start, to->size - start};
        bits |= UINT64_C(1) << features[i];
    }
    write_at(writer, table, sizeof table, table_offset);
    write_at(writer, to->bytes, to->size, table_offset + sizeof table);
    struct file_header header = header_of(writer, bits);
    write_at(writer, &header, sizeof header, 0);
}
