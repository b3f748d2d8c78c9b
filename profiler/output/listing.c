#include "output/listing.h"

#include "base/memory.h"

#include <stdlib.h>

/* docs/source.md states these. */
enum {
    CONTEXT = 3,       /* lines around a sampled one that lies outside its function's text */
    BODY_CONTEXT = 20, /* the same, inside it */
    TAB_SIZE = 8,
    LINE_BYTES_MAX = 500,
};

/* From `first` to `last`, both included; or none if `first` is 0. */
struct lines {
    uint32_t first, last;
};

static char *text_of(struct clf_cursor line)
{
    static const char ellipsis[] = "\xe2\x80\xa6";
    char *text = clf_alloc(LINE_BYTES_MAX + TAB_SIZE + sizeof ellipsis, 1);
    size_t length = 0;
    for (size_t column = 0; clf_cursor_left(&line) > 0;) {
        bool continues_character = (*line.at & 0xc0) == 0x80;
        if (length >= LINE_BYTES_MAX + (continues_character ? 3 : 0)) {
            memcpy(text + length, ellipsis, sizeof ellipsis);
            break;
        }
        char byte = (char)clf_cursor_u8(&line);
        size_t count = byte == '\t' ? TAB_SIZE - column % TAB_SIZE : 1;
        memset(text + length, byte == '\t' ? ' ' : byte, count);
        length += count;
        column += continues_character ? 0 : count;
    }
    return text;
}

/* DWARF says where a function begins, but not where it ends. Its text is taken to go on until a
 * line that is indented no deeper than its first, and to include that line if it closes a brace.
 * This only chooses the lines without samples that are shown. */
static struct lines body_from(const struct clf_source_file *file, uint32_t start)
{
    if (start == 0 || start > file->line_count)
        return (struct lines){0};
    struct lines body = {start, start};
    size_t outermost = 0;
    for (uint32_t line = start; line <= file->line_count; line++) {
        char *text = text_of(file->lines[line - 1]);
        size_t indent = strspn(text, " ");
        char first = text[indent];
        bool is_aside = !first || strchr("#{)", first) || text[strlen(text) - 1] == ':';
        free(text);
        if (line == start) {
            outermost = indent;
        } else if (indent > outermost && first) {
            body.last = line;
        } else if (!is_aside) {
            body.last = first == '}' && indent == outermost ? line : body.last;
            break;
        }
    }
    return body;
}

static void add_row(struct clf_listing_part *part, const struct clf_source_file *file,
                    uint32_t line, const struct clf_line_cost *cost)
{
    part->rows = clf_grow(part->rows, part->row_count, sizeof *part->rows);
    part->rows[part->row_count++] = (struct clf_listing_row){
        line, line > 0 && line <= file->line_count ? text_of(file->lines[line - 1]) : NULL, cost};
}

/* Adds the lines of `range` that the file has, and that come after the last row. */
static void add_unsampled(struct clf_listing_part *part, const struct clf_source_file *file,
                          struct lines range)
{
    uint64_t next = part->row_count > 0 ? part->rows[part->row_count - 1].line + UINT64_C(1) : 1;
    for (uint64_t line = range.first > next ? range.first : next;
         line <= range.last && line <= file->line_count; line++)
        add_row(part, file, (uint32_t)line, NULL);
}

static struct lines around(uint32_t line, struct lines body)
{
    if (line < body.first || line > body.last)
        return (struct lines){line > CONTEXT ? line - CONTEXT : 1, line + CONTEXT};
    return (struct lines){line - body.first > BODY_CONTEXT ? line - BODY_CONTEXT : body.first,
                          body.last - line > BODY_CONTEXT ? line + BODY_CONTEXT : body.last};
}

static void add_rows(struct clf_listing_part *part, const struct clf_source_file *file,
                     struct lines body, const struct clf_line_cost *first,
                     const struct clf_line_cost *end)
{
    for (const struct clf_line_cost *cost = first; cost < end; cost++) {
        struct lines near = around(cost->line, body);
        if (cost->line > body.first && cost->line <= body.last)
            add_unsampled(part, file, (struct lines){body.first, body.first});
        if (cost->line > 0)
            add_unsampled(part, file, (struct lines){near.first, cost->line - 1});
        add_row(part, file, cost->line, cost);
        if (cost + 1 < end && cost[1].line <= near.last)
            near.last = cost[1].line - 1;
        add_unsampled(part, file, near);
    }
}

/* The lines from `first` up to `end` are those of one file. */
static struct clf_listing_part make_part(const struct clf_view *view,
                                         const struct clf_line_cost *first,
                                         const struct clf_line_cost *end,
                                         struct clf_source_files *files,
                                         enum clf_listing_trust trust)
{
    static const struct clf_source_file no_file;
    const struct clf_source_file *file = &no_file;
    const struct clf_line_cost *heaviest = first;
    for (const struct clf_line_cost *cost = first; cost < end; cost++)
        heaviest = cost->total.period > heaviest->total.period ? cost : heaviest;
    struct clf_listing_part part = {.path = first->file, .period = heaviest->total.period};
    struct lines body = {0};
    if (!first->file) {
        part.period = 0;
        part.remark = clf_format("Code without line information: it was built without -g, or no "
                                 "one line gave rise to it.");
    } else if (trust == CLF_TRUST_DEBUG_INFO &&
               !clf_sources_next(files->named, first->file, &(uint32_t){0})) {
        part.remark = clf_format(
            "The source is left out: the input names this file, and no debug information does.");
    } else {
        file = clf_source_file(files, first->file);
        part.path = file->path ? file->path : first->file;
        bool is_short =
            file->path && end[-1].line > file->line_count && file->state != CLF_SOURCE_SAME;
        part.state = is_short ? CLF_SOURCE_DIFFERENT : file->state;
        part.remark = is_short ? clf_format("This file differs from what was built: it ends at "
                                            "line %u, and line %u has samples.",
                                            file->line_count, end[-1].line)
                               : clf_format("%s", file->remark);
        body =
            body_from(file, clf_sources_start(files->named, view->functions[first->function].symbol,
                                              first->file, heaviest->line));
    }
    add_rows(&part, file, body, first, end);
    return part;
}

static int compare_parts(const void *left, const void *right)
{
    const struct clf_listing_part *a = left, *b = right;
    if (a->period != b->period)
        return a->period < b->period ? 1 : -1;
    return !a->path ? 1 : !b->path ? -1 : strcmp(a->path, b->path);
}

void clf_listing_init(struct clf_listing *listing, const struct clf_view *view,
                      const struct clf_line_costs *costs, uint32_t function,
                      struct clf_source_files *files, enum clf_listing_trust trust)
{
    const struct clf_line_cost *first = costs->lines + costs->first_of[function];
    const struct clf_line_cost *end = costs->lines + costs->first_of[function + 1];
    *listing =
        (struct clf_listing){.parts = clf_alloc((size_t)(end - first), sizeof *listing->parts)};
    for (const struct clf_line_cost *next = first; first < end; first = next) {
        while (next < end && next->file == first->file)
            next++;
        listing->parts[listing->part_count++] = make_part(view, first, next, files, trust);
    }
    qsort(listing->parts, listing->part_count, sizeof *listing->parts, compare_parts);
}

void clf_listing_deinit(struct clf_listing *listing)
{
    for (size_t i = 0; i < listing->part_count; i++) {
        struct clf_listing_part *part = &listing->parts[i];
        for (size_t row = 0; row < part->row_count; row++)
            free(part->rows[row].text);
        free(part->rows);
        free(part->remark);
    }
    free(listing->parts);
}
