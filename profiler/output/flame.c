#include "output/flame.h"

#include "base/escape.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WIDTH 1200
#define MARGIN 10
#define ROW 16
#define CHARACTER_WIDTH 6.63 /* of an 11-pixel monospace font */
#define NARROWEST 0.1
#define NOTE_COLUMNS 176

static bool begins_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* Writes up to `most` characters of escaped text. */
static void put_markup(const char *text, size_t most, FILE *stream)
{
    for (; *text && !(begins_character(*text) && most-- == 0); text++) {
        const char *entity = *text == '<'   ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '&' ? "&amp;"
                                            : NULL;
        if (entity)
            fputs(entity, stream);
        else
            putc_unlocked(*text, stream);
    }
}

static void put_text(const char *raw, FILE *stream)
{
    char *escaped = clf_escape(raw);
    put_markup(escaped, SIZE_MAX, stream);
    free(escaped);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += begins_character(*text);
    return count;
}

/* How many characters of a note go on its next row. The row ends at a space if it can. */
static size_t row_length(const char *text, const char **rest)
{
    size_t count = 0, to_space = 0;
    const char *after_space = NULL;
    for (; *text && !(begins_character(*text) && count == NOTE_COLUMNS); text++) {
        count += begins_character(*text);
        if (*text == ' ')
            to_space = count, after_space = text + 1;
    }
    bool breaks_at_space = *text && after_space;
    *rest = breaks_at_space ? after_space : text;
    return breaks_at_space ? to_space : count;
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
        return 0xc8c8c8;
    return (0xf0 + shade / 4) << 16 | (0x88 + 2 * shade) << 8 | (0x38 + tint);
}

static unsigned colour_of_change(double change, double largest)
{
    double strength = largest > 0 ? (change < 0 ? -change : change) / largest : 0;
    unsigned pale = (unsigned)(0xee - 0x96 * strength);
    return change == 0  ? 0xeeeeee
           : change > 0 ? 0xff0000 | pale << 8 | pale
                        : pale << 16 | pale << 8 | 0xff;
}

static void write_frame(const struct clf_flame *flame, uint32_t number, double x, int y,
                        unsigned colour, FILE *stream)
{
    const struct clf_tree_node *node = &flame->tree->nodes[number];
    char *name = clf_escape(number ? flame->view->functions[node->function].name : "all");
    double width = width_of(flame, number);
    fputs("<g><title>", stream);
    put_markup(name, SIZE_MAX, stream);
    fputs(" (", stream);
    put_text(clf_describe_weight(flame->view, node->total).text, stream);
    fprintf(stream, ", %.2f%%", clf_view_percent(flame->view, node->total));
    if (flame->changes)
        fprintf(stream, "; %+.2f points", flame->changes[number]);
    fprintf(
        stream,
        ")</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"1\" fill=\"#%06x\"/>",
        x, y, width > 2 ? width - 0.5 : width, ROW - 1, colour);
    size_t room = width > 4 ? (size_t)((width - 4) / CHARACTER_WIDTH) : 0;
    if (room >= 3) {
        bool fits = count_characters(name) <= room;
        fprintf(stream, "<text x=\"%.2f\" y=\"%d\">", x + 3, y + ROW - 5);
        put_markup(name, fits ? room : room - 1, stream);
        fputs(fits ? "</text>" : "\u2026</text>", stream);
    }
    fputs("</g>\n", stream);
    free(name);
}

struct extent {
    uint32_t deepest; /* of the frames wide enough to draw */
    double largest_change;
    int header_rows;
};

static uint32_t next_visible(const struct clf_flame *flame, uint32_t node)
{
    node = clf_tree_next(flame->tree, node, true);
    while (node && width_of(flame, node) < NARROWEST)
        node = clf_tree_next(flame->tree, node, false);
    return node;
}

static struct extent measure(const struct clf_flame *flame)
{
    struct extent extent = {.header_rows = 3};
    for (uint32_t node = 0; (node = next_visible(flame, node));) {
        double change = flame->changes ? flame->changes[node] : 0;
        change = change < 0 ? -change : change;
        extent.largest_change = change > extent.largest_change ? change : extent.largest_change;
        if (flame->tree->nodes[node].depth > extent.deepest)
            extent.deepest = flame->tree->nodes[node].depth;
    }
    for (size_t i = 0; i < flame->notes->count; i++) {
        char *note = clf_escape(flame->notes->captions[i]);
        for (const char *rest = note; *rest; extent.header_rows++)
            row_length(rest, &rest);
        free(note);
    }
    return extent;
}

static int height_of(struct extent extent)
{
    return (extent.header_rows + (int)extent.deepest + 2) * ROW;
}

static void write_header(const struct clf_flame *flame, int y, FILE *stream)
{
    fprintf(stream, "<text x=\"%d\" y=\"%d\" font-size=\"15\" font-weight=\"bold\">", MARGIN,
            y += ROW + 4);
    put_text(flame->heading, stream);
    fprintf(stream, "</text>\n<text x=\"%d\" y=\"%d\">", MARGIN, y += ROW);
    put_text(flame->view->event->name, stream);
    fputs(": ", stream);
    put_text(clf_describe_weight(flame->view, flame->view->total).text, stream);
    fputs("</text>\n", stream);
    for (size_t i = 0; i < flame->notes->count; i++) {
        char *note = clf_escape(flame->notes->captions[i]);
        for (const char *rest = note; *rest; fputs("</text>\n", stream)) {
            fprintf(stream, "<text x=\"%d\" y=\"%d\" fill=\"#8a3b00\">", MARGIN, y += ROW);
            const char *row = rest;
            put_markup(row, row_length(row, &rest), stream);
        }
        free(note);
    }
}

static void write_graph(const struct clf_flame *flame, struct extent extent, int top, FILE *stream)
{
    const struct clf_tree_node *nodes = flame->tree->nodes;
    double *lefts = clf_alloc(flame->tree->count, sizeof *lefts);
    int bottom = top + height_of(extent) - 2 * ROW;
    write_header(flame, top, stream);
    lefts[0] = MARGIN;
    uint32_t node = 0;
    do {
        unsigned colour = flame->changes
                              ? colour_of_change(flame->changes[node], extent.largest_change)
                          : node ? colour_of_kind(&flame->view->functions[nodes[node].function])
                                 : 0xc8c8c8;
        write_frame(flame, node, lefts[node], bottom - (int)nodes[node].depth * ROW, colour,
                    stream);
        double left = lefts[node];
        for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling) {
            lefts[child] = left;
            left += width_of(flame, child);
        }
    } while ((node = next_visible(flame, node)));
    free(lefts);
}

void clf_write_flames(const struct clf_flame *flames, size_t count, FILE *stream)
{
    struct extent *extents = clf_alloc(count, sizeof *extents);
    int height = 0;
    double largest_change = 0; /* over all graphs, so that a shade means the same in each */
    for (size_t i = 0; i < count; i++) {
        height += height_of(extents[i] = measure(&flames[i]));
        largest_change = fmax(largest_change, extents[i].largest_change);
    }
    for (size_t i = 0; i < count; i++)
        extents[i].largest_change = largest_change;
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\" "
            "font-family=\"DejaVu Sans Mono, Menlo, monospace\" font-size=\"11\">\n"
            "<style>g:hover rect { stroke: black } g text { pointer-events: none }</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, height, WIDTH, height);
    for (size_t i = 0, top = 0; i < count; top += (size_t)height_of(extents[i++]))
        write_graph(&flames[i], extents[i], (int)top, stream);
    fputs("</svg>\n", stream);
    free(extents);
}

void clf_write_svg(const struct clf_report *report, FILE *stream)
{
    struct clf_tree tree;
    clf_tree_init(&tree, report->view);
    clf_write_flames(
        &(struct clf_flame){report->layout->title, report->view, report->notes, &tree, NULL}, 1,
        stream);
    clf_tree_deinit(&tree);
}
