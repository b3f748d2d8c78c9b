#include "profile/rows.h"

#include "base/memory.h"
#include "base/path.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void clf_rows_init(struct clf_rows *rows, struct clf_view *view)
{
    *rows = (struct clf_rows){.view = view,
                              .origins = clf_find_origins(view->profile, &view->names),
                              .symbols = clf_alloc(1, sizeof *rows->symbols)};
}

void clf_rows_deinit(struct clf_rows *rows)
{
    free(rows->origins);
    free(rows->spellings);
    free(rows->symbols);
    clf_intern_deinit(&rows->clean_files);
}

__attribute__((format(printf, 2, 3))) static const char *symbol(const struct clf_rows *rows,
                                                                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    const char *kept = clf_intern_string(&rows->view->names, text);
    free(text);
    return kept;
}

struct clf_function clf_marker_row(const struct clf_rows *rows, const char *name,
                                   enum clf_row_kind kind)
{
    return (struct clf_function){.symbol = clf_intern_string(&rows->view->names, name),
                                 .kind = kind};
}

struct clf_function clf_function_of_frame(const struct clf_rows *rows, uint32_t number)
{
    const struct clf_frame *frame = clf_profile_frame(rows->view->profile, number);
    struct clf_function function = {.kind = CLF_ROW_FUNCTION,
                                    .object = rows->origins[number].object,
                                    .defined_in = rows->origins[number].defined_in,
                                    .file = frame->file,
                                    .is_kernel = frame->is_kernel};
    if (!frame->symbol && frame->object)
        function.symbol = symbol(rows, "%s+0x%" PRIx64, basename(frame->object),
                                 frame->function_offset ? frame->function_offset : frame->offset);
    else
        function.symbol =
            clf_intern_again(&rows->view->names, rows->symbols,
                             frame->symbol && *frame->symbol ? frame->symbol : CLF_UNKNOWN);
    return function;
}

/* Each unit may reach a header by another path. */
static const char *one_spelling(struct clf_rows *rows, const char *file)
{
    char *clean = clf_path_clean(file);
    uint32_t known = rows->clean_files.count;
    uint32_t number = clf_intern(&rows->clean_files, clean, strlen(clean));
    free(clean);
    if (number == known) {
        rows->spellings = clf_grow(rows->spellings, known, sizeof *rows->spellings);
        rows->spellings[number] = file;
    }
    return rows->spellings[number];
}

struct clf_function clf_row_of_frame(struct clf_rows *rows, uint32_t number)
{
    const struct clf_view_options *options = rows->view->options;
    const struct clf_frame *frame = clf_profile_frame(rows->view->profile, number);
    struct clf_function row = {.object = rows->origins[number].object,
                               .is_kernel = frame->is_kernel};
    const char *object = row.object ? row.object : CLF_UNKNOWN;
    /* What we stored has the marker as a frame, which belongs to no object or file. */
    bool is_marker = !row.object && frame->symbol && strcmp(frame->symbol, CLF_TRUNCATED) == 0;
    if (is_marker && (options->by == CLF_BY_OBJECT || options->by == CLF_BY_FILE)) {
        row = clf_marker_row(rows, CLF_TRUNCATED, CLF_ROW_MARKER);
    } else if (options->by == CLF_BY_OBJECT) {
        row.kind = CLF_ROW_OBJECT;
        row.symbol = symbol(rows, "%s", object);
    } else if (clf_names_object(&options->filter.collapsed, row.object)) {
        row.kind = CLF_ROW_OBJECT;
        row.symbol = symbol(rows, *object == '[' ? "%s" : "[%s]", basename(object));
    } else if (options->by == CLF_BY_FILE && frame->file) {
        row.kind = CLF_ROW_FILE;
        row.file = one_spelling(rows, frame->file);
        row.symbol = symbol(rows, "%s", row.file);
    } else if (options->by == CLF_BY_FILE) {
        row.kind = CLF_ROW_NO_SOURCE;
        row.symbol = symbol(rows, CLF_NO_SOURCE " %s", basename(object));
    } else if (options->by == CLF_BY_LINE && frame->file && frame->line) {
        row.kind = CLF_ROW_LINE;
        row.file = frame->file;
        row.symbol = symbol(rows, "%s:%u", one_spelling(rows, frame->file), frame->line);
    } else {
        row = clf_function_of_frame(rows, number);
    }
    return row;
}
