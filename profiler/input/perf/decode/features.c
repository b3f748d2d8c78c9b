#include "input/perf/decode/features.h"

#include "profile/profile.h"

/* A length, and then that many bytes of string and padding. */
static const char *next_string(struct clf_cursor *section)
{
    struct clf_cursor padded = clf_cursor_part(section, clf_cursor_u32(section));
    const char *text = clf_cursor_left(&padded) > 0 ? clf_cursor_string(&padded) : "";
    section->failed |= padded.failed;
    return text;
}

void clf_perf_build_id_to_hex(struct clf_cursor bytes, char hex[CLF_PERF_HEX_SIZE])
{
    static const char digits[] = "0123456789abcdef";
    size_t length = 0;
    bool is_zero = true;
    while (length < CLF_PERF_HEX_SIZE - 1 && clf_cursor_left(&bytes) > 0) {
        uint8_t byte = clf_cursor_u8(&bytes);
        hex[length++] = digits[byte >> 4];
        hex[length++] = digits[byte & 15];
        is_zero &= byte == 0;
    }
    hex[is_zero ? 0 : length] = '\0';
}

/* Before 5.11, perf padded a short build-id with zeros, and did not say how long it was. */
static size_t unpadded_size(struct clf_cursor id)
{
    size_t size = 0;
    for (size_t end = 4; end <= CLF_PERF_BUILD_ID_MAX; end += 4)
        if (clf_cursor_u32(&id) != 0)
            size = end;
    return size;
}

static bool is_kernel_image(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strcmp(path, CLF_KERNEL) == 0 || strncmp(slash ? slash + 1 : path, "vmlinu", 6) == 0;
}

bool clf_perf_decode_build_id(struct clf_perf_raw_record raw, struct clf_perf_sink sink,
                              const struct clf_perf_errors *errors)
{
    clf_cursor_u32(&raw.body); /* the virtual machine's pid */
    struct clf_cursor id = clf_cursor_part(&raw.body, CLF_PERF_BUILD_ID_MAX);
    size_t size = clf_cursor_u32(&raw.body) & 0xff;
    const char *path = clf_cursor_string(&raw.body);
    if (!(raw.misc & CLF_MISC_BUILD_ID_SIZE))
        size = unpadded_size(id);
    if (raw.body.failed || size > CLF_PERF_BUILD_ID_MAX)
        return clf_perf_corrupt(errors, raw.offset, "a build-id overruns its record");

    unsigned mode = raw.misc & CLF_MISC_MODE;
    bool is_image = mode == CLF_MISC_KERNEL && is_kernel_image(path);
    struct clf_perf_record record = {
        .kind = CLF_PERF_BUILD_ID,
        .build_id = {.path = is_image ? CLF_KERNEL : path, .is_kernel_image = is_image}};
    clf_perf_build_id_to_hex(clf_cursor_part(&id, size), record.build_id.hex);
    if (!*record.build_id.hex || clf_perf_is_guest(mode))
        return true;
    return sink.take(sink.context, &record);
}

static void read_event_names(struct clf_perf_events *events, struct clf_cursor *section)
{
    uint32_t count = clf_cursor_u32(section), attr_size = clf_cursor_u32(section);
    for (uint32_t i = 0; i < count && !section->failed; i++) {
        clf_cursor_bytes(section, attr_size);
        uint64_t id_count = clf_cursor_u32(section);
        const char *name = next_string(section);
        struct clf_cursor ids = clf_cursor_part(section, id_count * sizeof(uint64_t));
        uint32_t event = clf_perf_event_of_id(events, clf_cursor_u64(&ids));
        if (event == CLF_PERF_NO_EVENT && count == events->count)
            event = i;
        clf_perf_name_event(events, event, name);
    }
}

static bool read_text(enum clf_perf_record_kind kind, struct clf_cursor *section,
                      struct clf_perf_sink sink)
{
    struct clf_perf_record record = {.kind = kind, .text = next_string(section)};
    return sink.take(sink.context, &record);
}

bool clf_perf_wants_feature(uint64_t feature)
{
    return feature == CLF_FEATURE_BUILD_ID || feature == CLF_FEATURE_OS_RELEASE ||
           feature == CLF_FEATURE_ARCHITECTURE || feature == CLF_FEATURE_EVENT_DESC;
}

bool clf_perf_decode_feature(uint64_t feature, struct clf_cursor section,
                             struct clf_perf_events *events, struct clf_perf_sink sink,
                             const struct clf_perf_errors *errors)
{
    bool succeeded = true;
    switch (feature) {
    case CLF_FEATURE_BUILD_ID:
        while (succeeded && clf_cursor_left(&section) > 0 && !section.failed)
            succeeded = clf_perf_decode_build_id(clf_perf_next_record(&section), sink, errors);
        break;
    case CLF_FEATURE_OS_RELEASE:
        succeeded = read_text(CLF_PERF_KERNEL_RELEASE, &section, sink);
        break;
    case CLF_FEATURE_ARCHITECTURE:
        succeeded = read_text(CLF_PERF_ARCHITECTURE, &section, sink);
        break;
    case CLF_FEATURE_EVENT_DESC:
        read_event_names(events, &section);
        break;
    default:
        break;
    }
    if (succeeded && section.failed)
        return clf_perf_corrupt(errors, clf_cursor_offset(&section),
                                "a feature overruns its section");
    return succeeded;
}
