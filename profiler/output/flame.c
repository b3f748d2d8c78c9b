#include "output/flame.h"

#include "base/escape.h"
#include "base/memory.h"
#include "output/columns.h"
#include "profile/short_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WIDTH 1200
#define MARGIN 10
#define ROW 16
#define CHARACTER_WIDTH 6.63 /* of an 11-pixel monospace font */
#define NARROWEST 0.1
#define NOTE_COLUMNS 176
#define HEADING_COLUMNS 128
#define ROOM_FOR_MARKS 12 /* a narrower label does not mark that it lost its scopes */
#define GREY 0xc8c8c8

/* A graph of more rows would not show its root on the first screen. Its thin towers are cut off, a
 * few rows above the last that covers this percentage of the width. If it is still too tall, it
 * hangs from its root. */
#define SCREEN_ROWS 40
#define THIN_PERCENT 2
#define ROWS_OF_THIN 6

/* In percentage points: the change that gets the full colour, and the least that gets any where the
 * noise is unknown. html/change_view.js has the same scale. */
#define FULL_CHANGE 10.0
#define LEAST_CHANGE 0.5

struct extent {
    uint32_t rows;   /* of frames, besides the root */
    bool has_towers; /* which are cut off there */
    bool hangs;
    char **header; /* its lines after the heading; the first `plain_lines` are not notes */
    size_t header_lines, plain_lines;
};

static void put_text(const char *raw, FILE *stream)
{
    char *escaped = clf_escape(raw);
    for (const char *c = escaped; *c; c++) {
        const char *entity = *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : *c == '&' ? "&amp;" : NULL;
        if (entity)
            fputs(entity, stream);
        else
            putc_unlocked(*c, stream);
    }
    free(escaped);
}

static double width_of(const struct clf_flame *flame, uint32_t node)
{
    return (WIDTH - 2 * MARGIN) * clf_view_percent(flame->view, flame->tree->nodes[node].total) /
           100;
}

/* User code gets a warm colour, the kernel blue, and whatever is not a function grey. The same name
 * always gets the same shade. */
static unsigned colour_of_kind(const struct clf_function *function)
{
    unsigned hash = 0;
    for (const char *c = function->name; *c; c++)
        hash = hash * 31 + (unsigned char)*c;
    hash = hash * 2654435761U >> 8;
    unsigned shade = hash % 48, tint = hash / 48 % 40;
    if (strcmp(function->name, CLF_TRUNCATED) == 0)
        return 0xd9a0e0;
    if (function->is_kernel)
        return (0x70 + shade) << 16 | (0xb0 + tint) << 8 | 0xee;
    if (function->name[0] == '[')
        return GREY;
    return (0xf0 + shade / 4) << 16 | (0x88 + 2 * shade) << 8 | (0x38 + tint);
}

static unsigned colour_of_change(struct clf_frame_change change, bool knows_noise)
{
    if (fabs(change.points) <= (knows_noise ? change.noise : LEAST_CHANGE) + CLF_ROUNDING)
        return 0xe4e4e4;
    unsigned pale = (unsigned)lround(0xd0 - 0x68 * fmin(fabs(change.points) / FULL_CHANGE, 1));
    return change.points > 0 ? 0xff0000 | pale << 8 | pale : pale << 16 | (pale + 0x18) << 8 | 0xff;
}

/* A name that is too long loses its outer scopes first, and then its end. */
static void put_label(const struct clf_function *function, int room, FILE *stream)
{
    const char *name = function ? function->short_name : "all", *rest = name;
    bool has_scopes = function && function->kind == CLF_ROW_FUNCTION;
    for (const char *inner; has_scopes && clf_width_of(rest) > room - (rest != name) &&
                            (inner = clf_without_outer_scope(rest));)
        rest = inner;
    bool marks_start = rest != name && room >= ROOM_FOR_MARKS;
    room -= marks_start;
    bool fits = clf_width_of(rest) <= room;
    char *label =
        clf_format("%s%.*s%s", marks_start ? CLF_CUT_MARK : "",
                   (int)clf_head_that_fits(rest, room - !fits), rest, fits ? "" : CLF_CUT_MARK);
    put_text(label, stream);
    free(label);
}

/* How many rows of callees a frame has. */
static uint32_t rows_beyond(const struct clf_tree *tree, uint32_t node)
{
    uint32_t own = tree->nodes[node].depth, deepest = own;
    while (++node < tree->count && tree->nodes[node].depth > own)
        deepest = tree->nodes[node].depth > deepest ? tree->nodes[node].depth : deepest;
    return deepest - own;
}

static void write_frame(const struct clf_flame *flame, uint32_t number, double x, int y,
                        FILE *stream)
{
    const struct clf_tree_node *node = &flame->tree->nodes[number];
    const struct clf_function *function = number ? &flame->view->functions[node->function] : NULL;
    double width = width_of(flame, number);
    fputs("<g><title>", stream);
    put_text(function ? function->short_name : "all", stream);
    fputs(" (", stream);
    put_text(clf_describe_weight(flame->view, node->total).text, stream);
    fprintf(stream, ", %.2f%%", clf_view_percent(flame->view, node->total));
    if (flame->changes)
        fprintf(stream, "; %+.2f points", flame->changes[number].points);
    if (flame->changes && flame->knows_noise)
        fprintf(stream, ", noise %.2f", flame->changes[number].noise);
    fprintf(
        stream,
        ")</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"1\" fill=\"#%06x\"/>",
        x, y, width > 2 ? width - 0.5 : width, ROW - 1,
        flame->changes ? colour_of_change(flame->changes[number], flame->knows_noise)
        : function     ? colour_of_kind(function)
                       : GREY);
    int room = (int)((width - 4) / CHARACTER_WIDTH);
    if (room >= 3) {
        fprintf(stream, "<text x=\"%.2f\" y=\"%d\">", x + 3, y + ROW - 5);
        put_label(function, room, stream);
        fputs("</text>", stream);
    }
    fputs("</g>\n", stream);
}

/* Marks where a tower is cut off. */
static void write_cap(const struct clf_flame *flame, uint32_t node, double x, int y, FILE *stream)
{
    uint32_t rows = rows_beyond(flame->tree, node);
    fprintf(stream,
            "<g class=\"cap\"><title>%u more row%s</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" "
            "height=\"%d\" fill=\"#404040\"/></g>\n",
            rows, rows == 1 ? "" : "s", x, y, width_of(flame, node), ROW - 1);
}

static uint32_t next_visible(const struct clf_flame *flame, uint32_t node, bool descend)
{
    node = clf_tree_next(flame->tree, node, descend);
    while (node && width_of(flame, node) < NARROWEST)
        node = clf_tree_next(flame->tree, node, false);
    return node;
}

static void choose_rows(const struct clf_flame *flame, struct extent *extent)
{
    double *covered = clf_alloc(flame->tree->deepest + 1, sizeof *covered);
    uint32_t deepest = 0, thick = 0;
    for (uint32_t node = 0; (node = next_visible(flame, node, true));) {
        const struct clf_tree_node *own = &flame->tree->nodes[node];
        covered[own->depth] += clf_view_percent(flame->view, own->total);
        deepest = own->depth > deepest ? own->depth : deepest;
        thick = covered[own->depth] >= THIN_PERCENT && own->depth > thick ? own->depth : thick;
    }
    free(covered);
    extent->has_towers = deepest > SCREEN_ROWS && deepest > thick + ROWS_OF_THIN;
    extent->rows = extent->has_towers ? thick + ROWS_OF_THIN : deepest;
}

/* Adds the text in as many lines as it takes. They end at a space if they can. */
__attribute__((format(printf, 2, 3))) static void add_to_header(struct extent *extent,
                                                                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    for (const char *rest = text; *rest;) {
        size_t length = clf_head_that_fits(rest, NOTE_COLUMNS);
        const char *space = rest[length] ? memrchr(rest, ' ', length) : NULL;
        length = space ? (size_t)(space - rest) + 1 : length;
        extent->header = clf_grow(extent->header, extent->header_lines, sizeof *extent->header);
        extent->header[extent->header_lines++] = clf_format("%.*s", (int)length, rest);
        rest += length;
    }
    free(text);
}

static void fill_header(const struct clf_flame *flame, struct extent *extent)
{
    const struct clf_view *view = flame->view;
    char *total = clf_describe_view(view);
    add_to_header(extent, "%s", total);
    free(total);
    if (flame->changes && flame->knows_noise)
        add_to_header(extent,
                      "Red stacks gained share and blue ones lost it, with full colour from %g "
                      "points. Grey ones are within the noise.",
                      FULL_CHANGE);
    else if (flame->changes)
        add_to_header(extent,
                      "Red stacks gained share and blue ones lost it, with full colour from %g "
                      "points. The noise is unknown; grey ones moved by %g points or less.",
                      FULL_CHANGE, LEAST_CHANGE);
    if (extent->hangs)
        add_to_header(extent, "The stacks are deep, so the root is at the top.");
    if (extent->has_towers)
        add_to_header(extent,
                      "Under %d%% of the weight goes deeper than %u rows, and ends in a dark cap; "
                      "the HTML page has it all.",
                      THIN_PERCENT, extent->rows);
    extent->plain_lines = extent->header_lines;
    for (size_t i = 0; i < flame->notes->count; i++) {
        const char *note = clf_note_for_people(flame->notes, i, view);
        if (note)
            add_to_header(extent, "%s", note);
    }
}

static int header_height(const struct extent *extent)
{
    return (2 + (int)extent->header_lines) * ROW;
}

static int height_of(const struct extent *extent)
{
    return header_height(extent) + ((int)extent->rows + extent->has_towers + 2) * ROW;
}

static void write_header(const struct clf_flame *flame, const struct extent *extent, int y,
                         FILE *stream)
{
    fprintf(stream, "<text x=\"%d\" y=\"%d\" font-size=\"15\" font-weight=\"bold\">", MARGIN,
            y += ROW + 4);
    char *heading = clf_cut_middle(flame->heading, HEADING_COLUMNS);
    put_text(heading, stream);
    free(heading);
    fputs("</text>\n", stream);
    for (size_t i = 0; i < extent->header_lines; i++) {
        fprintf(stream, "<text x=\"%d\" y=\"%d\"%s>", MARGIN, y += ROW,
                i < extent->plain_lines ? "" : " fill=\"#8a3b00\"");
        put_text(extent->header[i], stream);
        fputs("</text>\n", stream);
    }
}

static void write_graph(const struct clf_flame *flame, const struct extent *extent, int top,
                        FILE *stream)
{
    const struct clf_tree_node *nodes = flame->tree->nodes;
    double *lefts = clf_alloc(flame->tree->count, sizeof *lefts);
    int root = top + (extent->hangs ? header_height(extent) : height_of(extent) - 2 * ROW);
    int step = extent->hangs ? ROW : -ROW;
    write_header(flame, extent, top, stream);
    lefts[0] = MARGIN;
    uint32_t node = 0;
    do {
        int y = root + (int)nodes[node].depth * step;
        write_frame(flame, node, lefts[node], y, stream);
        if (extent->has_towers && nodes[node].depth == extent->rows && nodes[node].first_child)
            write_cap(flame, node, lefts[node], y + step, stream);
        double left = lefts[node];
        for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling) {
            lefts[child] = left;
            left += width_of(flame, child);
        }
    } while ((node = next_visible(flame, node, nodes[node].depth < extent->rows)));
    free(lefts);
}

void clf_write_flames(const struct clf_flame *flames, size_t count, FILE *stream)
{
    struct extent *extents = clf_alloc(count, sizeof *extents);
    bool hangs = false; /* all or none, so that they can be compared */
    for (size_t i = 0; i < count; i++) {
        choose_rows(&flames[i], &extents[i]);
        hangs |= extents[i].rows > SCREEN_ROWS;
    }
    int height = 0;
    for (size_t i = 0; i < count; i++) {
        extents[i].hangs = hangs;
        fill_header(&flames[i], &extents[i]);
        height += height_of(&extents[i]);
    }
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\" "
            "font-family=\"DejaVu Sans Mono, Menlo, monospace\" font-size=\"11\">\n"
            "<style>g:hover rect { stroke: black } g text { pointer-events: none }</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, height, WIDTH, height);
    int top = 0;
    for (struct extent *extent = extents; extent < extents + count; extent++) {
        write_graph(&flames[extent - extents], extent, top, stream);
        top += height_of(extent);
        for (size_t i = 0; i < extent->header_lines; i++)
            free(extent->header[i]);
        free(extent->header);
    }
    fputs("</svg>\n", stream);
    free(extents);
}

void clf_write_svg(const struct clf_report *report, FILE *stream)
{
    struct clf_tree tree;
    clf_tree_init(&tree, report->view);
    clf_write_flames(
        &(struct clf_flame){report->layout->title, report->view, report->notes, &tree, NULL, false},
        1, stream);
    clf_tree_deinit(&tree);
}
