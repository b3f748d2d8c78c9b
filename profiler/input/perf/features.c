/* The sections that describe a recording. A file has them after its data, a pipe as records. */
#include "input/perf/recording.h"

#include "base/memory.h"
#include "symbols/machine.h"

#include <stdio.h>

/* A length, and then that many bytes of string and padding. */
static const char *next_string(struct clf_cursor *section)
{
    struct clf_cursor padded = clf_cursor_part(section, clf_cursor_u32(section));
    const char *text = clf_cursor_left(&padded) > 0 ? clf_cursor_string(&padded) : "";
    section->failed |= padded.failed;
    return text;
}

const char *clf_perf_hex(struct clf_perf_recording *recording, struct clf_cursor bytes)
{
    static const char digits[] = "0123456789abcdef";
    char hex[2 * CLF_PERF_BUILD_ID_MAX + 1] = "";
    bool is_zero = true;
    for (size_t i = 0; i < CLF_PERF_BUILD_ID_MAX && clf_cursor_left(&bytes) > 0; i++) {
        uint8_t byte = clf_cursor_u8(&bytes);
        hex[2 * i] = digits[byte >> 4];
        hex[2 * i + 1] = digits[byte & 15];
        is_zero &= byte == 0;
    }
    return is_zero ? NULL : clf_profile_string(recording->profile, hex);
}

const char *clf_perf_build_id_of(struct clf_perf_recording *recording, const char *path)
{
    uint32_t number;
    return clf_intern_find(&recording->objects, &path, sizeof path, &number)
               ? recording->build_ids[number]
               : NULL;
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

bool clf_perf_read_build_id(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    clf_cursor_u32(&record.body); /* the virtual machine's pid */
    struct clf_cursor id = clf_cursor_part(&record.body, CLF_PERF_BUILD_ID_MAX);
    size_t size = clf_cursor_u32(&record.body) & 0xff;
    const char *path = clf_cursor_string(&record.body);
    if (!(record.misc & CLF_MISC_BUILD_ID_SIZE))
        size = unpadded_size(id);
    if (record.body.failed || size > CLF_PERF_BUILD_ID_MAX)
        return clf_perf_corrupt(recording, record.offset, "a build-id overruns its record");
    unsigned mode = record.misc & CLF_MISC_MODE;
    const char *hex = clf_perf_hex(recording, clf_cursor_part(&id, size));
    if (!hex || mode == CLF_MISC_GUEST_KERNEL || mode == CLF_MISC_GUEST_USER)
        return true;
    if (mode == CLF_MISC_KERNEL && is_kernel_image(path)) {
        path = CLF_KERNEL;
        recording->kernel.build_id = hex;
    }
    path = clf_profile_string(recording->profile, path);
    uint32_t count = recording->objects.count;
    uint32_t number = clf_intern(&recording->objects, &path, sizeof path);
    if (number == count) {
        recording->build_ids = clf_grow(recording->build_ids, count, sizeof hex);
        clf_profile_add_build_id(recording->profile, path, hex);
    }
    recording->build_ids[number] = hex;
    return true;
}

static void set_architecture(struct clf_perf_recording *recording, const char *name)
{
    snprintf(recording->profile->architecture, sizeof recording->profile->architecture, "%s", name);
    recording->machine = clf_machine_named(name);
    recording->knows_architecture = true;
}

void clf_perf_guess_architecture(struct clf_perf_recording *recording, const char *name)
{
    if (!recording->knows_architecture)
        set_architecture(recording, name);
}

static void read_event_names(struct clf_perf_recording *recording, struct clf_cursor *section)
{
    struct clf_perf_events *events = &recording->events;
    uint32_t count = clf_cursor_u32(section), attr_size = clf_cursor_u32(section);
    for (uint32_t i = 0; i < count && !section->failed; i++) {
        clf_cursor_bytes(section, attr_size);
        uint64_t id_count = clf_cursor_u32(section);
        const char *name = next_string(section);
        struct clf_cursor ids = clf_cursor_part(section, id_count * sizeof(uint64_t));
        uint32_t event = clf_perf_event_of_id(events, clf_cursor_u64(&ids));
        if (event == CLF_PERF_NONE && count == events->count)
            event = i;
        if (event != CLF_PERF_NONE && *name)
            events->all[event].name = clf_profile_string(recording->profile, name);
    }
}

bool clf_perf_wants_feature(uint64_t feature)
{
    return feature == CLF_FEATURE_BUILD_ID || feature == CLF_FEATURE_OS_RELEASE ||
           feature == CLF_FEATURE_ARCHITECTURE || feature == CLF_FEATURE_EVENT_DESC;
}

bool clf_perf_read_feature(struct clf_perf_recording *recording, uint64_t feature,
                           struct clf_cursor section)
{
    switch (feature) {
    case CLF_FEATURE_BUILD_ID:
        while (clf_cursor_left(&section) > 0 && !section.failed) {
            struct clf_perf_record record = clf_perf_next_record(&section);
            if (!clf_perf_read_build_id(recording, record))
                return false;
        }
        break;
    case CLF_FEATURE_OS_RELEASE:
        recording->profile->kernel_release =
            clf_profile_string(recording->profile, next_string(&section));
        break;
    case CLF_FEATURE_ARCHITECTURE:
        set_architecture(recording, next_string(&section));
        break;
    case CLF_FEATURE_EVENT_DESC:
        read_event_names(recording, &section);
        break;
    default:
        break;
    }
    return !section.failed || clf_perf_corrupt(recording, clf_cursor_offset(&section),
                                               "a feature overruns its section");
}
