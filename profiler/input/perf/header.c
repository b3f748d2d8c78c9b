#include "input/perf/header.h"

#include "base/memory.h"
#include "input/perf/container/file.h"
#include "input/perf/decode/decoder.h"
#include "input/perf/decode/event_names.h"

#include <linux/perf_event.h>
#include <stdlib.h>

struct collector {
    struct clf_perf_header *header;
    struct clf_intern objects; /* the paths that have a build-id so far */
    struct clf_intern files;
};

static void add_file(struct collector *collector, const struct clf_perf_mmap *mmap)
{
    struct clf_perf_header *header = collector->header;
    struct clf_perf_header_file file = {
        clf_intern_string(&header->strings, mmap->path),
        *mmap->build_id ? clf_intern_string(&header->strings, mmap->build_id) : NULL, mmap->inode};
    if (clf_intern(&collector->files, &file, sizeof file) < header->file_count)
        return;
    header->files = clf_grow(header->files, header->file_count, sizeof file);
    header->files[header->file_count++] = file;
}

static void add_build_id(struct collector *collector, const char *path, const char *hex)
{
    struct clf_perf_header *header = collector->header;
    if (clf_intern(&collector->objects, path, strlen(path)) < header->build_id_count)
        return;
    header->build_ids =
        clf_grow(header->build_ids, header->build_id_count, sizeof *header->build_ids);
    header->build_ids[header->build_id_count++] = (struct clf_build_id){
        clf_intern_string(&header->strings, path), clf_intern_string(&header->strings, hex)};
}

static bool collect(void *context, const struct clf_perf_record *record)
{
    struct collector *collector = context;
    struct clf_perf_header *header = collector->header;
    if (record->kind == CLF_PERF_MMAP && record->mmap.mode == CLF_MISC_USER &&
        record->mmap.is_executable)
        add_file(collector, &record->mmap);
    if (record->kind == CLF_PERF_ARCHITECTURE) {
        header->architecture = clf_intern_string(&header->strings, record->text);
    } else if (record->kind == CLF_PERF_BUILD_ID) {
        add_build_id(collector, record->build_id.path, record->build_id.hex);
    } else if (record->kind == CLF_PERF_MMAP && *record->mmap.build_id &&
               !clf_perf_is_guest(record->mmap.mode)) {
        /* The path of the kernel's mapping goes on with a symbol: "[kernel.kallsyms]_text". */
        bool is_kernel_image = strncmp(record->mmap.path, CLF_KERNEL, strlen(CLF_KERNEL)) == 0;
        add_build_id(collector, is_kernel_image ? CLF_KERNEL : record->mmap.path,
                     record->mmap.build_id);
    }
    return true;
}

static enum clf_perf_call_graph call_graph_of(const struct clf_perf_event *event)
{
    if (!(event->sample_type & CLF_SAMPLE_CALLCHAIN))
        return CLF_PERF_CALL_GRAPH_NONE;
    if (clf_perf_has_lbr_call_graph(event))
        return CLF_PERF_CALL_GRAPH_LBR;
    return event->copy_size ? CLF_PERF_CALL_GRAPH_DWARF : CLF_PERF_CALL_GRAPH_FP;
}

static void describe_events(const struct clf_perf_events *events, struct clf_perf_header *header)
{
    header->events = clf_alloc(events->count, sizeof *header->events);
    header->event_count = events->count;
    for (uint32_t i = 0; i < events->count; i++) {
        const struct clf_perf_event *event = &events->all[i];
        char *name = clf_perf_script_event_name(event);
        header->events[i] = (struct clf_perf_header_event){
            .name = name ? clf_intern_string(&header->strings, name) : NULL,
            .call_graph = call_graph_of(event),
            .copy_size = event->copy_size,
            .max_depth = event->max_depth,
            .has_own_pmu = event->type >= PERF_TYPE_MAX,
            .is_ours = event->own_version > 0,
            .is_dummy = clf_perf_is_dummy(event)};
        free(name);
    }
}

static enum clf_perf_file_state state_of(const struct clf_stream *stream,
                                         const struct clf_perf_layout *layout)
{
    if (clf_stream_is_gzip(stream))
        return CLF_PERF_FILE_OTHER_FORMAT;
    if (layout->bytes_present == 0)
        return CLF_PERF_FILE_EMPTY;
    if (layout->magic != CLF_PERF_MAGIC_SUPPORTED)
        return CLF_PERF_FILE_OTHER_FORMAT;
    if (layout->is_cut || !clf_perf_section_ends_by(layout->data, clf_stream_file_size(stream)))
        return CLF_PERF_FILE_CUT_SHORT;
    return clf_perf_is_unfinished(layout) ? CLF_PERF_FILE_UNFINISHED : CLF_PERF_FILE_COMPLETE;
}

static bool read_stream(struct clf_stream *stream, const char *name, struct clf_perf_header *header,
                        struct clf_error *error)
{
    static const char *const faults[] = {[CLF_PERF_FILE_EMPTY] = "empty",
                                         [CLF_PERF_FILE_OTHER_FORMAT] = "not a perf.data file",
                                         [CLF_PERF_FILE_CUT_SHORT] = "cut short",
                                         [CLF_PERF_FILE_UNFINISHED] = "unfinished"};
    struct clf_perf_layout layout = clf_perf_parse_layout(clf_stream_head(stream));
    header->state = state_of(stream, &layout);
    if (header->state != CLF_PERF_FILE_COMPLETE)
        return clf_fail(error, "bad_input", "%s is %s", name, faults[header->state]);

    struct clf_error damage = {0};
    struct clf_perf_errors errors = {name, &damage};
    struct clf_perf_events events = {0};
    struct collector collector = {.header = header};
    struct clf_perf_decoder decoder = {&events, &errors, {collect, &collector}};
    struct clf_perf_consumer consumer = clf_perf_decoder_consumer(&decoder);
    consumer.identify = NULL; /* so records are not sorted, and samples are not parsed */
    struct clf_perf_file_summary summary;
    if (clf_perf_read_file(stream, &layout, &consumer, &errors, &summary) && events.count == 0)
        clf_perf_ends_before(&errors, clf_stream_offset(stream), "event attributes");
    if (events.count > 0)
        describe_events(&events, header);
    else
        *error = damage;
    free(summary.partial);
    clf_intern_deinit(&collector.objects);
    clf_intern_deinit(&collector.files);
    clf_perf_events_deinit(&events);
    return header->event_count > 0;
}

bool clf_perf_header_read(const char *path, const char *name, struct clf_perf_header *header,
                          struct clf_error *error)
{
    *header = (struct clf_perf_header){.architecture = ""};
    struct clf_stream *stream = clf_stream_open(path, false, error);
    bool succeeded = stream && read_stream(stream, name, header, error);
    clf_stream_close(stream);
    return succeeded;
}

void clf_perf_header_deinit(struct clf_perf_header *header)
{
    free(header->events);
    free(header->build_ids);
    free(header->files);
    clf_intern_deinit(&header->strings);
}
