#include "input/perf/container/layout.h"

#include "base/memory.h"
#include "input/perf/container/format.h"

enum {
    MAGIC_SIZE = 8,
    DATA_SECTION_OFFSET = 40,
    HEADER_SIZE_WITHOUT_FEATURES = 72,
};

static enum clf_perf_magic next_magic(struct clf_cursor *head)
{
    const void *magic = clf_cursor_bytes(head, MAGIC_SIZE);
    if (!magic)
        return CLF_PERF_MAGIC_NONE;
    if (memcmp(magic, "PERFILE2", MAGIC_SIZE) == 0)
        return CLF_PERF_MAGIC_SUPPORTED;
    if (memcmp(magic, "2ELIFREP", MAGIC_SIZE) == 0)
        return CLF_PERF_MAGIC_BIG_ENDIAN;
    return memcmp(magic, "PERFFILE", MAGIC_SIZE) == 0 ? CLF_PERF_MAGIC_VERSION_1
                                                      : CLF_PERF_MAGIC_NONE;
}

struct clf_perf_layout clf_perf_parse_layout(struct clf_cursor head)
{
    struct clf_perf_layout layout = {.bytes_present = clf_cursor_left(&head)};
    layout.magic = next_magic(&head);
    layout.header_size = clf_cursor_u64(&head);
    layout.is_pipe = layout.header_size == CLF_PERF_PIPE_HEADER_SIZE;
    if (layout.is_pipe)
        return layout;
    layout.attr_entry_size = clf_cursor_u64(&head);
    layout.attrs = clf_perf_next_section(&head);
    layout.data = clf_perf_next_section(&head);
    clf_perf_next_section(&head); /* event types, which are obsolete */
    if (layout.header_size > HEADER_SIZE_WITHOUT_FEATURES)
        for (size_t i = 0; i < CLF_COUNT_OF(layout.features); i++)
            layout.features[i] = clf_cursor_u64(&head);
    layout.is_cut = head.failed;
    return layout;
}

bool clf_perf_check_layout(const struct clf_perf_layout *layout,
                           const struct clf_perf_errors *errors)
{
    if (layout->magic != CLF_PERF_MAGIC_SUPPORTED)
        return clf_fail(errors->error, "bad_input",
                        "%s is %s, which is not supported; give the output of `perf script`",
                        errors->name,
                        layout->magic == CLF_PERF_MAGIC_BIG_ENDIAN ? "a big-endian perf.data"
                                                                   : "a perf.data of version 1");
    if (layout->is_pipe)
        return true;
    bool has_size = layout->bytes_present >= MAGIC_SIZE + sizeof layout->header_size;
    if (has_size && layout->header_size < HEADER_SIZE_WITHOUT_FEATURES)
        return clf_perf_corrupt(errors, MAGIC_SIZE, "the size of the header is impossible");
    if (layout->is_cut)
        return clf_perf_ends_before(errors, layout->bytes_present, "header does");
    if (clf_perf_has_feature(layout, CLF_FEATURE_DIRECTORY))
        return clf_fail(errors->error, "bad_input",
                        "%s belongs to a recording in perf's directory format, which is not "
                        "supported; record without --threads",
                        errors->name);
    if (layout->data.offset < layout->header_size || layout->data.offset > INT64_MAX ||
        layout->data.size > INT64_MAX)
        return clf_perf_corrupt(errors, DATA_SECTION_OFFSET, "the place of the data is impossible");
    return true;
}
